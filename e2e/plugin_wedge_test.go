package e2e

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestPluginDelaysNoSyncForAPausedOrAbortedCanary(t *testing.T) {
	s := scene.New(t)
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.PausedCanary}
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin()})
	s.TakeOver(app, five, r)
	metered := s.Meter(s.NS)

	s.Release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), r.YAML())
	s.AwaitPhase(web, "Paused")
	s.Abort(web)
	s.AwaitPhase(web, "Degraded")

	s.Release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "3"}.YAML(), r.YAML())
	s.AwaitRevision(3)
	s.AwaitPhase(web, "Paused")
	s.ExpectNoDeploymentPod(metered())
}

func TestPluginLetsTheNextCommitShipWhenACanaryIsAbortedWhilePostSyncWaits(t *testing.T) {
	s := scene.New(t)
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {steps: [{setWeight: 20}, {pause: {duration: 4m}}]}}"}
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("hooks=always")})
	s.TakeOver(app, five, r)
	metered := s.Meter(s.NS)

	ended := s.StartSync(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), r.YAML())
	s.AwaitPhase(web, "Paused")
	s.Abort(web)
	ended("Failed")

	s.Ship(app, "3", five, progressive)
	s.AwaitPods(0, 5)
	s.ExpectNoDeploymentPod(metered())
}

func TestPluginPostSyncDoesNotWaitForARolloutThatWantsNoPod(t *testing.T) {
	s := scene.New(t)
	// The wait would outlast the test's patience.
	app := s.NewApp(bed.AppSettings{Source: bed.Plugin("hooks=always", "hook-timeout=1h")})
	stopped := bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}
	s.StartSync(app, bed.Deployment{Replicas: bed.NoCount}.YAML(), stopped.YAML())("Succeeded")
	if runs := s.HookRuns(s.NS); len(runs) != 2 || strings.Contains(runs[1].Log, "stopped waiting") {
		t.Fatalf("want PostSync to end before its deadline, got %+v", runs)
	}
}

func TestPluginNeverRaisesTheDeploymentForALaterRevisionThatIsProgressing(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 1, Annotations: drainAnnotation(pair.Progressively)}.YAML())
	s.Play(scene.Script{Replicas: 5, Available: 2, Phase: "Progressing"})
	s.Expect(s.Standdown("hook", "postsync", "--timeout=1s", web), 0, "stopped waiting", "left at 1 (RolloutNotHealthy)")
	s.ExpectCount(web, 1)
}

func TestPluginRefusedDrainEndsTheSyncAndCostsOnlyTheFirstSyncItsWait(t *testing.T) {
	const timeout = 30 * time.Second
	s := scene.New(t)
	app := s.DoubledApp(five, progressive)
	lift := s.Refuse("deployments/scale")
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin("hooks=always", "hook-timeout="+timeout.String())}))

	s.Ship(app, "2", five, progressive)
	block := s.AwaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused)
	if waited := time.Since(block.LastTransitionTime.Time); waited < timeout {
		t.Fatalf("PostSync ended %s after the block began", waited)
	}
	s.Contains(block.Message, "frozen for the sale", "argocd-controller")
	s.Contains(s.HookRuns(s.NS)[1].Log, "stopped waiting at the deadline", "left at 5 (WriteRefused)")
	s.ExpectCount(web, 5)

	before := len(s.Scales())
	s.Ship(app, "2", five, progressive)
	if second := s.HookRuns(s.NS)[3]; !strings.Contains(second.Log, "stopped waiting") || second.Duration >= timeout || len(s.Scales()) < before+2 {
		t.Fatalf("want each hook to try, and PostSync to end at once; got %d tries and %+v", len(s.Scales())-before, second)
	}
	if again := s.AwaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused); !again.LastTransitionTime.Equal(&block.LastTransitionTime) {
		t.Fatalf("blocked since moved from %s to %s", block.LastTransitionTime, again.LastTransitionTime)
	}
	// A Warning is repeated each quarter of an hour, and one of those may begin between the syncs.
	if warnings := s.Events(corev1.EventTypeWarning, core.WriteRefused); len(warnings) == 0 || len(warnings) > 2 {
		t.Fatalf("want a Warning event, and not one from each of four hooks, got %v", warnings)
	}
	s.ExpectCount(web, 5)

	lift()
	s.Ship(app, "2", five, progressive)
	s.ExpectCount(web, 0)
	s.AwaitNoCondition(web, pair.ConditionDrainBlocked)
}

