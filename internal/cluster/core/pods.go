package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/scope"
)

const (
	// pollInterval is how often to look at what no watch reports: Services, and pods that cannot be placed.
	pollInterval = 2 * time.Second
	// A refused ReplicaSet backs off for minutes, so it is woken this often, for this long after an old pod has gone.
	wakeInterval, wakeFor = 5 * time.Second, 2 * time.Minute
	// slowAfter is the longest that pods wait with no progress before a Warning says so.
	slowAfter = 2 * time.Minute
)

// PodsPlan is what to do with a pair's ReplicaSets.
type PodsPlan struct {
	// HandOver are given to the Deployment, each with its Handed filled in.
	HandOver []ReplicaSet
	// LetGo are kept no longer. Taking their mark away wakes their owner, whose own retries may have ended.
	LetGo []ReplicaSet
	// Shrink are lowered through /scale, each to its Replicas.
	Shrink []ReplicaSet
	// Wake had their pods refused, and may have room now.
	Wake []ReplicaSet
}

// podsPlanner works out the plan for one pass.
type podsPlanner struct {
	input
	d *Decision
	// old are the ReplicaSets that are kept or were handed over, and waits says what the kept ones wait for.
	old   []ReplicaSet
	waits []wait
}

// addPods adds to a decision all that concerns the pair's ReplicaSets.
func (in input) addPods(d *Decision) {
	t := &podsPlanner{input: in, d: d}
	for _, rs := range in.ReplicaSets {
		t.plan(rs)
	}
	inPair := len(in.paired.Rollouts) > 0 || storedPaired(in.Snapshot) != nil
	if inPair {
		t.followChange()
	}
	changing := !t.paired.Change.Since.IsZero()
	d.Urgent = changing || !in.paired.Change.Since.IsZero() || slices.ContainsFunc(in.ReplicaSets, func(rs ReplicaSet) bool {
		_, left := in.leftBehind(rs)
		return left || rs.IsKept()
	})
	if changing || (len(t.paired.Rollouts) > 0 && in.Mode != scope.Outside) {
		t.paired.Header = in.header()
		d.records.paired = &t.paired
	}
}

// plan finds what a ReplicaSet needs.
func (t *podsPlanner) plan(rs ReplicaSet) {
	if _, left := t.leftBehind(rs); left {
		verdict, until := t.deletionVerdict(rs)
		t.dueAt(until)
		// A Deployment at 0 empties what it is given unless the webhooks answer, as they may not just after
		// a start. So until it has a count, only a webhook hands over.
		if verdict.HandOver.UID == "" || t.Replicas() == 0 {
			return
		}
		rs.Handed = verdict.HandOver
		t.d.Pods.HandOver = append(t.d.Pods.HandOver, rs)
		rs.Kept.Since = t.now
	}
	w, keeps := t.waitOf(rs)
	switch {
	case rs.IsKept() && keeps:
		t.waits = append(t.waits, w)
		t.dueAt(w.until)
	case rs.IsKept():
		t.d.Pods.LetGo = append(t.d.Pods.LetGo, rs)
		if w.expired {
			t.warn(KeepEnded, fmt.Sprintf("standdown lets the pods of ReplicaSet %s go: they stayed %s, and the progress deadline has passed", rs.Name, w.why))
		}
	}
	if rs.Replicas > 0 && (rs.IsHandedOver() || (rs.IsKept() && keeps)) {
		t.old = append(t.old, rs)
	}
}

// followChange keeps the record of a change of sides, and sees to it that the change can end.
func (t *podsPlanner) followChange() {
	c := &t.paired.Change
	if len(t.old) == 0 && c.Since.IsZero() {
		return
	}
	var oldPods int32
	for _, rs := range t.old {
		oldPods += rs.Replicas
	}
	if c.Since.IsZero() || (c.OldLeft == 0 && oldPods > 0) {
		*c = Change{Since: t.now}
	}
	if oldPods < c.OldLeft {
		c.Shrunk = t.now
	}
	c.OldPods, c.OldLeft = max(c.OldPods, oldPods), oldPods
	newPods := t.availableIn(t.isNew)
	if newPods > c.NewPods {
		c.NewPods, c.Gained = newPods, t.now
	}
	waking := t.wakeRefused()
	if len(t.old) == 0 {
		if !waking {
			*c = Change{}
		}
		return
	}
	if slices.ContainsFunc(t.waits, func(w wait) bool { return w.steps }) {
		t.followCount()
		t.takeStep()
	} else {
		t.makeRoom()
	}
	t.describe()
}

// isNew reports whether a ReplicaSet is on the side that takes over.
func (t *podsPlanner) isNew(rs ReplicaSet) bool {
	_, left := t.leftBehind(rs)
	return !left && !rs.IsKept() && !rs.IsHandedOver() && rs.Replicas > 0
}

