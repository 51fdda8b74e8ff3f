package core

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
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

// ConditionChanges are changes to standdown's conditions on a Deployment. There are none when those are right.
type ConditionChanges struct {
	Set    []appsv1.DeploymentCondition
	Remove []string
}

// Empty reports whether there is nothing to write.
func (r ConditionChanges) Empty() bool { return len(r.Set) == 0 && len(r.Remove) == 0 }

// recorder collects the differences from what a Deployment has.
type recorder struct {
	ConditionChanges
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
	old := Condition(r.on, kind)
	if old != nil && old.Status == status {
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
func Conditions(s Snapshot, d Decision, on *appsv1.Deployment, now time.Time) ConditionChanges {
	r := recorder{on: on, now: now}
	if d.records != nil {
		r.standby(d.records.standby)
		r.paired(d.records.paired)
		r.kept(d.records.kept)
	}
	if d.records == nil || !d.records.skipDrainConditions {
		r.drain(s, d)
	}
	return r.ConditionChanges
}

// drain records the three conditions of the drain.
func (r *recorder) drain(s Snapshot, d Decision) {
	switch d.Reason {
	case Unmanaged:
		// HandedOver alone is what `handover` leaves on a pair that is not managed yet.
		wasManaged := Condition(r.on, pair.ConditionDrained) != nil || Condition(r.on, pair.ConditionDrainBlocked) != nil
		r.remove(pair.ConditionDrained, pair.ConditionDrainBlocked)
		if wasManaged || (s.Replicas() > 0 && !s.onHold()) {
			r.remove(pair.ConditionHandedOver)
		}
	case Restoring:
	case Restored, Unpaired, OutOfScope:
		r.remove(pair.ConditionDrained, pair.ConditionDrainBlocked, pair.ConditionHandedOver)
	case Orphaned:
		r.say(pair.ConditionDrained, corev1.ConditionTrue, Orphaned, d.Explain())
		r.remove(pair.ConditionDrainBlocked)
	default:
		r.drained(s, d)
		r.blocked(d)
		r.wayIn(s, d)
	}
}

// MessagePrefix starts a condition's message, so that whoever describes the Deployment sees where it comes from.
const MessagePrefix = "standdown: "

func (r *recorder) say(kind string, status corev1.ConditionStatus, reason Reason, message string) {
	r.set(kind, status, reason, MessagePrefix+message)
}

func (r *recorder) standby(record *Standby) {
	if record == nil {
		r.remove(pair.ConditionStandby)
		return
	}
	// Numbers, strings and times always encode.
	message, _ := json.Marshal(record)
	switch record.Phase {
	case Covered:
		r.set(pair.ConditionStandby, corev1.ConditionTrue, Drained, string(message))
	case Leaving:
		r.set(pair.ConditionStandby, corev1.ConditionTrue, Restoring, string(message))
	default:
		r.set(pair.ConditionStandby, corev1.ConditionFalse, "CountsKept", string(message))
	}
}

func (r *recorder) paired(record *Paired) {
	if record == nil {
		r.remove(pair.ConditionPaired)
		return
	}
	message, _ := json.Marshal(record)
	r.set(pair.ConditionPaired, corev1.ConditionTrue, "Guarded", string(message))
}

func (r *recorder) kept(state *Event) {
	if state == nil {
		r.remove(pair.ConditionPodsKept)
		return
	}
	r.set(pair.ConditionPodsKept, corev1.ConditionTrue, state.Reason, state.Message)
}

// WayInDone returns the changes which record that the Deployment is at 0 behind its Healthy Rollouts.
func WayInDone(s Snapshot, now time.Time) ConditionChanges {
	r := recorder{on: s.Deployment, now: now}
	r.wayIn(s, Decision{Reason: Drained})
	return r.ConditionChanges
}

func (r *recorder) drained(s Snapshot, d Decision) {
	replicas := s.Replicas()
	if d.Scale != nil {
		replicas = *d.Scale
	}
	if replicas == 0 {
		r.say(pair.ConditionDrained, corev1.ConditionTrue, Drained, "at 0 behind "+s.rolloutNames())
		return
	}
	// Every change of count makes the status stale for a moment; the reason before it says more.
	old := Condition(r.on, pair.ConditionDrained)
	if d.Reason == StatusStale && old != nil && old.Status == corev1.ConditionFalse {
		return
	}
	message := d.Explain()
	if d.Scale == nil && d.Reason != WriteRefused {
		message = fmt.Sprintf("at %d, set by %s: %s", replicas, ownership.Writer(s.Deployment), message)
	}
	r.say(pair.ConditionDrained, corev1.ConditionFalse, d.Reason, message)
}

func (r *recorder) blocked(d Decision) {
	switch {
	case d.Reason.Blocks():
		r.say(pair.ConditionDrainBlocked, corev1.ConditionTrue, d.Reason, d.Explain())
	case !d.Reason.Inconclusive():
		r.remove(pair.ConditionDrainBlocked)
	}
}

// wayIn records how far the way in has come.
func (r *recorder) wayIn(s Snapshot, d Decision) {
	rollouts := make([]string, len(s.Rollouts))
	for i := range s.Rollouts {
		rollouts[i] = s.Rollouts[i].Name + " " + uidMark(&s.Rollouts[i])
	}
	switch {
	case d.Reason == Drained && s.Healthy():
		r.say(pair.ConditionHandedOver, corev1.ConditionTrue, Drained, "handed over to "+strings.Join(rollouts, ", "))
	case d.Reason == HandingOver && d.Scale != nil:
		// Only a count that standdown lowered for this Rollout may be raised again if it loses pods.
		r.say(pair.ConditionHandedOver, corev1.ConditionFalse, HandingOver, "being handed over to "+strings.Join(rollouts, ", "))
	case d.Reason == Stepping && d.Scale != nil:
		r.say(pair.ConditionHandedOver, corev1.ConditionFalse, Stepping, fmt.Sprintf("being handed over to %s in steps, now at %d", strings.Join(rollouts, ", "), *d.Scale))
	case s.Desired() == 0 && s.availablePods() > 0 && !s.onHold():
		// The Deployment is the service again, so the Rollouts' size has to be judged anew.
		r.remove(pair.ConditionHandedOver)
	}
}
