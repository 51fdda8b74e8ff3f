package live

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// Indexes: an object by the name that it refers to, and a Deployment by the UIDs of the Rollouts that serve for it.
const (
	byReference = "reference"
	byServed    = "served"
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

func served(o client.Object) (uids []string) {
	if d, ok := o.(*appsv1.Deployment); ok {
		record, _ := core.StandbyOf(d)
		for _, r := range record.Rollouts {
			uids = append(uids, string(r.UID))
		}
	}
	return uids
}

// View makes snapshots from a cache.
type View struct {
	Cache client.Reader
}

// NewView has the cache hold what a view needs. It does so on a standby too, which can then answer
// for the guard, and is ready when it takes the lease.
func NewView(ctx context.Context, c cache.Cache) (View, error) {
	err := c.IndexField(ctx, &appsv1.Deployment{}, byServed, served)
	for _, kind := range Referrers() {
		err = errors.Join(err, c.IndexField(ctx, kind, byReference, reference))
	}
	return View{c}, err
}

// Snapshot returns the snapshot of a Deployment.
func (v View) Snapshot(ctx context.Context, d *appsv1.Deployment) (core.Snapshot, error) {
	from := &cached{ctx: ctx, reader: v.Cache}
	s := gather(from, d)
	return s, from.err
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

// Concerns reports whether a Deployment is in a pair, or standdown has left a trace on it.
func Concerns(s core.Snapshot) bool { return len(s.Rollouts) > 0 || Traced(s.Deployment) }

// DeploymentOf returns the name of the Deployment that one of the Referrers bears on, or "".
func (v View) DeploymentOf(ctx context.Context, o client.Object) string {
	if r, ok := o.(*pair.Rollout); ok {
		return r.Deployment()
	}
	target := autoscalerOf(o).Target
	if target.TargetsDeployment() {
		return target.Name
	}
	from := &cached{ctx: ctx, reader: v.Cache}
	if r := from.rollout(client.ObjectKey{Namespace: o.GetNamespace(), Name: target.Name}); r != nil && target.TargetsRollout() {
		return r.Deployment()
	}
	return ""
}

// ServedBy returns the Deployment in whose place a Rollout has been serving, or nil.
func (v View) ServedBy(ctx context.Context, namespace string, rollout types.UID) (*appsv1.Deployment, error) {
	var found appsv1.DeploymentList
	if err := v.Cache.List(ctx, &found, client.InNamespace(namespace), client.MatchingFields{byServed: string(rollout)}); err != nil || len(found.Items) == 0 {
		return nil, err
	}
	return &found.Items[0], nil
}
