package report

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/pair"
)

// Neighbours are objects that no decision rests on, and that a drain can leave without effect.
type Neighbours struct {
	// VPAs names the VerticalPodAutoscaler of each Deployment that has one.
	VPAs map[types.NamespacedName]string
	// Services are by namespace. They are read only if a Rollout has StableLabels.
	Services map[string][]Service
	// Unread says why they may be incomplete.
	Unread error
}

// Service is what a report reads of one.
type Service struct {
	Name     string
	Selector labels.Set
}

// StableLabels are those that a Rollout adds to the pods that serve.
func StableLabels(r *pair.Rollout) labels.Set {
	type metadata struct{ Labels labels.Set }
	var strategy struct {
		Canary    struct{ StableMetadata metadata }
		BlueGreen struct{ ActiveMetadata metadata }
	}
	// The CRD's schema has checked these types, and a Rollout with no strategy adds nothing.
	_ = json.Unmarshal(r.Spec.Strategy, &strategy)
	return labels.Merge(strategy.Canary.StableMetadata.Labels, strategy.BlueGreen.ActiveMetadata.Labels)
}
