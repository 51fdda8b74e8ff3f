package live

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// Claimed is the result of a claim.
type Claimed struct {
	// Deployment is as it was last read, or nil if it could not be.
	Deployment *appsv1.Deployment
	// Steps are those that were needed.
	Steps core.Claim
}

// Summary says in one line what the claim did.
func (c Claimed) Summary() string {
	if c.Steps.Done() {
		return fmt.Sprintf("the count of %d was already claimed", *c.Deployment.Spec.Replicas)
	}
	var steps []string
	if c.Steps.Apply {
		steps = append(steps, "field ownership")
	}
	if c.Steps.LastApplied != "" {
		steps = append(steps, "last-applied")
	}
	if c.Steps.Label {
		steps = append(steps, "mark label")
	}
	return fmt.Sprintf("claimed the count of %d (%s)", *c.Deployment.Spec.Replicas, strings.Join(steps, ", "))
}

// Claim makes the live count survive a manifest that leaves it out. It never changes the count.
func (c *Cluster) Claim(ctx context.Context, key client.ObjectKey, mark bool) (Claimed, error) {
	var result Claimed
	err := retry.RetryOnConflict(onConflict, func() error {
		d, err := c.Deployment(ctx, key)
		if err != nil {
			return err
		}
		steps := core.PlanClaim(d, mark)
		if result.Deployment == nil {
			result.Steps = steps
		}
		result.Deployment = d
		if err := c.claim(ctx, d, steps); err != nil {
			return fmt.Errorf("claim spec.replicas of Deployment %s: %w", key, err)
		}
		return nil
	})
	return result, err
}

func (c *Cluster) claim(ctx context.Context, seen *appsv1.Deployment, steps core.Claim) error {
	version := seen.ResourceVersion
	if steps.Apply {
		// An update that keeps the value takes no ownership, so a claim has to be an apply. It goes
		// to the Deployment itself, because applying 0 to /scale is a conflict.
		applied := named(seen)
		claim := appsapply.Deployment(seen.Name, seen.Namespace).WithUID(seen.UID).WithResourceVersion(version).
			WithSpec(appsapply.DeploymentSpec().WithReplicas(*seen.Spec.Replicas))
		if err := c.client.Patch(ctx, applied, jsonPatch{types.ApplyPatchType, claim}); err != nil {
			return err
		}
		version = applied.ResourceVersion
	}
	if steps.LastApplied == "" && !steps.Label {
		return nil
	}
	edit := patchMeta{ResourceVersion: version}
	if steps.LastApplied != "" {
		edit.Annotations = map[string]*string{corev1.LastAppliedConfigAnnotation: &steps.LastApplied}
	}
	if steps.Label {
		edit.Labels = map[string]*string{pair.LabelMode: new(pair.ModeMark)}
	}
	return c.client.Patch(ctx, named(seen), jsonPatch{types.MergePatchType, metaPatch{edit}})
}
