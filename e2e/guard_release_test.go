package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

func TestGuardReleaseStartsNoPodOfTheDeploymentAndStaysSynced(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings    bed.AppSettings
		annotations []string
		compare     string
	}{
		"client-side":           {},
		"server-side self-heal": {settings: bed.AppSettings{SyncOptions: []string{serverSide}, SelfHeal: true}},
		"replace self-heal":     {settings: bed.AppSettings{SelfHeal: true}, annotations: []string{"argocd.argoproj.io/sync-options=Replace=true"}},
		"server-side diff":      {settings: bed.AppSettings{SyncOptions: []string{serverSide}}, compare: serverSideDiff},
		// Here Argo CD takes any field that managedFieldsManagers hides for a difference, so the manual has the app ignore the count.
		"diff with webhooks": {settings: bed.AppSettings{IgnoreDifferences: ignoreTheCount}, compare: serverSideDiff + ",IncludeMutationWebhook=true"},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			c.settings.Source = bed.Native
			d := scene.Guarded(5, "", c.annotations...)
			app := s.DrainedApp(c.settings, d, progressive, 1)
			s.CompareWith(app, c.compare)
			s.Must(app.AwaitGreen(s.Ctx))

			metered := s.Meter(s.NS)
			s.Ship(app, "2", d, progressive)
			s.Ship(app, "3", d, progressive)
			s.AwaitPods(0, 5)
			s.ExpectNoDeploymentPod(metered())
			s.Contains(s.AwaitEvent(corev1.EventTypeNormal, core.WriteHeld), "on a write by argocd", "at 0, not 5")
			if owner := ownership.Writer(s.Deployment(web)); owner != pair.FieldManager {
				t.Fatalf("the count belongs to %s", owner)
			}
		})
	}
}

func TestGuardCanaryGetsOnlyItsShareAndAFailedOneCanBeReverted(t *testing.T) {
	s := guardedScene(t)
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.PausedCanary}
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, scene.Guarded(5, ""), r, 1)
	metered := s.Meter(s.NS)

	s.Release(app, bed.Services(), scene.Guarded(5, "2").YAML(), r.YAML())
	s.AwaitPhase(web, "Paused")
	s.AwaitPods(0, 5)
	s.Release(app, bed.Services(), scene.Guarded(5, bed.BrokenTag).YAML(), r.YAML())
	s.AwaitRevision(3)
	s.Ship(app, "1", scene.Guarded(5, ""), r)
	s.AwaitPods(0, 5)
	s.ExpectNoDeploymentPod(metered())
	// The canary's own maxUnavailable is one pod of five.
	s.ExpectReady(metered(), 4)
}

func TestGuardKeepsTheCountOfAStrippedManifestThatNoHookClaimed(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			d := scene.Guarded(5, "")
			app := s.NewApp(bed.AppSettings{Source: bed.Native, SyncOptions: options})
			s.Release(app, d.YAML())
			s.AwaitPods(5, 0)
			admit, metered := s.AdmitRolloutPods(), s.Meter(s.NS)

			s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin(), SyncOptions: options}))
			s.Must(app.Commit(s.Ctx, bed.Files(d.YAML(), progressive.YAML())))
			_, err := app.SyncWithoutHooks(s.Ctx)
			s.Must(err)
			s.Contains(s.AwaitEvent(corev1.EventTypeNormal, core.WriteHeld), "at 5, not 1")
			s.ExpectCount(web, 5)
			admit(5)
			s.AwaitPods(0, 5)
			s.ExpectReady(metered(), 5)
		})
	}
}

func TestGuardAndThePluginNeverUndoEachOther(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{pair.ModeStrip, pair.ModeMark} {
		t.Run(mode, func(t *testing.T) {
			s := guardedScene(t)
			app := s.DrainedApp(bed.AppSettings{Source: bed.Plugin("mode=" + mode)}, scene.Guarded(5, ""), progressive, 1)
			s.ExpectNoDeploymentPod(s.Ship(app, "2", scene.Guarded(5, ""), progressive))
			s.AwaitDrained()
			removeRollout(s, app, scene.Guarded(5, "2"), s.Meter(s.NS))
		})
	}
}

