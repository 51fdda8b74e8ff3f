package scene

import (
	"fmt"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// AwaitDrained waits until only the Rollout's five pods run, and the controller has recorded that.
func (s *Scene) AwaitDrained() {
	s.T.Helper()
	s.AwaitPods(0, 5)
	s.AwaitPhase(Web, "Healthy")
	s.AwaitCondition(Web, pair.ConditionHandedOver, core.Drained)
	s.AwaitCondition(Web, pair.ConditionStandby, core.Drained)
}

// DrainedApp returns an app whose Rollout is on this revision, with the Deployment drained.
func (s *Scene) DrainedApp(settings bed.AppSettings, d bed.Deployment, r bed.Rollout, revision int) *bed.App {
	s.T.Helper()
	app := s.NewApp(settings)
	d.Tag = "1"
	s.Release(app, bed.Services(), d.YAML(), r.YAML())
	s.AwaitDrained()
	if revision > 1 {
		s.Ship(app, "2", d, r)
		s.AwaitDrained()
	}
	return app
}

// DrainedPair is DrainedApp with no Argo CD, on revision 2.
func (s *Scene) DrainedPair(r bed.Rollout, annotations ...string) {
	s.T.Helper()
	for _, tag := range []string{"1", "2"} {
		s.Apply(bed.Services(), Guarded(5, tag, annotations...).YAML(), r.YAML())
		s.AwaitDrained()
	}
}

// AwaitAtRest waits until the controller has put its record away, and so has nothing more to do.
func (s *Scene) AwaitAtRest() {
	s.T.Helper()
	s.Await(func() error {
		if record, _ := core.StandbyOf(s.Deployment(Web)); len(record.Rollouts) > 0 {
			return fmt.Errorf("the record stands: %+v", record)
		}
		return nil
	})
}
