package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// count reads one of the guard's counters.
func (s *team) count(metric string) int {
	s.T.Helper()
	sum, err := s.guard.Sum(s.Ctx, metric)
	s.Must(err)
	return int(sum)
}

const heldLowerings = "standdown_guard_held_lowerings_total"

func TestPodsThatAreKeptAreShownAndCostFewWrites(t *testing.T) {
	const watched = 10 * time.Second
	t.Parallel()
	for name, c := range map[string]struct {
		from, to commit
		why      string
	}{
		"a Deployment's": {inGit(3), emptiedOf3, "until Rollout web has its pods: 0 of 3 are available"},
		"a Rollout's":    {emptiedOf3, inGit(3, sized(canaryOf3, 0)), "until Deployment web has its pods: 0 of 3 are available"},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedTeam(t, scene.WithApply(inBackground), noLease)
			s.reach(c.from)
			s.ShutGate()
			metered := s.Meter(s.NS)
			s.push(c.to)
			s.AwaitKept(c.why)
			s.AwaitEvent(corev1.EventTypeNormal, core.PodsKept)
			s.AwaitMetrics(s.guard.Controller, `standdown_kept_pods{deployment="web",namespace="NS",reason="Kept"} 3`)
			s.Contains(s.Standdown("status", "--output=json").Stdout, string(core.PodsKept), c.why)

			writes := func() []bed.Request {
				requests, err := s.Bed.Requests(s.guard.Home)
				s.Must(err)
				return slices.DeleteFunc(requests, func(r bed.Request) bool { return !r.Writes() || r.Object.Resource == "leases" })
			}
			before, denied := len(writes()), s.count(heldLowerings)
			time.Sleep(watched)
			// The mark is renewed every ten seconds, and an owner's retries back off from milliseconds.
			written, denied := writes()[before:], s.count(heldLowerings)-denied
			t.Logf("%d writes and %d denials in %s", len(written), denied, watched)
			if len(written) > 4 || denied > 30 {
				t.Fatalf("in %s the guard denied %d writes, and made %v", watched, denied, written)
			}

			s.OpenGate()
			s.awaitEnd(c.to)
			s.AwaitNothingKept()
			s.ExpectReady(metered(), 3)
		})
	}
}

func TestPodsAreKeptNoLongerThanTheOtherSidesDeadline(t *testing.T) {
	const deadline = 16
	s := guardedTeam(t, scene.WithApply(inBackground))
	s.reach(inGit(3))
	s.ShutGate()
	metered, pushed := s.Meter(s.NS), time.Now().Truncate(time.Second)
	s.push(emptiedOf3.withDeadline(deadline))
	s.AwaitExactly(bed.Pods{Rollout: 3})
	s.AwaitNothingKept()

	lost := nthLoss(s, metered(), 1)
	if kept := lost.At.Sub(pushed); kept < deadline*time.Second {
		t.Fatalf("the pods were kept for only %s", kept)
	}
	s.Contains(s.AwaitEvent(corev1.EventTypeWarning, core.KeepEnded), "the progress deadline has passed")
	s.Contains(s.AwaitEvent(corev1.EventTypeWarning, core.PodsWaiting), "until Rollout web has its pods")
	if warning := s.Events(corev1.EventTypeWarning, core.PodsWaiting)[0]; s.RevisionOf(&warning) > s.RevisionOf(lost.Pod) {
		t.Fatal("the Warning came after the pods had begun to go")
	}
}

