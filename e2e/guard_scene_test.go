package e2e

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const (
	respectIgnores = "RespectIgnoreDifferences=true"
	outOfSyncOnly  = "ApplyOutOfSyncOnly=true"
	serverSideDiff = "ServerSideDiff=true"
	ignoreTheCount = "[{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"
)

// guarded is a Deployment that the shared guard sees.
func guarded(replicas int, tag string, annotations ...string) bed.Deployment {
	d := bed.Deployment{Replicas: replicas, Tag: tag, Labels: map[string]string{bed.GuardedLabel: "true"}, Annotations: map[string]string{}}
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, "=")
		d.Annotations[key] = value
	}
	return d
}

// guard puts the scene under the shared guard.
func (s *scene) guard() *bed.Guard {
	s.t.Helper()
	g, err := s.SharedGuard(s.ctx, s.ns)
	s.must(err)
	s.t.Cleanup(func() {
		if !s.t.Failed() {
			return
		}
		for line := range strings.Lines(g.Log()) {
			if strings.Contains(line, s.ns) {
				s.t.Log(strings.TrimSpace(line))
			}
		}
	})
	// The API server learns of the namespace's label a moment after it is written.
	s.awaitGuarded()
	return g
}

// awaitGuarded waits until the guard answers for the namespace.
func (s *scene) awaitGuarded() {
	s.t.Helper()
	canary := bed.Deployment{Name: "canary", Labels: guarded(0, "").Labels}
	canary.Labels[pair.LabelManaged] = "true"
	s.apply(canary.YAML())
	s.await(func() error {
		d := s.deployment(canary.Name)
		if err := s.Client.Patch(s.ctx, d, mergePatch(`{"spec": {"replicas": null}}`), client.DryRunAll); err != nil || *d.Spec.Replicas == 0 {
			return err
		}
		return fmt.Errorf("the guard does not answer for %s", s.ns)
	})
	s.must(s.Client.Delete(s.ctx, s.deployment(canary.Name)))
}

// awaitDrained waits until only the Rollout's five pods run, and the controller has recorded that.
func (s *scene) awaitDrained() {
	s.t.Helper()
	s.awaitPods(0, 5)
	s.awaitPhase(web, "Healthy")
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)
	s.awaitCondition(web, pair.ConditionStandby, core.Drained)
}

// drainedApp returns an app whose Rollout is on this revision, with the Deployment drained.
func (s *scene) drainedApp(settings bed.AppSettings, d bed.Deployment, r bed.Rollout, revision int) *bed.App {
	s.t.Helper()
	app := s.newApp(settings)
	d.Tag = "1"
	s.release(app, bed.Services(), d.YAML(), r.YAML())
	s.awaitDrained()
	if revision > 1 {
		s.ship(app, "2", d, r)
		s.awaitDrained()
	}
	return app
}

// drainedPair is drainedApp with no Argo CD, on revision 2.
func (s *scene) drainedPair(r bed.Rollout, annotations ...string) {
	s.t.Helper()
	for _, tag := range []string{"1", "2"} {
		s.apply(bed.Services(), guarded(5, tag, annotations...).YAML(), r.YAML())
		s.awaitDrained()
	}
}

// compareWith gives the app compare options, if there are any, and has it compared anew.
func (s *scene) compareWith(app *bed.App, options string) {
	s.t.Helper()
	if options != "" {
		s.patchApp(app, fmt.Sprintf(`{"metadata": {"annotations": {"argocd.argoproj.io/compare-options": %q}}}`, options))
		s.must(app.CompareAnew(s.ctx))
	}
}

func (s *scene) patchApp(app *bed.App, patch string) {
	s.t.Helper()
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("argoproj.io/v1alpha1")
	o.SetKind("Application")
	o.SetNamespace(bed.ArgoNamespace)
	o.SetName(app.Name)
	s.must(s.Client.Patch(s.ctx, o, mergePatch("%s", patch)))
}

func (s *scene) awaitOutOfSync(app *bed.App) {
	s.t.Helper()
	s.await(func() error {
		status, err := app.Status(s.ctx)
		if err == nil && status.Sync.Status != "OutOfSync" {
			err = fmt.Errorf("the app is %s; the count belongs to %s", status.Sync.Status, core.Writer(s.deployment(web)))
		}
		return err
	})
}

// tryKubectl is kubectl for a command whose warnings matter, or that may fail.
func (s *scene) tryKubectl(stdin string, args ...string) result {
	s.t.Helper()
	path, err := tools.Kubectl.Path()
	s.must(err)
	return s.run(stdin, path, append(args, "--namespace="+s.ns)...)
}

func (s *scene) awaitEvent(kind string, reason core.Reason) (message string) {
	s.t.Helper()
	s.await(func() error {
		events := s.events(kind, reason)
		if len(events) == 0 {
			return fmt.Errorf("no %s event with the reason %s", kind, reason)
		}
		message = events[0].Message
		return nil
	})
	return message
}

// awaitAtRest waits until the controller has put its record away, and so has nothing more to do.
func (s *scene) awaitAtRest() {
	s.t.Helper()
	s.await(func() error {
		if record, _ := core.StandbyOf(s.deployment(web)); len(record.Rollouts) > 0 {
			return fmt.Errorf("the record stands: %+v", record)
		}
		return nil
	})
}

// revisionOf is etcd's revision of an object's last write, which orders writes of different kinds.
func (s *scene) revisionOf(o client.Object) int {
	revision, err := strconv.Atoi(o.GetResourceVersion())
	s.must(err)
	return revision
}

// nextServiceChange returns a function that gives the Service "web" as its next write leaves it.
func (s *scene) nextServiceChange() func() *corev1.Service {
	s.t.Helper()
	changes, err := s.Clientset.CoreV1().Services(s.ns).Watch(s.ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + web, ResourceVersion: s.service().ResourceVersion})
	s.must(err)
	s.t.Cleanup(changes.Stop)
	return func() *corev1.Service {
		service, ok := (<-changes.ResultChan()).Object.(*corev1.Service)
		if !ok {
			s.t.Fatal("the Service did not change")
		}
		return service
	}
}

// remove deletes the Rollout "web", and does not wait for it to go.
func (s *scene) remove(policy metav1.DeletionPropagation) {
	s.t.Helper()
	s.must(s.Client.Delete(s.ctx, s.rolloutObject(web), client.PropagationPolicy(policy)))
}

// removeIgnoreRule takes the shipped rule out of the bed's Argo CD, which must be the test's own.
func (s *scene) removeIgnoreRule() (putBack func()) {
	s.t.Helper()
	const key = "resource.customizations.ignoreDifferences.apps_Deployment"
	settings := &corev1.ConfigMap{}
	s.must(s.Client.Get(s.ctx, client.ObjectKey{Namespace: bed.ArgoNamespace, Name: "argocd-cm"}, settings))
	rule := settings.Data[key]
	s.must(s.Client.Patch(s.ctx, settings, mergePatch(`{"data": {%q: null}}`, key)))
	return func() { s.must(s.Client.Patch(s.ctx, settings, mergePatch(`{"data": {%q: %q}}`, key, rule))) }
}
