package controller

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

// byDeployment indexes an object by the Deployment that it refers to.
const byDeployment = "deployment"

// referrers are the kinds that bear on a Deployment by referring to it.
func referrers() []client.Object {
	return []client.Object{&pair.Rollout{}, &autoscalingv2.HorizontalPodAutoscaler{}, &pair.ScaledObject{}}
}

// referred returns the name of the Deployment that an object refers to, if any.
func referred(o client.Object) []string {
	if r, ok := o.(*pair.Rollout); ok {
		if name := r.Deployment(); name != "" {
			return []string{name}
		}
	} else if target := live.AutoscalerOf(o).Target; target.TargetsDeployment() {
		return []string{target.Name}
	}
	return nil
}

// view makes snapshots from the caches.
type view struct {
	cache client.Reader
}

func newView(ctx context.Context, c cache.Cache) (view, error) {
	// A standby fills its caches too, so that it is ready when it takes the lease.
	_, err := c.GetInformer(ctx, &appsv1.Deployment{}, cache.BlockUntilSynced(false))
	for _, kind := range referrers() {
		err = errors.Join(err, c.IndexField(ctx, kind, byDeployment, referred))
	}
	return view{c}, err
}

// snapshot also reports whether the Deployment is any of standdown's business.
func (v view) snapshot(ctx context.Context, d *appsv1.Deployment) (core.Snapshot, bool, error) {
	referring := []client.ListOption{client.InNamespace(d.Namespace), client.MatchingFields{byDeployment: d.Name}}
	var rollouts pair.RolloutList
	if err := v.cache.List(ctx, &rollouts, referring...); err != nil || (len(rollouts.Items) == 0 && !live.Traced(d)) {
		return core.Snapshot{}, false, err
	}
	var (
		hpas   autoscalingv2.HorizontalPodAutoscalerList
		scaled pair.ScaledObjectList
	)
	if err := errors.Join(v.cache.List(ctx, &hpas, referring...), v.cache.List(ctx, &scaled, referring...)); err != nil {
		return core.Snapshot{}, false, err
	}
	s := live.NewSnapshot(d, rollouts.Items)
	for i := range hpas.Items {
		s.Autoscalers = append(s.Autoscalers, live.AutoscalerOf(&hpas.Items[i]))
	}
	for i := range scaled.Items {
		s.Autoscalers = append(s.Autoscalers, live.AutoscalerOf(&scaled.Items[i]))
	}
	return s, true, nil
}

func (v view) pairs(ctx context.Context) ([]core.Snapshot, error) {
	var deployments appsv1.DeploymentList
	if err := v.cache.List(ctx, &deployments); err != nil {
		return nil, err
	}
	var snapshots []core.Snapshot
	for i := range deployments.Items {
		s, ours, err := v.snapshot(ctx, &deployments.Items[i])
		if err != nil {
			return nil, err
		}
		if ours {
			snapshots = append(snapshots, s)
		}
	}
	return snapshots, nil
}
