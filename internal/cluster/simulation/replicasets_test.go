package simulation

import (
	"fmt"
	"slices"
	"time"
)

// replicaSet is a ReplicaSet with its pods.
type replicaSet struct {
	uid     int
	created time.Duration
	// maker is the object that created it, and owner the one that controls it now.
	maker, owner reference
	template     int
	revision     int

	count int32
	// desired and most are the annotations desired-replicas and max-replicas, which its owner writes as it
	// scales. desired is absent until then.
	desired, most int32
	marks

	// pods holds the time at which each pod has started up, oldest first.
	pods  []time.Duration
	ready int32
	// collection is the garbage collector's queue.
	collection queue
}

type reference struct {
	kind, name string
	uid        int
}

func (o object) reference() reference { return reference{o.kind, o.name, o.uid} }

func (rs *replicaSet) String() string {
	return fmt.Sprintf("the ReplicaSet of %s %s for release %d", rs.maker.kind, rs.maker.name, rs.template)
}

func (rs *replicaSet) available() int32 { return rs.ready }
func (rs *replicaSet) wanted() int32    { return rs.count }
func (rs *replicaSet) active() bool     { return rs.count > 0 }

// ownedBy returns an object's ReplicaSets, oldest first.
func (w *world) ownedBy(uid int) []*replicaSet {
	return filter(w.replicaSets, func(rs *replicaSet) bool { return rs.owner.uid == uid })
}

func (w *world) createReplicaSet(owner object, template int) *replicaSet {
	rs := &replicaSet{uid: w.nextUID(), created: w.now, maker: owner.reference(), owner: owner.reference(), template: template, revision: 1}
	for _, older := range w.ownedBy(owner.uid) {
		rs.revision = max(rs.revision, older.revision+1)
	}
	w.replicaSets = append(w.replicaSets, rs)
	w.replicaSetChanged(rs)
	return rs
}

func (w *world) replicaSetChanged(rs *replicaSet) {
	w.anythingChanged()
	w.wake(rs.owner.uid)
}

// resize is its owner's update of a ReplicaSet. It reports whether that was allowed.
func (w *world) resize(rs *replicaSet, count, desired, most int32) bool {
	to := *rs
	to.count, to.desired, to.most = count, desired, most
	if count == rs.count && desired == rs.desired {
		return true
	}
	if w.guarding() && !w.standdown.allowsUpdate(rs, &to) {
		return false
	}
	if count != rs.count {
		w.logf("%s goes from %d to %d", rs, rs.count, count)
	}
	rs.count, rs.desired, rs.most = count, desired, most
	w.replicaSetChanged(rs)
	return true
}

// canBeReady is how many of a ReplicaSet's pods will ever be ready, as things are.
func (w *world) canBeReady(rs *replicaSet) int32 {
	switch {
	case w.broken[rs.template]:
		return 0
	case w.starved && rs.maker.kind == kindRollout:
		return min(1, rs.count)
	default:
		return rs.count
	}
}

// podsDue is when a ReplicaSet's pods next change.
func (w *world) podsDue(rs *replicaSet) time.Duration {
	switch most := w.canBeReady(rs); {
	case len(rs.pods) != int(rs.count) || rs.ready > most:
		return w.now
	case rs.ready < most:
		return rs.pods[rs.ready]
	default:
		return never
	}
}

// runPods is the ReplicaSet controller and the nodes. The youngest pods go first.
func (w *world) runPods() {
	for _, rs := range w.replicaSets {
		if w.podsDue(rs) > w.now {
			continue
		}
		for len(rs.pods) < int(rs.count) {
			rs.pods = append(rs.pods, w.now+w.podStart)
		}
		rs.pods = rs.pods[:rs.count]
		started, _ := slices.BinarySearch(rs.pods, w.now+1)
		rs.ready = min(int32(started), w.canBeReady(rs))
		w.replicaSetChanged(rs)
	}
}

func (w *world) isGarbage(rs *replicaSet) bool {
	if rs.owner.kind == kindDeployment {
		return w.deployment == nil || w.deployment.uid != rs.owner.uid
	}
	r := w.rolloutByUID(rs.owner.uid)
	return r == nil || r.deleting()
}

func (w *world) collectionDue(rs *replicaSet) time.Duration {
	if !w.isGarbage(rs) {
		return never
	}
	return rs.collection.due
}

// finalizerDue is when a Rollout that was deleted in the foreground goes: once it has no ReplicaSet.
func (w *world) finalizerDue(r *rollout) time.Duration {
	if !r.deleting() || len(w.ownedBy(r.uid)) > 0 {
		return never
	}
	return w.now
}

// collectGarbage tries a denied deletion again without end.
func (w *world) collectGarbage() {
	for _, r := range filter(w.rollouts, func(r *rollout) bool { return w.finalizerDue(r) <= w.now }) {
		w.removeRollout(r)
	}
	for _, rs := range filter(w.replicaSets, func(rs *replicaSet) bool { return w.collectionDue(rs) <= w.now }) {
		if w.guarding() && !w.standdown.allowsDeletion(rs) {
			rs.collection.due = w.now + backOff(rs.collection.failures)
			rs.collection.failures++
			continue
		}
		if rs.active() {
			w.logf("%s is deleted, with %d ready pods", rs, rs.ready)
		}
		w.replicaSets = filter(w.replicaSets, func(other *replicaSet) bool { return other != rs })
		w.replicaSetChanged(rs)
	}
}