func TestGuardSaysWhatItHeldBackAndEveryWayRoundItWorks(t *testing.T) {
	s := scene.New(t)
	g := s.Guard()
	paused := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {}}"}
	s.DrainedPair(paused)
	raise := []string{"patch", "deployment", web, "--patch", `{"spec": {"replicas": 3}}`, "--output=jsonpath={.spec.replicas}"}

	before := s.Deployment(web).ResourceVersion
	dry := s.TryKubectl("", append(raise, "--dry-run=server")...)
	s.Expect(dry, 0, "kept spec.replicas at 0, not 3", "standdown hold")
	if now := s.Deployment(web).ResourceVersion; dry.Stdout != "0" || now != before {
		t.Fatalf("a dry run gave %s, and took the Deployment from version %s to %s", dry, before, now)
	}
	if held := s.TryKubectl("", raise...); held != dry {
		t.Fatalf("a dry run gave %s, and the write %s", dry, held)
	}
	s.AwaitMetrics(g.Controller, `standdown_guard_held_writes_total{reason="Drained"}`, `standdown_guard_duration_seconds_count{webhook="deployments"}`)

	s.Kubectl("", "scale", "deployment", web, "--replicas=2")
	s.Contains(s.AwaitEvent(corev1.EventTypeNormal, core.ScaledByHand), "standdown drain "+web)
	s.AwaitPods(2, 5)
	s.Expect(s.Standdown("drain", web), 0, "scaled from 2 to 0")
	s.AwaitDrained()

	s.Expect(s.Standdown("hold", web), 0)
	s.Expect(s.TryKubectl("", raise...), 0)
	s.AwaitPods(3, 5)
	s.Expect(s.Standdown("unhold", web), 0)
	s.AwaitPods(0, 5)

	metered := s.Meter(s.NS)
	s.Expect(s.Standdown("handback", web), 0, "handed back")
	s.AwaitPods(5, 0)
	s.ExpectReady(metered(), 5)
}

func TestGuardHoldsNothingBackWhileTheRolloutHasNoPod(t *testing.T) {
	s := guardedScene(t)
	s.Apply(scene.Guarded(0, "").YAML())
	s.Play(scene.Serving)
	s.AwaitCondition(web, pair.ConditionDrained, core.Drained)
	s.Apply(scene.Guarded(5, "").YAML())
	s.ExpectCount(web, 0)

	s.Play(scene.Script{Replicas: 5, Phase: "Degraded", ScaleDown: pair.Progressively})
	s.Apply(scene.Guarded(5, "").YAML())
	s.AwaitPods(5, 0)
}

func TestGuardLetsABackupComeUpAsItWouldWithoutIt(t *testing.T) {
	s := guardedScene(t)
	// A backup keeps annotations and drops the status.
	d := scene.Guarded(0, "2", pair.AnnotationHeldReplicas+`={"replicas":5,"writer":"argocd-controller","at":"2026-01-01T00:00:00Z"}`)
	d.Labels[pair.LabelManaged] = "true"
	metered := s.Meter(s.NS)
	s.Apply(d.YAML())
	s.Apply(bed.Rollout{Replicas: 5, ScaleDown: pair.OnSuccess, Annotations: map[string]string{pair.AnnotationRevision: "7"}}.YAML())
	s.AwaitDrained()
	s.ExpectNoDeploymentPod(metered())
}

func TestGuardEndsAClaimWithTheLabelSoGitSeesTheCountAgain(t *testing.T) {
	s := guardedScene(t)
	d := scene.Guarded(2, "")
	d.Labels[pair.LabelManaged] = "true"
	s.Apply(d.YAML())
	s.Expect(s.Standdown("claim", web), 0, "claimed")
	s.Apply(scene.Guarded(2, "").YAML())
	if owners := ownership.Owners(s.Deployment(web)); len(owners) != 1 || owners[0].Manager != "bed" {
		t.Fatalf("the count belongs to %+v", owners)
	}
}
