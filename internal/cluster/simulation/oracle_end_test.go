package simulation

import (
	"slices"
	"time"
)

// scaleStands is how long a person's kubectl scale is left alone behind Rollouts that cover.
const scaleStands = 30 * time.Minute

// judgeEnd is the second oracle. At rest the cluster is as git asks, less only a Deployment that
// its Rollouts cover.
func (r *run) judgeEnd() *violation {
	g := r.guarded
	if v := r.judgeLeftovers(); v != nil || g.deployment == nil {
		return v
	}
	count, overruled := g.deployment.count, g.deployer.overruled
	switch {
	case overruled != nil && r.stands(overruled) && count != overruled.count:
		return violated("a person's scale is undone", "the Deployment is at %d, and a person set it to %d at %s", count, overruled.count, overruled.at)
	case overruled != nil && count == overruled.count && (!g.behindRollouts() || r.now <= overruled.at+scaleStands):
		return nil
	case r.held && count < min(r.plainCount(), max(r.git.deployment.count, 0)) && overruled == nil:
		return violated("a held Deployment is drained", "the Deployment is at %d, and at %d in the plain cluster", count, r.plainCount())
	case r.held:
		return nil
	case g.behindRollouts() && r.need > 0:
		return r.judgeUncovered()
	case g.behindRollouts():
		return r.judgeCovered()
	default:
		return r.judgeAlone()
	}
}

// stands reports whether a count that went round git has to be there still. Where Argo Rollouts or
// the deploy tool undoes it in the plain cluster, it need not.
func (r *run) stands(o *overruling) bool {
	fresh := r.now < o.at+scaleStands || r.held || o.count == 0
	// A scale carries no time, so one that standdown did not see happen may be an old one.
	undated := o.at <= r.untended+skew && (r.guarded.managed() || r.lost)
	unforced := r.tool.method == serverSide && !r.tool.forces
	// A 0 where a drain has been or may be is that drain, as far as anyone can tell. Under a tool that
	// does not force, the drain's 0 has no owner either, so the person's shows only if standdown saw the count before it.
	likeDrain := o.count == 0 && (o.behindRollouts || (r.unseen && unforced))
	// There, a scale from a count that standdown has written has no owner either.
	traceless := unforced && o.count > 0 && o.unowned
	// A hold keeps Argo Rollouts from lowering the count, and not from raising it.
	raisedUnderHold := r.held && r.guarded.deployment.count > o.count
	return o.by == person && !raisedUnderHold && fresh && !undated && !likeDrain && !traceless && (r.held || r.plainCount() == o.count)
}

// judgeLeftovers finds pods that nobody wants.
func (r *run) judgeLeftovers() *violation {
	g := r.guarded
	if rs := find(g.replicaSets, g.isGarbage); rs != nil {
		return violated("a deletion never ends", "%s is still there", rs)
	}
	var owners []object
	if g.deployment != nil {
		owners = append(owners, g.deployment.object)
	}
	for _, live := range g.rollouts {
		owners = append(owners, live.object)
	}
	for _, o := range owners {
		pods := sum(g.ownedBy(o.uid), (*replicaSet).wanted)
		mayBeStuck := o.count > 0 && (r.broken[r.git.deployment.template] || r.starved || (r.pauses && o.kind == kindRollout))
		if pods != o.count && !mayBeStuck && !r.held {
			return violated("pods are kept for good", "%s has a count of %d, and %d pods", o, o.count, pods)
		}
	}
	return nil
}

// judgeCovered is for a Deployment whose Rollouts cover it.
func (r *run) judgeCovered() *violation {
	g := r.guarded
	count := g.deployment.count
	allHealthy := !slices.ContainsFunc(g.rollouts, func(live *rollout) bool { return live.status.phase != healthy })
	// On revision 1, Argo Rollouts makes up for the pods that it lacks with the Deployment.
	makesUp := slices.ContainsFunc(g.rollouts, func(live *rollout) bool {
		return live.status.revision == 1 && live.scaleDown == progressively && live.available() < live.count
	})
	shown := slices.ContainsFunc(g.deployment.entries.owners(countField), func(e entry) bool { return e.name == shownManager })
	switch {
	case count == 0 && shown && r.tool.argoCD && r.git.deployment.count > 0 && g.rolloutsWant() > 0 && !r.unseen:
		return violated("a drained Deployment is OutOfSync", "git says %d, and standdown shows it the 0", r.git.deployment.count)
	case count == 0 || r.policy || makesUp:
		return nil
	case !r.mayRun:
		return violated("pods start behind Rollouts that cover", "the Deployment went from 0 to %d", count)
	case !allHealthy || g.rolloutsWant() == 0:
		return nil
	case g.rolloutsWant() < count && g.standdown.warned:
		return nil
	default:
		return violated("the pair stays doubled", "the Deployment is at %d behind Healthy Rollouts of %d", count, g.rolloutsWant())
	}
}

