package audit

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// world is the pair shop/web, doubled at 5 on revision 2, in a cluster with nothing installed.
type world struct {
	Facts
	t                 *testing.T
	s                 *core.Snapshot
	d                 *appsv1.Deployment
	r                 *pair.Rollout
	guard, controller Protector
	leftOutBy         Install
}

type change func(*world)

func newWorld(t *testing.T, changes ...change) *world {
	meta := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "shop", Name: "web", Labels: map[string]string{}, Annotations: map[string]string{}}
	}
	w := &world{t: t, d: &appsv1.Deployment{ObjectMeta: meta()}, guard: Protector{Active: gitops.No}, controller: Protector{Active: gitops.No}}
	w.Snapshots = []core.Snapshot{{Deployment: w.d, Rollouts: []pair.Rollout{{
		ObjectMeta: meta(), Spec: pair.RolloutSpec{WorkloadRef: pair.WorkloadRef{ScaleDown: pair.Progressively}},
		Status: pair.RolloutStatus{Phase: "Healthy", ObservedGeneration: "0", WorkloadObservedGeneration: "0"},
	}}}}
	w.s, w.r = &w.Snapshots[0], &w.Snapshots[0].Rollouts[0]
	w.r.Annotations[pair.AnnotationRevision] = "2"
	w.Coverage = func(metav1.Object) Coverage { return Coverage{w.guard, w.controller, w.leftOutBy} }
	for _, change := range append([]change{counts(5, 5)}, changes...) {
		change(w)
	}
	return w
}

func (w *world) audit() Audit { return New(w.Facts, now) }

func counts(deployment, rollout int32) change {
	return func(w *world) {
		w.d.Spec.Replicas, w.d.Status.AvailableReplicas = &deployment, deployment
		w.r.Spec.Replicas, w.r.Status.AvailableReplicas = &rollout, rollout
	}
}

func annotated(key, value string) change { return func(w *world) { w.d.Annotations[key] = value } }

func phase(name string) change { return func(w *world) { w.r.Status.Phase = name } }

func setBy(manager string) change {
	return func(w *world) {
		w.d.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, FieldsV1: ownership.OnlyReplicas}}
	}
}

func blocked(reason core.Reason) change {
	return func(w *world) {
		w.d.Status.Conditions = []appsv1.DeploymentCondition{{Type: pair.ConditionDrainBlocked, Status: corev1.ConditionTrue, Reason: string(reason)}}
	}
}

func autoscaled(a core.Autoscaler, kind string) change {
	return func(w *world) {
		a.Name, a.Target = "web", pair.Reference{APIVersion: map[string]string{"Deployment": "apps/v1", "Rollout": "argoproj.io/v1alpha1"}[kind], Kind: kind, Name: "web"}
		w.s.Autoscalers = append(w.s.Autoscalers, a)
	}
}

const (
	selfHeal = "syncPolicy: {automated: {selfHeal: true}}, "
	plugin   = "source: {plugin: {name: standdown}}, "
)

// synced has an Application with this spec apply the Deployment with a count of 5.
func synced(spec string) change {
	return func(w *world) {
		w.d.Annotations["argocd.argoproj.io/tracking-id"] = "store:apps/Deployment:shop/web"
		w.r.Annotations["argocd.argoproj.io/tracking-id"] = "store:argoproj.io/Rollout:shop/web"
		w.d.Annotations[corev1.LastAppliedConfigAnnotation] = `{"spec": {"replicas": 5}}`
		var app gitops.Application
		if err := yaml.Unmarshal(fmt.Appendf(nil, `{metadata: {name: store, namespace: argocd}, spec: {%s}, status: {resources: [
			{group: apps, kind: Deployment, namespace: shop, name: web}, {group: argoproj.io, kind: Rollout, namespace: shop, name: web}]}}`, spec), &app); err != nil {
			w.t.Fatal(err)
		}
		w.ArgoCD.Applications = map[string][]gitops.Application{"store": {app}}
	}
}

func stripped(declared int) change {
	return func(w *world) {
		w.d.Labels[pair.LabelManaged] = "true"
		w.d.Annotations[pair.AnnotationDeclaredReplicas] = strconv.Itoa(declared)
		w.d.Annotations[corev1.LastAppliedConfigAnnotation] = `{"spec": {}}`
	}
}

func marked(w *world) {
	w.d.Labels[pair.LabelManaged], w.d.Labels[pair.LabelMode] = "true", pair.ModeMark
}

func withIgnoreRule(w *world) {
	rule := map[string]string{"resource.customizations.ignoreDifferences.apps_Deployment": "managedFieldsManagers: [standdown]"}
	w.ArgoCD.Settings = map[string]gitops.Settings{"argocd": gitops.ParseSettings(rule)}
}

func withController(w *world) { w.controller.Active = gitops.Yes }

func withGuard(w *world) { w.guard.Active, w.controller.Active = gitops.Yes, gitops.Yes }

func applicationUnread(w *world) { w.ArgoCD = gitops.ArgoCD{Unread: errors.New("forbidden")} }

func noRollout(w *world) { w.s.Rollouts = nil }

func firstRevision(w *world) { w.r.Annotations[pair.AnnotationRevision] = "1" }
