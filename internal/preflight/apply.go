package preflight

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// Kinds of apply. Auto stands for the one that was last used.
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

func (a Apply) completed(live *appsv1.Deployment) Apply {
	last := Apply{Kind: ClientSide}
	if live != nil {
		last = lastUsed(live)
	}
	if a.Kind == Auto && a.Manager == "" {
		return last
	}
	if a.Kind == Auto || a.Kind == ServerSide {
		return Apply{Kind: ServerSide, Manager: cmp.Or(a.Manager, last.Manager, "kubectl")}
	}
	return Apply{Kind: a.Kind}
}

// lastUsed looks at who owns the selector, which every whole manifest has and no patch changes.
func lastUsed(live *appsv1.Deployment) Apply {
	if core.SyncsByReplace(live) {
		return Apply{Kind: Replace}
	}
	var applier *metav1.ManagedFieldsEntry
	for _, entry := range core.OwnersOf(live, "spec", "selector") {
		if entry.Operation == metav1.ManagedFieldsOperationApply && (applier == nil || !entry.Time.Before(applier.Time)) {
			applier = &entry
		}
	}
	// A server-side apply takes last-applied over or removes it. The claim's edit of it is no apply.
	_, hasLastApplied := live.Annotations[corev1.LastAppliedConfigAnnotation]
	writer := core.WriterOf(live, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	clientSideSince := hasLastApplied && writer != core.UnknownWriter && writer != pair.FieldManager
	switch {
	case applier != nil && !clientSideSince:
		return Apply{Kind: ServerSide, Manager: applier.Manager}
	case !hasLastApplied && slices.ContainsFunc(live.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "helm" }):
		return Apply{Kind: Helm3}
	default:
		return Apply{Kind: ClientSide}
	}
}
