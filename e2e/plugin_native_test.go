package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
)

// besideNative plays one story twice, with Argo CD alone and with the plugin, so that whatever it
// asks of the plugin is shown to be what users had before.
func besideNative(t *testing.T, story func(s *scene.Scene, source string)) {
	t.Parallel()
	for name, source := range map[string]string{"native": bed.Native, "plugin": bed.Plugin()} {
		t.Run(name, func(t *testing.T) { story(scene.New(t), source) })
	}
}

// installedApp returns an app whose Rollout of 5 has served from the first sync, and is on revision 1.
func installedApp(s *scene.Scene, settings bed.AppSettings, r bed.Rollout) *bed.App {
	s.T.Helper()
	first := settings
	first.Automated = false
	app := s.NewApp(first)
	s.Release(app, bed.Services(), five.YAML(), r.YAML())
	s.AwaitPods(0, 5)
	s.AwaitPhase(web, "Healthy")
	s.Must(app.Configure(s.Ctx, settings))
	return app
}

func awaitHealth(s *scene.Scene, app *bed.App, want string) {
	s.T.Helper()
	s.Await(func() error {
		status, err := app.Status(s.Ctx)
		if err == nil && status.Health.Status != want {
			err = fmt.Errorf("the app is %s, want %s", status.Health.Status, want)
		}
		return err
	})
}

// ingressWithNoAddress stays Progressing for good, since the bed has no ingress controller.
const ingressWithNoAddress = `---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
`

// None of these releases ends within the test's patience, so each fix has overtaken the one before.
func TestPluginAppliesAFixWhileTheReleaseBeforeItIsStuck(t *testing.T) {
	besideNative(t, func(s *scene.Scene, source string) {
		r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {maxUnavailable: 0, steps: [{setWeight: 20}, {pause: {duration: 4m}}]}}"}
		app := installedApp(s, bed.AppSettings{Source: source, Automated: true}, r)
		commit := func(tag string) {
			s.T.Helper()
			s.StartSync(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: tag}.YAML(), r.YAML())("Succeeded")
			s.Contains(s.Deployment(web).Spec.Template.Spec.Containers[0].Image, ":"+tag)
		}
		commit(bed.BrokenTag)
		s.AwaitRevision(2)
		s.AwaitPhase(web, "Progressing")

		commit("3")
		s.AwaitPhase(web, "Paused")
		s.Must(s.Client.Patch(s.Ctx, s.RolloutObject(web), scene.MergePatch(`{"spec": {"paused": true}}`)))

		commit("4")
		s.Must(s.Client.Patch(s.Ctx, s.RolloutObject(web), scene.MergePatch(`{"spec": {"paused": false}}`)))
		s.AwaitRevision(4)
		s.AwaitPhase(web, "Paused")
		s.Abort(web)
		s.AwaitPhase(web, "Degraded")

		commit("1")
		s.AwaitPhase(web, "Healthy")
	})
}

func TestPluginSyncSucceedsBesideObjectsThatAreNotHealthyAndTheAppCanBeDeleted(t *testing.T) {
	besideNative(t, func(s *scene.Scene, source string) {
		app := s.NewApp(bed.AppSettings{Source: source})
		s.StartSync(app, five.YAML(), progressive.YAML(), ingressWithNoAddress)("Succeeded")
		s.AwaitPhase(web, "Healthy")
		awaitHealth(s, app, "Progressing")

		unrelated := bed.Deployment{Name: "report", Replicas: 1, Tag: bed.BrokenTag}.YAML() + "  progressDeadlineSeconds: 1\n"
		s.StartSync(app, five.YAML(), progressive.YAML(), unrelated)("Succeeded")
		awaitHealth(s, app, "Degraded")

		s.Must(app.DeleteWithResources(s.Ctx))
		s.Await(func() error {
			const kinds = "deployments,rollouts,pods,jobs,roles,rolebindings,serviceaccounts"
			if left := s.Kubectl("", "get", kinds, "--output=name"); left != "serviceaccount/default\n" {
				return fmt.Errorf("left behind:\n%s", left)
			}
			return nil
		})
	})
}

func TestPluginLetsARolloutThatNamesAServiceBeRenamed(t *testing.T) {
	besideNative(t, func(s *scene.Scene, source string) {
		r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.BlueGreen}
		app := installedApp(s, bed.AppSettings{Source: source}, r)
		r.Name, r.Deployment = "shop", web
		s.StartSync(app, bed.Services(), five.YAML(), r.YAML())("Succeeded")
		s.AwaitPhase("shop", "Healthy")
		s.AwaitPods(0, 5)
		s.Contains(s.Service().Annotations["argo-rollouts.argoproj.io/managed-by-rollouts"], "shop")
	})
}

func TestPluginLosesNoPodWhenACanaryOrItsDeploymentIsRenamed(t *testing.T) {
	s := scene.New(t)
	app := installedApp(s, bed.AppSettings{Source: bed.Plugin()}, progressive)
	metered := s.Meter(s.NS)
	r := bed.Rollout{Name: "shop", Deployment: web, Replicas: 5, ScaleDown: pair.Progressively}
	s.StartSync(app, five.YAML(), r.YAML())("Succeeded")
	s.AwaitPhase("shop", "Healthy")
	s.AwaitPods(0, 5)

	r.Deployment = "shop"
	s.StartSync(app, strings.Replace(five.YAML(), "name: web", "name: shop", 1), r.YAML())("Succeeded")
	s.AwaitPhase("shop", "Healthy")
	s.AwaitCount("shop", 0)
	s.AwaitPods(0, 5)
	s.ExpectReady(metered(), 5)
}

func TestPluginLetsOneCommitMoveThePodsBackToTheDeployment(t *testing.T) {
	besideNative(t, func(s *scene.Scene, source string) {
		app := installedApp(s, bed.AppSettings{Source: source}, progressive)
		s.Ship(app, "2", five, progressive)
		s.Release(app, bed.Services(), bed.Deployment{Replicas: 6, Tag: "2"}.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}.YAML())
		s.AwaitPods(6, 0)
		s.Must(app.AwaitGreen(s.Ctx))
	})
}

func TestPluginWithTheControllerLetsACommitMoveThePodsBackAndForth(t *testing.T) {
	s := scene.New(t)
	s.StartController()
	// In a later wave, the Rollout stays Healthy beside the raised Deployment for seconds.
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Annotations: map[string]string{"argocd.argoproj.io/sync-wave": "1"}}
	app := installedApp(s, bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{serverSide}}, r)
	s.Ship(app, "2", five, r)
	metered, six := s.Meter(s.NS), bed.Deployment{Replicas: 6, Tag: "2"}

	r.Replicas = 0
	s.Release(app, bed.Services(), six.YAML(), r.YAML())
	s.AwaitPods(6, 0)

	r.Replicas = 6
	s.Release(app, bed.Services(), six.YAML(), r.YAML())
	s.AwaitPods(0, 6)
	s.ExpectReady(metered(), 5)
}
