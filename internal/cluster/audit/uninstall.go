package audit

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/pair"
)

// UninstallWaitsFor says why a pair still needs standdown or its records, or is "". The snapshot has to have
// the pair's ReplicaSets. A controller that runs finishes what it began, so that is worth waiting for.
func UninstallWaitsFor(s core.Snapshot, controllerRuns bool, commands paste.Commands, now time.Time) string {
	d := s.Deployment
	if retired(d) {
		return ""
	}
	record, _ := core.StandbyOf(d)
	_, vetoed := core.RestoreVeto(s, now)
	uncovered := record.Phase == core.Covered && s.FirstRollout(func(r *pair.Rollout) bool { return r.DeletionTimestamp == nil }) == nil
	restoreDue := !vetoed && (record.Phase == core.Leaving || (uncovered && len(s.Detached) == 0))
	switch {
	case restoreDue && controllerRuns:
		return "it is about to be restored"
	case restoreDue && s.Replicas() == 0:
		return fmt.Sprintf("its Rollouts no longer cover it, and no controller runs to restore it; run %s, or retire it with %s",
			commands.Standdown(d.Namespace, "handback", d.Name), neverRestore(commands, s))
	case s.KeptPods() > 0 && (newSideIsShort(s) || (controllerRuns && slices.ContainsFunc(s.ReplicaSets, core.ReplicaSet.IsKept))):
		return fmt.Sprintf("%d old pods serve until new ones are available", s.KeptPods())
	default:
		return ""
	}
}

// newSideIsShort reports whether the Deployment or a Rollout has fewer pods of its own than it wants.
func newSideIsShort(s core.Snapshot) bool {
	own := map[types.UID]int32{}
	for _, rs := range s.ReplicaSets {
		if !rs.IsHandedOver() {
			own[rs.Owner] += min(rs.Available, rs.Replicas)
		}
	}
	short := s.FirstRollout(func(r *pair.Rollout) bool { return r.DeletionTimestamp == nil && own[r.UID] < r.Desired() })
	return short != nil || own[s.Deployment.UID] < s.Replicas()
}

// AfterUninstall says what happens to a pair once standdown is gone.
func AfterUninstall(s core.Snapshot, argoCD gitops.ArgoCD) string {
	sync := argoCD.OfDeployment(s.Deployment)
	stays := fmt.Sprintf("it stays at %d", s.Replicas())
	switch {
	case s.Deployment.Labels[pair.LabelManaged] == "true":
		return stays + " while its manifest is rendered through standdown, and then gets git's count"
	case s.Replicas() > 0:
		return stays
	case sync.Declares == gitops.No, sync.Count != nil && *sync.Count == 0:
		return stays + ", which git does not raise"
	}
	count := "any count in git"
	if sync.Count != nil {
		count = fmt.Sprintf("git's %d pods", *sync.Count)
	}
	when := "the next apply of its manifest"
	switch {
	case sync.Heals(pair.RestoreFieldManager) == gitops.Yes:
		when = "self-heal of " + sync.String() + ", at once,"
	case sync.Rewrites(pair.RestoreFieldManager) == gitops.No:
		return fmt.Sprintf("%s, since syncs of %s leave the count alone", stays, sync)
	case sync.Kind != "":
		when = "the next sync of " + sync.String()
	}
	if len(s.Rollouts) == 0 {
		return fmt.Sprintf("nothing serves until %s gives it %s", when, count)
	}
	text := fmt.Sprintf("%s gives it %s beside the Rollout's %d", when, count, s.Desired())
	if s.FirstRollout((*pair.Rollout).DrainsItself) != nil {
		text += ", which Argo Rollouts undoes only until the next release"
	}
	return text + "; to prevent that, commit replicas: 0"
}
