package preflight

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// Kinds of apply. Auto stands for the one that was last used. Helm3 is how Helm 3 patches, which Helm 4 and Flux's
// helm-controller go on doing for a Helm release that was installed client-side.
const (
	Auto       = "auto"
	ClientSide = "client-side"
	ServerSide = "server-side"
	Helm3      = "helm3"
	Replace    = "replace"
)

// Apply is how manifests reach the cluster.
type Apply struct {
	Kind string `json:"apply"`
	// Manager is the field manager of a server-side apply.
	Manager string `json:"fieldManager,omitempty"`
}

func (a Apply) String() string {
	if a.Manager == "" {
		return a.Kind
	}
	return a.Kind + " as " + a.Manager
}

// withDefaultsFrom fills in what the user left open from how the Deployment was last applied.
func (a Apply) withDefaultsFrom(live *appsv1.Deployment) Apply {
	last := Apply{Kind: ClientSide}
	if live != nil {
		last = lastUsed(live)
	}
	var helm string
	if last.Kind == Helm3 {
		helm = helmManager(live)
	}
	if a.Kind == Auto && a.Manager == "" {
		return last
	}
	if a.Kind == Auto || a.Kind == ServerSide {
		return Apply{Kind: ServerSide, Manager: cmp.Or(a.Manager, last.Manager, helm, "kubectl")}
	}
	return Apply{Kind: a.Kind}
}

// lastUsed looks at who owns the selector, which every whole manifest has and no patch changes.
func lastUsed(live *appsv1.Deployment) Apply {
	if core.SyncsByReplace(live) {
		return Apply{Kind: Replace}
	}
	applier := latest(ownership.OwnersOf(live, "spec", "selector"), func(e entry) bool { return e.Operation == metav1.ManagedFieldsOperationApply })
	if helmPatchedLast(live, applier) {
		return Apply{Kind: Helm3}
	}
	// A server-side apply takes last-applied over or removes it. The claim's edit of it is no apply.
	writer := lastAppliedWriter(live)
	if applier != nil && (writer == ownership.UnknownWriter || writer == pair.FieldManager) {
		return Apply{Kind: ServerSide, Manager: applier.Manager}
	}
	return Apply{Kind: ClientSide}
}

func lastAppliedWriter(live *appsv1.Deployment) string {
	return ownership.WriterOf(live, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}

type entry = metav1.ManagedFieldsEntry

// latest returns the newest of the entries that match, or nil.
func latest(entries []entry, match func(entry) bool) (newest *entry) {
	for _, e := range entries {
		if e.Subresource == "" && match(e) && (newest == nil || !e.Time.Before(newest.Time)) {
			newest = &e
		}
	}
	return newest
}
