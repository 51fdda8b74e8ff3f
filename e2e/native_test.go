package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

// besideNative plays one story twice, with Argo CD alone and with the plugin, so that whatever it
// asks of the plugin is shown to be what users had before.
func besideNative(t *testing.T, story func(s *scene, source string)) {
	t.Parallel()
	for name, source := range map[string]string{"native": bed.Native, "plugin": bed.Plugin()} {
		t.Run(name, func(t *testing.T) { story(newScene(t), source) })
	}
}

// installedApp returns an app whose Rollout of 5 has served from the first sync, and is on revision 1.
func (s *scene) installedApp(settings bed.AppSettings, r bed.Rollout) *bed.App {
	s.t.Helper()
	first := settings
	first.Automated = false
	app := s.newApp(first)
	s.release(app, bed.Services(), five.YAML(), r.YAML())
	s.awaitPods(0, 5)
	s.awaitPhase(web, "Healthy")
	s.must(app.Configure(s.ctx, settings))
	return app
}

func (s *scene) awaitHealth(app *bed.App, want string) {
	s.t.Helper()
	s.await(func() error {
		status, err := app.Status(s.ctx)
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
func TestAFixIsAppliedWhileTheReleaseBeforeItIsStuck(t *testing.T) {
	besideNative(t, func(s *scene, source string) {
		r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {maxUnavailable: 0, steps: [{setWeight: 20}, {pause: {duration: 4m}}]}}"}
		app := s.installedApp(bed.AppSettings{Source: source, Automated: true}, r)
		commit := func(tag string) {
			s.t.Helper()
			s.startSync(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: tag}.YAML(), r.YAML())("Succeeded")
			s.contains(s.deployment(web).Spec.Template.Spec.Containers[0].Image, ":"+tag)
		}
		commit(bed.BrokenTag)
		s.awaitRevision(2)
		s.awaitPhase(web, "Progressing")

		commit("3")
		s.awaitPhase(web, "Paused")
		s.must(s.Client.Patch(s.ctx, s.rolloutObject(web), mergePatch(`{"spec": {"paused": true}}`)))

		commit("4")
		s.must(s.Client.Patch(s.ctx, s.rolloutObject(web), mergePatch(`{"spec": {"paused": false}}`)))
		s.awaitRevision(4)
		s.awaitPhase(web, "Paused")
		s.abort(web)
		s.awaitPhase(web, "Degraded")

		commit("1")
		s.awaitPhase(web, "Healthy")
	})
}

func TestASyncSucceedsBesideObjectsThatAreNotHealthyAndTheAppCanBeDeleted(t *testing.T) {
	besideNative(t, func(s *scene, source string) {
		app := s.newApp(bed.AppSettings{Source: source})
		s.startSync(app, five.YAML(), progressive.YAML(), ingressWithNoAddress)("Succeeded")
		s.awaitPhase(web, "Healthy")
		s.awaitHealth(app, "Progressing")

		unrelated := bed.Deployment{Name: "report", Replicas: 1, Tag: bed.BrokenTag}.YAML() + "  progressDeadlineSeconds: 1\n"
		s.startSync(app, five.YAML(), progressive.YAML(), unrelated)("Succeeded")
		s.awaitHealth(app, "Degraded")

		s.must(app.DeleteWithResources(s.ctx))
		s.await(func() error {
			const kinds = "deployments,rollouts,pods,jobs,roles,rolebindings,serviceaccounts"
			if left := s.kubectl("", "get", kinds, "--output=name"); left != "serviceaccount/default\n" {
				return fmt.Errorf("left behind:\n%s", left)
			}
			return nil
		})
	})
}

func TestARolloutThatNamesAServiceCanBeRenamed(t *testing.T) {
	besideNative(t, func(s *scene, source string) {
		r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.BlueGreen}
		app := s.installedApp(bed.AppSettings{Source: source}, r)
		r.Name, r.Deployment = "shop", web
		s.startSync(app, bed.Services(), five.YAML(), r.YAML())("Succeeded")
		s.awaitPhase("shop", "Healthy")
		s.awaitPods(0, 5)
		s.contains(s.service().Annotations["argo-rollouts.argoproj.io/managed-by-rollouts"], "shop")
	})
}

func TestRenamingACanaryOrItsDeploymentLosesNoPod(t *testing.T) {
	s := newScene(t)
	app := s.installedApp(bed.AppSettings{Source: bed.Plugin()}, progressive)
	metered := s.Meter(s.ns)
	r := bed.Rollout{Name: "shop", Deployment: web, Replicas: 5, ScaleDown: pair.Progressively}
	s.startSync(app, five.YAML(), r.YAML())("Succeeded")
	s.awaitPhase("shop", "Healthy")
	s.awaitPods(0, 5)

	r.Deployment = "shop"
	s.startSync(app, strings.Replace(five.YAML(), "name: web", "name: shop", 1), r.YAML())("Succeeded")
	s.awaitPhase("shop", "Healthy")
	s.awaitCount("shop", 0)
	s.awaitPods(0, 5)
	s.expectReady(metered(), 5)
}

func TestOneCommitMovesThePodsBackToTheDeployment(t *testing.T) {
	besideNative(t, func(s *scene, source string) {
		app := s.installedApp(bed.AppSettings{Source: source}, progressive)
		s.ship(app, "2", five, progressive)
		s.release(app, bed.Services(), bed.Deployment{Replicas: 6, Tag: "2"}.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}.YAML())
		s.awaitPods(6, 0)
		s.must(app.AwaitGreen(s.ctx))
	})
}

func TestTheControllerLetsACommitMoveThePodsBackAndForth(t *testing.T) {
	s := newScene(t)
	s.startController()
	// In a later wave, the Rollout stays Healthy beside the raised Deployment for seconds.
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Annotations: map[string]string{"argocd.argoproj.io/sync-wave": "1"}}
	app := s.installedApp(bed.AppSettings{Source: bed.Plugin(), SyncOptions: []string{serverSide}}, r)
	s.ship(app, "2", five, r)
	metered, six := s.Meter(s.ns), bed.Deployment{Replicas: 6, Tag: "2"}

	r.Replicas = 0
	s.release(app, bed.Services(), six.YAML(), r.YAML())
	s.awaitPods(6, 0)

	r.Replicas = 6
	s.release(app, bed.Services(), six.YAML(), r.YAML())
	s.awaitPods(0, 6)
	s.expectReady(metered(), 5)
}
