package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/cluster/core"
)

// ObserveAll returns, in order, the snapshot of every Deployment that Concerns standdown. An empty namespace means all.
// The Deployments are trimmed, but for their metadata, which tells who manages them.
func (c *Cluster) ObserveAll(ctx context.Context, namespace string, selector labels.Selector) ([]core.Snapshot, error) {
	return c.Survey(ctx, namespace, selector, func(core.Snapshot) bool { return false })
}

// Survey is ObserveAll, with the further Deployments that extra accepts.
func (c *Cluster) Survey(ctx context.Context, namespace string, selector labels.Selector, extra func(core.Snapshot) bool) ([]core.Snapshot, error) {
	around, err := c.surroundings(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var snapshots []core.Snapshot
	err = eachPage(ctx, c.client, func(page *appsv1.DeploymentList) {
		for i := range page.Items {
			s := around.snapshot(&page.Items[i])
			if Concerns(s) || extra(s) {
				s.Deployment = trimForReport(s.Deployment)
				snapshots = append(snapshots, s)
			}
		}
	}, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
	if err != nil {
		return nil, fmt.Errorf("list Deployments: %w", err)
	}
	slices.SortFunc(snapshots, func(a, b core.Snapshot) int {
		return cmp.Or(cmp.Compare(a.Deployment.Namespace, b.Deployment.Namespace), cmp.Compare(a.Deployment.Name, b.Deployment.Name))
	})
	return snapshots, nil
}

func trimForReport(d *appsv1.Deployment) *appsv1.Deployment {
	trimmed := TrimDeployment(d)
	trimmed.ObjectMeta, trimmed.Spec.Template.Labels = d.ObjectMeta, d.Spec.Template.Labels
	// Which ignore rules work depends on this.
	if argocd.RepeatedKey(&d.Spec.Template.Spec) != "" {
		trimmed.Spec.Template = d.Spec.Template
	}
	return trimmed
}
