package move

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

// writer is the field manager under which a move sets a pool's count.
func (l layout) writer(pool Pool) string {
	if pool.rollout == nil && l.direction == pair.Handback {
		return pair.RestoreFieldManager
	}
	return pair.FieldManager
}

// differingFromGit returns the pools that some step gives a count which may not be git's.
func (l layout) differingFromGit(steps []plan.State) (pools []Pool) {
	for i, pool := range l.pools() {
		differs := func(s plan.State) bool {
			size := l.sized(s)[i].Size
			return size != pool.Size && (pool.sync.Count == nil || size != *pool.sync.Count)
		}
		if slices.ContainsFunc(steps, differs) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// refuseSelfHeal refuses a move whose budget self-heal would break: it takes new pods away after old ones have gone for them.
func refuseSelfHeal(l layout, steps []plan.State) error {
	// With no old pod there is nothing to lose, and a Deployment at 0 is an emergency.
	if l.oldSize() == 0 {
		return nil
	}
	for _, pool := range l.differingFromGit(steps) {
		if pool.sync.HealsByKnownRules(l.writer(pool)) {
			return stopf("%s has self-heal on and git declares the count of %s, so it would undo each step; turn self-heal off for the move, or %s",
				pool.sync, pool.Name, l.howToStopSyncs(pool))
		}
	}
	return nil
}

// warnOfSyncs tells of a self-heal that cannot be ruled out, and of a sync that would empty the side that the pods move to.
func warnOfSyncs(l layout, steps []plan.State) (warnings []string) {
	for _, pool := range l.differingFromGit(steps) {
		if pool.sync.Heals(l.writer(pool)) == gitops.No {
			continue
		}
		warning := fmt.Sprintf("%s may put the count of %s back during the move, and pods would then be missing; see that it does not", pool.sync, pool.Name)
		unread := cmp.Or(pool.sync.Unread, pool.sync.SettingsUnread())
		if unread != nil {
			warning = fmt.Sprintf("cannot tell whether %s has self-heal on, which would undo a step and leave pods missing: %v", pool.sync, unread)
		}
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	if len(steps) == 0 {
		return warnings
	}
	sync, final := l.target.sync, steps[len(steps)-1].New.Size
	if sync.Rewrites(l.writer(l.target)) == gitops.No || (sync.Count != nil && *sync.Count >= final) {
		return warnings
	}
	harm := "may set the count of " + l.target.Name + " again"
	if sync.Count != nil && sync.Declares == gitops.Yes {
		harm = fmt.Sprintf("would set %s back to %d", l.target.Name, *sync.Count)
	}
	return append(warnings, fmt.Sprintf("until replicas: %d is committed, any sync by %s %s, and take away the pods that have moved; allow none until then, or first %s",
		final, sync, harm, l.howToStopSyncs(l.target)))
}

// howToStopSyncs says how to keep syncs from writing a pool's count.
func (l layout) howToStopSyncs(pool Pool) string {
	switch {
	// Taking a count out of a manifest resets it to 1, which is harmless only while the Rollout has no more than that.
	case pool.rollout != nil && pool.uid == l.target.uid && pool.Size <= 1 && pool.sync.Declares == gitops.Yes:
		return "take replicas out of the Rollout's manifest"
	case pool.sync.Kind == gitops.KindApplication:
		return "add /spec/replicas of " + pool.Name + " to the Application's ignoreDifferences, with the sync option RespectIgnoreDifferences=true"
	default:
		return "suspend it"
	}
}
