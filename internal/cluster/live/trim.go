package live

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// TrimDeployment returns a copy with only what decisions and reports read, so that a fleet's
// Deployments fit in memory. Trimming twice equals once.
func TrimDeployment(d *appsv1.Deployment) *appsv1.Deployment {
	trimmed := &appsv1.Deployment{
		ObjectMeta: TrimMeta(d.ObjectMeta),
		Spec:       appsv1.DeploymentSpec{Replicas: d.Spec.Replicas},
		Status:     appsv1.DeploymentStatus{AvailableReplicas: d.Status.AvailableReplicas},
	}
	for _, owner := range core.Owners(d) {
		owner.FieldsV1 = core.OnlyReplicas
		trimmed.ManagedFields = append(trimmed.ManagedFields, owner)
	}
	for _, condition := range d.Status.Conditions {
		if ours(condition) {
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
