package gitops

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// readDeclared fills in what the manifest that was last applied says of the count, which is now live.
func (s *Sync) readDeclared(o metav1.Object, live int32) {
	owners := core.Owners(o)
	ownedBy := func(match func(metav1.ManagedFieldsEntry) bool) bool { return slices.ContainsFunc(owners, match) }
	inLastApplied, hasLastApplied := s.lastApplied(o)
	switch {
	case ownedBy(isWholeApply):
		s.Declares, s.Count = Yes, &live
	case inLastApplied != nil:
		s.Declares, s.Count = Yes, inLastApplied
	case s.marked:
		s.Declares = Yes
	case s.object.Kind == kindDeployment && o.GetLabels()[pair.LabelManaged] == "true":
		s.Declares = No
	case hasLastApplied:
		s.Declares = No
	case ownedBy(isToolsUpdate):
		s.Declares, s.Count = Yes, &live
	case s.object.Kind == kindRollout && core.Writer(o) == pair.RolloutsFieldManager:
		// Argo Rollouts writes its own count only where there is none.
		s.Declares = No
	case s.Kind == "" && !slices.ContainsFunc(o.GetManagedFields(), isWholeApply):
		s.Declares = No
	}
	// The guard leaves Helm, Flux and kubectl owning a 0 that they did not ask for.
	if _, held := o.GetAnnotations()[pair.AnnotationHeldReplicas]; held && live == 0 && s.Count == &live && s.Kind != KindApplication {
		s.Count = nil
	}
	if stripped, err := strconv.ParseInt(o.GetAnnotations()[pair.AnnotationDeclaredReplicas], 10, 32); err == nil && stripped >= 0 && s.Declares == No {
		s.Count = new(int32(stripped))
	}
}

// lastApplied returns the count in the record of a client-side apply, and whether that record can be believed.
func (s *Sync) lastApplied(o metav1.Object) (count *int32, believed bool) {
	var manifest struct{ Spec struct{ Replicas *int32 } }
	// Helm and Flux keep no such record, so one on their objects is left over.
	if (s.Kind != "" && s.Kind != KindApplication) || json.Unmarshal([]byte(o.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &manifest) != nil {
		return nil, false
	}
	// A claim takes the count out of it.
	return manifest.Spec.Replicas, core.WriterOf(o, "metadata", "annotations", corev1.LastAppliedConfigAnnotation) != pair.FieldManager
}

func isOurs(e metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(e.Manager, pair.FieldManager) }

func isWholeApply(e metav1.ManagedFieldsEntry) bool {
	return e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == "" && !isOurs(e)
}

func isToolsUpdate(e metav1.ManagedFieldsEntry) bool {
	return slices.Contains(argoWriters, e.Manager) || slices.Contains(helmWriters, e.Manager)
}
