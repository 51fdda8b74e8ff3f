package audit

import (
	"fmt"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/pair"
)

// HoldWarnings says what would undo a hold, and the count that goes with it if there is one.
func HoldWarnings(s core.Snapshot, argoCD gitops.ArgoCD, replicas *int32) (warnings []string) {
	sync := argoCD.OfDeployment(s.Deployment)
	if sync.Replaced() {
		warnings = append(warnings, fmt.Sprintf("%s syncs with Replace=true, so its next sync removes the hold; to keep it, put %s in git", sync, pair.AnnotationHold))
	}
	if replicas == nil {
		return warnings
	}
	undoing := undoesCount(sync, *replicas)
	if undoing != "" {
		warnings = append(warnings, undoing)
	}
	if r := s.FirstRollout((*pair.Rollout).DrainsItself); r != nil {
		warnings = append(warnings, fmt.Sprintf("unless the guard enforces here, Argo Rollouts will scale it down again, because Rollout %s is on revision 1; set its scaleDown to never", r.Name))
	}
	if a, found := findAutoscaler(s, onDeployment); found {
		warnings = append(warnings, fmt.Sprintf("%s will choose another count; raise its minimum to %d", a, *replicas))
	}
	if r := s.FirstRollout((*pair.Rollout).MidRelease); r != nil {
		warnings = append(warnings, fmt.Sprintf("its pods will run a template that Rollout %s has not promoted; if that release is bad, revert it first", r.Name))
	}
	return warnings
}

// undoesCount says how the Deployment's manager would put git's count back unasked, or is "".
func undoesCount(sync gitops.Sync, replicas int32) string {
	heals := sync.Heals(pair.RestoreFieldManager)
	commit := fmt.Sprintf("or commit replicas: %d", replicas)
	switch {
	case heals == gitops.No, sync.Count != nil && *sync.Count == replicas:
		return ""
	case sync.Kind == gitops.KindKustomization:
		return fmt.Sprintf("Flux puts back any count that git declares, at the next interval of %s; suspend that, %s", sync, commit)
	case sync.Kind == gitops.KindHelmRelease:
		return fmt.Sprintf("Flux puts back the chart's count if %s has drift detection on; suspend that, %s", sync, commit)
	case heals == gitops.Yes || sync.HealsByKnownRules(pair.RestoreFieldManager):
		return fmt.Sprintf("%s has self-heal on, and will put git's count back; turn that off, %s", sync, commit)
	default:
		return fmt.Sprintf("%s may put git's count back, if it has self-heal on; turn that off, %s", sync, commit)
	}
}
