package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// noLease spares a guard that is started again the wait for the lease of the one that was killed.
const noLease = "--leader-elect=false"

func TestGuardThatIsDownFailsNoSyncAndCatchesUp(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard(noLease)
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, five, plainCanary, 1)
	g.Kill()
	s.Ship(app, "2", five, plainCanary)
	s.AwaitPods(5, 5)
	s.Must(g.Restart(s.Ctx))
	s.AwaitDrained()

	g.Kill()
	s.Remove(metav1.DeletePropagationForeground)
	s.AwaitPods(0, 0)
	s.Must(g.Restart(s.Ctx))
	s.AwaitPods(5, 0)
}

func TestGuardThatIsUnreachableIsTheControllerAlone(t *testing.T) {
	s := scene.New(t)
	g := s.InstallOwnGuard()
	// It listens, but not where its Service leads.
	var err error
	g.Controller, err = g.AddReplica(s.Ctx, bed.FreePort())
	s.Must(err)
	s.DrainedPair(plainCanary)
	s.Remove(metav1.DeletePropagationBackground)
	s.AwaitPods(5, 0)
	if held := s.Events("Normal", core.WriteHeld); len(held) > 0 {
		t.Fatalf("the guard was reached: %v", held)
	}
}

func TestGuardThatCannotReadInTimeLetsTheWriteThrough(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 0}.YAML())
	s.Play(scene.Serving)
	proxy := s.NewProxy()
	g := s.StartOwnGuard("--server=" + proxy.URL)
	s.AwaitCondition(web, pair.ConditionPaired, "Guarded")

	answered := make(chan struct{})
	proxy.OnceBefore("/"+web, func() { <-answered })
	s.Apply(five.YAML())
	close(answered)
	s.ExpectCount(web, 5)
	s.AwaitMetrics(g.Controller, `standdown_guard_errors_total{webhook="deployments"} 1`)
}

func TestGuardInADryRunHoldsNothingBack(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 0}.YAML())
	s.Play(scene.Serving)
	g := s.StartOwnGuard("--dry-run")
	s.Apply(five.YAML())
	s.ExpectCount(web, 5)
	s.AwaitLog(g.Controller, "would hold back a write")
}

// awaitKilled waits until a guard has come to the request at which it is killed.
func (s *team) awaitKilled(ended <-chan struct{}) {
	s.T.Helper()
	select {
	case <-ended:
	case <-time.After(bed.Patience):
		s.T.Fatal("the step was never reached")
	}
}

func TestGuardThatIsKilledOnTheWayBackEndsTheSame(t *testing.T) {
	t.Parallel()
	// Each step is known by the request that begins it.
	for name, before := range map[string][]string{
		"before its first write":    {"/status"},
		"before the Services":       {"/services"},
		"before the count":          {"/scale"},
		"before the count's record": {"/scale", "/status"},
	} {
		t.Run(name, func(t *testing.T) {
			s := plainTeam(t, scene.WithApply(inBackground))
			proxy := s.NewProxy()
			s.guard = s.StartOwnGuard(noLease, "--server="+proxy.URL)
			s.reach(inGit(3, draining(blueGreenOf3, pair.Progressively)))

			ended := s.guard.Ended()
			proxy.DropAt(s.guard.Kill, before...)
			s.Remove(inBackground)
			s.awaitKilled(ended)
			s.Must(s.guard.Restart(s.Ctx))
			s.awaitEnd(inGit(3))
			s.awaitKnown(inGit(3))
			s.AwaitServiceFreed()
			s.AwaitNoCondition(web, pair.ConditionStandby)
		})
	}
}

// The grace is endless and no new pod turns ready, so old pods that go do so only because the guard has.
func TestGuardThatNeverComesBackLeavesNoUnwantedPod(t *testing.T) {
	t.Parallel()
	killed := func(s *team) { s.guard.Kill() }
	hung := func(s *team) { s.Must(s.guard.Hang()) }
	uninstalled := func(s *team) { s.Must(s.guard.Remove(s.Ctx)) }
	for name, c := range map[string]struct {
		from, to commit
		mark     string
		fault    func(*team)
		end      bed.Pods
	}{
		"killed while it keeps a Deployment's":     {inGit(3), emptiedOf3, pair.AnnotationKept, killed, bed.Pods{Rollout: 3}},
		"hung while it keeps a Deployment's":       {inGit(3), emptiedOf3, pair.AnnotationKept, hung, bed.Pods{Rollout: 3}},
		"uninstalled while it keeps a Rollout's":   {emptiedOf3, inGit(3, sized(canaryOf3, 0)), pair.AnnotationKept, uninstalled, bed.Pods{Deployment: 3}},
		"hung while a deletion waits for a count":  {emptiedOf3, inGit(0), pair.AnnotationKept, hung, bed.Pods{}},
		"uninstalled before it restores":           {drainedOf3, inGit(3), pair.AnnotationHandedOver, uninstalled, bed.Pods{}},
		"killed while it keeps them for a new one": {emptiedOf3, inGit(0, renamed(canaryOf3, "shop")), pair.AnnotationHandedOver, killed, bed.Pods{Rollout: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedTeam(t, scene.WithApply(inForeground), noLease, endlessGrace)
			s.reach(c.from)
			s.ShutGate()
			if c.mark == pair.AnnotationHandedOver {
				// A rolling update does not retry a denied write, so Kubernetes may look again only at this deadline.
				c.to = c.to.withDeadline(40)
			}
			s.push(c.to)
			s.AwaitMarked(c.mark)
			s.ExpectSame("the ready pods", s.Timeline(s.NS).Last().Ready, 3)
			c.fault(s)
			s.AwaitExactly(c.end)
		})
	}
}