// judgeUncovered is for a Deployment whose Rollouts have too few pods.
func (r *run) judgeUncovered() *violation {
	g := r.guarded
	count := g.deployment.count
	// While Rollouts that are large enough start, the Deployment shrinks by the pods that they have.
	least := r.need
	if g.rolloutsWant() >= r.need || r.scaler != "" {
		least -= g.rolloutsHave()
	}
	// Git's 0 for a Rollout that was switched off leaves no trace, so that Rollout still covers.
	zeroOverZero := g.switchedOff() && slices.ContainsFunc(r.git.rollouts, func(m namedManifest) bool { return m.count == 0 })
	if count < least && !zeroOverZero {
		return violated("the Deployment is drained behind too few pods", "it is at %d, %d pods are needed, and the Rollouts have %d of %d",
			count, r.need, g.rolloutsHave(), g.rolloutsWant())
	}
	return r.judgeInvented()
}

// judgeAlone is for a Deployment that no Rollout serves for.
func (r *run) judgeAlone() *violation {
	g := r.guarded
	count, git := g.deployment.count, r.git.deployment.count
	switch {
	case count == git || ((r.unseen || r.policy) && count == r.plainCount()):
		return nil
	case git == absent && count == 0 && r.plainCount() > 0 && len(g.rollouts) == 0 && r.owed():
		return violated("the Deployment is not restored", "it is at 0, and at %d in the plain cluster", r.plainCount())
	case git == absent:
		return r.judgeInvented()
	case g.countHidden():
		return violated("a wrong count is hidden from git", "the Deployment is at %d, git says %d, and the app is Synced", count, git)
	case count < git:
		return r.judgeShortfall()
	default:
		return r.judgeSurplus()
	}
}

// owed reports whether a restore is due. After an opt-out and for a stale record, the count is only
// shown to git. Rollouts that were switched off have left nothing to restore.
func (r *run) owed() bool {
	return !r.stale && !r.optedOut && (r.served > 0 || len(r.guarded.rollouts) > 0)
}

// sentSince reports whether the deploy tool has sent git's count in the step that parted the pair, or later.
func (r *run) sentSince() bool {
	sent := r.guarded.deployer.sent
	return sent.count == r.git.deployment.count && sent.at >= r.parted
}

func (r *run) judgeInvented() *violation {
	count := r.guarded.deployment.count
	if count > max(r.peak, 1) {
		return violated("a count comes from nowhere", "the Deployment is at %d, and nobody has asked for more than %d", count, r.peak)
	}
	return nil
}

// judgeShortfall allows fewer pods than git asks for only where standdown could not know better.
func (r *run) judgeShortfall() *violation {
	g := r.guarded
	count, git, sent := g.deployment.count, r.git.deployment.count, g.deployer.sent.count
	onlyShown := !r.owed() && !r.sentSince()
	neverSent := sent != git && count >= r.knowable()
	if onlyShown || neverSent || (r.lost && count >= r.plainCount()) {
		return nil
	}
	return violated("the Deployment has less than git asks for", "it is at %d, and git says %d", count, git)
}

// judgeSurplus allows more pods than git asks for if git's count is not current, or in doubt and with a Warning.
func (r *run) judgeSurplus() *violation {
	g := r.guarded
	count, git, sent := g.deployment.count, r.git.deployment.count, g.deployer.sent
	notCurrent := sent.count != 0 && !r.current()
	// Argo CD's 0 may be only the live count, and Helm 3 sends no patch for a 0 over a 0.
	unclearZero := sent.overZero && ((r.tool.argoCD && !r.zeroIsClear()) || r.tool.method == helmPatch)
	// So may one that comes just after a restore.
	inDoubt := sent.count != git || unclearZero || r.unseen || (r.tool.argoCD && sent.zeroHeldBack)
	// Nor can standdown know a count that somebody overwrote while there was no record.
	inDoubt = inDoubt || r.blind
	// A count that came moments before the Rollouts went leaves no doubt, though the ignore rule may hide a newer one.
	believed := count == sent.count && r.parted <= sent.at+skew
	switch {
	case r.stale:
		return violated("a stale record wakes the Deployment", "it is at %d, and git says %d", count, git)
	case notCurrent, believed, inDoubt && (g.standdown.warned || g.standdown.crashed):
		return r.judgeInvented()
	case inDoubt:
		return violated("a surplus has no Warning", "the Deployment is at %d, and git says %d", count, git)
	default:
		return violated("the Deployment has more than git asks for", "it is at %d, and git says %d", count, git)
	}
}
