package move

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// world is the pair shop/web, all of whose pods are available, and a move on it.
type world struct {
	Options
	t          *testing.T
	deployment *appsv1.Deployment
	rollout    *pair.Rollout
	snapshot   core.Snapshot
	argo       gitops.ArgoCD
}

func newWorld(t *testing.T, direction pair.Direction, deployment, rollout int32) *world {
	meta := func(uid types.UID) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: uid, Annotations: map[string]string{}}
	}
	w := &world{t: t, Options: Options{Direction: direction, Partition: intstr.FromString("100%"), MaxSurge: intstr.FromInt32(2)}}
	w.deployment = &appsv1.Deployment{ObjectMeta: meta("d"), Spec: appsv1.DeploymentSpec{Replicas: &deployment}}
	w.snapshot = core.Snapshot{Deployment: w.deployment, Rollouts: []pair.Rollout{{
		ObjectMeta: meta("r"), Spec: pair.RolloutSpec{Replicas: &rollout},
		Status: pair.RolloutStatus{Phase: "Healthy", ObservedGeneration: "0", WorkloadObservedGeneration: "0"},
	}}}
	w.rollout = &w.snapshot.Rollouts[0]
	return w
}

func (w *world) layout() layout {
	w.deployment.Status.AvailableReplicas, w.rollout.Status.AvailableReplicas = *w.deployment.Spec.Replicas, w.rollout.Desired()
	pods := map[types.UID][]corev1.Pod{}
	for uid, count := range map[types.UID]int32{"d": *w.deployment.Spec.Replicas, "r": w.rollout.Desired()} {
		for range count {
			pods[uid] = append(pods[uid], corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}})
		}
	}
	return newLayout(live.Workload{Snapshot: w.snapshot, Pods: pods}, w.argo, w.Direction)
}

func (w *world) hold(value string) { w.deployment.Annotations[pair.AnnotationHold] = value }

// sync has an Application with this spec apply both objects, with these counts ("null" for none).
func (w *world) sync(spec, deployment, rollout string) {
	for kind, o := range map[string]struct {
		annotations map[string]string
		count       string
	}{"apps/Deployment": {w.deployment.Annotations, deployment}, "argoproj.io/Rollout": {w.rollout.Annotations, rollout}} {
		o.annotations["argocd.argoproj.io/tracking-id"] = "store:" + kind + ":shop/web"
		o.annotations[corev1.LastAppliedConfigAnnotation] = `{"spec": {"replicas": ` + o.count + `}}`
	}
	var app gitops.Application
	if err := yaml.Unmarshal(fmt.Appendf(nil, `{metadata: {name: store, namespace: argocd}, spec: {%s}, status: {resources: [
		{group: apps, kind: Deployment, namespace: shop, name: web}, {group: argoproj.io, kind: Rollout, namespace: shop, name: web}]}}`, spec), &app); err != nil {
		w.t.Fatal(err)
	}
	w.argo.Applications = map[string][]gitops.Application{"store": {app}}
}
