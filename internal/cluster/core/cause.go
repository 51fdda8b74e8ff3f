package core

import (
	"fmt"
	"slices"
	"time"
)

// cause is why the Rollouts no longer cover the Deployment.
type cause int

const (
	noCause cause = iota
	rolloutGone
	drainingEnded
	rolloutsEmptied
	gitRaised
)

func (in input) cause() cause {
	present := in.withoutTerminating()
	_, emptied := present.emptiedByManifest()
	switch {
	case in.rolloutMissing() && !in.successorsCover():
		return rolloutGone
	case !present.managed() && in.standby.Asked.Replicas > 0:
		// With no count to give back, the Rollouts go on covering, and the Deployment is restored when they go.
		return drainingEnded
	case emptied:
		return rolloutsEmptied
	case in.raiseUncovered():
		return gitRaised
	default:
		return noCause
	}
}

// rolloutMissing reports whether a Rollout that covered the Deployment has gone, or is going.
func (in input) rolloutMissing() bool {
	return slices.ContainsFunc(in.standby.Rollouts, func(r RolloutID) bool { return in.departed(r.UID) })
}

// rolloutIDs names the Rollouts as a record does.
func (s Snapshot) rolloutIDs() (ids []RolloutID) {
	for _, r := range s.Rollouts {
		ids = append(ids, RolloutID{Name: r.Name, UID: r.UID})
	}
	return ids
}

// successorsCover reports whether the Rollouts that are left will do in the place of one that went.
func (in input) successorsCover() bool {
	present := in.withoutTerminating()
	needed := in.standby.Replicas
	asked := in.standby.Asked
	if asked.known() {
		needed = min(needed, asked.Replicas)
	}
	// An HPA sleeps while its target is at 0.
	grows := present.rolloutsAutoscaled() && (present.Desired() > 0 || present.autoscaledToZero())
	if len(present.Rollouts) == 0 || (present.Desired() < needed && !grows) {
		return false
	}
	return present.fullyAvailable() || in.standby.Left.IsZero() || in.now.Before(in.successorsDeadline())
}

// successorsDeadline gives successors their time to start only while old pods serve meanwhile.
func (in input) successorsDeadline() time.Time {
	if !in.oldPodsServe() {
		return in.standby.Left.Add(in.Grace)
	}
	return in.standby.Left.Add(in.withoutTerminating().rolloutsDeadline())
}

// raiseUncovered waits for the grace, since one value often sets both sides, and the Rollout comes later in a sync.
func (in input) raiseUncovered() bool {
	raised := in.standby.Raised
	if !raised.known() || in.now.Before(raised.At.Add(in.Grace)) {
		return false
	}
	unanswered := in.Stale() != nil && !in.now.Before(raised.At.Add(in.longGrace()))
	return raised.Short || in.Desired() < raised.Replicas || unanswered
}

// explain gives a cause in words.
func (in input) explain(c cause) string {
	asked := in.standby.Asked
	request := fmt.Sprintf("%s asked for %d", asked.Writer, asked.Replicas)
	present := in.withoutTerminating()
	switch {
	case c == drainingEnded:
		return "it is no longer drained, and " + request
	case c == rolloutsEmptied:
		return "no pod is wanted of " + present.rolloutNames() + ", and " + request
	case c == gitRaised:
		return fmt.Sprintf("%s, and %d pods are available in %s", request, present.Available(), present.rolloutNames())
	case len(present.Rollouts) > 0:
		return fmt.Sprintf("a Rollout has gone, and %d of %d pods are available in %s", present.Available(), present.Desired(), present.rolloutNames())
	default:
		return "its Rollouts are gone, so it serves in their place"
	}
}
