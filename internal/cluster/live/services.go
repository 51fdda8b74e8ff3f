package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// releaseServices has the Services of Rollouts that are going select the Deployment's pods too, and
// names in an event what it cannot. Argo Rollouts does that only once a Rollout and its pods are gone.
func (c *Cluster) releaseServices(ctx context.Context, s core.Snapshot, leaving []core.Served) {
	var stuck []string
	holders := map[string]bool{}
	for _, served := range leaving {
		// A Rollout of the same name takes the Services over.
		if s.FirstRollout(func(r *pair.Rollout) bool { return r.Name == served.Name && r.DeletionTimestamp == nil }) != nil {
			continue
		}
		if holders[served.Name] = true; served.Subsets != "" {
			stuck = append(stuck, "the subsets of DestinationRule "+served.Subsets+" select only the pods of Rollout "+served.Name)
		}
	}
	var held []corev1.Service
	if err := eachPage(ctx, c.client, func(page *corev1.ServiceList) {
		held = append(held, slices.DeleteFunc(page.Items, func(service corev1.Service) bool {
			return !holders[service.Annotations[pair.AnnotationManagedBy]] || service.Spec.Selector[pair.LabelPodHash] == ""
		})...)
	}, client.InNamespace(s.Deployment.Namespace)); err != nil {
		stuck = append(stuck, "the Services could not be listed: "+err.Error())
	}
	for i := range held {
		if err := c.release(ctx, &held[i], s.Deployment.Spec.Template.Labels); err != nil {
			stuck = append(stuck, fmt.Sprintf("Service %s: %v", held[i].Name, err))
		}
	}
	if len(stuck) > 0 {
		// The pods must start whether or not this can be said.
		_ = c.Announce(ctx, s.Deployment, corev1.EventTypeWarning, core.TrafficNotReleased, "some traffic may not reach its pods: "+strings.Join(stuck, "; "))
	}
}

func (c *Cluster) release(ctx context.Context, service *corev1.Service, podLabels labels.Set) error {
	rest := maps.Clone(service.Spec.Selector)
	// A Service with no selector at all would keep the endpoints that it has, for good.
	if delete(rest, pair.LabelPodHash); len(rest) == 0 || !labels.SelectorFromValidatedSet(rest).Matches(podLabels) {
		return fmt.Errorf("even without %s it would not select the Deployment's pods", pair.LabelPodHash)
	}
	patch := fmt.Appendf(nil, `{"spec": {"selector": {%q: null}}}`, pair.LabelPodHash)
	return client.IgnoreNotFound(c.client.Patch(ctx, service, client.RawPatch(types.MergePatchType, patch)))
}
