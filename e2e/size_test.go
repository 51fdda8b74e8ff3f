package e2e

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func (s *scene) awaitActiveHPA() {
	s.t.Helper()
	s.await(func() error {
		var hpa autoscalingv2.HorizontalPodAutoscaler
		s.must(s.Client.Get(s.ctx, s.key("load"), &hpa))
		for _, c := range hpa.Status.Conditions {
			if c.Type == autoscalingv2.ScalingActive && c.Status == corev1.ConditionTrue {
				return nil
			}
		}
		return fmt.Errorf("the HPA is not active: %+v", hpa.Status.Conditions)
	})
}

func TestAMigrationToASmallerAutoscaledRolloutGoesInSteps(t *testing.T) {
	s := newScene(t)
	s.startOwnGuard("--step-interval=5s")
	sharedMetrics.SetLoad(s.ns, 15)
	s.apply(bed.Deployment{Replicas: 15}.YAML())
	s.awaitAvailable(15)
	metered := s.Meter(s.ns)

	s.apply(plainCanary.YAML(), bed.LoadHPA(5, 8))
	s.awaitActiveHPA()
	s.awaitPhase(web, "Healthy")
	s.await(func() error {
		if c := core.Condition(s.deployment(web), pair.ConditionDrainBlocked); c == nil || !strings.Contains(c.Message, "stops at 8") {
			return fmt.Errorf("the block is %+v", c)
		}
		return nil
	})
	s.expectCount(web, 15)
	s.expectReady(metered(), 15)

	s.apply(bed.LoadHPA(5, 30))
	s.awaitCount(web, 0)
	// Argo Rollouts alone would leave five.
	s.expectReady(metered(), 8)
	steps := s.events(corev1.EventTypeNormal, core.Stepping)
	if len(steps) < 3 {
		t.Fatalf("want several steps, got %v; %s", steps, metered())
	}
	s.await(func() error {
		// The HPA tolerates a tenth.
		if r := s.rollout(web); r.Status.AvailableReplicas < 14 {
			return fmt.Errorf("the Rollout has not taken the load: %+v", r.Status)
		}
		return nil
	})
}

// doubledUnevenly makes an app whose Deployment of 10 runs beside a smaller Rollout on revision 2.
func (s *scene) doubledUnevenly(r bed.Rollout, more string) (*bed.App, []string) {
	s.t.Helper()
	r.ScaleDown, r.Strategy = pair.Progressively, plainCanary.Strategy
	app := s.newApp(bed.AppSettings{Source: bed.Native})
	s.release(app, bed.Deployment{}.YAML(), r.YAML())
	s.awaitPhase(web, "Healthy")
	s.release(app, bed.Deployment{Tag: "2"}.YAML(), r.YAML())
	s.awaitRevision(2)
	s.awaitPhase(web, "Healthy")
	manifests := []string{bed.Deployment{Replicas: 10, Tag: "2"}.YAML(), r.YAML(), more}
	s.release(app, manifests...)
	s.awaitPods(10, r.Replicas)
	s.awaitAvailable(10)
	s.awaitPhase(web, "Healthy")
	return app, manifests
}

func TestAFirstSyncWithThePluginMakesAtMostOneStep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		most, left int
		says       string
	}{
		"the HPA can grow it": {20, 7, "the next step is due at"},
		"the HPA cannot":      {2, 10, "is at its maximum"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			sharedMetrics.SetLoad(s.ns, 12)
			app, manifests := s.doubledUnevenly(bed.Rollout{Replicas: 2}, bed.LoadHPA(2, c.most))
			s.awaitActiveHPA()
			metered := s.Meter(s.ns)
			s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin("hooks=always", "hook-timeout=2s")}))
			s.release(app, manifests...)
			s.expectCount(web, int32(c.left))
			s.expectReady(metered(), c.left+2)

			s.await(func() error {
				if r := s.standdown("drain", web); !strings.Contains(r.stdout, c.says) {
					return fmt.Errorf("drain says %s", r)
				}
				return nil
			})
			s.expectCount(web, int32(c.left))
		})
	}
}

func TestAControllerThatStartsBesideASmallRolloutTakesNothing(t *testing.T) {
	t.Parallel()
	for says, more := range map[string]string{"no autoscaler targets it": "", "still targets the Deployment": hpa("apps/v1", "Deployment")} {
		t.Run(says, func(t *testing.T) {
			s := newScene(t)
			s.doubledUnevenly(bed.Rollout{Replicas: 1}, more)
			s.startController()
			s.contains(s.awaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall).Message, says)
			s.expectNoScale()
		})
	}
}
