package e2e

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestPluginCuresADoubledReleaseInItsFirstSync(t *testing.T) {
	s := scene.New(t)
	app := s.DoubledApp(five, progressive)
	s.Must(app.AwaitGreen(s.Ctx))
	s.ExpectCount(web, 5)

	metered := s.Meter(s.NS)
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin()}))
	s.Ship(app, "2", five, progressive)
	s.ExpectCount(web, 0)
	s.AwaitPods(0, 5)
	s.ExpectReady(metered(), 5)
	s.Contains(s.HookRuns(s.NS)[0].Log, "web: claimed the count of 5", "scaled from 5 to 0", "set by argocd-controller")
}

func TestPluginReleasesNeverDouble(t *testing.T) {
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
			s := scene.New(t)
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
			app := s.RunningApp(c.settings)
			s.TakeOver(app, d, r)
			expectQuietReleases(s, app, d, r)
		})
	}
}

// expectQuietReleases ships twice, so that the claims meet a count of 0 with and without an earlier claim.
func expectQuietReleases(s *scene.Scene, app *bed.App, d bed.Deployment, r bed.Rollout) {
	s.T.Helper()
	metered := s.Meter(s.NS)
	s.Ship(app, "2", d, r)
	s.Ship(app, "3", d, r)
	s.AwaitPods(0, 5)
	s.ExpectNoDeploymentPod(metered())
	s.ExpectCount(web, 0)
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)
	for _, run := range s.HookRuns(s.NS) {
		if run.Failed || strings.Count(run.Log, "\n") != 1 || strings.Contains(run.Log, "stopped waiting") || strings.Contains(run.Log, "forbidden") {
			s.T.Errorf("want one line about a hook that went well, got %+v", run)
		}
	}
}

func TestPluginFreshInstallIntoANamespaceThatTheAppCreates(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"manifest", "sync option"} {
		t.Run(how, func(t *testing.T) {
			s := scene.NewWithoutNamespace(t)
			settings, files := bed.AppSettings{Source: bed.Plugin()}, bed.Files(bed.Services(), five.YAML(), progressive.YAML())
			if how == "manifest" {
				files["namespace.yaml"] = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: " + s.NS + "\n"
			} else {
				settings.SyncOptions = []string{"CreateNamespace=true", serverSide}
			}
			app := s.NewApp(settings)
			s.Must(app.Release(s.Ctx, files))
			s.AwaitPods(0, 5)
			s.AwaitPhase(web, "Healthy")
			s.Contains(s.HookRuns(s.NS)[0].Log, "does not exist yet")
			expectQuietReleases(s, app, five, progressive)
		})
	}
}

func TestPluginMarkModeDrainsAfterEachRelease(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("mode=mark")})
	s.TakeOver(app, five, progressive)
	for _, tag := range []string{"2", "3"} {
		if timeline := s.Ship(app, tag, five, progressive); timeline.MostDeploymentPods() == 0 {
			t.Fatalf("the sync did not write the count back, so there was nothing to drain; %s", timeline)
		}
		s.ExpectCount(web, 0)
		s.AwaitPods(0, 5)
		runs := s.HookRuns(s.NS)
		s.Contains(runs[len(runs)-1].Log, "scaled from 5 to 0", "set by argocd-controller")
	}
}

func TestPluginMarkModeUnderRespectIgnoreDifferencesNeitherDipsNorDoubles(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("mode=mark"), SyncOptions: []string{"RespectIgnoreDifferences=true"}})
	s.TakeOver(app, five, progressive)
	expectQuietReleases(s, app, five, progressive)
}

func TestPluginDrainsAFailedFirstRevisionOnceItIsFixed(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("hooks=always")})
	metered := s.Meter(s.NS)

	// The Rollout's pods never turn ready, so it runs past its deadline and fails the sync.
	s.SetGate(s.NS, scene.NotOfARollout)
	failing := progressive.YAML() + "  progressDeadlineSeconds: 3\n"
	s.Must(app.Commit(s.Ctx, bed.Files(bed.Services(), five.YAML(), failing)))
	_, err := app.Sync(s.Ctx)
	s.Must(err)
	s.AwaitPhase(web, "Degraded")
	s.ExpectCount(web, 5)

	s.SetGate(s.NS, func(pod *corev1.Pod) bool { return strings.HasSuffix(pod.Spec.Containers[0].Image, ":2") })
	fixed := progressive
	fixed.Strategy = "{canary: {maxUnavailable: 100%}}"
	s.Ship(app, "2", five, fixed)
	s.AwaitRevision(2)
	s.ExpectCount(web, 0)
	s.AwaitPods(0, 5)
	// The Deployment's own rolling update to the fixed image may take one pod of five.
	s.ExpectReady(metered(), 4)
}