func TestGuardThatHangsAfterAHandOverCostsNoPod(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inForeground), noLease)
	s.reach(emptiedOf3)
	s.ShutGate()
	metered := s.Meter(s.NS)
	s.push(inGit(3))
	s.AwaitKept("rolling update")
	s.Must(s.guard.Hang())
	s.OpenGate()
	s.awaitEnd(inGit(3))
	s.ExpectReady(metered(), 3)
}

// A patch that loses a race is admitted anew, so with a call to a guard that hangs this one would never land.
func TestGuardThatHangsFailsNoWriteOfABusyDeploymentInNoPair(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inBackground), noLease)
	s.reach(inGit(1))
	s.Must(s.guard.Hang())
	busy := s.Deployment(web)
	go func() {
		for beat := 0; s.Ctx.Err() == nil; beat++ {
			_ = s.Client.Status().Patch(s.Ctx, busy, scene.MergePatch(`{"metadata": {"annotations": {"beat": "%d"}}}`, beat))
			time.Sleep(time.Second)
		}
	}()
	s.push(inGit(2))
	s.AwaitPods(2, 0)
}

func TestGuardThatHangsCostsANamespacesDeletionAtMostOneTimeOutForEachPair(t *testing.T) {
	const pairs = 3
	s := guardedTeam(t, scene.WithApply(inBackground), noLease)
	for i := range pairs {
		name := fmt.Sprint("web-", i)
		s.Apply(bed.Deployment{Name: name}.YAML(), bed.Rollout{Name: name, Replicas: 1}.YAML())
	}
	for i := range pairs {
		s.AwaitPhase(fmt.Sprint("web-", i), "Healthy")
	}
	s.Must(s.guard.Hang())
	// One call that is sure to time out shows that they are counted.
	sets := s.ReplicaSets()
	withPod := slices.IndexFunc(sets, func(rs appsv1.ReplicaSet) bool { return rs.Status.AvailableReplicas > 0 })
	s.Must(s.Client.Delete(s.Ctx, &sets[withPod], client.DryRunAll))
	s.ExpectSame("the time-outs", s.guard.FailedOpen("/replicasets"), 1)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.NS}}
	s.Must(s.Client.Delete(s.Ctx, namespace))
	s.AwaitGone(namespace)
	if timeOuts := s.guard.FailedOpen("/replicasets") - 1; timeOuts > pairs {
		t.Fatalf("%d calls timed out", timeOuts)
	}
}

// takeLease gives the guard's lease to a holder that never lets go of it.
func (s *team) takeLease() {
	s.T.Helper()
	var leases coordinationv1.LeaseList
	s.Must(s.Client.List(s.Ctx, &leases, client.InNamespace(s.guard.Home)))
	s.Must(s.Client.Patch(s.Ctx, &leases.Items[0], scene.MergePatch(`{"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}`)))
}

func TestGuardWithoutTheLeaseHandsOverAndRestores(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*team){
		"it has lost it": func(s *team) {
			s.takeLease()
			s.AwaitLog(s.guard.Controller, "failed to renew lease")
		},
		"it has started anew": func(s *team) {
			s.guard.Kill()
			s.takeLease()
			s.Must(s.guard.Restart(s.Ctx))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedTeam(t, scene.WithApply(inBackground), "--leader-elect")
			s.reach(drainedOf3)
			lose(s)
			metered := s.Meter(s.NS)
			s.reach(inGit(3))
			s.ExpectReady(metered(), 3)
		})
	}
}

func TestGuardKeepsPodsWhileTheAPIServerStalls(t *testing.T) {
	t.Parallel()
	for name, stalled := range map[string]func(*http.Request) bool{
		"reads":            func(r *http.Request) bool { return r.Method == http.MethodGet },
		"reads and writes": func(*http.Request) bool { return true },
	} {
		t.Run(name, func(t *testing.T) {
			s := plainTeam(t, scene.WithApply(inForeground))
			proxy := s.NewProxy()
			s.guard = s.StartOwnGuard(noLease, "--server="+proxy.URL)
			s.reach(drainedOf3)
			metered, resume := s.Meter(s.NS), proxy.Stall(stalled)
			defer resume()
			s.Remove(inForeground)
			s.Await(func() error {
				if s.count("standdown_guard_held_deletions_total") == 0 {
					return fmt.Errorf("no deletion was denied; %s", metered())
				}
				return nil
			})
			resume()
			s.awaitEnd(inGit(3))
			s.ExpectReady(metered(), 3)
		})
	}
}
