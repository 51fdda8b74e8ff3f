// Package gitops tells, from live objects alone, what deploys an object and what its next sync does to the
// object's count. It is pure.
package gitops

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/cluster/ownership"
)

// Kinds of manager. A Kustomization and a HelmRelease are Flux's.
const (
	KindApplication   = argocd.KindApplication
	KindKustomization = "Kustomization"
	KindHelmRelease   = "HelmRelease"
	KindPlainHelm     = "Helm"
)

// Manager is an Argo CD Application, a Flux Kustomization or HelmRelease, or a Helm release without Flux.
// The zero value is none of them.
type Manager struct {
	Kind string `json:"kind"`
	// Namespace is empty for an Application in Argo CD's own namespace that could not be read.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Key is the name, after the namespace if that is known.
func (m Manager) Key() string { return strings.TrimPrefix(m.Namespace+"/"+m.Name, "/") }

// String names the manager in a sentence.
func (m Manager) String() string {
	switch m.Kind {
	case "":
		return "whatever applies the manifests"
	case KindPlainHelm:
		return "Helm release " + m.Key()
	default:
		return m.Kind + " " + m.Key()
	}
}

// ManagerOf reads the marks that each tool leaves. Helm's stay on an object that another tool has adopted, so they count last.
func ManagerOf(o metav1.Object) Manager {
	labels, annotations := o.GetLabels(), o.GetAnnotations()
	for _, m := range []Manager{
		trackingApplication(o),
		{KindKustomization, labels["kustomize.toolkit.fluxcd.io/namespace"], labels["kustomize.toolkit.fluxcd.io/name"]},
		{KindHelmRelease, labels["helm.toolkit.fluxcd.io/namespace"], labels["helm.toolkit.fluxcd.io/name"]},
		{KindPlainHelm, annotations["meta.helm.sh/release-namespace"], annotations["meta.helm.sh/release-name"]},
	} {
		if m.Name != "" {
			return m
		}
	}
	return Manager{}
}

func trackingApplication(o metav1.Object) Manager {
	// An id that names another object was copied along with that object's annotations.
	instance, tracked, _ := strings.Cut(o.GetAnnotations()["argocd.argoproj.io/tracking-id"], ":")
	if !strings.HasSuffix(tracked, ":"+o.GetNamespace()+"/"+o.GetName()) {
		// Argo CD 2 tracks by a label, which most charts set too.
		byArgoCD := func(e metav1.ManagedFieldsEntry) bool { return ownership.IsArgoCD(e.Manager) }
		if !slices.ContainsFunc(o.GetManagedFields(), byArgoCD) {
			return Manager{}
		}
		instance = cmp.Or(o.GetLabels()["argocd.argoproj.io/instance"], o.GetLabels()["app.kubernetes.io/instance"])
	}
	m := Manager{Kind: KindApplication, Name: instance}
	namespace, name, elsewhere := strings.Cut(instance, "_")
	if elsewhere {
		m.Namespace, m.Name = namespace, name
	}
	// The names go into requests and into commands, so only valid ones count.
	if len(validation.IsDNS1123Subdomain(m.Name)) > 0 || (m.Namespace != "" && len(validation.IsDNS1123Label(m.Namespace)) > 0) {
		return Manager{}
	}
	return m
}
