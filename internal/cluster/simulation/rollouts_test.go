package simulation

import "time"

const (
	argoRollouts  = "rollouts-controller"
	progressively = "progressively"
	onSuccess     = "onsuccess"

	healthy = "Healthy"
)

// rollout is a basic canary that refers to the Deployment. It has no pod unavailable in a release.
type rollout struct {
	object
	// deleted is when a deletion in the foreground began, or 0.
	deleted time.Duration
	status  rolloutStatus
	// promoted is the release that a person has let past the pause.
	promoted int
	// scaledBy is who has given it its count, if that was no manifest.
	scaledBy string
	queue    queue
}

type rolloutStatus struct {
	workloadStatus
	observedDeployment int64
	phase              string
	revision           int
	// stable and current are releases.
	stable, current int
}

func (r *rollout) deleting() bool   { return r.deleted > 0 }
func (r *rollout) available() int32 { return r.status.available }

func (r *rollout) wanted() int32 {
	if r.count == absent {
		return 1
	}
	return r.count
}

func (w *world) syncRollouts() {
	if w.deployment == nil || w.now < w.stalledUntil {
		return
	}
	for _, r := range w.rollouts {
		if r.queue.take(w.now) && !r.deleting() {
			r.queue.retry(w.now, w.syncRollout(r))
		}
	}
}

// syncRollout is Argo Rollouts. It reports whether its writes to ReplicaSets were allowed.
func (w *world) syncRollout(r *rollout) bool {
	if r.count == absent {
		return w.edit(argoRollouts, &r.object, func(c *content) { c.count = 1 }) == nil
	}
	d, status := w.deployment, r.status
	status.observedDeployment, status.current = d.generation, d.template
	ofRelease := func(template int) *replicaSet {
		return find(w.ownedBy(r.uid), func(rs *replicaSet) bool { return rs.template == template })
	}
	current := ofRelease(d.template)
	if current == nil {
		current = w.createReplicaSet(r.object, d.template)
	}
	status.revision = current.revision
	stable := ofRelease(status.stable)
	waits := w.pauses && r.promoted != d.template && stable != nil && stable != current
	if stable == nil || (!waits && current.ready >= r.count) {
		stable, status.stable = current, d.template
	}

	size := r.count
	if waits {
		size = quarterUp(r.count)
	}
	shrinks := size < current.count
	if !w.resizeForRollout(r, current, size) {
		return false
	}
	if status.revision == 1 {
		w.scaleDeploymentFor(r, shrinks)
	}
	if !w.shrinkOlder(r, current, stable) {
		return false
	}

	paused := waits && current.ready >= size
	status.workloadStatus = w.nextStatus(r.object, r.status.workloadStatus, current, paused, &r.queue)
	switch {
	case status.timedOut:
		status.phase = "Degraded"
	case paused:
		status.phase = "Paused"
	case status.complete(r.count) && stable == current:
		status.phase = healthy
	default:
		status.phase = "Progressing"
	}
	if status != r.status {
		r.status = status
		w.objectChanged(&r.object)
	}
	return true
}

func (w *world) resizeForRollout(r *rollout, rs *replicaSet, count int32) bool {
	return count == rs.count && !rs.active() || w.resize(rs, count, r.count, 0)
}

// shrinkOlder leaves the older ReplicaSets the pods that the newer ones do not have ready yet.
func (w *world) shrinkOlder(r *rollout, current, stable *replicaSet) bool {
	missing := max(0, r.count-min(current.ready, current.count))
	if stable != current {
		if !w.resizeForRollout(r, stable, missing) {
			return false
		}
		missing -= min(stable.ready, missing)
	}
	for _, rs := range w.ownedBy(r.uid) {
		if rs == current || rs == stable {
			continue
		}
		size := min(rs.ready, rs.count, missing)
		if !w.resizeForRollout(r, rs, size) {
			return false
		}
		missing -= size
	}
	return true
}

// scaleDeploymentFor happens on every reconcile of revision 1, and goes by the status of the one before.
func (w *world) scaleDeploymentFor(r *rollout, shrinks bool) {
	var count int32
	switch {
	case r.scaleDown != progressively && r.scaleDown != onSuccess:
		return
	case r.status.phase == healthy:
	case r.scaleDown == progressively && (r.available() > 0 || shrinks):
		count = max(0, r.count-r.available())
	default:
		return
	}
	if count == w.deployment.count {
		return
	}
	if err := w.edit(argoRollouts, &w.deployment.object, func(c *content) { c.count = count }); err != nil {
		w.logf("Argo Rollouts cannot scale the Deployment: %v", err)
	}
}

func (w *world) deleteRollout(r *rollout, foreground bool) {
	switch {
	case r.deleting():
	case foreground:
		w.logf("%s is being deleted", r)
		r.deleted = w.now
		r.generation++
		w.anythingChanged()
	default:
		w.removeRollout(r)
	}
}

func (w *world) removeRollout(r *rollout) {
	w.logf("%s is gone", r)
	w.rollouts = filter(w.rollouts, func(other *rollout) bool { return other != r })
	w.anythingChanged()
}
