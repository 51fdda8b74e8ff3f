package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestGuardedReleaseStartsNoPodOfTheDeploymentAndStaysSynced(t *testing.T) {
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
			s := newScene(t)
			s.guard()
			c.settings.Source = bed.Native
			d := guarded(5, "", c.annotations...)
			app := s.drainedApp(c.settings, d, progressive, 1)
			s.compareWith(app, c.compare)
			s.must(app.AwaitGreen(s.ctx))

			metered := s.Meter(s.ns)
			s.ship(app, "2", d, progressive)
			s.ship(app, "3", d, progressive)
			s.awaitPods(0, 5)
			s.expectNoDeploymentPod(metered())
			s.contains(s.awaitEvent(corev1.EventTypeNormal, core.WriteHeld), "on a write by argocd", "at 0, not 5")
			if owner := core.Writer(s.deployment(web)); owner != pair.FieldManager {
				t.Fatalf("the count belongs to %s", owner)
			}
		})
	}
}

func TestAGuardedCanaryGetsOnlyItsShareAndAFailedOneCanBeReverted(t *testing.T) {
	s := newScene(t)
	s.guard()
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.PausedCanary}
	app := s.drainedApp(bed.AppSettings{Source: bed.Native}, guarded(5, ""), r, 1)
	metered := s.Meter(s.ns)

	s.release(app, bed.Services(), guarded(5, "2").YAML(), r.YAML())
	s.awaitPhase(web, "Paused")
	s.awaitPods(0, 5)
	s.release(app, bed.Services(), guarded(5, bed.BrokenTag).YAML(), r.YAML())
	s.awaitRevision(3)
	s.ship(app, "1", guarded(5, ""), r)
	s.awaitPods(0, 5)
	s.expectNoDeploymentPod(metered())
	// The canary's own maxUnavailable is one pod of five.
	s.expectReady(metered(), 4)
}

func TestTheGuardKeepsTheCountOfAStrippedManifestThatNoHookClaimed(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			d := guarded(5, "")
			app := s.newApp(bed.AppSettings{Source: bed.Native, SyncOptions: options})
			s.release(app, d.YAML())
			s.awaitPods(5, 0)
			admit, metered := s.admitRolloutPods(), s.Meter(s.ns)

			s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin(), SyncOptions: options}))
			s.must(app.Commit(s.ctx, bed.Files(d.YAML(), progressive.YAML())))
			_, err := app.SyncWithoutHooks(s.ctx)
			s.must(err)
			s.contains(s.awaitEvent(corev1.EventTypeNormal, core.WriteHeld), "at 5, not 1")
			s.expectCount(web, 5)
			admit(5)
			s.awaitPods(0, 5)
			s.expectReady(metered(), 5)
		})
	}
}

func TestTheGuardAndThePluginNeverUndoEachOther(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{pair.ModeStrip, pair.ModeMark} {
		t.Run(mode, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			app := s.drainedApp(bed.AppSettings{Source: bed.Plugin("mode=" + mode)}, guarded(5, ""), progressive, 1)
			s.expectNoDeploymentPod(s.ship(app, "2", guarded(5, ""), progressive))
			s.awaitDrained()
			s.removeRollout(app, guarded(5, "2"), s.Meter(s.ns))
		})
	}
}

func TestTheGuardSaysWhatItHeldAndEveryWayRoundItWorks(t *testing.T) {
	s := newScene(t)
	g := s.guard()
	paused := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {}}"}
	s.drainedPair(paused)
	raise := []string{"patch", "deployment", web, "--patch", `{"spec": {"replicas": 3}}`, "--output=jsonpath={.spec.replicas}"}

	before := s.deployment(web).ResourceVersion
	dry := s.tryKubectl("", append(raise, "--dry-run=server")...)
	s.expect(dry, 0, "kept spec.replicas at 0, not 3", pair.AnnotationHold, "kubectl scale")
	if now := s.deployment(web).ResourceVersion; dry.stdout != "0" || now != before {
		t.Fatalf("a dry run gave %s, and took the Deployment from version %s to %s", dry, before, now)
	}
	if held := s.tryKubectl("", raise...); held != dry {
		t.Fatalf("a dry run gave %s, and the write %s", dry, held)
	}
	s.awaitMetrics(g.Controller, `standdown_guard_held_writes_total{reason="Drained"}`, `standdown_guard_duration_seconds_count{webhook="deployments"}`)

	if scaled := s.kubectl("", "scale", "deployment", web, "--replicas=2", "--output=name"); !strings.Contains(scaled, web) {
		t.Fatalf("kubectl scale printed %q", scaled)
	}
	// The controller undoes a scale-up that has no hold, which shows that it was stored.
	s.await(func() error {
		for _, e := range s.events(corev1.EventTypeNormal, core.Drained) {
			if strings.Contains(e.Message, "scaled from 2 to 0") {
				return nil
			}
		}
		return errNotYet
	})

	s.kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=true")
	s.expect(s.tryKubectl("", raise...), 0)
	s.awaitPods(3, 5)
	s.kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"-")
	s.awaitPods(0, 5)

	metered := s.Meter(s.ns)
	s.expect(s.standdown("handback", web), 0, "handed back")
	s.awaitPods(5, 0)
	s.expectReady(metered(), 5)
}

func TestTheGuardHoldsNothingWhileTheRolloutHasNoPod(t *testing.T) {
	s := newScene(t)
	s.guard()
	s.apply(guarded(0, "").YAML())
	s.play(serving)
	s.apply(guarded(5, "").YAML())
	s.expectCount(web, 0)

	s.play(script{replicas: 5, phase: "Degraded", scaleDown: pair.Progressively})
	s.apply(guarded(5, "").YAML())
	s.awaitPods(5, 0)
}

func TestABackupComesUpAsItWouldWithoutTheGuard(t *testing.T) {
	s := newScene(t)
	s.guard()
	// A backup keeps annotations and drops the status.
	d := guarded(0, "2", pair.AnnotationHeldReplicas+`={"replicas":5,"writer":"argocd-controller","at":"2026-01-01T00:00:00Z"}`)
	d.Labels[pair.LabelManaged] = "true"
	metered := s.Meter(s.ns)
	s.apply(d.YAML())
	s.apply(bed.Rollout{Replicas: 5, ScaleDown: pair.OnSuccess, Annotations: map[string]string{pair.AnnotationRevision: "7"}}.YAML())
	s.awaitDrained()
	s.expectNoDeploymentPod(metered())
}

func TestAClaimEndsWithTheLabelSoGitSeesTheCountAgain(t *testing.T) {
	s := newScene(t)
	s.guard()
	d := guarded(2, "")
	d.Labels[pair.LabelManaged] = "true"
	s.apply(d.YAML())
	s.expect(s.standdown("claim", web), 0, "claimed")
	s.apply(guarded(2, "").YAML())
	if owners := core.Owners(s.deployment(web)); len(owners) != 1 || owners[0].Manager != "bed" {
		t.Fatalf("the count belongs to %+v", owners)
	}
}
