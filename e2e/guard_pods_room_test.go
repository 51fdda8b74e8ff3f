package e2e

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
)

// limitPods gives the namespace a quota, and waits until it is in force.
func (s *team) limitPods(most int) {
	s.T.Helper()
	s.Apply(fmt.Sprintf("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: %d}}}\n", most))
	s.Await(func() error {
		var quota corev1.ResourceQuota
		s.Must(s.Client.Get(s.Ctx, s.Key("pods"), &quota))
		if quota.Status.Hard.Pods().Value() != int64(most) || quota.Status.Used.Pods().IsZero() {
			return fmt.Errorf("the quota is not in force: %+v", quota.Status)
		}
		return nil
	})
}

// blockedChanges have old pods that are a Deployment's own, that were handed over, and that are a Rollout's.
var blockedChanges = map[string]struct{ from, to commit }{
	"in":               {inGit(3), emptiedOf3},
	"back":             {drainedOf3, inGit(3)},
	"Rollout set to 0": {emptiedOf3, inGit(3, sized(canaryOf3, 0))},
}

// expectOneAtATime makes a change for which there is room only as old pods go.
func (s *team) expectOneAtATime(to commit) {
	s.T.Helper()
	traffic, metered := s.StartTraffic(), s.Meter(s.NS)
	s.push(to)
	s.awaitEnd(to)
	s.AwaitNothingKept()
	s.AwaitEvent(corev1.EventTypeWarning, core.RoomMade)
	traffic.ExpectNoFailure()
	s.ExpectReady(metered(), 2)
}

func TestPodsMakeRoomInAFullQuota(t *testing.T) {
	t.Parallel()
	for name, c := range blockedChanges {
		t.Run(name, func(t *testing.T) {
			s := guardedTeam(t, scene.WithApply(inForeground), shortSteps)
			s.reach(c.from)
			s.limitPods(3)
			s.expectOneAtATime(c.to)
		})
	}
}

func TestPodsAllStayWhileNewOnesAreRefusedForAMoment(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inBackground))
	s.reach(drainedOf3)
	s.limitPods(3)
	metered := s.Meter(s.NS)
	s.push(inGit(3))
	s.AwaitKept("rolling update")
	s.Await(func() error {
		if !slices.ContainsFunc(s.ReplicaSets(), func(rs appsv1.ReplicaSet) bool { return !core.ReplicaSetOf(&rs).RefusedSince.IsZero() }) {
			return errNotYet
		}
		return nil
	})
	s.limitPods(4)
	s.awaitEnd(inGit(3))
	s.ExpectReady(metered(), 3)
}
