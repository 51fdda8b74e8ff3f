package core

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// Other programs' field managers.
const (
	managerArgoApply   = "argocd-controller"
	managerArgoReplace = "argocd-application-controller"
	managerFlux        = "kustomize-controller"
	managerHelm        = "helm"
	managerKubectl     = "kubectl"
)

func isArgoCD(manager string) bool {
	return manager == managerArgoApply || manager == managerArgoReplace
}

// writesManifests reports whether a count from this manager can be taken for the one in git.
func writesManifests(manager string) bool {
	return !slices.Contains([]string{
		"", UnknownWriter, pair.FieldManager, pair.RestoreFieldManager, pair.RolloutsFieldManager, "kubectl-edit", "kubectl-patch",
	}, manager)
}

// skipsUnchanged reports whether a tool can leave out a Deployment whose only difference is the held
// count: Argo CD under ApplyOutOfSyncOnly, and Flux, which goes by a dry run.
func skipsUnchanged(manager string) bool { return isArgoCD(manager) || manager == managerFlux }

// countSetBy reports whether an object's count comes from a manifest of the same tool as manager.
func countSetBy(o metav1.Object, manager string) bool {
	w, ok := writerEntry(Owners(o))
	return ok && w.Subresource == "" && (w.Manager == manager || (isArgoCD(w.Manager) && isArgoCD(manager)))
}

// AppliedUnforced reports whether the Deployment comes from a server-side apply that fails on a
// conflict, as Helm 4's and kubectl's do. The count of such a Deployment is best left with no owner.
func AppliedUnforced(d *appsv1.Deployment) bool {
	return slices.ContainsFunc(OwnersOf(d, "spec", "template"), func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply && (e.Manager == managerHelm || e.Manager == managerKubectl)
	})
}

func isClaim(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == pair.FieldManager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

func isDrain(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == pair.FieldManager && e.Subresource == "scale"
}

func isDrainer(e metav1.ManagedFieldsEntry) bool {
	return isDrain(e) || e.Manager == pair.RolloutsFieldManager
}

// hidesFromGit reports whether the shipped ignore rule names the entry's manager.
func hidesFromGit(e metav1.ManagedFieldsEntry) bool { return isDrainer(e) || isClaim(e) }
