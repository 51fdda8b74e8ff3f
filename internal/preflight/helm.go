package preflight

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// annotationHelmRelease is on every object of a Helm release, whichever program has Helm built in.
const annotationHelmRelease = "meta.helm.sh/release-name"

// helmEntry returns Helm's latest write with one of these operations, or nil.
func helmEntry(live *appsv1.Deployment, operations ...metav1.ManagedFieldsOperationType) *entry {
	helmManagers := []string{"helm", "helm-controller"}
	for _, e := range ownership.OwnersOf(live, "metadata", "annotations", annotationHelmRelease) {
		// The annotation is also set by hand, for Helm to adopt an object, and copied into plain manifests.
		if !appliesManifests(live, e) && !strings.HasPrefix(e.Manager, "kubectl") && e.Manager != "kustomize-controller" {
			helmManagers = append(helmManagers, e.Manager)
		}
	}
	return latest(live.ManagedFields, func(e entry) bool {
		return slices.Contains(helmManagers, e.Manager) && slices.Contains(operations, e.Operation)
	})
}

// helmManager is the name under which Helm writes the Deployment, or "".
func helmManager(live *appsv1.Deployment) string {
	if e := helmEntry(live, metav1.ManagedFieldsOperationUpdate, metav1.ManagedFieldsOperationApply); e != nil {
		return e.Manager
	}
	return ""
}

// appliesManifests reports whether an entry is kubectl apply's or Argo CD's.
func appliesManifests(live *appsv1.Deployment, e entry) bool {
	return e.Manager == "kubectl-client-side-apply" || e.Manager == "argocd-controller" || (e.Manager == lastAppliedWriter(live) && e.Manager != pair.FieldManager)
}

// helmPatchedLast reports whether the last to write a whole manifest was Helm, client-side. Times have whole seconds,
// and a tie goes to Helm, whose prediction is the cautious one.
func helmPatchedLast(live *appsv1.Deployment, applier *entry) bool {
	patch := helmEntry(live, metav1.ManagedFieldsOperationUpdate)
	if patch == nil {
		// An object that comes from a backup may have only the annotation.
		_, applied := live.Annotations[corev1.LastAppliedConfigAnnotation]
		return live.Annotations[annotationHelmRelease] != "" && applier == nil && !applied
	}
	clientSide := latest(live.ManagedFields, func(e entry) bool { return appliesManifests(live, e) })
	return !slices.ContainsFunc([]*entry{applier, clientSide}, func(other *entry) bool { return other != nil && patch.Time.Before(other.Time) })
}
