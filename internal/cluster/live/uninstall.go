package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// writtenAnnotations are those that standdown writes to live objects. Kubernetes copies a Deployment's to its ReplicaSet.
var writtenAnnotations = []string{pair.AnnotationHold, pair.AnnotationHeldReplicas, pair.AnnotationKept, pair.AnnotationHandedOver, pair.AnnotationWoken}

// Traces is a pair with its ReplicaSets, and so with all that standdown may have written to.
type Traces struct {
	core.Snapshot
	// edits take the writtenAnnotations off its ReplicaSets, by name.
	edits map[string]replicaSetEdit
}

// Any reports whether Erase has anything to do.
func (t Traces) Any() bool { return len(t.edits) > 0 || hasTraces(t.Deployment) }

func hasTraces(d *appsv1.Deployment) bool {
	return slices.ContainsFunc(d.Status.Conditions, ours) || len(removable(d)) > 0 || ownership.OwnedBy(d, hiddenByUs)
}

// hiddenByUs leaves out Argo Rollouts, whose count is the same without standdown.
func hiddenByUs(e ownership.Entry) bool { return e.Manager == pair.FieldManager }

// removable is a patch that removes the writtenAnnotations of an object, but for one that git declares.
func removable(o metav1.Object) map[string]*string {
	removal := map[string]*string{}
	for _, key := range writtenAnnotations {
		_, present := o.GetAnnotations()[key]
		declared := key == pair.AnnotationHold && slices.ContainsFunc(ownership.OwnersOf(o, "metadata", "annotations", key), func(e ownership.Entry) bool {
			return ownership.FromManifest(o, e)
		})
		if present && !declared {
			removal[key] = nil
		}
	}
	return removal
}

// SurveyTraces returns each pair of a namespace, or of all, and each other Deployment that standdown has written to.
func (c *Cluster) SurveyTraces(ctx context.Context, namespace string) ([]Traces, error) {
	withPods, annotated := map[types.UID][]core.ReplicaSet{}, map[types.UID][]metav1.ObjectMeta{}
	err := eachPage(ctx, c.client, func(page *appsv1.ReplicaSetList) {
		for i := range page.Items {
			rs := core.ReplicaSetOf(&page.Items[i])
			if rs.Replicas > 0 {
				withPods[rs.Owner] = append(withPods[rs.Owner], rs)
			}
			if len(removable(&page.Items[i])) > 0 {
				annotated[rs.Owner] = append(annotated[rs.Owner], TrimMeta(page.Items[i].ObjectMeta))
			}
		}
	}, client.InNamespace(namespace))
	if err != nil {
		return nil, fmt.Errorf("list ReplicaSets: %w", err)
	}
	snapshots, err := c.Survey(ctx, namespace, labels.Everything(), func(s core.Snapshot) bool {
		return hasTraces(s.Deployment) || len(annotated[s.Deployment.UID]) > 0
	})
	traces := make([]Traces, len(snapshots))
	for i, s := range snapshots {
		t := Traces{Snapshot: s, edits: map[string]replicaSetEdit{}}
		for _, owner := range ownersIn(s) {
			t.ReplicaSets = append(t.ReplicaSets, withPods[owner]...)
			for _, rs := range annotated[owner] {
				t.addEdit(&rs)
			}
		}
		traces[i] = t
	}
	return traces, err
}

func (t Traces) addEdit(rs *metav1.ObjectMeta) {
	removal := removable(rs)
	// Kubernetes would only copy a hold that stays on the Deployment again.
	if _, held := t.Deployment.Annotations[pair.AnnotationHold]; held && !t.RemovesHold() {
		delete(removal, pair.AnnotationHold)
	}
	if len(removal) > 0 {
		t.edits[rs.Name] = replicaSetEdit{UID: rs.UID, Annotations: removal}
	}
}

// Erase shows a Deployment's count to git, and removes standdown's conditions and annotations. It changes
// no count, but it wakes the owner of a kept ReplicaSet, which may then lower that.
func (c *Cluster) Erase(ctx context.Context, t Traces) error {
	key := client.ObjectKeyFromObject(t.Deployment)
	// The count is shown first: without the records, no controller would know that it still has to be.
	err := c.onLatest(ctx, key, func(d *appsv1.Deployment) error { return c.eraseMetadata(ctx, d) })
	if err == nil {
		err = c.onLatest(ctx, key, func(d *appsv1.Deployment) error { return c.eraseConditions(ctx, d) })
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	for name, edit := range t.edits {
		err = errors.Join(err, client.IgnoreNotFound(c.editReplicaSet(ctx, key.Namespace, name, edit)))
	}
	return err
}

// RemovesHold reports whether Erase removes a hold.
func (t Traces) RemovesHold() bool {
	_, removes := removable(t.Deployment)[pair.AnnotationHold]
	return removes
}

func (c *Cluster) eraseMetadata(ctx context.Context, d *appsv1.Deployment) error {
	var patch struct {
		Metadata struct {
			patchMeta
			ManagedFields []ownership.Entry `json:"managedFields,omitempty"`
		} `json:"metadata"`
	}
	edit := &patch.Metadata
	edit.ResourceVersion, edit.Annotations = d.ResourceVersion, removable(d)
	if ownership.OwnedBy(d, hiddenByUs) {
		edit.ManagedFields = ownership.WithOwners(d.ManagedFields, visibleOwners(d)...)
	}
	if len(edit.Annotations) == 0 && edit.ManagedFields == nil {
		return nil
	}
	if err := c.client.Patch(ctx, named(d), jsonPatch{types.MergePatchType, patch}); err != nil {
		return fmt.Errorf("remove standdown's marks from Deployment %s: %w", client.ObjectKeyFromObject(d), err)
	}
	return nil
}

// visibleOwners are the count's owners, with one that the ignore rule does not name in standdown's place.
func visibleOwners(d *appsv1.Deployment) []ownership.Entry {
	owners := slices.DeleteFunc(ownership.Owners(d), hiddenByUs)
	// A tool that does not force would conflict with any owner.
	if ownership.AppliedUnforced(d) {
		return owners
	}
	shown := ownership.DrainEntry(d, metav1.Now().Time)
	shown.Manager = pair.RestoreFieldManager
	return append(owners, shown)
}

func (c *Cluster) eraseConditions(ctx context.Context, d *appsv1.Deployment) error {
	var record core.ConditionChanges
	for _, condition := range d.Status.Conditions {
		if ours(condition) {
			record.Remove = append(record.Remove, string(condition.Type))
		}
	}
	return c.WriteConditions(ctx, d, record)
}
