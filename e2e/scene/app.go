package scene

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/ownership"
)

// NewApp makes an Argo CD Application that deploys to the scene's namespace.
func (s *Scene) NewApp(settings bed.AppSettings) *bed.App {
	s.T.Helper()
	app, err := s.Bed.NewApp(s.Ctx, s.NS)
	s.Must(err)
	s.Must(app.Configure(s.Ctx, settings))
	s.T.Cleanup(func() {
		if s.T.Failed() {
			for _, run := range s.HookRuns(s.NS) {
				s.T.Logf("hook %v: %s", run.Args, run.Log)
			}
		}
		s.Must(app.Delete(context.WithoutCancel(s.Ctx)))
	})
	return app
}

// Release commits manifests and syncs them, which must succeed.
func (s *Scene) Release(app *bed.App, manifests ...string) {
	s.T.Helper()
	s.Must(app.Release(s.Ctx, bed.Files(manifests...)))
}

// CompareWith gives the app compare options, if there are any, and has it compared anew.
func (s *Scene) CompareWith(app *bed.App, options string) {
	s.T.Helper()
	if options != "" {
		s.PatchApp(app, fmt.Sprintf(`{"metadata": {"annotations": {"argocd.argoproj.io/compare-options": %q}}}`, options))
		s.Must(app.CompareAnew(s.Ctx))
	}
}

// PatchApp merges a patch into the Application.
func (s *Scene) PatchApp(app *bed.App, patch string) {
	s.T.Helper()
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("argoproj.io/v1alpha1")
	o.SetKind("Application")
	o.SetNamespace(bed.ArgoNamespace)
	o.SetName(app.Name)
	s.Must(s.Client.Patch(s.Ctx, o, MergePatch("%s", patch)))
}

// AwaitOutOfSync waits until Argo CD sees a difference.
func (s *Scene) AwaitOutOfSync(app *bed.App) {
	s.T.Helper()
	s.Await(func() error {
		status, err := app.Status(s.Ctx)
		if err == nil && status.Sync.Status != "OutOfSync" {
			err = fmt.Errorf("the app is %s; the count belongs to %s", status.Sync.Status, ownership.Writer(s.Deployment(Web)))
		}
		return err
	})
}

// RemoveIgnoreRule takes the shipped rule out of the bed's Argo CD, which must be the test's own.
func (s *Scene) RemoveIgnoreRule() (putBack func()) {
	s.T.Helper()
	const key = "resource.customizations.ignoreDifferences.apps_Deployment"
	settings := &corev1.ConfigMap{}
	s.Must(s.Client.Get(s.Ctx, client.ObjectKey{Namespace: bed.ArgoNamespace, Name: "argocd-cm"}, settings))
	rule := settings.Data[key]
	s.Must(s.Client.Patch(s.Ctx, settings, MergePatch(`{"data": {%q: null}}`, key)))
	return func() { s.Must(s.Client.Patch(s.Ctx, settings, MergePatch(`{"data": {%q: %q}}`, key, rule))) }
}

// RunningApp returns an app whose Deployment of 5 was synced natively, and that now has the given source.
func (s *Scene) RunningApp(settings bed.AppSettings) *bed.App {
	s.T.Helper()
	native := settings
	native.Source, native.Automated, native.SelfHeal = bed.Native, false, false
	app := s.NewApp(native)
	s.Release(app, bed.Services(), bed.Deployment{Replicas: 5}.YAML())
	s.AwaitPods(5, 0)
	s.Must(app.Configure(s.Ctx, settings))
	return app
}

// TakeOver adds the Rollout to a running app, and checks that five pods are ready throughout.
func (s *Scene) TakeOver(app *bed.App, d bed.Deployment, r bed.Rollout) {
	s.T.Helper()
	metered := s.Meter(s.NS)
	s.Release(app, bed.Services(), d.YAML(), r.YAML())
	s.AwaitPods(0, 5)
	s.AwaitPhase(Web, "Healthy")
	s.ExpectReady(metered(), 5)
}

// Ship releases a new image, waits until the Rollout runs it, and returns the counts on the way.
func (s *Scene) Ship(app *bed.App, tag string, d bed.Deployment, r bed.Rollout) bed.Timeline {
	s.T.Helper()
	metered := s.Meter(s.NS)
	d.Tag = tag
	s.Release(app, bed.Services(), d.YAML(), r.YAML())
	s.AwaitPhase(Web, "Healthy")
	s.Must(app.AwaitGreen(s.Ctx))
	return metered()
}

// StartSync commits manifests and syncs them meanwhile. The function that it returns waits for
// the sync to end, which it must do in the given phase.
func (s *Scene) StartSync(app *bed.App, manifests ...string) func(phase string) bed.AppStatus {
	s.T.Helper()
	s.Must(app.Commit(s.Ctx, bed.Files(manifests...)))
	ctx, cancel := context.WithTimeout(s.Ctx, bed.Patience)
	s.T.Cleanup(cancel)
	var status bed.AppStatus
	ended := make(chan error, 1)
	go func() {
		var err error
		status, err = app.Sync(ctx)
		ended <- err
	}()
	return func(phase string) bed.AppStatus {
		s.T.Helper()
		if s.Must(<-ended); status.OperationState.Phase != phase {
			s.T.Fatalf("want the sync to end as %s, got %+v", phase, status.OperationState)
		}
		return status
	}
}

// DoubledApp returns a natively rendered app that has met the fault.
func (s *Scene) DoubledApp(d bed.Deployment, r bed.Rollout) *bed.App {
	s.T.Helper()
	app := s.RunningApp(bed.AppSettings{Source: bed.Native})
	s.TakeOver(app, d, r)
	s.Ship(app, "2", d, r)
	s.AwaitPods(5, 5)
	return app
}
