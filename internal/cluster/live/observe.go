package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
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
	return slices.ContainsFunc(pair.Conditions, func(t pair.Term) bool { return t.Name == string(c.Type) })
}

// surroundings lists what bears on the Deployments of a namespace.
func (c *Cluster) surroundings(ctx context.Context, namespace string) (surroundings, error) {
	s := newSurroundings()
	in := client.InNamespace(namespace)
	err := eachPage(ctx, c.client, func(page *pair.RolloutList) {
		for i := range page.Items {
			s.addRollout(&page.Items[i])
		}
	}, in)
	if err != nil && !c.absent(ctx, RolloutKind, err) {
		return s, fmt.Errorf("list Rollouts: %w", err)
	}

	add := func(o client.Object) { s.addAutoscaler(o.GetNamespace(), autoscalerOf(o)) }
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

// rereadRollouts reads the Rollouts that a snapshot or its records name. It asks by name,
// since a list for each write would make a fleet's cost grow with its square.
func (c *Cluster) rereadRollouts(ctx context.Context, s core.Snapshot) (surroundings, error) {
	around, names := newSurroundings(), sets.New[string]()
	around.unread = s.Unread
	for _, a := range s.Autoscalers {
		around.addAutoscaler(s.Deployment.Namespace, a)
	}
	for i := range s.Rollouts {
		names.Insert(s.Rollouts[i].Name)
	}
	for _, recorded := range core.RecordedRollouts(s.Deployment) {
		names.Insert(recorded.Name)
	}
	for name := range names {
		r := &pair.Rollout{}
		err := c.client.Get(ctx, client.ObjectKey{Namespace: s.Deployment.Namespace, Name: name}, r)
		switch {
		case err == nil:
			around.addRollout(r)
		case !apierrors.IsNotFound(err):
			return around, fmt.Errorf("read Rollout %s: %w", name, err)
		}
	}
	return around, nil
}

// RereadRollouts replaces the snapshot's Rollouts by what the API server has now.
func (c *Cluster) RereadRollouts(ctx context.Context, s core.Snapshot) (core.Snapshot, error) {
	around, err := c.rereadRollouts(ctx, s)
	return around.renew(s, s.Deployment), err
}

// Reread replaces the snapshot's Deployment and Rollouts by what the API server has now.
func (c *Cluster) Reread(ctx context.Context, s core.Snapshot) (core.Snapshot, error) {
	var (
		d     *appsv1.Deployment
		group errgroup.Group
	)
	group.Go(func() (err error) {
		d, err = c.Deployment(ctx, client.ObjectKeyFromObject(s.Deployment))
		return err
	})
	// Neither read needs to come first: a Rollout's status names the generation that it is about.
	around, err := c.rereadRollouts(ctx, s)
	if err := errors.Join(group.Wait(), err); err != nil {
		return s, err
	}
	return around.renew(s, d), nil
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
		token = page.GetContinue()
		if token == "" {
			return nil
		}
	}
}
