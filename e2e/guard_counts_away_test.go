package e2e

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// pairForOwnGuard is scene.Pair without the label that would have the shared guard act too.
func pairForOwnGuard(deployment, rollout int) string {
	return bed.Deployment{Replicas: deployment}.YAML() + bed.Rollout{Replicas: rollout, ScaleDown: pair.Progressively, Strategy: plainCanary.Strategy}.YAML()
}

// leaseOf reads the lease of a guard that has a namespace to itself.
func leaseOf(s *scene.Scene, g *bed.Guard) *coordinationv1.Lease {
	s.T.Helper()
	var leases coordinationv1.LeaseList
	s.Must(s.Client.List(s.Ctx, &leases, client.InNamespace(g.Home)))
	if len(leases.Items) != 1 {
		s.T.Fatalf("want one lease, got %+v", leases.Items)
	}
	return &leases.Items[0]
}

func TestCountsARolloutThatWentUnseenIsRestoredOnlyAfterARestart(t *testing.T) {
	t.Parallel()
	lastRenewed := func(ago time.Duration) func(*scene.Scene, *coordinationv1.Lease) {
		return func(s *scene.Scene, lease *coordinationv1.Lease) {
			lease.Spec.HolderIdentity, lease.Spec.RenewTime = nil, new(metav1.NewMicroTime(time.Now().Add(-ago)))
			s.Must(s.Client.Update(s.Ctx, lease))
		}
	}
	for name, c := range map[string]struct {
		meanwhile func(*scene.Scene, *coordinationv1.Lease)
		restored  bool
	}{
		"a restart":            {lastRenewed(time.Minute), true},
		"a year with no guard": {lastRenewed(365 * 24 * time.Hour), false},
		"a new install":        {func(s *scene.Scene, lease *coordinationv1.Lease) { s.Must(s.Client.Delete(s.Ctx, lease)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.DescribeOnFailure()
			g := s.StartOwnGuard()
			s.Apply(pairForOwnGuard(2, 2))
			s.AwaitCovered(2)

			g.Kill()
			metered := s.Meter(s.NS)
			s.Remove(metav1.DeletePropagationBackground)
			s.AwaitPods(0, 0)
			c.meanwhile(s, leaseOf(s, g))
			s.Must(g.Restart(s.Ctx))
			if c.restored {
				s.AwaitPods(2, 0)
				return
			}
			s.ExpectRetired(metered)
		})
	}
}

func TestCountsABlockedDrainThatArgoRolloutsMadeWhileTheGuardWasAwayIsPutBack(t *testing.T) {
	s := scene.New(t)
	s.DescribeOnFailure()
	g := s.StartOwnGuard(noLease)
	s.Apply(bed.Deployment{Replicas: 4}.YAML())
	s.AwaitPods(4, 0)
	s.Apply(pairForOwnGuard(4, 2))
	s.AwaitPods(4, 2)
	s.AwaitRecord(func(r core.Standby) bool { return r.Floor == 4 })

	g.Kill()
	// Argo Rollouts writes its 0 on every reconcile.
	s.Must(s.Client.Patch(s.Ctx, s.RolloutObject(web), scene.MergePatch(`{"metadata": {"annotations": {"touched": "true"}}}`)))
	s.AwaitPods(0, 2)
	s.Must(g.Restart(s.Ctx))
	s.Contains(s.AwaitEvent(corev1.EventTypeWarning, core.PutBack), "back to 4")
	s.AwaitPods(4, 2)
	s.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall)
}

// Not so under a server-side apply that does not force: there a drain leaves the same trace as a person's 0.
func TestCountsAPersonsZeroStandsAlthoughTheGuardDidNotSeeIt(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string]scene.Tool{
		"Argo CD": scene.WithArgoCD(),
		"kubectl": scene.WithKubectl(metav1.DeletePropagationBackground),
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.DescribeOnFailure()
			g := s.StartOwnGuard(noLease)
			tool(s)(pairForOwnGuard(2, 2))
			s.AwaitCovered(2)

			g.Kill()
			s.Remove(metav1.DeletePropagationBackground)
			s.Scale(web, "kubectl", 1)
			s.AwaitPods(1, 0)
			s.Scale(web, "kubectl", 0)
			s.AwaitPods(0, 0)
			metered := s.Meter(s.NS)
			s.Must(g.Restart(s.Ctx))
			s.ExpectRetired(metered)
		})
	}
}
