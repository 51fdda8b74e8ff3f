package e2e

import (
	"fmt"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
)

func TestControllerLetsNoRevertEndInAnOutage(t *testing.T) {
	t.Parallel()
	pruneLast := plainCanary
	pruneLast.Annotations = map[string]string{"argocd.argoproj.io/sync-options": "PruneLast=true"}
	oldRule := func(source string) bed.AppSettings {
		return bed.AppSettings{Source: source, SyncOptions: []string{respectIgnores}, IgnoreDifferences: ignoreTheCount}
	}
	for name, c := range map[string]struct {
		settings bed.AppSettings
		rollout  bed.Rollout
		revision int
		// native is what Argo CD alone ends at.
		native int
	}{
		"plugin, revision 1":                 {bed.AppSettings{Source: bed.Plugin()}, plainCanary, 1, 5},
		"PruneLast, revision 2":              {bed.AppSettings{Source: bed.Native}, pruneLast, 2, 5},
		"plugin, old ignore rule":            {oldRule(bed.Plugin()), plainCanary, 2, 0},
		"plugin, take-over, old ignore rule": {oldRule(bed.Plugin("take-over=true")), plainCanary, 1, -1},
	} {
		before := func(tag string) []string {
			return []string{bed.Services(), bed.Deployment{Replicas: 5, Tag: tag}.YAML()}
		}
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.StartController()
			app := s.DrainedApp(c.settings, five, c.rollout, c.revision)
			s.Release(app, before(fmt.Sprint(c.revision))...)
			s.AwaitPods(5, 0)
			s.AwaitNoCondition(web, pair.ConditionStandby)
			s.Must(app.AwaitGreen(s.Ctx))
			s.ExpectCount(web, 5)
		})
		if c.native < 0 {
			continue
		}
		t.Run(name+", native", func(t *testing.T) {
			s := scene.New(t)
			settings := c.settings
			settings.Source = bed.Native
			app := s.NewApp(settings)
			for revision := range c.revision {
				// It is not Synced after the drain, since the ignore rule does not name Argo Rollouts.
				s.Release(app, append(before(fmt.Sprint(revision+1)), c.rollout.YAML())...)
				s.AwaitRevision(revision + 1)
				s.AwaitPhase(web, "Healthy")
				if revision == 0 {
					s.AwaitPods(0, 5)
				}
			}
			s.Release(app, before(fmt.Sprint(c.revision))...)
			s.AwaitPods(c.native, 0)
			s.ExpectCount(web, int32(c.native))
		})
	}
}

func TestControllerTellsHandbackTheCountThatTheRevertRemoved(t *testing.T) {
	s := scene.New(t)
	s.StartController()
	never := pair.AnnotationRestore + "=" + pair.Never
	s.Apply(scene.Guarded(bed.NoCount, "", never, pair.AnnotationDeclaredReplicas+"=6").YAML(), plainCanary.YAML())
	s.AwaitDrained()
	s.Apply(scene.Guarded(bed.NoCount, "", never).YAML())
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
	s.AwaitAtRest()
	s.Expect(s.Standdown("handback", web), 0, "handed back")
	s.AwaitPods(6, 0)
}

func TestControllerRemovesItsConditionsWhenAPairStopsBeingManaged(t *testing.T) {
	s := scene.New(t)
	s.StartController()
	s.Apply(five.YAML())
	s.Play(scene.Serving)
	s.AwaitCount(web, 0)
	s.AwaitCondition(web, pair.ConditionStandby, "Drained")
	s.Play(scene.Script{Replicas: 5, Available: 5, ScaleDown: pair.Never})
	// What the controller drained a moment ago, it gives back.
	s.AwaitPods(5, 0)
	for _, condition := range pair.Conditions {
		s.AwaitNoCondition(web, condition.Name)
	}
}
