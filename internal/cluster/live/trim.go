package live

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/pair"
)

// Trim returns a copy of a cached object with only what decisions read. A Deployment also keeps the labels with these keys.
func Trim(object any, labelKeys ...string) any {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return TrimDeployment(o, labelKeys...)
	case *appsv1.ReplicaSet:
		return trimReplicaSet(o)
	case *pair.Rollout:
		return trimRollout(o)
	case *pair.ScaledObject:
		return &pair.ScaledObject{ObjectMeta: TrimMeta(o.ObjectMeta), Spec: o.Spec}
	case *autoscalingv2.HorizontalPodAutoscaler:
		return trimHPA(o)
	case *corev1.Namespace:
		trimmed := &corev1.Namespace{ObjectMeta: TrimMeta(o.ObjectMeta)}
		trimmed.Labels = o.Labels
		return trimmed
	default:
		return object
	}
}

// Needless reports whether a cache can do without an object. Most ReplicaSets are empty, or simply a Deployment's own.
func Needless(object any) bool {
	o, ok := object.(*appsv1.ReplicaSet)
	if !ok {
		return false
	}
	rs, owner := core.ReplicaSetOf(o), metav1.GetControllerOfNoCopy(o)
	ofRollout := owner != nil && isRollout(*owner)
	return !rs.IsKept() && (rs.Replicas == 0 || (!ofRollout && !rs.IsHandedOver()))
}

func isRollout(owner metav1.OwnerReference) bool {
	return owner.Kind == RolloutKind.Kind && pair.Group(owner.APIVersion) == pair.GroupArgo
}

func trimReplicaSet(rs *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	trimmed := &appsv1.ReplicaSet{ObjectMeta: TrimMeta(rs.ObjectMeta)}
	trimmed.Labels = knownKeys(rs.Labels, pair.LabelPodHash)
	trimmed.Annotations = knownKeys(rs.Annotations, pair.AnnotationRolloutCount, core.AnnotationDeploymentCount)
	trimmed.OwnerReferences, trimmed.Spec.Replicas = rs.OwnerReferences, rs.Spec.Replicas
	trimmed.Status.AvailableReplicas, trimmed.Status.Conditions = rs.Status.AvailableReplicas, rs.Status.Conditions
	return trimmed
}

func trimRollout(r *pair.Rollout) *pair.Rollout {
	trimmed := &pair.Rollout{ObjectMeta: trimWorkloadMeta(&r.ObjectMeta), Spec: r.Spec, Status: r.Status}
	trimmed.CreationTimestamp = r.CreationTimestamp
	trimmed.Spec.Strategy = r.RoutingStrategy()
	return trimmed
}

func trimHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) *autoscalingv2.HorizontalPodAutoscaler {
	trimmed := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: TrimMeta(hpa.ObjectMeta)}
	trimmed.Spec.ScaleTargetRef, trimmed.Spec.MinReplicas, trimmed.Spec.MaxReplicas = hpa.Spec.ScaleTargetRef, hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas
	if slices.ContainsFunc(hpa.Status.Conditions, scalingActive) {
		trimmed.Status.Conditions = []autoscalingv2.HorizontalPodAutoscalerCondition{{Type: autoscalingv2.ScalingActive, Status: corev1.ConditionTrue}}
	}
	return trimmed
}

// trimWorkloadMeta also keeps what tells who set the count, and what the manifest had.
func trimWorkloadMeta(m *metav1.ObjectMeta) metav1.ObjectMeta {
	trimmed := TrimMeta(*m)
	trimmed.ManagedFields = ownership.Trim(m)
	if count, applied := core.LastAppliedCount(m); applied {
		metav1.SetMetaDataAnnotation(&trimmed, corev1.LastAppliedConfigAnnotation, fmt.Sprintf(`{"spec":{"replicas":%d}}`, count))
	}
	return trimmed
}

// TrimDeployment returns a copy with only what decisions and reports read, and the labels with these
// keys, so that a fleet's Deployments fit in memory. Trimming twice equals once.
func TrimDeployment(d *appsv1.Deployment, labelKeys ...string) *appsv1.Deployment {
	trimmed := &appsv1.Deployment{
		ObjectMeta: trimWorkloadMeta(&d.ObjectMeta),
		Spec:       appsv1.DeploymentSpec{Replicas: d.Spec.Replicas, ProgressDeadlineSeconds: d.Spec.ProgressDeadlineSeconds},
		Status:     appsv1.DeploymentStatus{AvailableReplicas: d.Status.AvailableReplicas, ObservedGeneration: d.Status.ObservedGeneration},
	}
	trimmed.Labels = knownKeys(d.Labels, labelKeys...)
	trimmed.Spec.Strategy.Type = d.Spec.Strategy.Type
	for _, condition := range d.Status.Conditions {
		if ours(condition) {
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, condition)
		}
	}
	// With no containers, a pod's overhead is all that it requests.
	requests := report.PodRequests(&d.Spec.Template.Spec)
	if len(requests) > 0 {
		trimmed.Spec.Template.Spec = corev1.PodSpec{Overhead: requests}
	}
	return trimmed
}

// TrimMeta keeps an object's identity, and the labels and annotations that the core reads.
func TrimMeta(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID,
		ResourceVersion: m.ResourceVersion, Generation: m.Generation, DeletionTimestamp: m.DeletionTimestamp,
		Labels: knownKeys(m.Labels), Annotations: knownKeys(m.Annotations, pair.AnnotationRevision),
	}
}

// knownKeys returns standdown's own keys, and some others.
func knownKeys(all map[string]string, others ...string) (known map[string]string) {
	for key, value := range all {
		if strings.HasPrefix(key, pair.Prefix) || slices.Contains(others, key) {
			if known == nil {
				known = map[string]string{}
			}
			known[key] = value
		}
	}
	return known
}