func (t *podsPlanner) wakeRefused() (waking bool) {
	if !t.now.Before(t.paired.Change.Shrunk.Add(wakeFor)) {
		return false
	}
	for _, rs := range t.ReplicaSets {
		if !t.isNew(rs) || rs.RefusedSince.IsZero() {
			continue
		}
		waking = true
		if !t.now.Before(rs.Woken.Add(wakeInterval)) {
			t.d.Pods.Wake = append(t.d.Pods.Wake, rs)
		}
		t.dueAt(t.now.Add(wakeInterval))
	}
	return waking
}

// makeRoom lets one old pod go if the new ones cannot start. They may be what fills the quota or the
// nodes, or they may hold a host port or a volume.
func (t *podsPlanner) makeRoom() {
	c, blocked := &t.paired.Change, t.UnplacedSince
	for _, rs := range t.ReplicaSets {
		if t.isNew(rs) {
			blocked = earliest(blocked, rs.RefusedSince)
		}
	}
	t.dueAt(t.now.Add(max(pollInterval, t.StepInterval/4)))
	if blocked.IsZero() || c.NewPods < c.RoomAgainAt {
		return
	}
	due := latest(blocked, c.Since).Add(t.StepInterval)
	if t.now.Before(due) {
		t.dueAt(due)
		return
	}
	c.RoomAgainAt = c.NewPods + 1
	t.shrinkOld(1)
	t.warn(RoomMade, fmt.Sprintf("standdown lets one of %d old pods go, because new ones have been refused or unschedulable since %s", c.OldLeft, blocked.Format(time.RFC3339)))
}

// followCount lowers the Deployment's own ReplicaSet to its count. Its controller stops at the first write that is
// denied, so the drain's steps would otherwise remove nothing until the old pods have gone, and then all at once.
func (t *podsPlanner) followCount() {
	own := slices.DeleteFunc(slices.Clone(t.ReplicaSets), func(rs ReplicaSet) bool { return rs.Owner != t.Deployment.UID || !t.isNew(rs) })
	// Of several, only its controller knows which should go.
	if len(own) == 1 && own[0].Replicas > t.Replicas() {
		own[0].Replicas = t.Replicas()
		t.d.Pods.Shrink = append(t.d.Pods.Shrink, own[0])
	}
}

// takeStep follows the drain's steps, from the old pods toward successors that an autoscaler grows.
func (t *podsPlanner) takeStep() {
	c := &t.paired.Change
	// The Deployment's own pods may be going in steps too, and the autoscaler has to follow each.
	if t.d.Lowers(t.Snapshot) {
		c.Shrunk = t.now
	}
	last := latest(latest(c.Since, c.Shrunk), t.lastStep())
	due := last.Add(t.StepInterval)
	if t.now.Before(due) {
		t.dueAt(due)
		return
	}
	t.shrinkOld(stepSize(c.OldLeft, t.withoutTerminating().Available()))
	c.Shrunk = t.now
	// The successors are asked for more pods only after a step, so their deadline counts from it.
	c.Gained = t.now
	t.dueAt(t.now.Add(t.StepInterval))
}

func (t *podsPlanner) shrinkOld(pods int32) {
	largest := slices.MaxFunc(t.old, func(a, b ReplicaSet) int { return cmp.Compare(a.Replicas, b.Replicas) })
	largest.Replicas = max(0, largest.Replicas-pods)
	t.d.Pods.Shrink = append(t.d.Pods.Shrink, largest)
}

// describe says in a condition what the old pods wait for, and warns once that is slow.
func (t *podsPlanner) describe() {
	c := t.paired.Change
	kept := Event{Reason: PodsKept, Message: fmt.Sprintf("standdown keeps %d old pods", c.OldLeft)}
	if i := slices.IndexFunc(t.old, ReplicaSet.IsHandedOver); i >= 0 {
		kept = Event{Reason: PodsHandedOver, Message: fmt.Sprintf("standdown handed the pods of Rollout %s to the Deployment, and %d stay", t.old[i].Handed.Rollout, c.OldLeft)}
	}
	w := wait{why: fmt.Sprintf("until its rolling update replaces them: %d of its own %d are available", c.NewPods, t.Replicas())}
	if len(t.waits) > 0 {
		w = t.waits[0]
	}
	kept.Message += " " + w.why
	t.d.records.kept = &kept
	if c.Since.Equal(t.now) {
		t.d.Events = append(t.d.Events, kept)
	}

	patience := min(slowAfter, t.deploymentDeadline()/2)
	deadline := t.withoutTerminating().rolloutsDeadline()
	if deadline > 0 {
		patience = min(patience, deadline/2)
	}
	slow := latest(c.Since, c.Gained).Add(patience)
	switch {
	case w.steps:
	case t.now.Before(slow):
		t.dueAt(slow)
	default:
		t.warn(PodsWaiting, kept.Message+"; find out why the new pods do not turn ready")
	}
}

func (t *podsPlanner) warn(reason Reason, message string) {
	t.d.Events = append(t.d.Events, Event{Warning: true, Reason: reason, Message: message})
}

func (t *podsPlanner) dueAt(at time.Time) { t.d.Due = earliest(t.d.Due, at) }
