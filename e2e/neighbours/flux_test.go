//go:build neighbours

package neighbours

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// drainedByFlux has a pair that Flux deployed, with this count for the Deployment and three pods in the Rollout.
func drainedByFlux(t *testing.T, count int) *flux {
	s := newFlux(t)
	s.commit(scene.Pair(count, 3, "1"))
	s.AwaitCovered(3)
	return s
}

func TestFluxMigratesReleasesAndReverts(t *testing.T) {
	s := newFlux(t)
	s.commit(bed.Services(), scene.Guarded(3, "1").YAML())
	s.AwaitPods(3, 0)
	traffic, whole := s.StartTraffic(), s.Meter(s.NS)
	s.commit(bed.Services(), scene.Pair(3, 3, "1"))
	s.AwaitCovered(3)

	releases := s.Meter(s.NS)
	s.reconcile()
	for _, tag := range []string{"2", "3"} {
		s.commit(bed.Services(), scene.Pair(3, 3, tag))
		s.AwaitCovered(3)
	}
	s.ExpectNoDeploymentPod(releases())

	settled := s.Deployment(web)
	s.reconcile()
	s.reconcile()
	s.ExpectSame("the Deployment after two intervals", s.Deployment(web).ObjectMeta, settled.ObjectMeta)

	s.commit(bed.Services(), scene.Guarded(3, "3").YAML())
	s.AwaitPods(3, 0)
	s.ExpectReady(whole(), 3)
	traffic.ExpectNoFailure()
	s.commit(bed.Services(), scene.Guarded(4, "3").YAML())
	s.AwaitPods(4, 0)
}

func TestFluxWayBackEndsAtGitsCountInOneReconcile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before int
		commit string
		after  int
	}{
		"git had it at 0, and the Rollout goes to 0": {0, scene.Pair(3, 0, "1"), 3},
		"only the Rollout changes, to 0":             {3, scene.Pair(3, 0, "1"), 3},
		"git had it at 0, and the Rollout goes":      {0, scene.Guarded(3, "1").YAML(), 3},
		"it is raised as the Rollout goes":           {2, scene.Guarded(4, "1").YAML(), 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFlux(t)
			s.commit(scene.Pair(c.before, 3, "1"))
			s.AwaitPhase(web, "Healthy")
			s.AwaitPods(0, 3)
			s.AwaitCondition(web, pair.ConditionDrained, core.Drained)
			s.OutlastTheSync()

			metered := s.Meter(s.NS)
			s.commit(c.commit)
			s.AwaitPods(c.after, 0)
			s.ExpectReady(metered(), 3)
			s.reconcile()
			s.ExpectCount(web, int32(c.after))
		})
	}
}

func TestFluxSwitchesBothSidesOffAndOn(t *testing.T) {
	s := drainedByFlux(t, 3)
	s.commit(scene.Pair(3, 3, "2"))
	s.AwaitCovered(3)

	metered := s.Meter(s.NS)
	s.commit(scene.Pair(0, 0, "2"))
	s.ExpectRetired(metered)
	s.reconcile()
	s.ExpectCount(web, 0)

	s.commit(scene.Pair(3, 3, "2"))
	s.AwaitCovered(3)
}

func TestFluxRetiresAServiceWhoseDeploymentGitSetsToZero(t *testing.T) {
	s := drainedByFlux(t, 3)
	metered := s.Meter(s.NS)
	s.commit(scene.Guarded(0, "1").YAML())
	s.ExpectRetired(metered)
}

func TestFluxWakesOnlyTheRolloutThatAPersonSwitchedOff(t *testing.T) {
	s := drainedByFlux(t, 3)
	metered := s.Meter(s.NS)
	s.Kubectl("", "scale", "rollout", web, "--replicas=0")
	s.AwaitCovered(0)
	s.reconcile()
	s.AwaitCovered(3)
	s.ExpectNoDeploymentPod(metered())
}

func TestFluxRaisesBothSidesWithNoPodOfTheDeployment(t *testing.T) {
	s := drainedByFlux(t, 3)
	metered := s.Meter(s.NS)
	s.commit(scene.Pair(4, 4, "1"))
	s.AwaitCovered(4)
	s.ExpectNoDeploymentPod(metered())
}

func TestFluxLeavesAHoldThatStanddownSet(t *testing.T) {
	s := drainedByFlux(t, 3)
	// Argo Rollouts itself drains on revision 1, whatever the hold says.
	s.commit(scene.Pair(3, 3, "2"))
	s.AwaitCovered(3)

	s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=true")
	s.reconcile()
	if _, held := s.Deployment(web).Annotations[pair.AnnotationHold]; held {
		t.Fatal("Flux left kubectl's annotation, so the manual need not warn of that")
	}
	s.AwaitCovered(3)

	s.Expect(s.Standdown("hold", web, "--replicas=4"), 0, "Flux")
	s.AwaitPods(4, 3)
	s.reconcile()
	s.commit(scene.Pair(3, 3, "3"))
	s.AwaitOnlyTag("3")
	s.AwaitPods(3, 3)
	s.AwaitCondition(web, pair.ConditionDrained, core.Held)

	s.Expect(s.Standdown("unhold", web), 0)
	s.AwaitCovered(3)
}

func TestFluxLeavesRestoreNeverUnderItsOwnManagerForKubectl(t *testing.T) {
	s := drainedByFlux(t, 3)
	s.Kubectl("", "annotate", "deployment", web, pair.AnnotationRestore+"="+pair.Never, "--field-manager=flux-client-side-apply")
	s.reconcile()
	metered := s.Meter(s.NS)
	s.Remove(metav1.DeletePropagationBackground)
	s.ExpectRetired(metered)
}

func TestFluxPutsGitsCountOverAPersonsScale(t *testing.T) {
	s := drainedByFlux(t, 3)
	s.Kubectl("", "scale", "deployment", web, "--replicas=1")
	s.AwaitEvent(corev1.EventTypeNormal, core.ScaledByHand)
	s.AwaitPods(1, 3)
	s.reconcile()
	s.AwaitCovered(3)
}
