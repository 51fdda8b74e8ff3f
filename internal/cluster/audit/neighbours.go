package audit

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/pair"
)

// neighbourFaults are about objects that still count on the Deployment, or that will fail it on the way back.
func (v view) neighbourFaults() []fault {
	if len(v.Rollouts) == 0 {
		return nil
	}
	faults := v.serviceFaults()
	if v.Replicas() > 0 {
		return faults
	}
	faults = append(faults, v.autoscalerFaults()...)
	key := types.NamespacedName{Namespace: v.Deployment.Namespace, Name: v.Deployment.Name}
	if vpa, found := v.facts.Neighbours.VPAs[key]; found {
		faults = append(faults, fault{
			what:   fmt.Sprintf("VerticalPodAutoscaler %s targets the drained Deployment, so it does not size the Rollout's pods", vpa),
			remedy: fmt.Sprintf("point the targetRef of VerticalPodAutoscaler %s at the Rollout", vpa),
		})
	}
	return faults
}

func (v view) autoscalerFaults() []fault {
	stale, found := findAutoscaler(v.Snapshot, onDeployment)
	if !found {
		return nil
	}
	other, onBothSides := findAutoscaler(v.Snapshot, onRollout)
	remove := "remove the " + stale.String() + " that targets the Deployment"
	switch {
	case onBothSides && stale.Kind == core.KindHPA:
		return []fault{{
			what:   fmt.Sprintf("%s and %s select the same pods, and Kubernetes then runs neither", stale, other),
			remedy: remove,
		}}
	case onBothSides:
		return []fault{{what: stale.String() + " targets the drained Deployment, and would wake it", remedy: remove}}
	case stale.Kind == core.KindScaledObject:
		return []fault{{what: stale.String() + " targets the drained Deployment, so it would wake that and never scales the Rollout", remedy: retarget(stale)}}
	default:
		return []fault{{what: stale.String() + " targets the drained Deployment, so nothing autoscales the Rollout", remedy: retarget(stale)}}
	}
}

func retarget(a core.Autoscaler) string {
	return "point the scaleTargetRef of " + a.String() + " at the Rollout"
}

func (v view) serviceFaults() (faults []fault) {
	own := labels.Set(v.Deployment.Spec.Template.Labels)
	for i := range v.Rollouts {
		added := report.StableLabels(&v.Rollouts[i])
		if len(added) == 0 {
			continue
		}
		for _, service := range v.facts.Neighbours.Services[v.Deployment.Namespace] {
			label, found := onlyAdded(service.Selector, own, added)
			if found {
				faults = append(faults, fault{
					what:   fmt.Sprintf("Service %s selects the label %s, which only the Rollout gives its pods, so after a way back it selects none", service.Name, label),
					remedy: fmt.Sprintf("take %s out of the selector of Service %s, or add it to the Deployment's pod template", label, service.Name),
				})
			}
		}
	}
	return faults
}

// onlyAdded returns a label by which a selector finds the Rollout's pods, and that the Deployment's own lack.
func onlyAdded(selector, own, added labels.Set) (label string, found bool) {
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		switch {
		case key == pair.LabelPodHash || own[key] == selector[key]:
			// The Deployment's pods have the label, or it is the hash that Argo Rollouts takes out when the Rollout goes.
		case added[key] != selector[key]:
			// The Service is another app's.
			return "", false
		case !found:
			label, found = key, true
		}
	}
	return label, found
}
