package simulation

import (
	"math"
	"slices"
	"time"
)

// skew is how far apart the two worlds may do the same thing: a grace, twice where the garbage
// collector backs off, and some lag.
const skew = 15 * time.Second

// floor is the first oracle. Ready pods never fall below the least of what was serving, what is
// asked for, and what the plain world has. In a change of sides that begins at rest, the plain
// world is no excuse.
type floor struct {
	ready, ofDeployment int32
	// promised says that such a change is under way, and calm that the last step began at rest.
	promised, calm bool
	// switchedOff says that it switched the Rollouts off, which no spare pod is to make up for.
	switchedOff bool
	// scaledByHand says that it was a person's scale of the Deployment, and began is its time.
	scaledByHand bool
	began        time.Duration
	// undrained says that it found the Deployment at git's own 0, or above 0 in a pair that nobody drains.
	undrained bool
	// recent are the last seconds, and falls those that wait for what the plain world does next.
	recent []sample
	falls  []fall
}

type sample struct {
	// until is the last second in which the numbers held.
	until        time.Duration
	asked, plain int32
}

type fall struct {
	at       time.Duration
	from, to int32
	// least is the floor so far, and spare what may be missing from it.
	least, spare int32
}

func (f *floor) begin(r *run, s step, calm bool) {
	f.calm, f.switchedOff = calm, s.move == switchOff || s.move == downscale
	f.scaledByHand, f.began = s.move == scaleUp || s.move == scaleToZero, r.now
	g := r.guarded
	f.undrained = g.deployer.sent.count == 0 || (g.deployment != nil && g.deployment.count > 0 && !g.managed())
	f.promised = s.seamless && calm && r.guarded.guarding() && !r.unseen &&
		!r.slow && !r.held && !r.starved && !r.broken[r.git.deployment.template] && r.now >= r.stalledUntil
	// Pods that the step itself took are not standdown's doing.
	f.ready = r.guarded.ready()
	f.sample(r)
}

func (f *floor) sample(r *run) {
	if n := len(f.recent); n > 0 {
		f.recent[n-1].until = r.now
	}
	f.recent = slices.DeleteFunc(f.recent, func(s sample) bool { return s.until < r.now-skew })
	f.recent = append(f.recent, sample{r.now, r.asked(), r.plain.ready()})
}

func (f *floor) check(r *run) *violation {
	g := r.guarded
	f.sample(r)
	ready := g.ready()
	if ready < f.ready && !r.mayLosePods() {
		fell := fall{at: r.now, from: f.ready, to: ready, least: math.MaxInt32, spare: r.spare()}
		for _, s := range f.recent {
			fell.least = min(fell.least, s.asked)
			if !f.promised {
				fell.least = min(fell.least, s.plain)
			}
		}
		f.falls = append(f.falls, fell)
	}
	f.ready = ready
	if g.deployment != nil {
		f.ofDeployment = g.podsOf(g.deployment.uid)
	}

	for i := range f.falls {
		fell := &f.falls[i]
		if r.now <= fell.at+skew && !f.promised {
			fell.least = min(fell.least, r.plain.ready())
		} else if fell.to < fell.least-fell.spare {
			return violated(f.kind(), "at %s the ready pods fell from %d to %d, and at least %d were due", fell.at, fell.from, fell.to, fell.least-fell.spare)
		}
	}
	f.falls = slices.DeleteFunc(f.falls, func(fell fall) bool { return fell.to >= fell.least-fell.spare })
	return nil
}

func (f *floor) kind() string {
	if f.promised {
		return "pods are lost in a change of sides"
	}
	return "fewer pods serve than in the plain cluster"
}

