package simulation

import (
	"slices"
	"time"
)

// ledger is what the oracles remember of a history. It is kept from the model's own numbers.
type ledger struct {
	// atRest says that no step has been played since the last rest.
	atRest bool
	// held says that a person has held the Deployment, whatever has become of the annotation.
	held bool

	// need is how many pods the Rollouts must have before they cover the Deployment, or 0 once they do.
	need int32
	// raise is a count that git has raised in the running sync, and short says that it found the Rollouts short of pods.
	raise int32
	short bool
	// needIsNew says that those pods have not yet run beside the Rollouts for long.
	needIsNew bool
	// sent is git's count as it was last noted, and blind says that standdown could not see it come.
	sent  int32
	blind bool
	// beforeZero is git's earlier count, if sent is a 0 that came alone and met a 0.
	beforeZero int32

	// served is what the Rollouts last wanted, and resized when that last changed.
	served  int32
	resized time.Duration
	// peak is the largest count that either side has had, or that git has asked for.
	peak int32
	// parted is when the last step began that found the Deployment behind its Rollouts.
	parted time.Duration
	// optedOut says that git has opted out since then.
	optedOut bool
	// zeroTogether says that git's 0 came in one commit with the Rollouts'.
	zeroTogether bool

	// mayRun says that since the last rest, something has given the Deployment a reason to have pods.
	mayRun bool
	// unseen says that standdown has been away since the Deployment was last as git asks.
	unseen bool
	// lost says that Argo Rollouts wrote the count meanwhile, which may have been a new one of git's.
	lost bool
	// stale says that it was away for so long that its record no longer counts.
	stale bool
	// away is the last second in which it was.
	away time.Duration
	// untended is the last second in which it was away, or the pair was not managed.
	untended    time.Duration
	wasUntended bool
}

// managed reports whether the live pair is meant to be drained.
func (w *world) managed() bool {
	drains := func(how string) bool { return how == progressively || how == onSuccess }
	standing := w.standing()
	if w.deployment == nil || len(standing) == 0 || w.deployment.drain == "never" {
		return false
	}
	return drains(w.deployment.drain) || slices.ContainsFunc(standing, func(r *rollout) bool { return drains(r.scaleDown) })
}

func (w *world) rolloutsWant() int32 { return sum(w.standing(), (*rollout).wanted) }

// rolloutsHave counts pods, and not a status that may lag.
func (w *world) rolloutsHave() int32 {
	return sum(w.standing(), func(r *rollout) int32 { return w.podsOf(r.uid) })
}

func (w *world) podsOf(uid int) int32 { return sum(w.ownedBy(uid), (*replicaSet).available) }

// switchedOff reports whether a Rollout is at 0 by anything but a manifest. It still covers then.
func (w *world) switchedOff() bool {
	return slices.ContainsFunc(w.standing(), func(r *rollout) bool { return r.count == 0 && r.scaledBy != "" })
}

// behindRollouts reports whether the Deployment is meant to be at 0, if the Rollouts are large enough.
func (w *world) behindRollouts() bool {
	return w.managed() && (w.rolloutsWant() > 0 || w.switchedOff())
}

func (r *run) noteStep(s step, old commit) {
	r.atRest = false
	switch s.move {
	case hold, unhold:
		r.held = s.move == hold
		r.mayRun = true
	case recreateDeployment:
		// The record goes with the Deployment, and only that told that Rollouts smaller than git's count cover it.
		r.mayRun = r.mayRun || r.guarded.rolloutsWant() < max(r.git.deployment.count, 1)
	case reinstall:
		r.stale = len(r.guarded.standing()) == 0
	}
	if r.git.deployment.count != old.deployment.count {
		r.zeroTogether = s.move == zeroBoth
	}
	g := r.guarded
	if g.behindRollouts() {
		r.parted, r.optedOut, r.stale = r.now, false, false
	}
	r.optedOut = r.optedOut || s.move == optOut
	// Git's 0 over a 0 of somebody else's may leave no trace, so the Rollouts may count as either.
	r.mayRun = r.mayRun || slices.ContainsFunc(r.git.rollouts, func(m namedManifest) bool { return m.count == 0 })
	goes := slices.ContainsFunc(g.standing(), func(live *rollout) bool { return !r.git.has(live.name) })
	if goes || s.move == deleteByHand {
		r.mayRun = true
	}
	if goes && g.behindRollouts() && r.scaler == "" {
		r.need = max(r.need, min(g.deployer.sent.count, g.rolloutsHave()))
	}
}

