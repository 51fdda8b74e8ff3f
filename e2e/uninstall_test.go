package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// expectNoTrace checks that all that is left of standdown on "web" and its ReplicaSets is what the manifest says.
func expectNoTrace(s *scene.Scene) {
	s.T.Helper()
	var sets appsv1.ReplicaSetList
	s.Must(s.Client.List(s.Ctx, &sets, client.InNamespace(s.NS)))
	d := s.Deployment(web)
	left := slices.AppendSeq(ownConditions(s), maps.Keys(d.Annotations))
	for i := range sets.Items {
		left = slices.AppendSeq(left, maps.Keys(sets.Items[i].Annotations))
	}
	left = slices.DeleteFunc(left, func(key string) bool {
		return key == pair.AnnotationDrain || (strings.Contains(key, "/") && !strings.HasPrefix(key, pair.Prefix))
	})
	if len(left) > 0 || ownership.OwnedBy(d, ownership.HidesFromGit) {
		s.T.Fatalf("%v are left, and the count belongs to %s", left, ownership.Writer(d))
	}
}

func TestUninstallSaysWhatWillHappenAndLeavesNoRecord(t *testing.T) {
	t.Parallel()
	for name, running := range map[string]bool{"the guard runs": true, "the guard is gone": false} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			g := s.StartOwnGuard()
			app := s.DrainedApp(bed.AppSettings{Source: bed.Native, SyncOptions: []string{outOfSyncOnly}}, drainedByUs("1"), undraining, 2)
			s.Expect(s.Standdown("hold", web), 0)
			if !running {
				s.Must(g.Remove(s.Ctx))
			}
			metered := s.Meter(s.NS)

			forecast := s.NS + "/web: its hold is removed, and the next sync of Application argocd/" + s.NS + " gives it git's 5 pods beside the Rollout's 5"
			s.Expect(onInstall(s, g, "uninstall", "--dry-run"), 0, forecast, "Nothing was changed.")
			s.AwaitCondition(web, pair.ConditionStandby, core.Drained)
			s.Contains(s.Kubectl("", "get", "deployment", web, "--output=yaml"), pair.AnnotationHold)

			s.Expect(onInstall(s, g, "uninstall"), 0, forecast, "records are gone")
			expectNoTrace(s)
			s.ExpectCount(web, 0)
			s.AwaitOutOfSync(app)
			_, err := app.Sync(s.Ctx)
			s.Must(err)
			s.AwaitPods(5, 5)
			expectNoTrace(s)
			s.ExpectReady(metered(), 5)
			if running {
				_, notes := awaitMode(s, "outside")
				paste(s, notes)
				s.AwaitDrained()
			}
		})
	}
}

func TestUninstallWaitsForAFailingWayBackWhichStatusShowsUntilItIsOver(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard()
	s.Apply(bed.Services(), drainedByUs("1").YAML(), undraining.YAML())
	s.AwaitDrained()
	traffic := s.StartTraffic()
	s.SetGate(s.NS, func(pod *corev1.Pod) bool { return !scene.NotOfARollout(pod) })
	s.Remove(metav1.DeletePropagationBackground)

	s.AwaitCount(web, 5)
	s.Contains(awaitNext(s, core.PodsHandedOver), "fix the release")
	s.AwaitEvent(corev1.EventTypeNormal, core.PodsHandedOver)
	s.AwaitMetrics(g.Controller, `standdown_kept_pods{deployment="web",namespace="NS",reason="PodsHandedOver"}`)
	s.Expect(onInstall(s, g, "uninstall", "--timeout=0"), 1, s.NS+"/web: ", "old pods serve until new ones are available")
	awaitMode(s, "enforce")

	s.SetGate(s.NS, func(*corev1.Pod) bool { return true })
	s.Expect(onInstall(s, g, "uninstall", "--timeout=5m"), 0, "records are gone")
	s.AwaitPods(5, 0)
	expectNoTrace(s)
	traffic.ExpectNoFailure()
}

func TestUninstallWakesKeptPodsOnlyOnceOthersServe(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard()
	s.Apply(bed.Services(), five.YAML())
	s.AwaitPods(5, 0)
	admit := s.AdmitRolloutPods()
	s.Apply(undraining.YAML())
	s.AwaitCondition(web, pair.ConditionPaired, "Guarded")
	s.Apply(bed.Deployment{Replicas: 0}.YAML())
	s.Contains(awaitNext(s, core.PodsKept), pair.AnnotationRestore+"=never")
	s.Expect(onInstall(s, g, "uninstall", "--dry-run"), 0, "it would wait for "+s.NS+"/web: 5 old pods serve")

	// With no guard the mark stays, whatever the Deployment controller then does to the pods.
	s.Must(g.Remove(s.Ctx))
	admit(5)
	s.Expect(onInstall(s, g, "uninstall", "--timeout=5m"), 0, "records are gone")
	s.AwaitPods(0, 5)
	expectNoTrace(s)
}
