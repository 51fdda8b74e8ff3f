package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/scope"
)

// PodsVerdict is what the guard makes of a deletion or a lowering of a ReplicaSet.
type PodsVerdict struct {
	// Why completes "its pods stay", and is empty if the request passes.
	Why string
	// Observed says that the request passes only because of the mode.
	Observed bool
	// HandOver, if it has a UID, is what to note on the ReplicaSet as it is given to the Deployment.
	HandOver HandOverMark
}

// Denies reports whether the request is denied.
func (r PodsVerdict) Denies() bool { return r.Why != "" && !r.Observed }

// JudgeDeletion judges the deletion of a ReplicaSet.
func JudgeDeletion(s Snapshot, rs ReplicaSet, p Policy, now time.Time) PodsVerdict {
	stored := newInput(s.With(rs), p, now)
	in, _ := stored.withRecordsUpdated()
	r, _ := in.deletionVerdict(rs)
	if r.HandOver.UID != "" && !stored.replaceExpectedUntil().IsZero() {
		r.HandOver = HandOverMark{}
	}
	return r
}

// deletionVerdict also returns when a verdict that only waits will end.
func (in input) deletionVerdict(rs ReplicaSet) (r PodsVerdict, until time.Time) {
	from, left := in.leftBehind(rs)
	switch {
	case in.leavesPodsAlone(rs):
		return PodsVerdict{}, until
	case rs.IsHandedOver() && rs.Owner == in.Deployment.UID && in.now.Before(rs.Handed.At.Add(in.Grace)):
		// The garbage collector may have sent this before it saw the new owner.
		return PodsVerdict{Why: "because they now belong to Deployment " + in.Deployment.Name}, until
	case !left || !from.getsTraffic(rs):
		return PodsVerdict{}, until
	case in.wantsPods():
		r = PodsVerdict{Why: "and now belong to Deployment " + in.Deployment.Name, HandOver: HandOverMark{Rollout: from.Name, UID: from.UID, At: in.now}}
	case in.now.Before(in.countExpectedUntil(from, rs)):
		until = in.countExpectedUntil(from, rs)
		r = PodsVerdict{Why: "for a moment, in case the same sync gives Deployment " + in.Deployment.Name + " a count"}
	default:
		return PodsVerdict{}, until
	}
	if !in.keepsPods() {
		return in.onlyObserved(r.Why), time.Time{}
	}
	return r, until
}

// onlyObserved is the verdict in a mode that keeps no pods. Outside the scope, not even that is said.
func (in input) onlyObserved(why string) PodsVerdict {
	if in.Mode == scope.Outside {
		return PodsVerdict{}
	}
	return PodsVerdict{Why: why, Observed: true}
}

// countExpectedUntil goes by the ReplicaSet's own mark too, so that the wait ends even if the record cannot be written.
func (in input) countExpectedUntil(from PairedRollout, rs ReplicaSet) time.Time {
	since := from.Left
	if since.Equal(in.now) {
		since = earliest(since, rs.Kept.Since)
	}
	return since.Add(in.Grace)
}

// wantsPods reports whether anything in the pair will take the place of the pods of a Rollout that went.
func (in input) wantsPods() bool {
	return in.Replicas() > 0 || in.restoring || in.withoutTerminating().Desired() > 0
}

// keepsPods reports whether the mode hands over and keeps, or something that it began has to be finished.
func (in input) keepsPods() bool {
	stored, _ := StandbyOf(in.Deployment)
	begun := stored.Phase != Idle || !stored.Restored.IsZero()
	return in.Mode.KeepsPods() || (begun && in.Mode != scope.Outside) || slices.ContainsFunc(in.ReplicaSets, ReplicaSet.IsKept)
}

// handedOverWait says why a ReplicaSet that was handed over must not shrink yet.
func (in input) handedOverWait(rs ReplicaSet) (wait, bool) {
	present := in.withoutTerminating()
	from, _ := in.paired.rollout(rs.Handed.UID)
	gone := latest(from.Gone, rs.Handed.At)
	if in.rollout(rs.Handed.UID) != nil {
		gone = in.now
	}
	// A finalizer can stop a Rollout's deletion for good.
	settled := earliest(gone.Add(in.Grace), rs.Handed.At.Add(in.deploymentDeadline()))
	// Steps that have begun go on to the end, so this goes by the pods that there were at first.
	oldPods := max(in.paired.Change.OldPods, in.handedOverPods())
	// In the middle of a drain the Deployment's count is taken up by pods of its own.
	forSuccessors := present.Desired() > 0 && (in.Replicas() < oldPods || in.standby.Phase == Covered)
	switch {
	case in.restoring:
		return wait{why: "until the Deployment is restored"}, true
	case in.now.Before(settled):
		// Argo Rollouts frees its Services and Istio subsets only once the Rollout is gone.
		return wait{why: "until Rollout " + rs.Handed.Rollout + " has been gone for a moment", until: settled}, true
	case in.wantsPods() && !in.ServicesRead:
		return wait{why: "until no Service is known to select them alone"}, true
	case in.wantsPods() && in.Pins[rs.Hash] != "":
		return wait{why: fmt.Sprintf("while Service %s selects them alone; Argo Rollouts frees it", in.Pins[rs.Hash]), until: in.now.Add(pollInterval)}, true
	case !forSuccessors:
		return wait{}, false
	}
	if w, starting := in.waitForSides(in.rolloutSides(""), rs.Handed.At); starting {
		return w, !w.expired || in.restoreFollows()
	}
	if present.Desired() < oldPods && present.canGrow() {
		return wait{why: "and go in steps, so that the autoscaler of " + present.rolloutNames() + " can follow", steps: true}, true
	}
	return wait{}, false
}

// restoreFollows reports whether successors that never serve end in a restore. Its deadline counts from
// another moment than that of the pods, which must not go in between.
func (in input) restoreFollows() bool {
	return in.standby.Phase == Covered && in.rolloutMissing() && in.mayRestore()
}

// NeverKept reports whether a cached snapshot already shows that a ReplicaSet's pods may go, so that no fresh read is needed.
func NeverKept(s Snapshot, rs ReplicaSet, p Policy, now time.Time) bool {
	in := newInput(s.With(rs), p, now)
	in.paired.Rollouts = in.pairedRollouts()
	from, left := in.leftBehind(rs)
	return in.leavesPodsAlone(rs) || (left && !from.getsTraffic(rs)) || (s.Mode == scope.Outside && !in.keepsPods())
}
