package ownership

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// Other programs' field managers.
const (
	ArgoCDApply       = "argocd-controller"
	ArgoCDReplace     = "argocd-application-controller"
	FluxKustomize     = "kustomize-controller"
	FluxHelm          = "helm-controller"
	Helm              = "helm"
	Kubectl           = "kubectl"
	kubectlClientSide = "kubectl-client-side-apply"
	// HPA is the manager of a count that a HorizontalPodAutoscaler set.
	HPA = "kube-controller-manager"
)

// IsArgoCD reports whether a manager is that of Argo CD's syncs. Its UI has another.
func IsArgoCD(manager string) bool { return manager == ArgoCDApply || manager == ArgoCDReplace }

// Forces reports whether a tool's server-side applies take a field from any other owner.
func Forces(manager string) bool {
	return IsArgoCD(manager) || manager == FluxKustomize || manager == FluxHelm
}

// IsOurs reports whether a manager is one of standdown's.
func IsOurs(manager string) bool {
	return manager == pair.FieldManager || strings.HasPrefix(manager, pair.FieldManager+"-")
}

func isKnownTool(manager string) bool {
	known := []string{Helm, Kubectl, kubectlClientSide, "kubectl-replace", "Terraform"}
	return Forces(manager) || slices.Contains(known, manager) || strings.HasPrefix(manager, "pulumi-kubernetes")
}

// definesWorkload reports whether an entry owns what only a whole manifest sets: a Deployment's
// selector, or a Rollout's workloadRef.
func definesWorkload(e Entry) bool {
	return owns(e, []string{"spec", "selector"}) || owns(e, []string{"spec", "workloadRef"})
}

// IsDeployTool reports whether what a manager writes to the object comes from a manifest. An edit
// by hand or in a UI does not.
func IsDeployTool(o metav1.Object, manager string) bool {
	if IsOurs(manager) || manager == pair.RolloutsFieldManager || manager == "kubectl-edit" || manager == "kubectl-patch" || manager == "argocd-server" {
		return false
	}
	return isKnownTool(manager) || slices.ContainsFunc(o.GetManagedFields(), func(e Entry) bool {
		return e.Manager == manager && definesWorkload(e)
	})
}

// FromManifest reports whether an entry of the object is a deploy tool's. kubectl is one only when it does not scale.
func FromManifest(o metav1.Object, e Entry) bool {
	return e.Subresource == "" && IsDeployTool(o, e.Manager)
}

// LastDeploy returns the entry of the deploy tool that changed the object last.
func LastDeploy(o metav1.Object) (last Entry, found bool) {
	for _, e := range o.GetManagedFields() {
		if FromManifest(o, e) && (!found || TimeOf(e).After(TimeOf(last))) {
			last, found = e, true
		}
	}
	return last, found
}

// AppliedUnforced reports whether the object comes from a server-side apply that may fail on a
// conflict, as Helm 4's, kubectl's and Terraform's do. Its count is best left with no other owner.
func AppliedUnforced(o metav1.Object) bool {
	return slices.ContainsFunc(o.GetManagedFields(), func(e Entry) bool {
		return IsApply(e) && !Forces(e.Manager) && !IsOurs(e.Manager) && definesWorkload(e)
	})
}

// IsApply reports whether an entry is that of a server-side apply.
func IsApply(e Entry) bool { return e.Operation == metav1.ManagedFieldsOperationApply }

// ShowsWholeManifest reports whether a tool's write leaves a trace of every field in its manifest, as an apply
// of either kind does. A replace and Helm 3's patch leave none of a value that they did not change.
func ShowsWholeManifest(e Entry) bool {
	return IsApply(e) || e.Manager == ArgoCDApply || e.Manager == kubectlClientSide
}

// IsClaim reports whether an entry is the one that the PreSync hook leaves.
func IsClaim(e Entry) bool {
	return e.Manager == pair.FieldManager && IsApply(e) && e.Subresource == ""
}

// IsDrain reports whether an entry is the one that standdown's drain leaves.
func IsDrain(e Entry) bool { return e.Manager == pair.FieldManager && e.Subresource == "scale" }

// IsDrainer reports whether an entry is that of a drain by standdown or by Argo Rollouts.
func IsDrainer(e Entry) bool { return IsDrain(e) || e.Manager == pair.RolloutsFieldManager }

// HidesFromGit reports whether Argo CD's ignore rule may name the entry's manager. The rule of
// earlier versions names Argo Rollouts' too.
func HidesFromGit(e Entry) bool { return IsDrainer(e) || IsClaim(e) }