func (r *run) noteSecond() {
	g := r.guarded
	if r.wasUntended {
		r.untended = r.now
	}
	if !g.guarding() {
		r.away, r.unseen, r.mayRun = r.now, true, true
	}
	if g.deployment == nil {
		return
	}
	r.wasUntended = !g.managed() || !g.guarding()
	want := g.rolloutsWant()
	if want != r.served && (want > 0 || g.switchedOff()) {
		r.served, r.resized = want, r.now
	}
	r.peak = max(r.peak, r.served, g.deployer.sent.count, r.plainCount())
	if overruled := g.deployer.overruled; overruled != nil {
		r.peak = max(r.peak, overruled.count)
		overruled.behindRollouts = overruled.behindRollouts || g.behindRollouts()
	}
	r.noteNeed()
	// The guard holds nothing back behind Rollouts with no pod, and gives back a raise that Argo Rollouts does not answer.
	r.mayRun = r.mayRun || (g.deployment.count > 0 && (g.deployer.sent.besideNoPods || r.now < r.stalledUntil))
	r.mayRun = r.mayRun || !g.behindRollouts() || (r.need > 0 && !g.deployer.busy()) || g.deployer.overruled != nil
}

// current reports whether the count that git last sent still says how many pods are needed.
func (r *run) current() bool {
	sent := r.guarded.deployer.sent
	return sent.count != 1 && sent.count != absent && r.resized <= sent.at+skew && r.scaler == ""
}

// knowable is the count that the Deployment needs alone, as far as standdown can know. Argo CD
// sends no count that the ignore rule hides.
func (r *run) knowable() int32 {
	sent := r.guarded.deployer.sent.count
	if sent == 0 || r.current() || r.guarded.rolloutsWant() > 0 {
		return sent
	}
	return max(sent, r.served)
}

// zeroIsClear reports whether Argo CD's 0 over a 0 can be told from the live value, which RespectIgnoreDifferences sends.
func (r *run) zeroIsClear() bool { return r.zeroTogether && r.guarded.deployer.sent.despiteRule }

func (r *run) plainCount() int32 {
	if r.plain.deployment == nil {
		return 0
	}
	return r.plain.deployment.count
}

// noteNeed follows whether the Rollouts cover the Deployment.
func (r *run) noteNeed() {
	g := r.guarded
	sent := g.deployer.sent.count
	// Rule 1 does not believe Argo CD's 0 over a 0, so the count after it is compared with the one before.
	unbelieved := r.sent == 0 && r.tool.argoCD && sent <= r.beforeZero
	if sent > r.sent && r.sent != absent && !r.blind && !unbelieved && g.behindRollouts() {
		r.raise, r.short = sent, r.short || g.rolloutsHave() < g.rolloutsWant()
	}
	r.mayRun = r.mayRun || (sent != r.sent && (r.sent == absent || r.blind || r.short))
	// A 0 over a 0 shows only to a guard that is there, so the count after it may not look like a raise.
	if sent != r.sent {
		r.beforeZero = 0
		if g.deployer.sent.overZero && !r.zeroIsClear() {
			r.beforeZero = r.sent
		}
		r.sent, r.blind = sent, !g.guarding() && g.deployer.sent.overZero
	}

	// Nor does standdown know a count that somebody overwrote before there was a record.
	overwritten := !g.deployment.entries.of(manager{name: r.tool.manager, applies: r.tool.method == serverSide}).owns.has(countField)
	r.blind = r.blind || (overwritten && r.wasUntended)

	// Nobody needs more pods of the Deployment than its last writer asked for.
	switch overruled := g.deployer.overruled; {
	case overruled != nil:
		r.need = min(r.need, overruled.count)
	case sent != absent:
		r.need = min(r.need, sent)
	case r.scaler == "":
		r.need = min(r.need, 1)
	}
	if r.scaler != "" {
		r.need = min(r.need, r.load)
	}
	// A count that Argo Rollouts takes away before standdown has seen its pods run leaves no trace.
	if !g.guarding() && g.deployment.entries.of(manager{name: argoRollouts}).owns.has(countField) {
		r.lost = true
	}
	if r.needIsNew && !g.guarding() {
		r.need = min(r.need, g.deployment.count)
	}
	if !g.guarding() && g.deployment.created == r.now {
		r.need, r.raise = 0, 0
	}
	if r.lost && !g.guarding() {
		r.raise = min(r.raise, g.deployment.count)
	}
	if g.deployer.busy() {
		return
	}
	if r.raise > 0 && (g.rolloutsWant() < r.raise || r.short) {
		r.need, r.needIsNew = min(r.raise, sent), true
	}
	r.raise, r.short = 0, false
	switch {
	case !g.behindRollouts():
		r.need, r.needIsNew = min(g.deployment.count, g.podsOf(g.deployment.uid)), true
	case g.rolloutsWant() >= r.need && g.rolloutsHave() >= r.need:
		r.need, r.needIsNew = 0, false
	}
}

func (r *run) noteRest() {
	g := r.guarded
	r.atRest = true
	g.deployer.failures, r.plain.deployer.failures = nil, nil
	g.standdown.crashes = false
	if g.deployment == nil {
		return
	}
	count := g.deployment.count
	r.mayRun = count > 0 || r.lost
	r.needIsNew = r.needIsNew && (g.podsOf(g.deployment.uid) < count || !g.behindRollouts())
	if count == r.git.deployment.count || (count == 0 && g.behindRollouts()) {
		g.standdown.warned, g.standdown.crashed = false, false
	}
	if count == r.git.deployment.count && !g.deployer.sent.overZero {
		r.unseen, r.lost, r.stale = false, false, false
	}
}
