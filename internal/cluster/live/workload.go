package live

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// Workload is a snapshot with the pods and Services that a move must mind.
type Workload struct {
	core.Snapshot
	// Pods are by the UID of their Deployment or Rollout; those whose ReplicaSet is gone are under "".
	// Pods that have ended are left out.
	Pods     map[types.UID][]corev1.Pod
	Services []corev1.Service
}

// ObserveWorkload reads a pair with its pods, and with its namespace's Services if asked.
func (c *Cluster) ObserveWorkload(ctx context.Context, key client.ObjectKey, services bool) (Workload, error) {
	s, err := c.Observe(ctx, key)
	if err != nil {
		return Workload{}, err
	}
	// A Rollout's pods come from the Deployment's template, so this finds them whatever its own selector is.
	selector, err := metav1.LabelSelectorAsSelector(s.Deployment.Spec.Selector)
	if err != nil {
		return Workload{}, fmt.Errorf("selector of Deployment %s: %w", key, err)
	}
	w := Workload{Snapshot: s, Pods: map[types.UID][]corev1.Pod{}}
	in, matching := client.InNamespace(key.Namespace), client.MatchingLabelsSelector{Selector: selector}
	workloadOf := map[types.UID]types.UID{}
	if err := eachPage(ctx, c.client, func(page *appsv1.ReplicaSetList) {
		for i := range page.Items {
			workloadOf[page.Items[i].UID] = controllerOf(&page.Items[i])
		}
	}, in, matching); err != nil {
		return w, fmt.Errorf("list ReplicaSets: %w", err)
	}
	if err := eachPage(ctx, c.client, func(page *corev1.PodList) {
		for _, pod := range page.Items {
			if pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded {
				owner := workloadOf[controllerOf(&pod)]
				w.Pods[owner] = append(w.Pods[owner], pod)
			}
		}
	}, in, matching); err != nil {
		return w, fmt.Errorf("list pods: %w", err)
	}
	if services {
		if err := eachPage(ctx, c.client, func(page *corev1.ServiceList) { w.Services = append(w.Services, page.Items...) }, in); err != nil {
			return w, fmt.Errorf("list Services: %w", err)
		}
	}
	return w, nil
}

func controllerOf(o metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		return owner.UID
	}
	return ""
}

// SetHold sets the hold, or lifts it if move is nil, if the Deployment is still as seen.
func (c *Cluster) SetHold(ctx context.Context, seen *appsv1.Deployment, move *pair.Move) error {
	edit := patchMeta{ResourceVersion: seen.ResourceVersion, Annotations: map[string]*string{pair.AnnotationHold: nil}}
	if move != nil {
		edit.Annotations[pair.AnnotationHold] = new(move.String())
	}
	if err := c.client.Patch(ctx, named(seen), jsonPatch{types.MergePatchType, metaPatch{edit}}, client.FieldOwner(pair.HoldFieldManager)); err != nil {
		return fmt.Errorf("write %s on Deployment %s: %w", pair.AnnotationHold, client.ObjectKeyFromObject(seen), err)
	}
	return nil
}

// ScaleRollout writes a Rollout's count if it is still as seen.
func (c *Cluster) ScaleRollout(ctx context.Context, seen *pair.Rollout, replicas int32) error {
	return c.setRolloutField(ctx, seen, "replicas", fmt.Append(nil, replicas))
}

// ReplaceStrategy replaces a Rollout's whole strategy if it is still as seen.
func (c *Cluster) ReplaceStrategy(ctx context.Context, seen *pair.Rollout, strategy json.RawMessage) error {
	return c.setRolloutField(ctx, seen, "strategy", strategy)
}

func (c *Cluster) setRolloutField(ctx context.Context, seen *pair.Rollout, field string, value json.RawMessage) error {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	// Replacing the resourceVersion gives a conflict where a "test" would give an invalid request.
	patch := []operation{{"replace", "/metadata/resourceVersion", fmt.Appendf(nil, "%q", seen.ResourceVersion)}, {"add", "/spec/" + field, value}}
	target := &pair.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: seen.Namespace, Name: seen.Name}}
	if err := c.client.Patch(ctx, target, jsonPatch{types.JSONPatchType, patch}); err != nil {
		return fmt.Errorf("write spec.%s of Rollout %s: %w", field, client.ObjectKeyFromObject(seen), err)
	}
	return nil
}
