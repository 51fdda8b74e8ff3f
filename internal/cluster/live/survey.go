package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
)

// Survey is ObserveAll for a report. It also keeps the Deployments that extra accepts, and each with its metadata
// whole, which tells who manages it.
func (c *Cluster) Survey(ctx context.Context, namespace string, selector labels.Selector, extra func(core.Snapshot) bool) ([]core.Snapshot, error) {
	around, err := c.surroundings(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var snapshots []core.Snapshot
	err = eachPage(ctx, c.client, func(page *appsv1.DeploymentList) {
		for i := range page.Items {
			if s := around.snapshot(&page.Items[i]); Concerns(s) || extra(s) {
				s.Deployment = TrimDeployment(s.Deployment)
				s.Deployment.ObjectMeta = page.Items[i].ObjectMeta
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
