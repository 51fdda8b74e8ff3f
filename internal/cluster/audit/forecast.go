package audit

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// Forecast is what the mode enforce would do to a pair that is in observe or protect.
type Forecast struct {
	// Drain is the pods that would go, now or once the Rollouts are Healthy.
	Drain Surplus `json:"drain"`
	// HoldBack says that a sync's count would be held back.
	HoldBack bool `json:"holdBack"`
	// Keep is how many pods would be kept or handed over if they changed sides.
	Keep int32 `json:"keep"`
	// Observed is what the guard has lately said it would have done, newest first.
	Observed []string `json:"observed,omitempty"`
}

// forecast is nil for a pair in another mode.
func (v view) forecast() *Forecast {
	if !v.belowEnforce() || len(v.Rollouts) == 0 {
		return nil
	}
	d := v.Deployment
	f := &Forecast{Observed: v.facts.Observed[d.UID]}
	guarded, drains := v.Guard.Active == gitops.Yes, v.wouldDrain()
	if drains {
		f.Drain = v.surplus()
	}
	f.HoldBack = guarded && drains && v.sync.Declares != gitops.No && !v.gitSaysZero()
	letsPodsGo := d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType || d.Annotations[pair.AnnotationRestore] == pair.Never
	if guarded && v.mode() == scope.Observe && !letsPodsGo {
		f.Keep = max(v.Available(), d.Status.AvailableReplicas)
	}
	return f
}

// wouldDrain reports whether the mode enforce has the Deployment at 0, or gets it there with nobody's help.
func (v view) wouldDrain() bool {
	switch v.decision.Reason {
	case core.Drained, core.Stepping, core.HandingOver, core.RolloutNotHealthy:
		return true
	default:
		return false
	}
}

// actions are for a table's cell.
func (f *Forecast) actions() (words []string) {
	if f == nil {
		return nil
	}
	if f.Drain.Pods > 0 {
		words = append(words, fmt.Sprint("drain:", f.Drain.Pods))
	}
	if f.HoldBack {
		words = append(words, "hold-back")
	}
	if f.Keep > 0 {
		words = append(words, fmt.Sprint("keep:", f.Keep))
	}
	return words
}

func (f *Forecast) note() string {
	if f == nil || len(f.Observed) == 0 {
		return ""
	}
	return "Last observed: " + f.Observed[0]
}
