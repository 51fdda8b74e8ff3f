package core

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// Claim lists the steps still needed before a manifest can leave out spec.replicas without
// resetting it to 1. The kind of the next apply cannot be seen, so it covers both.
type Claim struct {
	// Apply the live count as standdown. Server-side apply resets only a field that nobody else owns.
	Apply bool
	// LastApplied is the annotation without the count, or "". Client-side apply resets a field that it has.
	LastApplied string
	// Label the live object as marked. RespectIgnoreDifferences drops a field that only the manifest's rule matches.
	Label bool
}

// Done reports whether no step is left.
func (c Claim) Done() bool { return c == Claim{} }

// PlanClaim returns the steps of the claim that are not done yet.
func PlanClaim(d *appsv1.Deployment, mark bool) Claim {
	return Claim{
		Apply:       !ownership.OwnedBy(d, ownership.IsClaim),
		LastApplied: withoutReplicas(d.Annotations[corev1.LastAppliedConfigAnnotation]),
		Label:       mark && !marked(d),
	}
}

func marked(d *appsv1.Deployment) bool { return d.Labels[pair.LabelMode] == pair.ModeMark }

// withoutReplicas returns "" if there is no count to remove. An annotation that is not JSON has
// none that could be reset: client-side apply fails on it.
func withoutReplicas(lastApplied string) string {
	var object, spec map[string]json.RawMessage
	if json.Unmarshal([]byte(lastApplied), &object) != nil || json.Unmarshal(object["spec"], &spec) != nil {
		return ""
	}
	if _, has := spec["replicas"]; !has {
		return ""
	}
	delete(spec, "replicas")
	// Raw messages that were just decoded always encode.
	object["spec"], _ = json.Marshal(spec)
	edited, _ := json.Marshal(object)
	return string(edited) + "\n"
}

// CouldShrink reports whether a sync that resets the count to 1 could take serving pods from d.
func CouldShrink(d *appsv1.Deployment, mark bool) bool {
	// Failing a sync for a Deployment with no ready pod would block the commit that mends it.
	knownIdle := d.Status.ObservedGeneration > 0 && d.Status.ReadyReplicas == 0 && d.Status.AvailableReplicas == 0
	keepsCount := mark && marked(d)
	return *d.Spec.Replicas > 1 && !knownIdle && !keepsCount
}

// SyncsByReplace reports whether Argo CD last wrote d by replacing it, which resets a missing count
// whoever owns it.
func SyncsByReplace(d *appsv1.Deployment) bool {
	if _, applied := d.Annotations[corev1.LastAppliedConfigAnnotation]; applied {
		return false
	}
	owners := ownership.OwnersOf(d, "spec")
	i := slices.IndexFunc(owners, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == ownership.ArgoCDReplace })
	if i < 0 {
		return false
	}
	// A server-side apply leaves the old entry behind, so only its time tells that replacing has ended.
	return !slices.ContainsFunc(owners, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == ownership.ArgoCDApply && owners[i].Time.Before(e.Time)
	})
}
