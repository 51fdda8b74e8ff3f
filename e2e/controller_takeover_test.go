package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestControllerAloneTakesOverInStepsAndNeverRaisesAfterwards(t *testing.T) {
	s := scene.New(t)
	s.StartController()
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("take-over=true")})
	admit, metered := s.AdmitRolloutPods(), s.Meter(s.NS)
	admit(2)
	synced := make(chan error, 1)
	go func() { synced <- app.Release(s.Ctx, bed.Files(bed.Services(), five.YAML(), progressive.YAML())) }()
	s.AwaitExactly(bed.Pods{Deployment: 3, Rollout: 5, Ready: 5})
	s.AwaitCondition(web, pair.ConditionDrained, core.HandingOver)
	admit(100)
	s.Must(<-synced)
	s.AwaitPods(0, 5)
	s.ExpectReady(metered(), 5)
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)

	growing := s.Meter(s.NS)
	s.Release(app, bed.Services(), five.YAML(), bed.Rollout{Replicas: 10, ScaleDown: pair.Progressively}.YAML())
	s.AwaitPods(0, 10)
	s.ExpectNoDeploymentPod(growing())

	s.AwaitRevision(1)
	removeRollout(s, app, five, metered)
	s.AwaitNoCondition(web, pair.ConditionHandedOver)
}

func TestControllerRestoresWhatItTookWhenPodsAreLost(t *testing.T) {
	s := scene.New(t)
	s.StartController()
	s.Apply(bed.Deployment{Replicas: 5, Annotations: drainAnnotation(pair.Progressively)}.YAML())
	s.AwaitPods(5, 0)
	s.AdmitRolloutPods()(3)
	s.Apply(bed.Rollout{Replicas: 5}.YAML())
	s.AwaitExactly(bed.Pods{Deployment: 2, Rollout: 5, Ready: 5})
	s.Must(s.SetReady(s.Ctx, servingRolloutPod(s), false))
	s.AwaitExactly(bed.Pods{Deployment: 3, Rollout: 5, Ready: 5})
}

func TestControllerDoesNotDrainTenPodsForOne(t *testing.T) {
	s := scene.New(t)
	s.StartController()
	ten := bed.Deployment{Replicas: 10, Annotations: drainAnnotation(pair.Progressively)}
	s.Apply(ten.YAML())
	s.AwaitAvailable(10)
	s.AwaitPods(10, 0)
	metered := s.Meter(s.NS)
	s.Apply(bed.Rollout{Replicas: bed.NoCount}.YAML())
	s.AwaitPhase(web, "Healthy")
	s.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall)
	s.AwaitPods(10, 1)
	s.ExpectReady(metered(), 10)

	// A release does not lift the block; a Rollout that is large enough does.
	ten.Tag = "2"
	s.Apply(ten.YAML())
	s.AwaitRevision(2)
	s.AwaitPhase(web, "Healthy")
	s.DrainBystander()
	s.ExpectNoScale()
	s.Apply(bed.Rollout{Replicas: 10}.YAML())
	s.AwaitCount(web, 0)
}

func TestControllerAndArgoRolloutsNeverUndoEachOther(t *testing.T) {
	s := scene.New(t)
	c := s.StartController()
	s.Apply(five.YAML())
	s.AwaitPods(5, 0)
	metered := s.Meter(s.NS)
	s.Apply(progressive.YAML())
	s.AwaitPods(0, 5)
	s.ExpectReady(metered(), 5)

	// On revision 1 Argo Rollouts covers a lost pod with the Deployment, which must be let be.
	for range 4 {
		pod := servingRolloutPod(s)
		s.Must(s.SetReady(s.Ctx, pod, false))
		s.AwaitExactly(bed.Pods{Deployment: 1, Rollout: 5, Ready: 5})
		s.AwaitState(c, web, core.RolloutNotHealthy)
		s.ExpectCount(web, 1)
		s.Must(s.SetReady(s.Ctx, pod, true))
		s.AwaitPods(0, 5)
	}
	for _, reason := range []core.Reason{core.Contested, core.HandingOver} {
		if events := append(s.Events(corev1.EventTypeWarning, reason), s.Events(corev1.EventTypeNormal, reason)...); len(events) > 0 {
			t.Errorf("events: %v", events)
		}
	}
}

func servingRolloutPod(s *scene.Scene) (pod *corev1.Pod) {
	s.T.Helper()
	s.Await(func() error {
		var pods corev1.PodList
		s.Must(s.Client.List(s.Ctx, &pods, client.InNamespace(s.NS), client.HasLabels{bed.RolloutHashLabel}))
		for i := range pods.Items {
			if pod = &pods.Items[i]; bed.Serving(pod) {
				return nil
			}
		}
		return fmt.Errorf("none of %d pods serves", len(pods.Items))
	})
	return pod
}
