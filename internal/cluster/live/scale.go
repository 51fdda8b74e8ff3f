package live

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	autoscalingapply "k8s.io/client-go/applyconfigurations/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// ScaleDeployment writes the count if the Deployment is still as seen, and returns its new resourceVersion.
func (c *Cluster) ScaleDeployment(ctx context.Context, seen *appsv1.Deployment, replicas int32) (string, error) {
	return c.scale(ctx, seen, replicas, pair.FieldManager)
}

// ScaleForGit is ScaleDeployment for a count that git is to see again.
func (c *Cluster) ScaleForGit(ctx context.Context, seen *appsv1.Deployment, replicas int32) (string, error) {
	return c.scale(ctx, seen, replicas, pair.RestoreFieldManager)
}

func (c *Cluster) scale(ctx context.Context, seen *appsv1.Deployment, replicas int32, manager string) (string, error) {
	version := seen.ResourceVersion
	for _, write := range scaleWrites(seen, replicas, manager) {
		body := autoscalingapply.Scale().WithNamespace(seen.Namespace).WithName(seen.Name).WithResourceVersion(version)
		if write.replicas != nil {
			body.WithSpec(autoscalingapply.ScaleSpec().WithReplicas(*write.replicas))
		}
		scale := &autoscalingv1.Scale{}
		options := []client.SubResourcePatchOption{client.WithSubResourceBody(scale), client.FieldOwner(write.manager)}
		if write.kind == types.ApplyPatchType {
			options = append(options, client.ForceOwnership)
		}
		if err := c.client.SubResource("scale").Patch(ctx, named(seen), jsonPatch{write.kind, body}, options...); err != nil {
			return "", fmt.Errorf("scale Deployment %s: %w", client.ObjectKeyFromObject(seen), err)
		}
		version = scale.ResourceVersion
	}
	return version, nil
}

type scaleWrite struct {
	kind     types.PatchType
	manager  string
	replicas *int32
}

// scaleWrites chooses by who is to own the count afterwards. Through /scale, an apply owns even a 0,
// so whoever raises the count next can be named. An update to 0 leaves the field with no owner, and
// the API server then records none for the next update either.
func scaleWrites(d *appsv1.Deployment, replicas int32, manager string) []scaleWrite {
	apply, update := scaleWrite{types.ApplyPatchType, manager, &replicas}, scaleWrite{types.MergePatchType, manager, &replicas}
	letGo := scaleWrite{types.ApplyPatchType, pair.FieldManager, nil}
	unchanged := replicas > 0 && replicas == *d.Spec.Replicas
	switch {
	case !ownership.IsOurs(manager):
		// A deploy tool is given only a count that it shares already.
		return []scaleWrite{letGo}
	case unchanged && manager != pair.FieldManager:
		// Above 0, an apply of the same count only shares it, so standdown has to let go as well.
		return []scaleWrite{apply, letGo}
	case !ownership.AppliedUnforced(d):
		return []scaleWrite{apply}
	case *d.Spec.Replicas > 0 || len(ownership.Owners(d)) == 0:
		return []scaleWrite{update}
	default:
		// Take the 0 from its owners and let go of it. The count stays 0 through both.
		return []scaleWrite{{types.ApplyPatchType, manager, new(int32(0))}, {types.ApplyPatchType, manager, nil}, update}
	}
}

// PolicyRefusal returns what an admission policy says to the Deployment at a low count, if it would
// accept a high one. A policy does not see /scale, so it would let a drain pass and fail every later write.
func (c *Cluster) PolicyRefusal(ctx context.Context, d *appsv1.Deployment, low, high int32) string {
	return policyRefusal(low, high, func(replicas int32) error {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
		return c.client.Patch(ctx, named(d), patch, client.DryRunAll, client.FieldOwner(pair.DryRunFieldManager))
	})
}

// PolicyRefusalToCreate is PolicyRefusal for a Deployment that does not exist yet, at 0 and at its own count.
func (c *Cluster) PolicyRefusalToCreate(ctx context.Context, d *appsv1.Deployment) string {
	return policyRefusal(0, *d.Spec.Replicas, func(replicas int32) error {
		trial := d.DeepCopy()
		trial.Spec.Replicas, trial.ManagedFields = &replicas, nil
		return c.client.Create(ctx, trial, client.DryRunAll, client.FieldOwner(pair.DryRunFieldManager))
	})
}

func policyRefusal(low, high int32, try func(replicas int32) error) string {
	// If both are refused, as when the right is missing, the count is not the cause.
	refusal := try(low)
	if !Refusal(refusal) || try(high) != nil {
		return ""
	}
	return refusal.Error()
}

// named returns an empty Deployment of the same name, for a client to decode its answer into.
func named(d *appsv1.Deployment) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
}
