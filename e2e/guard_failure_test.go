package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// noLease spares a guard that is started again the wait for the lease of the one that was killed.
const noLease = "--leader-elect=false"

func TestAGuardThatIsDownFailsNoSyncAndCatchesUp(t *testing.T) {
	s := newScene(t)
	g := s.startOwnGuard(noLease)
	app := s.drainedApp(bed.AppSettings{Source: bed.Native}, five, plainCanary, 1)
	g.Kill()
	s.ship(app, "2", five, plainCanary)
	s.awaitPods(5, 5)
	s.must(g.Restart(s.ctx))
	s.awaitDrained()

	g.Kill()
	s.remove(metav1.DeletePropagationForeground)
	s.awaitPods(0, 0)
	s.must(g.Restart(s.ctx))
	s.awaitPods(5, 0)
}

func TestAnUnreachableGuardIsTheControllerAlone(t *testing.T) {
	s := newScene(t)
	g := s.installOwnGuard()
	// It listens, but not where its Service leads.
	var err error
	g.Controller, err = g.AddReplica(s.ctx, bed.FreePort())
	s.must(err)
	s.drainedPair(plainCanary)
	s.remove(metav1.DeletePropagationBackground)
	s.awaitPods(5, 0)
	if held := s.events("Normal", core.WriteHeld); len(held) > 0 {
		t.Fatalf("the guard was reached: %v", held)
	}
}

func TestAGuardThatCannotReadInTimeLetsTheWriteThrough(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 0}.YAML())
	s.play(serving)
	proxy := s.newProxy()
	g := s.startOwnGuard("--server=" + proxy.URL)
	s.awaitCondition(web, pair.ConditionStandby, core.Drained)

	answered := make(chan struct{})
	proxy.onceBefore("/"+web, func() { <-answered })
	s.apply(five.YAML())
	close(answered)
	s.expectCount(web, 5)
	s.awaitMetrics(g.Controller, `standdown_guard_errors_total{webhook="deployments"} 1`)
}

func TestAGuardThatIsKilledOnTheWayBackEndsTheSame(t *testing.T) {
	t.Parallel()
	// Each step is known by the request that begins it.
	for name, before := range map[string][]string{
		"before the time is recorded": {"/status"},
		"before the Services":         {"/services"},
		"before the count":            {"/scale"},
		"before the count's record":   {"/scale", "/status"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			proxy := s.newProxy()
			g := s.startOwnGuard(noLease, "--server="+proxy.URL)
			s.apply(bed.Services(), five.YAML(), blueGreen.YAML())
			s.awaitDrained()

			ended := g.Ended()
			proxy.dropAt(g.Kill, before...)
			s.remove(metav1.DeletePropagationBackground)
			select {
			case <-ended:
			case <-s.ctx.Done():
				t.Fatal("the step was never reached")
			}
			s.must(g.Restart(s.ctx))
			s.awaitPods(5, 0)
			s.awaitServiceReleased()
			s.awaitNoCondition(web, pair.ConditionStandby)
			s.expectCount(web, 5)
		})
	}
}

func TestAGuardInADryRunHoldsNothing(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 0}.YAML())
	s.play(serving)
	g := s.startOwnGuard("--dry-run")
	s.apply(five.YAML())
	s.expectCount(web, 5)
	s.awaitLog(g.Controller, "would hold a write")
}
