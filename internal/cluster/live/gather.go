package live

import (
	"cmp"
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// source finds what bears on a Deployment, in a cache or among objects that were read from the API.
type source interface {
	// rolloutsOf returns the Rollouts that refer to a Deployment, and rollout one by its name, or nil.
	rolloutsOf(deployment client.ObjectKey) []pair.Rollout
	rollout(key client.ObjectKey) *pair.Rollout
	// autoscalersOf returns the autoscalers whose target has this name, whatever its kind.
	autoscalersOf(target client.ObjectKey) []core.Autoscaler
}

// gather builds every snapshot.
func gather(from source, d *appsv1.Deployment) core.Snapshot {
	key := client.ObjectKeyFromObject(d)
	s := core.Snapshot{Deployment: d, Rollouts: from.rolloutsOf(key)}
	slices.SortFunc(s.Rollouts, func(a, b pair.Rollout) int { return cmp.Compare(a.Name, b.Name) })
	for _, a := range from.autoscalersOf(key) {
		if a.Target.TargetsDeployment() {
			s.Autoscalers = append(s.Autoscalers, a)
		}
	}
	for i := range s.Rollouts {
		for _, a := range from.autoscalersOf(client.ObjectKeyFromObject(&s.Rollouts[i])) {
			if a.Target.TargetsRollout() {
				s.Autoscalers = append(s.Autoscalers, a)
			}
		}
	}
	for _, recorded := range core.RecordedRollouts(d) {
		r := from.rollout(client.ObjectKey{Namespace: d.Namespace, Name: recorded.Name})
		if r != nil && r.UID == recorded.UID && r.Deployment() != d.Name {
			s.Detached = append(s.Detached, r.UID)
		}
	}
	return s
}

// autoscalerOf describes an HPA or a ScaledObject.
func autoscalerOf(o client.Object) core.Autoscaler {
	a := core.Autoscaler{Name: o.GetName()}
	switch o := o.(type) {
	case *autoscalingv2.HorizontalPodAutoscaler:
		target := o.Spec.ScaleTargetRef
		a.Kind, a.Target = core.KindHPA, pair.Reference{APIVersion: target.APIVersion, Kind: target.Kind, Name: target.Name}
		a.Max, a.ToZero = o.Spec.MaxReplicas, o.Spec.MinReplicas != nil && *o.Spec.MinReplicas == 0
		a.Active = slices.ContainsFunc(o.Status.Conditions, scalingActive)
	case *pair.ScaledObject:
		// Whatever its minimum, KEDA can be paused at 0, or idle there.
		a.Kind, a.Target, a.ToZero = core.KindScaledObject, o.Spec.ScaleTargetRef, true
	}
	return a
}

func scalingActive(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
	return c.Type == autoscalingv2.ScalingActive && c.Status == corev1.ConditionTrue
}

// surroundings is a source of objects that were read from the API.
type surroundings struct {
	named       map[client.ObjectKey]*pair.Rollout
	rollouts    map[client.ObjectKey][]pair.Rollout
	autoscalers map[client.ObjectKey][]core.Autoscaler
	unread      error
}

func newSurroundings() surroundings {
	return surroundings{
		named:    map[client.ObjectKey]*pair.Rollout{},
		rollouts: map[client.ObjectKey][]pair.Rollout{}, autoscalers: map[client.ObjectKey][]core.Autoscaler{},
	}
}

func (s surroundings) addRollout(r *pair.Rollout) {
	key := client.ObjectKey{Namespace: r.Namespace, Name: r.Deployment()}
	s.named[client.ObjectKeyFromObject(r)], s.rollouts[key] = r, append(s.rollouts[key], *r)
}

func (s surroundings) addAutoscaler(namespace string, a core.Autoscaler) {
	key := client.ObjectKey{Namespace: namespace, Name: a.Target.Name}
	s.autoscalers[key] = append(s.autoscalers[key], a)
}

func (s surroundings) rolloutsOf(key client.ObjectKey) []pair.Rollout { return s.rollouts[key] }
func (s surroundings) rollout(key client.ObjectKey) *pair.Rollout     { return s.named[key] }
func (s surroundings) autoscalersOf(key client.ObjectKey) []core.Autoscaler {
	return s.autoscalers[key]
}

func (s surroundings) snapshot(d *appsv1.Deployment) core.Snapshot {
	snapshot := gather(s, d)
	snapshot.Unread = s.unread
	return snapshot
}

// renew returns a snapshot of d, with what only a cache has taken from an older one.
func (s surroundings) renew(old core.Snapshot, d *appsv1.Deployment) core.Snapshot {
	snapshot := s.snapshot(d)
	snapshot.Mode, snapshot.NamespaceEnding, snapshot.ReplicaSets = old.Mode, old.NamespaceEnding, old.ReplicaSets
	return snapshot
}

// cached is a source that asks a cache, and keeps what went wrong.
type cached struct {
	ctx    context.Context
	reader client.Reader
	err    error
}

func (c *cached) list(into client.ObjectList, key client.ObjectKey) {
	c.err = errors.Join(c.err, c.reader.List(c.ctx, into, client.InNamespace(key.Namespace), client.MatchingFields{byReference: key.Name}))
}

func (c *cached) rolloutsOf(key client.ObjectKey) []pair.Rollout {
	var rollouts pair.RolloutList
	c.list(&rollouts, key)
	return rollouts.Items
}

func (c *cached) rollout(key client.ObjectKey) *pair.Rollout {
	r := &pair.Rollout{}
	if err := c.reader.Get(c.ctx, key, r); err != nil {
		c.err = errors.Join(c.err, client.IgnoreNotFound(err))
		return nil
	}
	return r
}

func (c *cached) autoscalersOf(key client.ObjectKey) (autoscalers []core.Autoscaler) {
	var (
		hpas   autoscalingv2.HorizontalPodAutoscalerList
		scaled pair.ScaledObjectList
	)
	c.list(&hpas, key)
	c.list(&scaled, key)
	for i := range hpas.Items {
		autoscalers = append(autoscalers, autoscalerOf(&hpas.Items[i]))
	}
	for i := range scaled.Items {
		autoscalers = append(autoscalers, autoscalerOf(&scaled.Items[i]))
	}
	return autoscalers
}
