package source

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
)

// The kinds that `kustomize build` prints before all others, and after them.
var (
	firstKinds = strings.Fields(`Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount PodSecurityPolicy
		Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints Service LimitRange PriorityClass
		PersistentVolume PersistentVolumeClaim Deployment StatefulSet CronJob PodDisruptionBudget`)
	lastKinds = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
)

// sortAsKustomize gives the order of `kustomize build`. The library's own sort compares every object
// with every other once more, which is a sixth of a large build.
func sortAsKustomize(resources []*resource.Resource) {
	type key struct {
		rank       int
		kind, name string
	}
	keys := make(map[*resource.Resource]key, len(resources))
	for _, r := range resources {
		id := r.CurId()
		k := key{
			kind: cmp.Or(id.Group, "~G") + "_" + cmp.Or(id.Version, "~V") + "_" + id.Kind,
			name: cmp.Or(id.Namespace, "~X") + "|" + cmp.Or(id.Name, "~N"),
		}
		if k.rank = slices.Index(firstKinds, id.Kind); k.rank < 0 {
			k.rank = len(firstKinds) + 1 + slices.Index(lastKinds, id.Kind)
		}
		if id.Kind == "Namespace" && id.Group == "" {
			// Kubernetes' own comes before any other kind of that name.
			k.rank--
		}
		keys[r] = k
	}
	slices.SortStableFunc(resources, func(a, b *resource.Resource) int {
		x, y := keys[a], keys[b]
		return cmp.Or(cmp.Compare(x.rank, y.rank), cmp.Compare(x.kind, y.kind), cmp.Compare(x.name, y.name))
	})
}
