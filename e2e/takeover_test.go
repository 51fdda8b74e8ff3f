package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// admitRolloutPods shuts the gate on the pods of Rollouts, and returns a function that lets so many more through.
func (s *scene) admitRolloutPods() func(int32) {
	var allowed atomic.Int32
	s.SetGate(s.ns, func(pod *corev1.Pod) bool {
		left := allowed.Load()
		return notOfARollout(pod) || (left > 0 && allowed.CompareAndSwap(left, left-1))
	})
	return func(more int32) { allowed.Add(more) }
}

func TestAloneStanddownTakesOverInStepsAndNeverRaisesAfterwards(t *testing.T) {
	s := newScene(t)
	s.startController()
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("take-over=true")})
	admit, metered := s.admitRolloutPods(), s.Meter(s.ns)
	admit(2)
	synced := make(chan error, 1)
	go func() { synced <- app.Release(s.ctx, bed.Files(bed.Services(), five.YAML(), progressive.YAML())) }()
	s.awaitExactly(bed.Pods{Deployment: 3, Rollout: 5, Ready: 5})
	s.awaitCondition(web, pair.ConditionDrained, core.HandingOver)
	admit(100)
	s.must(<-synced)
	s.awaitPods(0, 5)
	s.expectReady(metered(), 5)
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)

	growing := s.Meter(s.ns)
	s.release(app, bed.Services(), five.YAML(), bed.Rollout{Replicas: 10, ScaleDown: pair.Progressively}.YAML())
	s.awaitPods(0, 10)
	s.expectNoDeploymentPod(growing())

	s.awaitRevision(1)
	s.removeRollout(app, five, metered)
	s.awaitNoCondition(web, pair.ConditionHandedOver)
}

func TestAHandOverGivesBackWhatItTookWhenPodsAreLost(t *testing.T) {
	s := newScene(t)
	s.startController()
	s.apply(bed.Deployment{Replicas: 5, Annotations: drainAnnotation(pair.Progressively)}.YAML())
	s.awaitPods(5, 0)
	s.admitRolloutPods()(3)
	s.apply(bed.Rollout{Replicas: 5}.YAML())
	s.awaitExactly(bed.Pods{Deployment: 2, Rollout: 5, Ready: 5})
	s.must(s.SetReady(s.ctx, s.servingRolloutPod(), false))
	s.awaitExactly(bed.Pods{Deployment: 3, Rollout: 5, Ready: 5})
}

func TestTenPodsAreNotHandedToOne(t *testing.T) {
	s := newScene(t)
	s.startController()
	ten := bed.Deployment{Replicas: 10, Annotations: drainAnnotation(pair.Progressively)}
	s.apply(ten.YAML())
	s.awaitAvailable(10)
	s.awaitPods(10, 0)
	metered := s.Meter(s.ns)
	s.apply(bed.Rollout{Replicas: bed.NoCount}.YAML())
	s.awaitPhase(web, "Healthy")
	s.awaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall)
	s.awaitPods(10, 1)
	s.expectReady(metered(), 10)

	// A release does not lift the block; a Rollout that is large enough does.
	ten.Tag = "2"
	s.apply(ten.YAML())
	s.awaitRevision(2)
	s.awaitPhase(web, "Healthy")
	s.drainBystander()
	s.expectNoScale()
	s.apply(bed.Rollout{Replicas: 10}.YAML())
	s.awaitCount(web, 0)
}

func TestStanddownAndArgoRolloutsNeverUndoEachOther(t *testing.T) {
	s := newScene(t)
	c := s.startController()
	s.apply(five.YAML())
	s.awaitPods(5, 0)
	metered := s.Meter(s.ns)
	s.apply(progressive.YAML())
	s.awaitPods(0, 5)
	s.expectReady(metered(), 5)

	// On revision 1 Argo Rollouts covers a lost pod with the Deployment, which must be let be.
	for range 4 {
		pod := s.servingRolloutPod()
		s.must(s.SetReady(s.ctx, pod, false))
		s.awaitExactly(bed.Pods{Deployment: 1, Rollout: 5, Ready: 5})
		s.awaitState(c, web, core.RolloutNotHealthy)
		s.expectCount(web, 1)
		s.must(s.SetReady(s.ctx, pod, true))
		s.awaitPods(0, 5)
	}
	for _, reason := range []core.Reason{core.Contested, core.HandingOver} {
		if events := append(s.events(corev1.EventTypeWarning, reason), s.events(corev1.EventTypeNormal, reason)...); len(events) > 0 {
			t.Errorf("events: %v", events)
		}
	}
}

func (s *scene) servingRolloutPod() (pod *corev1.Pod) {
	s.t.Helper()
	s.await(func() error {
		var pods corev1.PodList
		s.must(s.Client.List(s.ctx, &pods, client.InNamespace(s.ns), client.HasLabels{bed.RolloutHashLabel}))
		for i := range pods.Items {
			if pod = &pods.Items[i]; bed.Serving(pod) {
				return nil
			}
		}
		return fmt.Errorf("none of %d pods serves", len(pods.Items))
	})
	return pod
}
