package e2e

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func awaitActiveHPA(s *scene.Scene) {
	s.T.Helper()
	s.Await(func() error {
		var hpa autoscalingv2.HorizontalPodAutoscaler
		s.Must(s.Client.Get(s.Ctx, s.Key("load"), &hpa))
		for _, c := range hpa.Status.Conditions {
			if c.Type == autoscalingv2.ScalingActive && c.Status == corev1.ConditionTrue {
				return nil
			}
		}
		return fmt.Errorf("the HPA is not active: %+v", hpa.Status.Conditions)
	})
}

func TestControllerMigratesToASmallerAutoscaledRolloutInSteps(t *testing.T) {
	s := scene.New(t)
	s.StartOwnGuard("--step-interval=5s")
	s.SetLoad(15)
	s.Apply(bed.Deployment{Replicas: 15}.YAML())
	s.AwaitAvailable(15)
	metered := s.Meter(s.NS)

	s.Apply(plainCanary.YAML(), bed.LoadHPA(5, 8))
	awaitActiveHPA(s)
	s.AwaitPhase(web, "Healthy")
	s.Await(func() error {
		if c := core.Condition(s.Deployment(web), pair.ConditionDrainBlocked); c == nil || !strings.Contains(c.Message, "stops at 8") {
			return fmt.Errorf("the block is %+v", c)
		}
		return nil
	})
	s.ExpectCount(web, 15)
	s.ExpectReady(metered(), 15)

	s.Apply(bed.LoadHPA(5, 30))
	s.AwaitCount(web, 0)
	// Argo Rollouts alone would leave five.
	s.ExpectReady(metered(), 8)
	steps := s.Events(corev1.EventTypeNormal, core.Stepping)
	if len(steps) < 3 {
		t.Fatalf("want several steps, got %v; %s", steps, metered())
	}
	s.Await(func() error {
		// The HPA tolerates a tenth.
		if r := s.Rollout(web); r.Status.AvailableReplicas < 14 {
			return fmt.Errorf("the Rollout has not taken the load: %+v", r.Status)
		}
		return nil
	})
}

// doubledUnevenly makes an app whose Deployment of 10 runs beside a smaller Rollout on revision 2.
func doubledUnevenly(s *scene.Scene, r bed.Rollout, more string) (*bed.App, []string) {
	s.T.Helper()
	r.ScaleDown, r.Strategy = pair.Progressively, plainCanary.Strategy
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Release(app, bed.Deployment{}.YAML(), r.YAML())
	s.AwaitPhase(web, "Healthy")
	s.Release(app, bed.Deployment{Tag: "2"}.YAML(), r.YAML())
	s.AwaitRevision(2)
	s.AwaitPhase(web, "Healthy")
	manifests := []string{bed.Deployment{Replicas: 10, Tag: "2"}.YAML(), r.YAML(), more}
	s.Release(app, manifests...)
	s.AwaitPods(10, r.Replicas)
	s.AwaitAvailable(10)
	s.AwaitPhase(web, "Healthy")
	return app, manifests
}

func TestPluginFirstSyncMakesAtMostOneStep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		most, left int
		says       string
	}{
		"the HPA can grow it": {20, 7, "the next step is due at"},
		"the HPA cannot":      {2, 10, "is at its maximum"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.SetLoad(12)
			app, manifests := doubledUnevenly(s, bed.Rollout{Replicas: 2}, bed.LoadHPA(2, c.most))
			awaitActiveHPA(s)
			metered := s.Meter(s.NS)
			s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin("hooks=always", "hook-timeout=2s")}))
			s.Release(app, manifests...)
			s.ExpectCount(web, int32(c.left))
			s.ExpectReady(metered(), c.left+2)

			s.Await(func() error {
				if r := s.Standdown("drain", web); !strings.Contains(r.Stdout, c.says) {
					return fmt.Errorf("drain says %s", r)
				}
				return nil
			})
			s.ExpectCount(web, int32(c.left))
		})
	}
}

func TestControllerThatStartsBesideASmallRolloutTakesNothing(t *testing.T) {
	t.Parallel()
	for says, more := range map[string]string{"no autoscaler targets it": "", "still targets the Deployment": hpa("apps/v1", "Deployment")} {
		t.Run(says, func(t *testing.T) {
			s := scene.New(t)
			doubledUnevenly(s, bed.Rollout{Replicas: 1}, more)
			s.StartController()
			s.Contains(s.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall).Message, says)
			s.ExpectNoScale()
		})
	}
}
