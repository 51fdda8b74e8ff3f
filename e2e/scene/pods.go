package scene

import (
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
)

// AwaitPods waits until the namespace has exactly these pods, all of them ready.
func (s *Scene) AwaitPods(deployment, rollout int) {
	s.T.Helper()
	s.AwaitExactly(bed.Pods{Deployment: deployment, Rollout: rollout, Ready: deployment + rollout})
}

// AwaitExactly waits for the namespace's pods to be counted so.
func (s *Scene) AwaitExactly(want bed.Pods) {
	s.T.Helper()
	s.Await(func() error {
		if timeline := s.Timeline(s.NS); timeline.Last() != want {
			return fmt.Errorf("want %+v; %s", want, timeline)
		}
		return nil
	})
}

// ExpectReady checks that this many pods were ready throughout.
func (s *Scene) ExpectReady(timeline bed.Timeline, atLeast int) {
	s.T.Helper()
	if timeline.FewestReady() < atLeast {
		s.T.Fatalf("ready pods fell to %d, want at least %d; %s", timeline.FewestReady(), atLeast, timeline)
	}
}

// ExpectNoDeploymentPod checks that no Deployment had a pod at any time.
func (s *Scene) ExpectNoDeploymentPod(timeline bed.Timeline) {
	s.T.Helper()
	if timeline.MostDeploymentPods() > 0 {
		s.T.Fatalf("the Deployment ran pods; %s", timeline)
	}
}

// NotOfARollout is a gate that keeps the pods of Rollouts from turning ready.
func NotOfARollout(pod *corev1.Pod) bool { return pod.Labels[bed.RolloutHashLabel] == "" }

// AdmitRolloutPods shuts the gate on the pods of Rollouts, and returns a function that lets so many more through.
func (s *Scene) AdmitRolloutPods() func(int32) {
	var allowed atomic.Int32
	s.SetGate(s.NS, func(pod *corev1.Pod) bool {
		left := allowed.Load()
		return NotOfARollout(pod) || (left > 0 && allowed.CompareAndSwap(left, left-1))
	})
	return func(more int32) { allowed.Add(more) }
}
