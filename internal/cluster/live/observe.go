package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// PageSize is how many objects one list request asks for.
const PageSize = 500

// Observe returns the snapshot of one Deployment.
func (c *Cluster) Observe(ctx context.Context, key client.ObjectKey) (core.Snapshot, error) {
	d, err := c.Deployment(ctx, key)
	if err != nil {
		return core.Snapshot{}, err
	}
	around, err := c.surroundings(ctx, key.Namespace)
	if err != nil {
		return core.Snapshot{}, err
	}
	return around.snapshot(d), nil
}

// ObserveAll returns, in order, the snapshot of every Deployment that is in a pair or that standdown
// has left a trace on. An empty namespace means all. The Deployments are trimmed.
func (c *Cluster) ObserveAll(ctx context.Context, namespace string, selector labels.Selector) ([]core.Snapshot, error) {
	var deployments []*appsv1.Deployment
	err := eachPage(ctx, c.client, func(page *appsv1.DeploymentList) {
		for i := range page.Items {
			deployments = append(deployments, TrimDeployment(&page.Items[i]))
		}
	}, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
	if err != nil {
		return nil, fmt.Errorf("list Deployments: %w", err)
	}
	around, err := c.surroundings(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var snapshots []core.Snapshot
	for _, d := range deployments {
		if s := around.snapshot(d); len(s.Rollouts) > 0 || Traced(d) {
			snapshots = append(snapshots, s)
		}
	}
	slices.SortFunc(snapshots, func(a, b core.Snapshot) int {
		return cmp.Or(cmp.Compare(a.Deployment.Namespace, b.Deployment.Namespace), cmp.Compare(a.Deployment.Name, b.Deployment.Name))
	})
	return snapshots, nil
}

// Deployment reads one Deployment whole.
func (c *Cluster) Deployment(ctx context.Context, key client.ObjectKey) (*appsv1.Deployment, error) {
	d := &appsv1.Deployment{}
	if err := c.client.Get(ctx, key, d); err != nil {
		return nil, fmt.Errorf("read Deployment %s: %w", key, err)
	}
	return d, nil
}

// Traced reports whether standdown has labelled the Deployment or recorded anything on it.
func Traced(d *appsv1.Deployment) bool {
	return d.Labels[pair.LabelManaged] == "true" || slices.ContainsFunc(d.Status.Conditions, ours)
}

func ours(c appsv1.DeploymentCondition) bool {
	return c.Type == pair.ConditionDrained || c.Type == pair.ConditionDrainBlocked || c.Type == pair.ConditionHandedOver
}

// surroundings is what bears on the Deployments of a namespace, by the name that it refers to.
type surroundings struct {
	rollouts    map[client.ObjectKey][]pair.Rollout
	autoscalers map[client.ObjectKey][]core.Autoscaler
	unread      error
}

func (c *Cluster) surroundings(ctx context.Context, namespace string) (surroundings, error) {
	s := surroundings{rollouts: map[client.ObjectKey][]pair.Rollout{}, autoscalers: map[client.ObjectKey][]core.Autoscaler{}}
	in := client.InNamespace(namespace)
	err := eachPage(ctx, c.client, func(page *pair.RolloutList) {
		for i := range page.Items {
			r := &page.Items[i]
			key := client.ObjectKey{Namespace: r.Namespace, Name: r.Deployment()}
			s.rollouts[key] = append(s.rollouts[key], *r)
		}
	}, in)
	if err != nil && !c.absent(ctx, RolloutKind, err) {
		return s, fmt.Errorf("list Rollouts: %w", err)
	}

	add := func(o client.Object) {
		a := AutoscalerOf(o)
		key := client.ObjectKey{Namespace: o.GetNamespace(), Name: a.Target.Name}
		s.autoscalers[key] = append(s.autoscalers[key], a)
	}
	err = eachPage(ctx, c.client, func(page *autoscalingv2.HorizontalPodAutoscalerList) {
		for i := range page.Items {
			add(&page.Items[i])
		}
	}, in)
	if err != nil {
		s.unread = fmt.Errorf("list HorizontalPodAutoscalers: %w", err)
	}
	err = eachPage(ctx, c.client, func(page *pair.ScaledObjectList) {
		for i := range page.Items {
			add(&page.Items[i])
		}
	}, in)
	if err != nil && !c.absent(ctx, scaledObjectKind, err) {
		s.unread = cmp.Or(s.unread, fmt.Errorf("list ScaledObjects: %w", err))
	}
	return s, nil
}

func (around surroundings) snapshot(d *appsv1.Deployment) core.Snapshot {
	key := client.ObjectKeyFromObject(d)
	s := NewSnapshot(d, around.rollouts[key])
	s.Unread = around.unread
	for _, a := range around.autoscalers[key] {
		if a.Target.TargetsDeployment() {
			s.Autoscalers = append(s.Autoscalers, a)
		}
	}
	for i := range s.Rollouts {
		for _, a := range around.autoscalers[client.ObjectKeyFromObject(&s.Rollouts[i])] {
			if a.Target.TargetsRollout() {
				s.Autoscalers = append(s.Autoscalers, a)
			}
		}
	}
	return s
}

// NewSnapshot starts a snapshot from a Deployment and the Rollouts that refer to it.
func NewSnapshot(d *appsv1.Deployment, rollouts []pair.Rollout) core.Snapshot {
	slices.SortFunc(rollouts, func(a, b pair.Rollout) int { return cmp.Compare(a.Name, b.Name) })
	return core.Snapshot{Deployment: d, Rollouts: rollouts}
}

// AutoscalerOf describes an HPA or a ScaledObject.
func AutoscalerOf(o client.Object) core.Autoscaler {
	a := core.Autoscaler{Name: o.GetName()}
	switch o := o.(type) {
	case *autoscalingv2.HorizontalPodAutoscaler:
		target := o.Spec.ScaleTargetRef
		a.Kind, a.Target = core.KindHPA, pair.Reference{APIVersion: target.APIVersion, Kind: target.Kind, Name: target.Name}
	case *pair.ScaledObject:
		a.Kind, a.Target = core.KindScaledObject, o.Spec.ScaleTargetRef
	}
	return a
}

// rereadRollouts replaces the snapshot's Rollouts by what the API server holds now. It asks by name,
// since a list for each write would make a fleet's cost grow with its square.
func (c *Cluster) rereadRollouts(ctx context.Context, s core.Snapshot) (core.Snapshot, error) {
	var current []pair.Rollout
	for i := range s.Rollouts {
		var r pair.Rollout
		err := c.client.Get(ctx, client.ObjectKeyFromObject(&s.Rollouts[i]), &r)
		if err != nil && !apierrors.IsNotFound(err) {
			return s, fmt.Errorf("read Rollout %s: %w", s.Rollouts[i].Name, err)
		}
		if r.Deployment() == s.Deployment.Name {
			current = append(current, r)
		}
	}
	s.Rollouts = current
	return s, nil
}

// reread replaces the snapshot's Deployment and Rollouts by what the API server holds now.
func (c *Cluster) reread(ctx context.Context, s core.Snapshot) (core.Snapshot, error) {
	var d *appsv1.Deployment
	read := make(chan error)
	go func() {
		var err error
		d, err = c.Deployment(ctx, client.ObjectKeyFromObject(s.Deployment))
		read <- err
	}()
	// Neither read needs to come first: a Rollout's status names the generation that it is about.
	current, err := c.rereadRollouts(ctx, s)
	if err := errors.Join(<-read, err); err != nil {
		return s, err
	}
	current.Deployment = d
	return current, nil
}

func eachPage[L any, P interface {
	*L
	client.ObjectList
}](ctx context.Context, reader client.Reader, visit func(P), options ...client.ListOption) error {
	for token := ""; ; {
		page := P(new(L))
		if err := reader.List(ctx, page, append(options, client.Limit(PageSize), client.Continue(token))...); err != nil {
			return err
		}
		visit(page)
		if token = page.GetContinue(); token == "" {
			return nil
		}
	}
}
