package live

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/pair"
)

// Hold sets a person's hold, in the place of any other.
func (c *Cluster) Hold(ctx context.Context, d *appsv1.Deployment, reason string) error {
	// An update that keeps the value takes no ownership, and Flux removes what only kubectl owns. So this is an apply.
	hold := appsapply.Deployment(d.Name, d.Namespace).WithUID(d.UID).WithAnnotations(map[string]string{pair.AnnotationHold: reason})
	err := c.client.Patch(ctx, named(d), jsonPatch{types.ApplyPatchType, hold}, client.FieldOwner(pair.HoldFieldManager), client.ForceOwnership)
	if err != nil {
		return fmt.Errorf("write %s on Deployment %s: %w", pair.AnnotationHold, client.ObjectKeyFromObject(d), err)
	}
	return nil
}

// Unhold removes the hold, whoever set it.
func (c *Cluster) Unhold(ctx context.Context, key client.ObjectKey) error {
	return c.onLatest(ctx, key, func(d *appsv1.Deployment) error { return c.SetHold(ctx, d, nil) })
}

// ScaleHeld gives a Deployment that is on hold a count that git can see.
func (c *Cluster) ScaleHeld(ctx context.Context, key client.ObjectKey, replicas int32) error {
	return c.onLatest(ctx, key, func(d *appsv1.Deployment) error {
		_, err := c.ScaleForGit(ctx, d, replicas)
		return err
	})
}

// onLatest reads a Deployment and makes a write that holds only on what was read, until the two agree.
func (c *Cluster) onLatest(ctx context.Context, key client.ObjectKey, write func(*appsv1.Deployment) error) error {
	return retry.RetryOnConflict(onConflict, func() error {
		d, err := c.Deployment(ctx, key)
		if err != nil {
			return err
		}
		return write(d)
	})
}
