package gitops

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// readDeclared fills in what the manifest that was last applied says of the count. live is the count that the object has now.
func (s *Sync) readDeclared(o metav1.Object, live int32) {
	inLastApplied, hasLastApplied := s.lastApplied(o)
	switch {
	case ownership.OwnedBy(o, isWholeApply):
		s.Declares, s.Count = Yes, &live
	case inLastApplied != nil:
		s.Declares, s.Count = Yes, inLastApplied
	case s.marked:
		s.Declares = Yes
	case s.object.Kind == kindDeployment && o.GetLabels()[pair.LabelManaged] == "true":
		s.Declares = No
	case hasLastApplied:
		s.Declares = No
	case ownership.OwnedBy(o, isToolsUpdate):
		s.Declares, s.Count = Yes, &live
	case s.object.Kind == kindRollout && ownership.Writer(o) == pair.RolloutsFieldManager:
		// Argo Rollouts writes its own count only where there is none.
		s.Declares = No
	case s.Kind == "" && !slices.ContainsFunc(o.GetManagedFields(), isWholeApply):
		s.Declares = No
	}
	if live == 0 && s.Declares != No && inLastApplied == nil {
		s.readHeldBack(o)
	}
	count, stripped := core.StrippedCount(o)
	if stripped && s.Declares == No {
		s.Count = &count
	}
}

// readHeldBack takes the count from the guard's note. The owner of the 0 does not tell: that is standdown
// under Argo CD and Flux, and under other tools the one that asked for more.
func (s *Sync) readHeldBack(o metav1.Object) {
	asked, noted := core.NoteOf(o)
	if !noted {
		return
	}
	// Argo CD's 0 may be only the live value.
	if asked.Replicas > 0 || !ownership.IsArgoCD(asked.Writer) {
		s.Declares, s.Count = Yes, &asked.Replicas
	}
}

// lastApplied returns the count in the record of a client-side apply, and whether that record can be believed.
func (s *Sync) lastApplied(o metav1.Object) (count *int32, believed bool) {
	var manifest struct{ Spec struct{ Replicas *int32 } }
	// Helm and Flux keep no such record, so one on their objects is left over.
	if s.Kind != "" && s.Kind != KindApplication {
		return nil, false
	}
	if err := json.Unmarshal([]byte(o.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &manifest); err != nil {
		return nil, false
	}
	// A claim takes the count out of the record, which then says nothing about git.
	claimed := ownership.WriterOf(o, "metadata", "annotations", corev1.LastAppliedConfigAnnotation) == pair.FieldManager
	return manifest.Spec.Replicas, !claimed
}

func isWholeApply(e metav1.ManagedFieldsEntry) bool {
	return ownership.IsApply(e) && e.Subresource == "" && !ownership.IsOurs(e.Manager)
}

func isToolsUpdate(e metav1.ManagedFieldsEntry) bool {
	return ownership.IsArgoCD(e.Manager) || e.Manager == ownership.Helm || e.Manager == ownership.FluxHelm
}
