package core

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// wait is what the pods of a ReplicaSet are kept for.
type wait struct {
	// why completes "its pods stay".
	why string
	// until is when to look again although nothing has changed, or zero.
	until time.Time
	// expired says that the other side has passed its progress deadline.
	expired bool
	// steps says that the pods go a few at a time.
	steps bool
}

// JudgeLowering judges an owner's write that lowers a ReplicaSet, which is given as it was before.
// ownerCount is the count that the owner says it has.
func JudgeLowering(s Snapshot, rs ReplicaSet, ownerCount int32, p Policy, now time.Time) PodsVerdict {
	in, _ := newInput(s.With(rs), p, now).withRecordsUpdated()
	if rs.IsHandedOver() && !in.leavesPodsAlone(rs) && ownerCount < in.Replicas() {
		return PodsVerdict{Why: "because the Deployment's controller has not seen its new count yet"}
	}
	w, keeps := in.waitOf(rs)
	switch {
	case !keeps:
		return PodsVerdict{}
	case in.keepsPods():
		return PodsVerdict{Why: w.why}
	default:
		return in.onlyObserved(w.why)
	}
}

// waitOf says why a ReplicaSet must not shrink yet.
func (in input) waitOf(rs ReplicaSet) (wait, bool) {
	if in.leavesPodsAlone(rs) {
		return wait{}, false
	}
	if !rs.IsHandedOver() || !rs.IsKept() {
		return in.emptiedWait(rs)
	}
	w, keeps := in.handedOverWait(rs)
	// Once it is let go it is the Deployment's like any other, and must not be marked again at once.
	if next, kept := in.emptiedWait(rs); !keeps && kept {
		return next, true
	}
	return w, keeps
}

// emptiedWait says why a ReplicaSet must not shrink although a manifest has taken the pods from its side.
func (in input) emptiedWait(rs ReplicaSet) (wait, bool) {
	emptied, isEmptied := in.emptiedAt(rs)
	if !isEmptied {
		return wait{}, false
	}
	others := in.rolloutSides(rs.Owner)
	replacements := availableOn(others)
	if rs.Owner != in.Deployment.UID {
		if in.restoring {
			return wait{why: "until the Deployment is restored"}, true
		}
		others = append(others, in.deploymentSide())
		// The same sync may be about to empty the other Rollouts too.
		replacements = in.deploymentSide().has
	}
	if w, starting := in.waitForSides(others, emptied); starting {
		return w, !w.expired
	}
	// A sync writes the Deployment before the Rollout, which may not exist yet. The API server's times are cut to the second.
	graceEnds := emptied.Add(in.Grace + time.Second)
	unpaired := len(in.Rollouts) == 0
	if !in.now.Before(graceEnds) || replacements >= rs.Replicas || (unpaired && in.LeaveUnpaired) {
		return wait{}, false
	}
	return wait{why: "for a moment, in case the same sync starts others in their place", until: graceEnds}, true
}

// emptiedAt is when a manifest took the pods from the side that owns a ReplicaSet, if one did and they are still there.
func (in input) emptiedAt(rs ReplicaSet) (time.Time, bool) {
	var owner metav1.Object = in.Deployment
	count := in.Replicas()
	_, autoscaled := in.deploymentAutoscaler(KindHPA)
	if rs.Owner != in.Deployment.UID {
		r := in.rollout(rs.Owner)
		if r == nil || terminating(r) {
			return time.Time{}, false
		}
		owner, count = r, r.Desired()
		_, autoscaled = in.rolloutAutoscaler(r, KindHPA)
	}
	writer, owned := ownership.WriterEntry(owner)
	tool, deployed := ownership.LastDeploy(owner)
	switch {
	case count > 1 || (count == 1 && rs.OwnerCount == 1):
		return time.Time{}, false
	case owned && ownership.FromManifest(owner, writer):
		return ownership.TimeOf(writer), count == 0 || !statesCount(owner, writer)
	case count == 0 || !deployed:
		return time.Time{}, false
	}
	// A count that a server-side apply drops has no owner, until Argo Rollouts writes a Rollout's 1. So may one
	// from /scale, so this is taken for a manifest's only if the lowering follows an apply at once.
	defaulted := (!owned && !autoscaled) || (rs.Owner != in.Deployment.UID && writer.Manager == pair.RolloutsFieldManager)
	began := cmp.Or(rs.Kept.Since, in.now)
	return ownership.TimeOf(tool), defaulted && began.Before(ownership.TimeOf(tool).Add(in.Grace+time.Second))
}

// statesCount reports whether a 1 is known to stand in the manifest, and not to be the default.
func statesCount(o metav1.Object, writer ownership.Entry) bool {
	applied, _ := LastAppliedCount(o)
	return ownership.IsApply(writer) || applied == 1
}

// side is the Deployment or a Rollout, as the one that takes over.
type side struct {
	name            string
	wants, has      int32
	progressTimeout time.Duration
}

func (in input) deploymentSide() side {
	own := max(0, in.Deployment.Status.AvailableReplicas-in.handedOverPods())
	return side{"Deployment " + in.Deployment.Name, in.Replicas(), min(own, in.Replicas()), in.deploymentDeadline()}
}

// rolloutSides counts pods by ReplicaSet, since Argo Rollouts writes no status while a write of its own is denied.
func (in input) rolloutSides(except types.UID) (sides []side) {
	for _, r := range in.withoutTerminating().Rollouts {
		if r.UID != except {
			has := in.availableIn(func(rs ReplicaSet) bool { return rs.Owner == r.UID })
			sides = append(sides, side{"Rollout " + r.Name, r.Desired(), min(has, r.Desired()), progressDeadline(r.Spec.ProgressDeadlineSeconds)})
		}
	}
	return sides
}

func availableOn(sides []side) (pods int32) {
	for _, s := range sides {
		pods += s.has
	}
	return pods
}

// waitForSides waits for the first side that is starting, until it has gained no pod for its progress deadline.
func (in input) waitForSides(sides []side, since time.Time) (w wait, starting bool) {
	for _, s := range sides {
		if s.has >= s.wants {
			continue
		}
		w = wait{why: fmt.Sprintf("until %s has its pods: %d of %d are available", s.name, s.has, s.wants)}
		deadline := latest(since, in.paired.Change.Gained).Add(s.progressTimeout)
		if in.now.Before(deadline) {
			w.until = deadline
		} else {
			w.expired = !in.onHold() || in.paired.Change.Since.IsZero()
		}
		return w, true
	}
	return wait{}, false
}

// progressDeadline has the default that a Deployment and a Rollout share.
func progressDeadline(seconds int32) time.Duration {
	return time.Duration(cmp.Or(seconds, 600)) * time.Second
}

func (s Snapshot) deploymentDeadline() time.Duration {
	if seconds := s.Deployment.Spec.ProgressDeadlineSeconds; seconds != nil {
		return progressDeadline(*seconds)
	}
	return progressDeadline(0)
}

// rolloutsDeadline is the longest of the Rollouts' progress deadlines.
func (s Snapshot) rolloutsDeadline() (longest time.Duration) {
	for i := range s.Rollouts {
		longest = max(longest, progressDeadline(s.Rollouts[i].Spec.ProgressDeadlineSeconds))
	}
	return longest
}
