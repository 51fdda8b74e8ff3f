package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// renewKeptAfter is how old the mark may be when a write is denied. The Deployment controller gives up
// after 15 tries, and renewing the mark wakes it, so a try is always to come, even if the guard never is again.
// The exception is a rolling update, which retries nothing: there it looks again at its progress deadline.
const renewKeptAfter = 10 * time.Second

// replicaSetEdit is a strategic merge patch of a ReplicaSet's metadata. It holds only on that UID.
type replicaSetEdit struct {
	UID         types.UID          `json:"uid"`
	Annotations map[string]*string `json:"annotations"`
	Owners      []ownerEdit        `json:"ownerReferences,omitempty"`
}

type ownerEdit struct {
	metav1.OwnerReference
	Directive string `json:"$patch,omitempty"`
}

// editReplicaSet goes through the status subresource, which takes metadata and cannot change a pod template.
func (c *Cluster) editReplicaSet(ctx context.Context, namespace, name string, edit replicaSetEdit) error {
	target := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	patch := struct {
		Metadata replicaSetEdit `json:"metadata"`
	}{edit}
	if err := c.client.Status().Patch(ctx, target, jsonPatch{types.StrategicMergePatchType, patch}); err != nil {
		return fmt.Errorf("write to ReplicaSet %s/%s: %w", namespace, name, err)
	}
	return nil
}

func encoded[T core.KeptMark | core.HandOverMark](mark T) *string {
	// Strings and times always encode.
	text, _ := json.Marshal(mark)
	return new(string(text))
}

func keptNow(rs core.ReplicaSet) *string {
	now := time.Now().UTC().Truncate(time.Millisecond)
	return encoded(core.KeptMark{Since: cmp.Or(rs.Kept.Since, now), Renewed: now})
}

// MarkKept marks a ReplicaSet as kept, unless that was done a moment ago.
func (c *Cluster) MarkKept(ctx context.Context, namespace string, rs core.ReplicaSet) error {
	if time.Since(rs.Kept.Renewed) < renewKeptAfter {
		return nil
	}
	return c.editReplicaSet(ctx, namespace, rs.Name, replicaSetEdit{UID: rs.UID, Annotations: map[string]*string{pair.AnnotationKept: keptNow(rs)}})
}

// HandOver gives a Rollout's ReplicaSet to the Deployment, marked as kept. If it has another
// controller by now, the API server refuses a second one.
func (c *Cluster) HandOver(ctx context.Context, d *appsv1.Deployment, rs core.ReplicaSet) error {
	return c.editReplicaSet(ctx, d.Namespace, rs.Name, replicaSetEdit{
		UID:         rs.UID,
		Annotations: map[string]*string{pair.AnnotationKept: keptNow(rs), pair.AnnotationHandedOver: encoded(rs.Handed)},
		Owners: []ownerEdit{
			{OwnerReference: metav1.OwnerReference{UID: rs.Handed.UID}, Directive: "delete"},
			{OwnerReference: *metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
		},
	})
}

// LetGo takes the mark off a kept ReplicaSet, which wakes its owner.
func (c *Cluster) LetGo(ctx context.Context, namespace string, rs core.ReplicaSet) error {
	return c.editReplicaSet(ctx, namespace, rs.Name, replicaSetEdit{UID: rs.UID, Annotations: map[string]*string{pair.AnnotationKept: nil}})
}

// ProtectOldPods takes the Deployment's count off its ReplicaSets. Its controller then meets a new count as one
// more step of the rolling update, in which an old pod goes only once another is available.
func (c *Cluster) ProtectOldPods(ctx context.Context, d *appsv1.Deployment) error {
	ofPair, err := selectPair(d)
	if err != nil {
		return err
	}
	sets, err := c.replicaSets(ctx, ofPair, d.UID)
	for _, rs := range sets {
		edit := replicaSetEdit{UID: rs.UID, Annotations: map[string]*string{core.AnnotationDeploymentCount: nil}}
		err = errors.Join(err, client.IgnoreNotFound(c.editReplicaSet(ctx, d.Namespace, rs.Name, edit)))
	}
	return err
}

func (c *Cluster) handOverAll(ctx context.Context, o Outcome) (err error) {
	for _, rs := range o.Pods.HandOver {
		err = errors.Join(err, client.IgnoreNotFound(c.HandOver(ctx, o.Deployment, rs)))
	}
	return err
}

// carryOut makes the rest of a plan's writes. A ReplicaSet that has gone needs none.
func (c *Cluster) carryOut(ctx context.Context, o Outcome) error {
	var errs []error
	namespace := o.Deployment.Namespace
	for _, rs := range o.Pods.LetGo {
		errs = append(errs, client.IgnoreNotFound(c.LetGo(ctx, namespace, rs)))
	}
	for _, rs := range o.Pods.Shrink {
		errs = append(errs, client.IgnoreNotFound(c.shrink(ctx, namespace, rs)))
	}
	woken := map[string]*string{pair.AnnotationWoken: new(time.Now().UTC().Format(time.RFC3339))}
	for _, rs := range o.Pods.Wake {
		errs = append(errs, client.IgnoreNotFound(c.editReplicaSet(ctx, namespace, rs.Name, replicaSetEdit{UID: rs.UID, Annotations: woken})))
	}
	return errors.Join(errs...)
}

// shrink goes through /scale, which the guard's own webhook does not see.
func (c *Cluster) shrink(ctx context.Context, namespace string, rs core.ReplicaSet) error {
	target := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: rs.Name}}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, rs.Replicas))
	if err := c.client.SubResource("scale").Patch(ctx, target, patch, client.WithSubResourceBody(&autoscalingv1.Scale{})); err != nil {
		return fmt.Errorf("scale ReplicaSet %s/%s: %w", namespace, rs.Name, err)
	}
	return nil
}
