package core

import (
	"fmt"
	"reflect"
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// Decision is what to do with a pair, and why.
type Decision struct {
	Reason Reason
	// Message gives the cause, and Next what a person can do about it, if anything.
	Message, Next string
	// Scale is the count to write, or nil.
	Scale *int32
	// Owner is the field manager that is to own the count, changed or not. With none, a new count is standdown's.
	Owner string
	// Due is when the decision may change although nothing else has, or zero.
	Due time.Time
	// Pods is what to do with the pair's ReplicaSets.
	Pods PodsPlan
	// Events are to be written beside the decision's own.
	Events []Event
	// Urgent says that pods are changing sides, so any replica acts, with or without the lease.
	Urgent bool
	// ChangesRecords says that a stored record is out of date.
	ChangesRecords bool

	// records is nil for a caller that keeps none.
	records *records
}

// records are the controller's conditions as they should be. Nil stands for none.
type records struct {
	standby *Standby
	paired  *Paired
	kept    *Event
	// skipDrainConditions leaves the other conditions to the leader, which knows more of a drain than a follower does.
	skipDrainConditions bool
}

// Event is something that people should hear of.
type Event struct {
	Warning bool
	Reason  Reason
	Message string
}

// Writes reports whether the decision changes the count or its owner.
func (d Decision) Writes() bool { return d.Scale != nil || d.Owner != "" }

// Lowers reports whether the decision takes pods from the snapshot's Deployment.
func (d Decision) Lowers(s Snapshot) bool { return d.Scale != nil && *d.Scale < s.Replicas() }

// Explain joins the cause and the next step.
func (d Decision) Explain() string {
	if d.Next == "" {
		return d.Message
	}
	return d.Message + "; " + d.Next
}

// Refused is the outcome of a decision whose write the API server turned down.
func (d Decision) Refused(s Snapshot, cause error) Decision {
	refused := Decision{
		Reason:  WriteRefused,
		Message: fmt.Sprintf("scaling from %d, set by %s, to %d was refused: %v", s.Replicas(), ownership.Writer(s.Deployment), *d.Scale, cause),
		Next:    "let standdown patch deployments/scale, in RBAC and in admission policies",
		Pods:    d.Pods, Urgent: d.Urgent,
	}
	if d.records != nil {
		// The next pass has to find the restore still to be made.
		refused.records = &records{standby: storedStandby(s), paired: d.records.paired, kept: d.records.kept}
	}
	return refused
}

// input is a snapshot with its records decoded.
type input struct {
	Snapshot
	Policy
	now     time.Time
	standby Standby
	paired  Paired
	// restoring says that the Deployment is about to get its count back.
	restoring bool
	// draining says that the decision being made lowers the count.
	draining bool
}

func newInput(s Snapshot, p Policy, now time.Time) input {
	in := input{Snapshot: s, Policy: p.withDefaults(), now: now.UTC().Truncate(time.Millisecond)}
	in.standby, _ = StandbyOf(s.Deployment)
	in.paired, _ = PairedOf(s.Deployment)
	return in
}

// withRecordsUpdated returns the input with its records brought up to date, and what the way back asks for.
func (in input) withRecordsUpdated() (input, action) {
	in.paired.Rollouts = in.pairedRollouts()
	next, act := step(in.standby, in)
	in.standby = next
	in.restoring = next.Phase == Leaving || act.restore > 0
	return in, act
}

// Decide returns what to do with a pair.
func Decide(s Snapshot, p Policy, now time.Time) Decision {
	stored := newInput(s, p, now)
	if !p.Restores {
		return stored.drainDecision()
	}
	until := stored.replaceExpectedUntil()
	if !until.IsZero() {
		unchanged := &records{standby: storedStandby(s), paired: storedPaired(s), kept: storedKept(s), skipDrainConditions: true}
		return Decision{Reason: HandingBack, Message: stored.whyRolloutIsGoing(), Due: until, records: unchanged}
	}
	in, act := stored.withRecordsUpdated()
	d := in.countDecision(act)
	if d.Lowers(s) {
		// The record is written with the drain, since the Rollout may go before the next pass.
		stored.draining = true
		in, _ = stored.withRecordsUpdated()
	}
	d.records = &records{standby: in.standbyToStore(), skipDrainConditions: p.Follower && d.Reason != Restored}
	if p.Guarded {
		in.addPods(&d)
	} else if stored.paired.Format != 0 && stored.paired.Install != p.Install {
		d.records.paired, d.records.kept = storedPaired(s), storedKept(s)
	}
	d.Urgent = d.Urgent || in.restoring || !in.standby.Left.IsZero() || !stored.standby.Left.IsZero()
	d.ChangesRecords = !reflect.DeepEqual(d.records.standby, storedStandby(s)) || !reflect.DeepEqual(d.records.paired, storedPaired(s))
	return d
}

// countDecision puts the way back before the rules of the drain.
func (in input) countDecision(act action) (d Decision) {
	switch {
	case act.restore > 0:
		d = Decision{Reason: Restored, Message: act.why, Scale: &act.restore}
	case in.restoring:
		d = Decision{Reason: Restoring, Message: act.why + "; waiting a moment, in case the same sync changes more"}
	case in.Mode == scope.Outside:
		d = Decision{Reason: OutOfScope, Message: "it is outside standdown's scope"}
	default:
		d = in.drainDecision()
	}
	if d.Scale == nil || d.Reason == Restored {
		d.Owner = act.owner
	}
	d.Events, d.Due = act.events, earliest(d.Due, act.due)
	return d
}

// drainDecision is the first rule's decision, as far as the mode, the lease and the cluster's policies allow it.
func (in input) drainDecision() Decision {
	d := firstMatch(in)
	switch {
	case d.Scale == nil:
		return d
	case in.Mode != scope.Enforce:
		return Decision{
			Reason:  Doubled,
			Message: fmt.Sprintf("the mode is %s, and enforce would scale it from %d to %d", in.Mode, in.Replicas(), *d.Scale),
			Next:    "label the namespace " + pair.LabelMode + "=enforce",
		}
	case in.Follower:
		return Decision{Reason: Doubled, Message: "the replica that holds the lease scales it"}
	case in.PolicyRefusal != "" && d.Lowers(in.Snapshot):
		return Decision{
			Reason:  PolicyRefuses,
			Message: fmt.Sprintf("at %d, every later write of it would fail: %s", *d.Scale, in.PolicyRefusal),
			Next:    "exempt the Deployment from that policy",
		}
	default:
		return d
	}
}

// replaceWait is how long Argo CD is given to get from its prune to its replace.
const replaceWait = 2 * time.Second

// replaceExpectedUntil is when to stop waiting for the sync that prunes a Rollout to replace the
// Deployment, or zero. A replace fails if the Deployment's status changes under it, as any write of ours would make it.
func (in input) replaceExpectedUntil() time.Time {
	pruned := in.FirstRollout(terminating)
	last, _ := ownership.LastDeploy(in.Deployment)
	if pruned == nil || last.Manager != ownership.ArgoCDReplace {
		return time.Time{}
	}
	// The API server's times are cut to the second.
	until := pruned.DeletionTimestamp.Add(replaceWait + time.Second)
	if !in.now.Before(until) || !ownership.TimeOf(last).Before(pruned.DeletionTimestamp.Time) {
		return time.Time{}
	}
	return until
}

// earliest takes zero for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
