package e2e

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const serverSide = "ServerSideApply=true"

// runningApp returns an app whose Deployment of 5 was synced natively, and that now has the given source.
func (s *scene) runningApp(settings bed.AppSettings) *bed.App {
	s.t.Helper()
	native := settings
	native.Source, native.Automated, native.SelfHeal = bed.Native, false, false
	app := s.newApp(native)
	s.release(app, bed.Services(), bed.Deployment{Replicas: 5}.YAML())
	s.awaitPods(5, 0)
	s.must(app.Configure(s.ctx, settings))
	return app
}

// takeOver adds the Rollout to a running app, and checks that five pods are ready throughout.
func (s *scene) takeOver(app *bed.App, d bed.Deployment, r bed.Rollout) {
	s.t.Helper()
	metered := s.Meter(s.ns)
	s.release(app, bed.Services(), d.YAML(), r.YAML())
	s.awaitPods(0, 5)
	s.awaitPhase(web, "Healthy")
	s.expectReady(metered(), 5)
}

// ship releases a new image, waits until the Rollout runs it, and returns the counts on the way.
func (s *scene) ship(app *bed.App, tag string, d bed.Deployment, r bed.Rollout) bed.Timeline {
	s.t.Helper()
	metered := s.Meter(s.ns)
	d.Tag = tag
	s.release(app, bed.Services(), d.YAML(), r.YAML())
	s.awaitPhase(web, "Healthy")
	s.must(app.AwaitGreen(s.ctx))
	return metered()
}

// startSync commits manifests and syncs them meanwhile. The function that it returns waits for
// the sync to end, which it must do in the given phase.
func (s *scene) startSync(app *bed.App, manifests ...string) func(phase string) bed.AppStatus {
	s.t.Helper()
	s.must(app.Commit(s.ctx, bed.Files(manifests...)))
	ctx, cancel := context.WithTimeout(s.ctx, bed.Patience)
	s.t.Cleanup(cancel)
	var status bed.AppStatus
	ended := make(chan error, 1)
	go func() {
		var err error
		status, err = app.Sync(ctx)
		ended <- err
	}()
	return func(phase string) bed.AppStatus {
		s.t.Helper()
		if s.must(<-ended); status.OperationState.Phase != phase {
			s.t.Fatalf("want the sync to end as %s, got %+v", phase, status.OperationState)
		}
		return status
	}
}

// doubledApp returns a natively rendered app that has met the fault.
func (s *scene) doubledApp(d bed.Deployment, r bed.Rollout) *bed.App {
	s.t.Helper()
	app := s.runningApp(bed.AppSettings{Source: bed.Native})
	s.takeOver(app, d, r)
	s.ship(app, "2", d, r)
	s.awaitPods(5, 5)
	return app
}

var (
	five        = bed.Deployment{Replicas: 5}
	progressive = bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively}
)

func TestWithoutStanddownAReleaseDoublesAndTheFirstSyncWithItCures(t *testing.T) {
	s := newScene(t)
	app := s.doubledApp(five, progressive)
	s.must(app.AwaitGreen(s.ctx))
	s.expectCount(web, 5)

	metered := s.Meter(s.ns)
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin()}))
	s.ship(app, "2", five, progressive)
	s.expectCount(web, 0)
	s.awaitPods(0, 5)
	s.expectReady(metered(), 5)
	s.contains(s.HookRuns(s.ns)[0].Log, "web: claimed the count of 5", "scaled from 5 to 0", "set by argocd-controller")
}

func TestReleasesNeverDouble(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings            bed.AppSettings
		scaleDown, strategy string
		declaresZero        bool
	}{
		"client-side progressively canary":     {},
		"client-side onsuccess blue-green":     {scaleDown: pair.OnSuccess, strategy: bed.BlueGreen},
		"server-side progressively blue-green": {settings: bed.AppSettings{SyncOptions: []string{serverSide}}, strategy: bed.BlueGreen},
		"server-side onsuccess canary":         {settings: bed.AppSettings{SyncOptions: []string{serverSide}}, scaleDown: pair.OnSuccess},
		"self-heal progressively canary":       {settings: bed.AppSettings{SelfHeal: true}},
		"self-heal onsuccess blue-green":       {settings: bed.AppSettings{SelfHeal: true, SyncOptions: []string{serverSide}}, scaleDown: pair.OnSuccess, strategy: bed.BlueGreen},
		"client-side declares 0":               {declaresZero: true},
		"server-side declares 0":               {declaresZero: true, settings: bed.AppSettings{SyncOptions: []string{serverSide}}, scaleDown: pair.OnSuccess},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			d, r := five, bed.Rollout{Replicas: 5, ScaleDown: cmp.Or(c.scaleDown, pair.Progressively), Strategy: c.strategy}
			if c.declaresZero {
				d.Replicas = 0
			}
			c.settings.Source = bed.Plugin()
			// A Service's selector is one field to server-side apply, so Argo CD and Argo Rollouts would take turns at it.
			if c.strategy == bed.BlueGreen && slices.Contains(c.settings.SyncOptions, serverSide) {
				c.settings.IgnoreDifferences = "[{kind: Service, jsonPointers: [/spec/selector]}]"
				c.settings.SyncOptions = append(c.settings.SyncOptions, "RespectIgnoreDifferences=true")
			}
			app := s.runningApp(c.settings)
			s.takeOver(app, d, r)
			s.expectQuietReleases(app, d, r)
		})
	}
}

