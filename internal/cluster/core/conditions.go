package core

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// Condition returns the Deployment's condition of this type, or nil.
func Condition(d *appsv1.Deployment, kind string) *appsv1.DeploymentCondition {
	for i := range d.Status.Conditions {
		if string(d.Status.Conditions[i].Type) == kind {
			return &d.Status.Conditions[i]
		}
	}
	return nil
}

// Record is a change to standdown's conditions on a Deployment. It is empty when they are right.
type Record struct {
	Set    []appsv1.DeploymentCondition
	Remove []string
}

// Empty reports whether there is nothing to write.
func (r Record) Empty() bool { return len(r.Set) == 0 && len(r.Remove) == 0 }

// recorder collects the differences from what a Deployment has.
type recorder struct {
	Record
	on  *appsv1.Deployment
	now time.Time
}

// set moves the transition time only when the status changes, so that ages survive new messages.
func (r *recorder) set(kind string, status corev1.ConditionStatus, reason Reason, message string) {
	now := metav1.NewTime(r.now.Truncate(time.Second))
	c := appsv1.DeploymentCondition{
		Type: appsv1.DeploymentConditionType(kind), Status: status, Reason: string(reason), Message: message,
		LastUpdateTime: now, LastTransitionTime: now,
	}
	if old := Condition(r.on, kind); old != nil && old.Status == status {
		if old.Reason == c.Reason && old.Message == message {
			return
		}
		c.LastTransitionTime = old.LastTransitionTime
	}
	r.Set = append(r.Set, c)
}

func (r *recorder) remove(kinds ...string) {
	for _, kind := range kinds {
		if Condition(r.on, kind) != nil {
			r.Remove = append(r.Remove, kind)
		}
	}
}

// Conditions returns what to record once the decision taken on s has been carried out. The changes
// are relative to on, which is s.Deployment or a later copy whose status has moved.
func Conditions(s Snapshot, d Decision, on *appsv1.Deployment, now time.Time) Record {
	r := recorder{on: on, now: now}
	switch d.Reason {
	case Unmanaged:
		// HandedOver alone is what `handover` leaves on a pair that is not managed yet.
		if r.remove(pair.ConditionDrained, pair.ConditionDrainBlocked); !r.Empty() || (s.Replicas() > 0 && !s.onHold()) {
			r.remove(pair.ConditionHandedOver)
		}
	case Restoring, Restored, RestoreTimedOut, Unpaired:
		if waiting := d.Reason == Restoring && d.standby.Restored.IsZero(); !waiting {
			r.remove(pair.ConditionDrained, pair.ConditionDrainBlocked, pair.ConditionHandedOver)
		}
	case Orphaned:
		r.set(pair.ConditionDrained, corev1.ConditionTrue, Orphaned, d.Explain())
		r.remove(pair.ConditionDrainBlocked)
	default:
		r.drained(s, d)
		r.blocked(d)
		r.handedOver(s, d)
	}
	if d.tends {
		r.standby(d.standby)
	}
	return r.Record
}

func (r *recorder) standby(record *Standby) {
	if record == nil {
		r.remove(pair.ConditionStandby)
		return
	}
	status, reason := corev1.ConditionFalse, Reason("CountsKept")
	if len(record.Rollouts) > 0 {
		status, reason = corev1.ConditionTrue, Drained
	}
	if !record.Left.IsZero() {
		reason = Restoring
	}
	// Numbers, strings and times always encode.
	message, _ := json.Marshal(record)
	r.set(pair.ConditionStandby, status, reason, string(message))
}

// HandedOver returns the record that the Deployment is at 0 behind its Healthy Rollouts.
func HandedOver(s Snapshot, now time.Time) Record {
	r := recorder{on: s.Deployment, now: now}
	r.handedOver(s, Decision{Reason: Drained})
	return r.Record
}

// inconclusive reasons say nothing about whether a block still stands.
func (r Reason) inconclusive() bool {
	return r == StatusStale || r == Unreadable || r == RolloutNotHealthy
}

func (r *recorder) drained(s Snapshot, d Decision) {
	replicas := s.Replicas()
	if d.Scale != nil {
		replicas = *d.Scale
	}
	if replicas == 0 {
		r.set(pair.ConditionDrained, corev1.ConditionTrue, Drained, "at 0 behind "+s.rolloutNames())
		return
	}
	// Every change of count makes the status stale for a moment; the reason before it says more.
	if old := Condition(r.on, pair.ConditionDrained); d.Reason == StatusStale && old != nil && old.Status == corev1.ConditionFalse {
		return
	}
	message := d.Explain()
	if d.Scale == nil && d.Reason != WriteRefused {
		message = fmt.Sprintf("at %d, set by %s: %s", replicas, Writer(s.Deployment), message)
	}
	r.set(pair.ConditionDrained, corev1.ConditionFalse, d.Reason, message)
}

func (r *recorder) blocked(d Decision) {
	switch {
	case d.Reason.Blocks():
		r.set(pair.ConditionDrainBlocked, corev1.ConditionTrue, d.Reason, d.Explain())
	case !d.Reason.inconclusive():
		r.remove(pair.ConditionDrainBlocked)
	}
}

func (r *recorder) handedOver(s Snapshot, d Decision) {
	rollouts := make([]string, len(s.Rollouts))
	for i := range s.Rollouts {
		rollouts[i] = s.Rollouts[i].Name + " " + uidMark(&s.Rollouts[i])
	}
	switch {
	case d.Reason == Drained && s.Healthy():
		r.set(pair.ConditionHandedOver, corev1.ConditionTrue, Drained, "handed over to "+strings.Join(rollouts, ", "))
	case d.Reason == HandingOver && d.Scale != nil:
		// Only a count that this hand-over lowered may be raised by it again.
		r.set(pair.ConditionHandedOver, corev1.ConditionFalse, HandingOver, "being handed over to "+strings.Join(rollouts, ", "))
	case d.Reason == Stepping && d.Scale != nil:
		r.set(pair.ConditionHandedOver, corev1.ConditionFalse, Stepping, fmt.Sprintf("being handed over to %s in steps, now at %d", strings.Join(rollouts, ", "), *d.Scale))
	case s.Desired() == 0 && s.serving() > 0 && !s.onHold():
		// The Deployment is the service again, so the Rollouts' size has to be judged anew.
		r.remove(pair.ConditionHandedOver)
	}
}
