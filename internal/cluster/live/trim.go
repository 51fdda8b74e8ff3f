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
	"github.com/standdown/standdown/internal/pair"
)

// Trim returns a copy of a Deployment or one of the Referrers with only what decisions read.
func Trim(object any) any {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return TrimDeployment(o)
	case *pair.Rollout:
		return trimRollout(o)
	case *pair.ScaledObject:
		return &pair.ScaledObject{ObjectMeta: TrimMeta(o.ObjectMeta), Spec: o.Spec}
	case *autoscalingv2.HorizontalPodAutoscaler:
		return trimHPA(o)
	default:
		return object
	}
}

func trimRollout(r *pair.Rollout) *pair.Rollout {
	trimmed := &pair.Rollout{ObjectMeta: TrimMeta(r.ObjectMeta), Spec: pair.RolloutSpec{Replicas: r.Spec.Replicas, WorkloadRef: r.Spec.WorkloadRef}, Status: r.Status}
	trimmed.CreationTimestamp = r.CreationTimestamp
	if r.Desired() == 0 {
		trimmed.ManagedFields = countOwners(r)
	}
	if r.DestinationRule() != "" {
		trimmed.Spec.Strategy = r.Spec.Strategy
	}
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

func countOwners(o metav1.Object) []metav1.ManagedFieldsEntry {
	owners := core.Owners(o)
	for i := range owners {
		owners[i].FieldsV1 = core.OnlyReplicas
	}
	return owners
}

// TrimDeployment returns a copy with only what decisions and reports read, so that a fleet's
// Deployments fit in memory. Trimming twice equals once.
func TrimDeployment(d *appsv1.Deployment) *appsv1.Deployment {
	trimmed := &appsv1.Deployment{
		ObjectMeta: TrimMeta(d.ObjectMeta),
		Spec:       appsv1.DeploymentSpec{Replicas: d.Spec.Replicas},
		Status:     appsv1.DeploymentStatus{AvailableReplicas: d.Status.AvailableReplicas, ObservedGeneration: d.Status.ObservedGeneration},
	}
	trimmed.ManagedFields = countOwners(d)
	if hold, dated := core.HoldDate(d); dated {
		trimmed.ManagedFields = append(trimmed.ManagedFields, hold)
	}
	if apply, dated := core.ApplyDate(d); dated {
		trimmed.ManagedFields = append(trimmed.ManagedFields, apply)
	}
	if count, applied := core.LastAppliedCount(d); applied {
		metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, corev1.LastAppliedConfigAnnotation, fmt.Sprintf(`{"spec":{"replicas":%d}}`, count))
	}
	for _, condition := range d.Status.Conditions {
		if ours(condition) || condition.Type == appsv1.DeploymentReplicaFailure {
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, condition)
		}
	}
	// With no containers, a pod's overhead is all that it requests.
	if requests := core.PodRequests(&d.Spec.Template.Spec); len(requests) > 0 {
		trimmed.Spec.Template.Spec = corev1.PodSpec{Overhead: requests}
	}
	return trimmed
}

// TrimMeta keeps an object's identity, and the labels and annotations that the core reads.
func TrimMeta(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID,
		ResourceVersion: m.ResourceVersion, Generation: m.Generation, DeletionTimestamp: m.DeletionTimestamp,
		Labels: knownKeys(m.Labels), Annotations: knownKeys(m.Annotations),
	}
}

func knownKeys(all map[string]string) (known map[string]string) {
	for key, value := range all {
		if strings.HasPrefix(key, pair.Prefix) || key == pair.AnnotationRevision {
			if known == nil {
				known = map[string]string{}
			}
			known[key] = value
		}
	}
	return known
}
