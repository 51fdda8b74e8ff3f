package core

import (
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// track notes in the record what a later row will need, and says when to look again.
func (t *stepper) track() {
	switch t.standby.Phase {
	case Covered:
		t.trackRollouts()
		t.trackRaise()
	case Leaving:
		t.why = t.explain(t.cause())
		t.dueAt(t.standby.Left.Add(t.Grace))
		return
	case Idle:
		t.trackOldZero()
		// Nothing is owed to a Deployment that git keeps at 0, but `handback` needs a count if its Rollouts go.
		wanted := t.withoutTerminating().Desired()
		if t.Replicas() == 0 && t.restore == 0 && wanted > 0 && wanted != t.standby.Replicas {
			t.standby.Replicas, t.standby.Resized = wanted, t.now
		}
	}
	if t.restore == 0 {
		t.trackSize()
	}
	if t.owner == "" {
		t.owner = t.ownerOfZero()
	}
}

func (t *stepper) trackRollouts() {
	r, present := &t.standby, t.withoutTerminating()
	if t.rolloutMissing() && !present.fullyAvailable() {
		// The record stays that of the Rollout that went, until its successors serve.
		if r.Left.IsZero() {
			r.Left = t.now
		}
		t.dueAt(t.successorsDeadline())
		return
	}
	r.OwnedZero = t.draining || len(ownership.Owners(t.Deployment)) > 0
	if r.Seen.Before(t.WatchedSince) {
		r.Seen = t.now
	}
	// A further Rollout counts once it has its pods. In a rename, it is there for a moment beside the one that it replaces.
	present.Rollouts = slices.DeleteFunc(present.Rollouts, func(further pair.Rollout) bool {
		return !r.Names(further.UID) && further.Status.AvailableReplicas < further.Desired()
	})
	resized := t.now
	if further := present.FirstRollout(func(o *pair.Rollout) bool { return !r.Names(o.UID) }); further != nil {
		resized = latest(r.Resized, further.CreationTimestamp.UTC())
	}
	r.Rollouts = present.rolloutIDs()
	r.Left = time.Time{}
	serving := max(present.Desired(), t.handedOverPods())
	// The sync that removes a Rollout may remove its autoscaler first.
	r.Autoscaled = len(t.Autoscalers) > 0 || (r.Autoscaled && r.Replicas == serving)
	if r.Replicas != serving {
		r.Replicas, r.Resized = serving, resized
	}
}

func (t *stepper) trackRaise() {
	raised := t.standby.Raised
	switch {
	case !raised.known():
	case t.now.Before(raised.At.Add(t.Grace)):
		t.dueAt(raised.At.Add(t.Grace))
	case t.Stale() != nil:
		t.dueAt(raised.At.Add(t.longGrace()))
	default:
		t.standby.Raised = AskedCount{}
	}
}

// trackSize notes the sizes below which the pair must not fall.
func (t *stepper) trackSize() {
	r, present := &t.standby, t.withoutTerminating()
	// The Deployment's status does not count the pods that were handed over while they are kept.
	r.Needed = min(max(r.Needed, t.handedOverPods()), t.Replicas())
	if len(present.Rollouts) == 0 || min(present.Available(), present.Desired()) >= r.Needed {
		r.Needed = 0
	}
	// Pods that are still starting set no floor, so a guard that stays out of reach starts no fight with Argo Rollouts.
	blocked := t.enforcing() && present.managed() && !t.onHold() && (t.tooSmall() || t.stepping())
	r.Floor = 0
	if blocked && t.availablePods() == t.Replicas() {
		r.Floor = t.Replicas()
	}
}
