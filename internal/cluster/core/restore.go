package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/pair"
)

const (
	// DefaultGiveUpAfter is how long a restored Deployment has to serve.
	DefaultGiveUpAfter = 5 * time.Minute
	// deletionGrace lets the deletion of a whole app reach the Deployment too, before pods start for nothing.
	deletionGrace = 3 * time.Second
	// giveBackWindow is how long a count that was taken away is taken for part of the same change.
	giveBackWindow = 10 * time.Minute
)

// departed reports whether the Rollouts that served in the Deployment's place have gone, with none
// to take over from them.
func (s Snapshot) departed(record Standby) bool {
	standing := s.standing()
	gone := slices.ContainsFunc(record.Rollouts, func(served Served) bool {
		return standing.FirstRollout(func(r *pair.Rollout) bool { return r.UID == served.UID }) == nil
	})
	remains := standing.FirstRollout(func(r *pair.Rollout) bool { return record.Names(r.UID) && r.Status.AvailableReplicas > 0 }) != nil
	replaced := standing.Desired() > 0 && standing.Available() >= standing.Desired()
	return gone && !remains && !replaced && !s.Detached
}

func (s Snapshot) mayRestore() bool {
	return s.Deployment.DeletionTimestamp == nil && !s.onHold() && s.Deployment.Annotations[pair.AnnotationRestore] != pair.Never
}

// serves reports whether the Deployment has pods, and all that it wants are available.
func (s Snapshot) serves() bool {
	d := s.Deployment
	return s.Replicas() > 0 && d.Status.ObservedGeneration >= d.Generation && d.Status.AvailableReplicas >= s.Replicas()
}

// lowWater reports whether the count is 0, or is one that a drainer has lowered.
func (s Snapshot) lowWater() bool {
	return s.Replicas() == 0 || slices.ContainsFunc(Owners(s.Deployment), isDrainer)
}

// wayBack brings the Deployment back when its Rollouts go, and keeps their pods until it serves.
func wayBack(in input) (Decision, bool) {
	old, _ := StandbyOf(in.Deployment)
	if !in.Restores || !in.departed(old) || !in.mayRestore() {
		return Decision{}, false
	}
	record, now := in.withCounts(old), in.now.UTC().Truncate(time.Second)
	deleting := in.FirstRollout(func(r *pair.Rollout) bool { return r.DeletionTimestamp != nil })
	if record.Left.IsZero() {
		if record.Left = now; deleting != nil {
			record.Left = deleting.DeletionTimestamp.UTC()
		}
	}
	limit := cmp.Or(in.GiveUpAfter, DefaultGiveUpAfter)
	d := Decision{Reason: Restoring, KeepsPods: true, Due: record.Left.Add(limit), standby: &record}
	want, first := in.RestoreCount(), record.Restored.IsZero()
	// What a person or an autoscaler has set through /scale stands.
	writer, _ := writerEntry(Owners(in.Deployment))
	raise := want > in.Replicas() && (in.lowWater() || (writer.Subresource == "" && writesManifests(writer.Manager)))
	undone := in.Replicas() == 0 && isArgoCD(writer.Manager) && now.Before(record.sameSyncEnds())

	switch {
	case first && raise && in.now.Before(record.Left.Add(deletionGrace)):
		d.Message, d.Due = "its Rollouts are going; waiting a moment, in case it is deleted too", record.Left.Add(deletionGrace)
		if deleting != nil {
			// The time can be read again, and a write now could make the same sync's replace conflict.
			d.standby = &old
		}
	case first || undone:
		d.Message, d.Leaving = "its Rollouts are gone, so it serves in their place", old.Rollouts
		if first {
			record.Restored = now
		}
		if raise {
			d.Reason, d.Scale, d.Owner = Restored, &want, pair.RestoreFieldManager
		}
	case in.Replicas() == 0 || in.serves() || cannotCreatePods(in.Deployment):
		return Decision{}, false
	case !in.now.Before(d.Due):
		return Decision{
			Reason:  RestoreTimedOut,
			Message: fmt.Sprintf("%d of %d pods are available %s after its Rollouts went, so their pods are kept no longer", in.serving(), in.Replicas(), limit),
			Next:    "find out why the Deployment's pods do not turn ready",
		}, true
	default:
		d.Message = fmt.Sprintf("its Rollouts are gone, and %d of its own %d pods are available", in.serving(), in.Replicas())
		d.Leaving = old.Rollouts
	}
	return d, true
}

// cannotCreatePods is a reason to let the Rollouts' pods go, since they may be what fills the quota.
func cannotCreatePods(d *appsv1.Deployment) bool {
	c := Condition(d, string(appsv1.DeploymentReplicaFailure))
	return c != nil && c.Status == corev1.ConditionTrue
}

// giveBack writes the count that a manifest asked for, when the same change turns out to end the
// draining. A sync applies the Deployment before the Rollout, so that count was held or drained.
func giveBack(in input) (Decision, bool) {
	record, recorded := StandbyOf(in.Deployment)
	standing := in.standing()
	if !in.Restores || !recorded || standing.drains() || in.departed(record) || !in.mayRestore() || !in.lowWater() {
		return Decision{}, false
	}
	ask, _ := in.asks(record.Asked)
	// A tool that sees no difference in the count may not apply it again, so its last word stands.
	current := in.now.Sub(ask.At) < giveBackWindow || (skipsUnchanged(ask.Writer) && !renderedStripped(in.Deployment))
	if ask.Replicas <= in.Replicas() || ask.equal(record.Settled) || !current {
		return Decision{}, false
	}
	why := "it is no longer drained"
	if standing.managed() {
		// A Rollout that anyone else has scaled to 0 is switched off.
		if standing.FirstRollout(func(r *pair.Rollout) bool { return countSetBy(r, ask.Writer) }) == nil {
			return Decision{}, false
		}
		why = "no pod is wanted of " + standing.rolloutNames()
	}
	return Decision{
		Reason:  Restored,
		Message: fmt.Sprintf("%s, and %s asked for %d", why, ask.Writer, ask.Replicas),
		Scale:   &ask.Replicas, Owner: pair.RestoreFieldManager,
	}, true
}