// asked is the number of pods that git asks for, or whoever has overruled it.
func (r *run) asked() int32 {
	g := r.guarded
	if g.deployment == nil || r.git.deployment == nothing {
		return 0
	}
	var rollouts int32
	for _, m := range r.git.rollouts {
		switch live := g.rollout(m.name); {
		case live == nil && !g.deployer.busy():
		case live != nil && (live.scaledBy == person || live.scaledBy == downscaler):
			rollouts += min(live.count, r.askedOfRollout(m))
		case live != nil && len(r.git.rollouts) > 1:
			// Pods that one Rollout has yet to start are no reason to keep another's.
			rollouts += min(g.podsOf(live.uid), r.askedOfRollout(m))
		default:
			rollouts += r.askedOfRollout(m)
		}
	}
	if g.behindRollouts() && (rollouts > 0 || g.switchedOff()) {
		// Git's raise is given back only after the grace, so its pods count once they run.
		if r.needIsNew {
			return max(rollouts, min(r.need, r.floor.ofDeployment))
		}
		return max(rollouts, r.need)
	}
	return max(rollouts, r.askedOfDeployment())
}

func (r *run) askedOfRollout(m namedManifest) int32 {
	if m.count == absent {
		return r.load
	}
	return m.count
}

func (r *run) askedOfDeployment() int32 {
	g := r.guarded
	count := r.git.deployment.count
	overruled := g.deployer.overruled
	switch {
	case overruled != nil && (overruled.by == person || overruled.by == argoCDUI):
		return min(overruled.count, max(count, 0))
	case count == absent && (r.optedOut || len(r.git.rollouts) > 0 && len(g.standing()) > 0):
		return 0
	case r.git.autoscaler == onDeployment && r.floor.undrained:
		// The count of a Deployment that was not drained is not standdown's to set.
		return min(r.load, g.deployment.count)
	case r.git.autoscaler == onDeployment:
		return r.load
	case count == absent:
		return 1
	default:
		return min(count, r.knowable())
	}
}

// mayLosePods names the times in which the design itself gives up pods.
func (r *run) mayLosePods() bool {
	// With no guard every request passes, and the spare pods that a plain cluster has by accident are gone.
	justAway := r.unseen && r.now <= r.away+skew
	// A keep ends when the other side passes its progress deadline, and the manifest then has its way.
	stuck := r.broken[r.git.deployment.template] || r.starved
	keepEnded := stuck && r.guarded.standdown.warned && r.guarded.timedOut()
	// A change of count in the middle of a rolling update cuts old and new in proportion, whatever is available.
	cut := !r.floor.promised && r.now <= r.guarded.cutInProportion+skew
	// Under rule 6 a person's pods take load, for which an autoscaler grows the Rollouts only once the person removes them.
	loweredByHand := r.floor.scaledByHand && r.scaler != "" && r.now <= r.floor.began+skew
	return justAway || keepEnded || cut || loweredByHand || r.floor.switchedOff
}

func (w *world) timedOut() bool {
	late := func(s workloadStatus, count int32) bool {
		return !s.complete(count) && w.now+skew >= s.progressed+progressDeadline
	}
	return (w.deployment != nil && late(w.deployment.status, w.deployment.count)) ||
		slices.ContainsFunc(w.rollouts, func(r *rollout) bool { return late(r.status.workloadStatus, r.count) })
}

// spare is how many pods may be missing: the Deployment's own maxUnavailable while it rolls, and a
// quarter of the pods for a step toward an autoscaled Rollout. One that is as large as the Deployment
// needs no steps, and its autoscaler follows afterwards.
func (r *run) spare() (spare int32) {
	g := r.guarded
	d := g.deployment
	if d == nil {
		return 0
	}
	if len(g.ownedBy(d.uid)) > 1 {
		spare = g.maxUnavailable(d.count)
	}
	if r.scaler != "" && r.git.autoscaler != onDeployment && r.floor.ofDeployment > 0 {
		spare = max(spare, r.load-r.floor.ready+max(1, r.floor.ready/4))
		if g.rolloutsWant() >= r.floor.ofDeployment {
			spare = max(spare, r.load-g.rolloutsWant())
		}
	}
	return spare
}
