package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// nthLoss is the moment at which the nth pod stopped serving.
func nthLoss(s *team, timeline bed.Timeline, nth int) bed.Sample {
	s.T.Helper()
	for i := 1; i < len(timeline); i++ {
		if timeline[i].Ready < timeline[i-1].Ready {
			nth--
		}
		if nth == 0 {
			return timeline[i]
		}
	}
	s.T.Fatalf("too few pods stopped; %s", timeline)
	return bed.Sample{}
}

func TestPodsGoInStepsWhileAnAutoscaledSuccessorGrows(t *testing.T) {
	const interval = 8 * time.Second
	s := guardedTeam(t, scene.WithApply(inBackground), "--step-interval="+interval.String())
	uncounted := inGit(0, sized(canaryOf3, bed.NoCount))
	s.SetLoad(6)
	s.push(uncounted.with(bed.LoadHPA(1, 10)))
	s.AwaitPods(0, 6)
	s.AwaitPhase(web, "Healthy")
	s.awaitKnown(uncounted)
	s.push(uncounted)

	// The new Rollout starts at 1, and its HPA sees no reason to grow while the old pods bear the load.
	// That HPA has a new name, since the old one would remember the 6.
	s.SetLoad(1)
	traffic, metered, removed := s.StartTraffic(), s.Meter(s.NS), time.Now()
	s.Remove(inBackground)
	s.push(uncounted.with(strings.Replace(bed.LoadHPA(1, 10), "{name: load}", "{name: anew}", 1)))
	s.AwaitKept("go in steps")
	s.Await(func() error {
		if paired, _ := core.PairedOf(s.Deployment(web)); paired.Change.OldLeft > 4 {
			return fmt.Errorf("two steps have not been taken: %+v", paired)
		}
		return nil
	})
	s.SetLoad(6)
	s.awaitEnd(inGit(0, sized(canaryOf3, 6)))
	s.AwaitNothingKept()

	traffic.ExpectNoFailure()
	s.ExpectNoDeploymentPod(metered())
	if took := nthLoss(s, metered(), 2).At.Sub(removed); took < 2*interval {
		t.Fatalf("two pods were gone after %s, in less than two steps; %s", took, metered())
	}
}

func TestPodsOfTheLargerOfTwoRolloutsServeUntilTheDeploymentIsRestored(t *testing.T) {
	t.Parallel()
	larger := draining(canaryOf3, pair.OnSuccess)
	smaller := renamed(sized(larger, 1), "small")
	removeLarger := func(s *team) func() bed.Timeline {
		s.reach(inGit(4, larger, smaller))
		metered := s.Meter(s.NS)
		s.ShutGate()
		s.push(inGit(4, smaller))
		return metered
	}
	t.Run("plain", func(t *testing.T) {
		s := plainTeam(t, scene.WithApply(inForeground))
		s.awaitLoss(removeLarger(s))
	})
	t.Run("guarded", func(t *testing.T) {
		s := guardedTeam(t, scene.WithApply(inForeground))
		metered := removeLarger(s)
		s.AwaitKept("rolling update")
		s.OpenGate()
		s.AwaitPods(4, 1)
		s.AwaitNothingKept()
		s.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall)
		s.ExpectCount(web, 4)
		s.ExpectReady(metered(), 4)
	})
}

func TestPodsServeUntilTheDeploymentIsRestoredIfASuccessorNeverStarts(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inBackground))
	s.reach(drainedOf3)
	traffic, metered := s.StartTraffic(), s.Meter(s.NS)
	s.SetGate(s.NS, scene.NotOfARollout)
	s.push(inGit(3, renamed(drainedOf3.rollouts[0], "shop")).withDeadline(12))

	s.AwaitExactly(bed.Pods{Deployment: 3, Rollout: 3, Ready: 3})
	s.AwaitNothingKept()
	traffic.ExpectNoFailure()
	s.ExpectReady(metered(), 3)
}

// Self-heal does this just after a restore to a count that git no longer has.
func TestPodsThatWereHandedOverOutlastALowerCount(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inBackground))
	s.reach(emptiedOf3)
	s.ShutGate()
	metered := s.Meter(s.NS)
	s.push(inGit(8, canaryOf3))
	s.AwaitExactly(bed.Pods{Deployment: 8, Rollout: 3, Ready: 3})
	s.push(inGit(8))
	s.AwaitKept("rolling update")

	s.push(inGit(3))
	s.AwaitExactly(bed.Pods{Deployment: 3, Rollout: 3, Ready: 3})
	s.OpenGate()
	s.awaitEnd(inGit(3))
	s.ExpectReady(metered(), 3)
	s.reach(inGit(3).tagged("2"))
}

// The Deployment gets the template that failed, so the way back is a release that is stuck. Pods that are only slow look the same.
func TestPodsServeAfterAFailedReleaseUntilItIsFixed(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inForeground), "--guard-give-up-after=1s")
	s.reach(drainedOf3)
	traffic, metered := s.StartTraffic(), s.Meter(s.NS)
	s.push(drainedOf3.tagged(bed.BrokenTag))
	s.AwaitExactly(bed.Pods{Rollout: 4, Ready: 3})

	s.push(inGit(3).tagged(bed.BrokenTag).withDeadline(5))
	s.AwaitGone(s.RolloutObject(web))
	s.AwaitCondition(web, "Progressing", "ProgressDeadlineExceeded")
	s.AwaitKept("0 of its own 3 are available")
	s.AwaitEvent(corev1.EventTypeWarning, core.PodsWaiting)
	s.AwaitMetrics(s.guard.Controller, `standdown_kept_pods{deployment="web",namespace="NS",reason="PodsHandedOver"} 3`, "standdown_restores_total 1\n")
	s.Contains(s.Standdown("status", "--output=json").Stdout, "PodsHandedOver", "0 of its own 3 are available")

	s.reach(inGit(3).tagged("2"))
	traffic.ExpectNoFailure()
	s.ExpectReady(metered(), 3)
}