// expectPreSyncToStop syncs the take-over, which must fail before it touches the Deployment.
func expectPreSyncToStop(s *scene.Scene, app *bed.App, says ...string) {
	s.T.Helper()
	metered := s.Meter(s.NS)
	s.Must(app.Commit(s.Ctx, bed.Files(bed.Services(), five.YAML(), progressive.YAML())))
	status, err := app.Sync(s.Ctx)
	s.Must(err)
	runs := s.HookRuns(s.NS)
	if status.OperationState.Phase != "Failed" || len(runs) != 1 || !runs[0].Failed {
		s.T.Fatalf("want PreSync to fail the sync; got %+v after %+v", status.OperationState, runs)
	}
	s.Contains(runs[0].Log, says...)
	s.ExpectCount(web, 5)
	s.ExpectReady(metered(), 5)
}

func TestPluginRefusedClaimFailsPreSync(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin()})
	lift := s.Refuse("deployments")
	expectPreSyncToStop(s, app, "the claim was refused", "frozen for the sale", "admission policy")
	lift()
	s.TakeOver(app, five, progressive)
}

func expectReplaceToBeRefused(s *scene.Scene, app *bed.App) {
	s.T.Helper()
	// Argo CD cannot create a Role by replace, so the first try ends before PreSync's Job.
	s.Contains(s.StartSync(app, bed.Services(), five.YAML(), progressive.YAML())("Failed").OperationState.Message, "already exists")
	expectPreSyncToStop(s, app, "syncs by replace", "standdown/mode: mark")
}

func TestPluginRefusesTheFirstSyncByReplaceToo(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin()})
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{"Replace=true"}}))
	expectReplaceToBeRefused(s, app)

	// Only the sync that is under way counts: one that applies is let through, whatever the last one did.
	s.Release(app, bed.Services(), five.YAML())
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin()}))
	s.TakeOver(app, five, progressive)
}

func TestPluginFailsPreSyncForAnAppThatSyncsByReplaceAndItsRemedyWorks(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{"Replace=true"}})
	expectReplaceToBeRefused(s, app)

	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{serverSide}}))
	// With nothing to drain it, the Deployment stays at 5 for the claim of the sync after this one.
	marked := bed.Deployment{Replicas: 5, Annotations: map[string]string{pair.AnnotationMode: pair.ModeMark, pair.AnnotationRollout: web}}
	s.Release(app, bed.Services(), marked.YAML())
	s.TakeOver(app, five, progressive)
}

func TestPluginPreSyncFailsOnlyWhenSomethingCouldShrink(t *testing.T) {
	t.Parallel()
	for name, d := range map[string]bed.Deployment{
		"at 0":         {Replicas: 0},
		"at 1":         {Replicas: 1},
		"no ready pod": {Replicas: 5, Tag: bed.BrokenTag},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			as := s.Account(`[{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]`)
			s.Apply(d.YAML())
			s.Kubectl("", "wait", "deployment", web, "--for=jsonpath={.status.observedGeneration}=1", "--timeout=2m")
			s.Expect(s.Standdown("hook", "presync", web, as), 0, "not claimed, but this sync cannot shrink it")
		})
	}
}

func TestPluginFailsPreSyncButNeverPostSyncOnASilentAPIServer(t *testing.T) {
	s := scene.New(t)
	proxy := s.NewProxy()
	proxy.Close()
	s.Expect(s.Standdown("hook", "postsync", web, "--timeout=1s", "--server="+proxy.URL), 0, "stopped waiting", "connection refused")
	s.Expect(s.Standdown("hook", "presync", web, "--server="+proxy.URL), 1, "did not answer")
}
