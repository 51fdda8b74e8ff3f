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

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// ScaleDeployment writes the count if the Deployment is still as seen, and returns its new resourceVersion.
func (c *Cluster) ScaleDeployment(ctx context.Context, seen *appsv1.Deployment, replicas int32) (string, error) {
	return c.scale(ctx, seen, replicas, pair.FieldManager)
}

// HandBack is ScaleDeployment for a count that git is to see again.
func (c *Cluster) HandBack(ctx context.Context, seen *appsv1.Deployment, replicas int32) (string, error) {
	return c.scale(ctx, seen, replicas, pair.RestoreFieldManager)
}

func (c *Cluster) scale(ctx context.Context, seen *appsv1.Deployment, replicas int32, manager string) (string, error) {
	version := seen.ResourceVersion
	for _, write := range scaleWrites(seen, replicas) {
		body := autoscalingapply.Scale().WithNamespace(seen.Namespace).WithName(seen.Name).WithResourceVersion(version)
		if write.replicas != nil {
			body.WithSpec(autoscalingapply.ScaleSpec().WithReplicas(*write.replicas))
		}
		scale := &autoscalingv1.Scale{}
		options := []client.SubResourcePatchOption{client.WithSubResourceBody(scale), client.FieldOwner(manager)}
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
	replicas *int32
}

// scaleWrites chooses by who is to own the count afterwards. Through /scale, an apply owns even a 0,
// so whoever raises the count next can be named. An update to 0 leaves the field with no owner, and
// the API server then records none for the next update either.
func scaleWrites(d *appsv1.Deployment, replicas int32) []scaleWrite {
	update := scaleWrite{types.MergePatchType, &replicas}
	switch {
	case !core.AppliedUnforced(d):
		return []scaleWrite{{types.ApplyPatchType, &replicas}}
	case *d.Spec.Replicas > 0 || len(core.Owners(d)) == 0:
		return []scaleWrite{update}
	default:
		// Take the 0 from its owners and let go of it. The count stays 0 through both.
		return []scaleWrite{{types.ApplyPatchType, new(int32(0))}, {types.ApplyPatchType, nil}, update}
	}
}

// named returns an empty Deployment of the same name, for a client to decode its answer into.
func named(d *appsv1.Deployment) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
}