func TestPodsAreKeptPastTheDeadlineUnderAHold(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inBackground))
	s.reach(inGit(3))
	s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=true")
	s.ShutGate()
	metered := s.Meter(s.NS)
	s.push(emptiedOf3.withDeadline(8))
	s.AwaitPhase(web, "Degraded")
	// The Deployment's controller has to have tried again since.
	mark := func() (renewed time.Time) {
		for _, rs := range s.ReplicaSets() {
			if kept := core.ReplicaSetOf(&rs); kept.IsKept() {
				renewed = kept.Kept.Renewed
			}
		}
		return renewed
	}
	passed := time.Now()
	s.Await(func() error {
		if renewed := mark(); !renewed.After(passed) {
			return fmt.Errorf("no lowering has been denied since the deadline, the last at %s", renewed)
		}
		return nil
	})
	s.ExpectReady(metered(), 3)

	s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"-")
	s.AwaitExactly(bed.Pods{Rollout: 3})
}

func TestPodsOfADeploymentInNoPairStayOnlyForTheGrace(t *testing.T) {
	s := guardedTeam(t, scene.WithArgoCD(), noLease)
	s.reach(inGit(3))
	created, metered := calls(s.Scene, s.guard, "/deployments"), s.Meter(s.NS)
	s.push(inGit(0).with("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: '1'}}}\n"))
	s.awaitEnd(inGit(0))
	s.AwaitNothingKept()

	var later corev1.ConfigMap
	s.Must(s.Client.Get(s.Ctx, s.Key("later"), &later))
	if s.RevisionOf(&later) < s.RevisionOf(nthLoss(s, metered(), 1).Pod) {
		t.Fatal("the later wave began while the pods were kept")
	}
	s.ExpectSame("whether the pods were kept", s.count(heldLowerings) > 0, true)
	s.ExpectSame("the calls to the Deployments' webhook", calls(s.Scene, s.guard, "/deployments"), created)
	s.ExpectSame("the number of conditions, both Kubernetes' own", len(s.Deployment(web).Status.Conditions), 2)
}

func TestPodsOfADeploymentInNoPairAreNotKeptIfThatIsTurnedOff(t *testing.T) {
	s := guardedTeam(t, scene.WithApply(inBackground), endlessGrace, "--guard-keep-unpaired=false")
	s.reach(inGit(3), inGit(0))
	s.ExpectSame("the denied lowerings", s.count(heldLowerings), 0)
}

func TestPodsWaitForNothingInOrdinaryLife(t *testing.T) {
	const oneAtMost = `---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: %s, kind: %s, name: web}}
`
	t.Parallel()
	for name, c := range map[string]struct {
		apiVersion, kind string
		of               func(pods int) commit
	}{
		"a Deployment": {"apps/v1", "Deployment", func(pods int) commit { return inGit(pods) }},
		"a Rollout":    {"argoproj.io/v1alpha1", "Rollout", func(pods int) commit { return inGit(0, sized(canaryOf3, pods)) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedTeam(t, scene.WithApply(inBackground), endlessGrace)
			s.reach(c.of(2), c.of(2).tagged("2"))
			s.ExpectSame("the calls that a rolling update makes", calls(s.Scene, s.guard, "/replicaset-counts"), 0)
			for _, pods := range []int{1, 0, 2} {
				s.Kubectl("", "scale", c.kind, web, fmt.Sprint("--replicas=", pods))
				s.awaitEnd(c.of(pods).tagged("2"))
			}
			s.Apply(fmt.Sprintf(oneAtMost, c.apiVersion, c.kind))
			s.awaitEnd(c.of(1).tagged("2"))
			s.reach(c.of(1).tagged("3"))
			s.ExpectSame("the denied lowerings", s.count(heldLowerings), 0)
		})
	}
}

func TestPodsCannotBeKeptForARolloutAtZeroThatNamesServices(t *testing.T) {
	s := guardedTeam(t, scene.WithKubectl(inBackground))
	s.reach(inGit(0, servicesOf3))
	applied := s.TryKubectl(s.manifests(inGit(3, sized(servicesOf3, 0))), "apply", "--filename=-", "--validate=false")
	s.Expect(applied, 0, "Warning: standdown: at 0, Rollout web still pins Service", "remove the Rollout instead")
	s.Contains(s.AwaitEvent(corev1.EventTypeWarning, core.TrafficNotReleased), "Rollout web")
}
