package simulation

import (
	"cmp"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
)

type deployment struct {
	object
	status workloadStatus
	// conditions are standdown's.
	conditions []appsv1.DeploymentCondition
	queue      queue
}

// workloadStatus is what a Deployment's status and a Rollout's have in common.
type workloadStatus struct {
	observed                 int64
	pods, updated, available int32
	// progressed is when the numbers last changed, and timedOut that they then fell short for too long.
	progressed time.Duration
	timedOut   bool
}

// complete reports whether there are just so many pods, all new and available.
func (s workloadStatus) complete(count int32) bool {
	return s.pods == count && s.updated == count && s.available == count
}

// nextStatus counts an object's pods. Its deadline runs unless it is complete or paused.
func (w *world) nextStatus(o object, old workloadStatus, current *replicaSet, paused bool, q *queue) workloadStatus {
	all := w.ownedBy(o.uid)
	s := workloadStatus{observed: o.generation, progressed: old.progressed}
	s.pods, s.updated, s.available = sum(all, (*replicaSet).wanted), current.count, sum(all, (*replicaSet).available)
	if s.pods != old.pods || s.updated != old.updated || s.available != old.available || old.observed == 0 {
		s.progressed = w.now
	}
	s.progressed = max(s.progressed, current.created)
	if s.complete(o.count) || paused {
		return s
	}
	s.timedOut = w.now >= s.progressed+progressDeadline
	if !s.timedOut {
		q.add(s.progressed + progressDeadline)
	}
	return s
}

func (w *world) maxUnavailable(count int32) int32 {
	if w.neverUnavailable {
		return 0
	}
	return count / 4
}

// syncDeployment is the Deployment controller. After a denied write it leaves the status as it is.
func (w *world) syncDeployment() {
	d := w.deployment
	if d == nil || !d.queue.take(w.now) {
		return
	}
	all := w.ownedBy(d.uid)
	// A Rollout's ReplicaSet is always an old one, since its template has another label.
	current := find(all, func(rs *replicaSet) bool { return rs.maker.uid == d.uid && rs.template == d.template })
	if current == nil {
		current = w.createReplicaSet(d.object, d.template)
	}
	active := filter(all, (*replicaSet).active)
	var allowed bool
	if slices.ContainsFunc(active, func(rs *replicaSet) bool { return rs.desired != absent && rs.desired != d.count }) {
		allowed = w.scaleInProportion(current, active)
	} else {
		allowed = w.rollOn(current, filter(active, func(rs *replicaSet) bool { return rs != current }))
	}
	d.queue.retry(w.now, allowed)
	if !allowed {
		return
	}
	status := w.nextStatus(d.object, d.status, current, false, &d.queue)
	if status != d.status {
		d.status = status
		w.anythingChanged()
	}
}

func (w *world) resizeForDeployment(rs *replicaSet, count int32) bool {
	d := w.deployment
	return w.resize(rs, count, d.count, d.count+quarterUp(d.count))
}

// scaleInProportion follows a change of count. It takes no notice of which pods are available.
func (w *world) scaleInProportion(current *replicaSet, active []*replicaSet) bool {
	count := w.deployment.count
	if len(active) == 1 {
		// Kubernetes leaves the annotation behind if the size is right already, and then never rolls
		// again. Here the annotation follows, since that fault is not what is being tested.
		return w.resizeForDeployment(active[0], count)
	}
	sizes := map[*replicaSet]int32{}
	saturated := current.count == count && current.desired == count && current.ready == count
	if saturated {
		sizes[current] = count
	} else {
		w.cutInProportion = w.now
		sizes = proportions(active, count+quarterUp(count))
	}
	for _, rs := range active {
		if !w.resizeForDeployment(rs, sizes[rs]) {
			return false
		}
	}
	return true
}

// proportions shares a total among ReplicaSets. The largest gets what rounding leaves over.
func proportions(active []*replicaSet, total int32) map[*replicaSet]int32 {
	left := total - sum(active, (*replicaSet).wanted)
	growing := left > 0
	bySize := slices.Clone(active)
	if growing {
		slices.Reverse(bySize)
	}
	slices.SortStableFunc(bySize, func(a, b *replicaSet) int { return cmp.Compare(b.count, a.count) })
	sizes := map[*replicaSet]int32{}
	for _, rs := range bySize {
		before := cmp.Or(rs.most, sum(active, (*replicaSet).wanted))
		share := int32(math.Round(float64(rs.count*total)/float64(before))) - rs.count
		switch {
		case left == 0:
			share = 0
		case growing:
			share = min(share, left)
		default:
			share = max(share, left)
		}
		sizes[rs] = rs.count + share
		left -= share
	}
	sizes[bySize[0]] = max(0, sizes[bySize[0]]+left)
	return sizes
}

// rollOn makes one step of a rolling update, with a maxSurge of a quarter.
func (w *world) rollOn(current *replicaSet, old []*replicaSet) bool {
	count := w.deployment.count
	total := current.count + sum(old, (*replicaSet).wanted)
	room := max(0, count+quarterUp(count)-total)
	size := min(count, current.count+room)
	if size != current.count {
		return w.resizeForDeployment(current, size)
	}

	least := count - w.maxUnavailable(count)
	unready := total - least - (current.count - current.ready)
	// Kubernetes goes no further while an old ReplicaSet's status still counts pods that it no longer wants.
	statusLags := slices.ContainsFunc(old, func(rs *replicaSet) bool { return rs.ready > rs.count })
	if unready <= 0 || statusLags {
		return true
	}
	spare := current.ready + sum(old, (*replicaSet).available) - least
	return w.shrink(old, unready, func(rs *replicaSet) int32 { return rs.count - rs.ready }) &&
		w.shrink(old, spare, (*replicaSet).wanted)
}

// shrink takes up to so many pods from old ReplicaSets, oldest first.
func (w *world) shrink(old []*replicaSet, budget int32, most func(*replicaSet) int32) bool {
	for _, rs := range old {
		taken := min(budget, most(rs))
		if taken <= 0 {
			continue
		}
		if !w.resizeForDeployment(rs, rs.count-taken) {
			return false
		}
		budget -= taken
	}
	return true
}

func (w *world) deleteDeployment() {
	w.logf("the Deployment is deleted")
	w.deployment = nil
	w.anythingChanged()
}
