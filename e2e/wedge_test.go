package e2e

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestAPausedOrAbortedCanaryHoldsNoSync(t *testing.T) {
	s := newScene(t)
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.PausedCanary}
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin()})
	s.takeOver(app, five, r)
	metered := s.Meter(s.ns)

	s.release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), r.YAML())
	s.awaitPhase(web, "Paused")
	s.abort(web)
	s.awaitPhase(web, "Degraded")

	s.release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "3"}.YAML(), r.YAML())
	s.awaitRevision(3)
	s.awaitPhase(web, "Paused")
	s.expectNoDeploymentPod(metered())
}

func TestACanaryAbortedWhilePostSyncWaitsLetsTheNextCommitShip(t *testing.T) {
	s := newScene(t)
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {steps: [{setWeight: 20}, {pause: {duration: 4m}}]}}"}
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("hooks=always")})
	s.takeOver(app, five, r)
	metered := s.Meter(s.ns)

	ended := s.startSync(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), r.YAML())
	s.awaitPhase(web, "Paused")
	s.abort(web)
	ended("Failed")

	s.ship(app, "3", five, progressive)
	s.awaitPods(0, 5)
	s.expectNoDeploymentPod(metered())
}

func TestPostSyncDoesNotWaitForARolloutThatWantsNoPod(t *testing.T) {
	s := newScene(t)
	// The wait would outlast the test's patience.
	app := s.newApp(bed.AppSettings{Source: bed.Plugin("hooks=always", "hook-timeout=1h")})
	stopped := bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}
	s.startSync(app, bed.Deployment{Replicas: bed.NoCount}.YAML(), stopped.YAML())("Succeeded")
	if runs := s.HookRuns(s.ns); len(runs) != 2 || strings.Contains(runs[1].Log, "stopped waiting") {
		t.Fatalf("want PostSync to end before its deadline, got %+v", runs)
	}
}

func TestALaterRevisionThatIsProgressingNeverRaisesTheDeployment(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 1, Annotations: drainAnnotation(pair.Progressively)}.YAML())
	s.play(script{replicas: 5, available: 2, phase: "Progressing"})
	s.expect(s.standdown("hook", "postsync", "--timeout=1s", web), 0, "stopped waiting", "left at 1 (RolloutNotHealthy)")
	s.expectCount(web, 1)
}

func TestARefusedDrainEndsTheSyncAndCostsOnlyTheFirstSyncItsWait(t *testing.T) {
	const timeout = 30 * time.Second
	s := newScene(t)
	app := s.doubledApp(five, progressive)
	lift := s.refuse("deployments/scale")
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin("hooks=always", "hook-timeout="+timeout.String())}))

	s.ship(app, "2", five, progressive)
	block := s.awaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused)
	if waited := time.Since(block.LastTransitionTime.Time); waited < timeout {
		t.Fatalf("PostSync ended %s after the block began", waited)
	}
	s.contains(block.Message, "frozen for the sale", "argocd-controller")
	s.contains(s.HookRuns(s.ns)[1].Log, "stopped waiting at the deadline", "left at 5 (WriteRefused)")
	s.expectCount(web, 5)

	before := len(s.scales())
	s.ship(app, "2", five, progressive)
	if second := s.HookRuns(s.ns)[3]; !strings.Contains(second.Log, "stopped waiting") || second.Duration >= timeout || len(s.scales()) < before+2 {
		t.Fatalf("want each hook to try, and PostSync to end at once; got %d tries and %+v", len(s.scales())-before, second)
	}
	if again := s.awaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused); !again.LastTransitionTime.Equal(&block.LastTransitionTime) {
		t.Fatalf("blocked since moved from %s to %s", block.LastTransitionTime, again.LastTransitionTime)
	}
	if warnings := s.events(corev1.EventTypeWarning, core.WriteRefused); len(warnings) != 1 {
		t.Fatalf("want one Warning event, got %v", warnings)
	}
	s.expectCount(web, 5)

	lift()
	s.ship(app, "2", five, progressive)
	s.expectCount(web, 0)
	s.awaitNoCondition(web, pair.ConditionDrainBlocked)
}

// expectPreSyncToStop syncs the take-over, which must fail before it touches the Deployment.
func (s *scene) expectPreSyncToStop(app *bed.App, says ...string) {
	s.t.Helper()
	metered := s.Meter(s.ns)
	s.must(app.Commit(s.ctx, bed.Files(bed.Services(), five.YAML(), progressive.YAML())))
	status, err := app.Sync(s.ctx)
	s.must(err)
	runs := s.HookRuns(s.ns)
	if status.OperationState.Phase != "Failed" || len(runs) != 1 || !runs[0].Failed {
		s.t.Fatalf("want PreSync to fail the sync; got %+v after %+v", status.OperationState, runs)
	}
	s.contains(runs[0].Log, says...)
	s.expectCount(web, 5)
	s.expectReady(metered(), 5)
}

func TestARefusedClaimFailsPreSync(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin()})
	lift := s.refuse("deployments")
	s.expectPreSyncToStop(app, "the claim was refused", "frozen for the sale", "admission policy")
	lift()
	s.takeOver(app, five, progressive)
}

func (s *scene) expectReplaceToBeRefused(app *bed.App) {
	s.t.Helper()
	// Argo CD cannot create a Role by replace, so the first try ends before PreSync's Job.
	s.contains(s.startSync(app, bed.Services(), five.YAML(), progressive.YAML())("Failed").OperationState.Message, "already exists")
	s.expectPreSyncToStop(app, "syncs by replace", "standdown/mode: mark")
}

func TestTheFirstSyncByReplaceIsRefusedToo(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin()})
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{"Replace=true"}}))
	s.expectReplaceToBeRefused(app)

	// Only the sync that is under way counts: one that applies is let through, whatever the last one did.
	s.release(app, bed.Services(), five.YAML())
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin()}))
	s.takeOver(app, five, progressive)
}

func TestAnAppThatSyncsByReplaceFailsPreSyncAndItsRemedyWorks(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{"Replace=true"}})
	s.expectReplaceToBeRefused(app)

	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{serverSide}}))
	// With nothing to drain it, the Deployment stays at 5 for the claim of the sync after this one.
	marked := bed.Deployment{Replicas: 5, Annotations: map[string]string{pair.AnnotationMode: pair.ModeMark, pair.AnnotationRollout: web}}
	s.release(app, bed.Services(), marked.YAML())
	s.takeOver(app, five, progressive)
}

func TestPreSyncFailsOnlyWhenSomethingCouldShrink(t *testing.T) {
	t.Parallel()
	for name, d := range map[string]bed.Deployment{
		"at 0":         {Replicas: 0},
		"at 1":         {Replicas: 1},
		"no ready pod": {Replicas: 5, Tag: bed.BrokenTag},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			as := s.account(`[{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]`)
			s.apply(d.YAML())
			s.kubectl("", "wait", "deployment", web, "--for=jsonpath={.status.observedGeneration}=1", "--timeout=2m")
			s.expect(s.standdown("hook", "presync", web, as), 0, "not claimed, but this sync cannot shrink it")
		})
	}
}

func TestASilentAPIServerFailsPreSyncButNeverPostSync(t *testing.T) {
	s := newScene(t)
	proxy := s.newProxy()
	proxy.Close()
	s.expect(s.standdown("hook", "postsync", web, "--timeout=1s", "--server="+proxy.URL), 0, "stopped waiting", "connection refused")
	s.expect(s.standdown("hook", "presync", web, "--server="+proxy.URL), 1, "did not answer")
}
