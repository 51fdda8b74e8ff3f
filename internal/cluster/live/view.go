package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// Indexes: an object by the name that it refers to, a ReplicaSet by its owner's UID, and a Deployment
// by the UIDs of the Rollouts that its records name.
const (
	byReference = "reference"
	byOwner     = "owner"
	byRecorded  = "recorded"
)

// Referrers are the kinds that bear on a Deployment by referring to it or to its Rollouts.
func Referrers() []client.Object {
	return []client.Object{&pair.Rollout{}, &autoscalingv2.HorizontalPodAutoscaler{}, &pair.ScaledObject{}}
}

func reference(o client.Object) []string {
	if r, ok := o.(*pair.Rollout); ok {
		return []string{r.Deployment()}
	}
	return []string{autoscalerOf(o).Target.Name}
}

func owner(o client.Object) []string { return []string{string(controllerOf(o))} }

func recorded(o client.Object) (uids []string) {
	if d, ok := o.(*appsv1.Deployment); ok {
		for _, r := range core.RecordedRollouts(d) {
			uids = append(uids, string(r.UID))
		}
	}
	return uids
}

// View makes snapshots from a cache.
type View struct {
	Cache client.Reader
	// Scope returns the install's, which a pause changes.
	Scope func() scope.Scope
	// ReplicaSets and Namespaces say that the cache has those kinds too.
	ReplicaSets, Namespaces bool
}

// Fill gives a cache the kinds and indexes that the view needs.
func (v View) Fill(ctx context.Context, c cache.Cache) error {
	err := c.IndexField(ctx, &appsv1.Deployment{}, byRecorded, recorded)
	for _, kind := range Referrers() {
		err = errors.Join(err, c.IndexField(ctx, kind, byReference, reference))
	}
	if v.ReplicaSets {
		err = errors.Join(err, c.IndexField(ctx, &appsv1.ReplicaSet{}, byOwner, owner))
	}
	if v.Namespaces {
		_, informerErr := c.GetInformer(ctx, &corev1.Namespace{})
		err = errors.Join(err, informerErr)
	}
	return err
}

// Snapshot returns the snapshot of a Deployment.
func (v View) Snapshot(ctx context.Context, d *appsv1.Deployment) (core.Snapshot, error) {
	from := &cached{ctx: ctx, reader: v.Cache}
	s := gather(from, d)
	namespace, err := v.Namespace(ctx, d.Namespace)
	s.Mode = v.Scope().ModeOf(d.Namespace, namespace.Labels, d.Labels)
	s.NamespaceEnding = namespace.DeletionTimestamp != nil
	return s, errors.Join(from.err, err, v.addReplicaSets(ctx, &s))
}

// Namespace returns one with no labels if the cache lacks it, unless the scope depends on them.
func (v View) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	if !v.Namespaces {
		return namespace, nil
	}
	err := v.Cache.Get(ctx, client.ObjectKey{Name: name}, namespace)
	if err == nil || (apierrors.IsNotFound(err) && v.Scope().NamespaceSelector == "") {
		return namespace, nil
	}
	return namespace, fmt.Errorf("tell whether the namespace %s is in scope: %w", name, err)
}

func (v View) addReplicaSets(ctx context.Context, s *core.Snapshot) error {
	if !v.ReplicaSets {
		return nil
	}
	for _, uid := range ownersIn(*s) {
		var owned appsv1.ReplicaSetList
		if err := v.Cache.List(ctx, &owned, client.InNamespace(s.Deployment.Namespace), client.MatchingFields{byOwner: string(uid)}); err != nil {
			return err
		}
		for i := range owned.Items {
			s.ReplicaSets = append(s.ReplicaSets, core.ReplicaSetOf(&owned.Items[i]))
		}
	}
	return nil
}

// SnapshotOf returns the snapshot of a Deployment by its name, if the cache has it.
func (v View) SnapshotOf(ctx context.Context, key client.ObjectKey) (s core.Snapshot, found bool, err error) {
	d := &appsv1.Deployment{}
	if err := v.Cache.Get(ctx, key, d); err != nil {
		return s, false, client.IgnoreNotFound(err)
	}
	s, err = v.Snapshot(ctx, d)
	return s, true, err
}

// SnapshotOfOwner returns the snapshot of the Deployment that owns a ReplicaSet, itself or through a Rollout.
func (v View) SnapshotOfOwner(ctx context.Context, rs *appsv1.ReplicaSet) (s core.Snapshot, found bool, err error) {
	name, err := v.DeploymentOf(ctx, rs)
	if err != nil || name == "" {
		return s, false, err
	}
	s, found, err = v.SnapshotOf(ctx, client.ObjectKey{Namespace: rs.Namespace, Name: name})
	return s, found && slices.Contains(ownersIn(s), controllerOf(rs)), err
}

// Pairs returns the snapshot of every Deployment that Concerns standdown.
func (v View) Pairs(ctx context.Context) (snapshots []core.Snapshot, err error) {
	var deployments appsv1.DeploymentList
	if err := v.Cache.List(ctx, &deployments); err != nil {
		return nil, err
	}
	for i := range deployments.Items {
		s, err := v.Snapshot(ctx, &deployments.Items[i])
		if err != nil {
			return nil, err
		}
		if Concerns(s) {
			snapshots = append(snapshots, s)
		}
	}
	return snapshots, nil
}

// Concerns reports whether a Deployment is in a pair, or standdown has left a trace on it or on its ReplicaSets.
func Concerns(s core.Snapshot) bool {
	return len(s.Rollouts) > 0 || Traced(s.Deployment) || slices.ContainsFunc(s.ReplicaSets, core.ReplicaSet.IsKept)
}

// DeploymentOf returns the name of the Deployment that a ReplicaSet or one of the Referrers bears on, or "".
func (v View) DeploymentOf(ctx context.Context, o client.Object) (string, error) {
	switch o := o.(type) {
	case *pair.Rollout:
		return o.Deployment(), nil
	case *appsv1.ReplicaSet:
		return v.deploymentOfOwner(ctx, o.Namespace, metav1.GetControllerOfNoCopy(o))
	}
	target := autoscalerOf(o).Target
	if target.TargetsDeployment() {
		return target.Name, nil
	}
	from := &cached{ctx: ctx, reader: v.Cache}
	r := from.rollout(client.ObjectKey{Namespace: o.GetNamespace(), Name: target.Name})
	if r == nil || !target.TargetsRollout() {
		return "", from.err
	}
	return r.Deployment(), nil
}

func (v View) deploymentOfOwner(ctx context.Context, namespace string, owner *metav1.OwnerReference) (string, error) {
	switch {
	case owner == nil:
		return "", nil
	case owner.Kind == "Deployment":
		return owner.Name, nil
	case !isRollout(*owner):
		return "", nil
	}
	from := &cached{ctx: ctx, reader: v.Cache}
	r := from.rollout(client.ObjectKey{Namespace: namespace, Name: owner.Name})
	if r != nil && r.UID == owner.UID {
		return r.Deployment(), nil
	}
	var found appsv1.DeploymentList
	err := v.Cache.List(ctx, &found, client.InNamespace(namespace), client.MatchingFields{byRecorded: string(owner.UID)})
	if len(found.Items) == 0 {
		return "", errors.Join(from.err, err)
	}
	return found.Items[0].Name, nil
}