// expectQuietReleases ships twice, so that the claims meet a count of 0 with and without an earlier claim.
func (s *scene) expectQuietReleases(app *bed.App, d bed.Deployment, r bed.Rollout) {
	s.t.Helper()
	metered := s.Meter(s.ns)
	s.ship(app, "2", d, r)
	s.ship(app, "3", d, r)
	s.awaitPods(0, 5)
	s.expectNoDeploymentPod(metered())
	s.expectCount(web, 0)
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)
	for _, run := range s.HookRuns(s.ns) {
		if run.Failed || strings.Count(run.Log, "\n") != 1 || strings.Contains(run.Log, "stopped waiting") || strings.Contains(run.Log, "forbidden") {
			s.t.Errorf("want one line about a hook that went well, got %+v", run)
		}
	}
}

func TestFreshInstallIntoANamespaceThatTheAppCreates(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"manifest", "sync option"} {
		t.Run(how, func(t *testing.T) {
			s := newSceneWithoutNamespace(t)
			settings, files := bed.AppSettings{Source: bed.Plugin()}, bed.Files(bed.Services(), five.YAML(), progressive.YAML())
			if how == "manifest" {
				files["namespace.yaml"] = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: " + s.ns + "\n"
			} else {
				settings.SyncOptions = []string{"CreateNamespace=true", serverSide}
			}
			app := s.newApp(settings)
			s.must(app.Release(s.ctx, files))
			s.awaitPods(0, 5)
			s.awaitPhase(web, "Healthy")
			s.contains(s.HookRuns(s.ns)[0].Log, "does not exist yet")
			s.expectQuietReleases(app, five, progressive)
		})
	}
}

func TestMarkModeDrainsAfterEachRelease(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("mode=mark")})
	s.takeOver(app, five, progressive)
	for _, tag := range []string{"2", "3"} {
		if timeline := s.ship(app, tag, five, progressive); timeline.MostDeploymentPods() == 0 {
			t.Fatalf("the sync did not write the count back, so there was nothing to drain; %s", timeline)
		}
		s.expectCount(web, 0)
		s.awaitPods(0, 5)
		runs := s.HookRuns(s.ns)
		s.contains(runs[len(runs)-1].Log, "scaled from 5 to 0", "set by argocd-controller")
	}
}

func TestMarkModeUnderRespectIgnoreDifferencesNeitherDipsNorDoubles(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("mode=mark"), SyncOptions: []string{"RespectIgnoreDifferences=true"}})
	s.takeOver(app, five, progressive)
	s.expectQuietReleases(app, five, progressive)
}

func TestAFailedFirstRevisionDrainsOnceItIsFixed(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("hooks=always")})
	metered := s.Meter(s.ns)

	// The Rollout's pods never turn ready, so it runs past its deadline and fails the sync.
	s.SetGate(s.ns, notOfARollout)
	failing := progressive.YAML() + "  progressDeadlineSeconds: 3\n"
	s.must(app.Commit(s.ctx, bed.Files(bed.Services(), five.YAML(), failing)))
	_, err := app.Sync(s.ctx)
	s.must(err)
	s.awaitPhase(web, "Degraded")
	s.expectCount(web, 5)

	s.SetGate(s.ns, func(pod *corev1.Pod) bool { return strings.HasSuffix(pod.Spec.Containers[0].Image, ":2") })
	fixed := progressive
	fixed.Strategy = "{canary: {maxUnavailable: 100%}}"
	s.ship(app, "2", five, fixed)
	s.awaitRevision(2)
	s.expectCount(web, 0)
	s.awaitPods(0, 5)
	// The Deployment's own rolling update to the fixed image may take one pod of five.
	s.expectReady(metered(), 4)
}
