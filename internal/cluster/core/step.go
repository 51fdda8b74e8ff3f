package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// action is what the way back asks for.
type action struct {
	// restore is the count to raise the Deployment to, or 0, and why gives the cause.
	restore int32
	why     string
	// owner is the field manager that is to own the count from now on, or "".
	owner  string
	due    time.Time
	events []Event
}

// stepper is the state of one call of step. Its standby is the record as it is being changed.
type stepper struct {
	input
	action
}

// Transition is one row of the way back.
type Transition struct {
	From []Phase
	// When and Does are the row in the manual's words.
	When string
	To   Phase
	Does string

	applies func(*stepper) bool
	do      func(*stepper)
}

// WayBack is the table of the way back. The first row that applies is taken.
var WayBack = []Transition{
	{[]Phase{Idle, Covered}, "Argo Rollouts emptied it while the guard was away, although the drain was blocked or in steps.", Idle, "Put the count back, with a Warning.", (*stepper).drainedTooEarly, (*stepper).putBack},
	{[]Phase{Idle}, "Within a minute of a restore, Argo CD writes the 0 that it read before.", Idle, "Restore again.", (*stepper).oldZeroLanded, (*stepper).restoreAgain},
	{[]Phase{Idle}, "A drain lowers it, or the guard holds back a count, behind Rollouts that serve.", Covered, "", (*stepper).becomesCovered, (*stepper).cover},
	{[]Phase{Idle}, "The guard held back a count, and the same sync removes or empties the Rollouts.", Leaving, "", (*stepper).heldBackWithNoCover, (*stepper).leave},
	{[]Phase{Idle}, "Argo Rollouts drained it, and the same sync removes the Rollouts.", Leaving, "", (*stepper).drainedWithNoCover, (*stepper).leave},
	{[]Phase{Covered}, "Git asks for 0.", Idle, "Show the count to git.", (*stepper).gitSaysZero, (*stepper).endWayBack},
	{[]Phase{Covered}, "It leaves the scope or opts out, its Rollouts get templates of their own, or nobody was there to see them go.", Idle, "Show the count to git.", (*stepper).noLongerOurs, (*stepper).endWayBack},
	{[]Phase{Covered}, "The mode is not `enforce`, and a sync has given it its count.", Idle, "", (*stepper).raisedUnenforced, (*stepper).endWayBack},
	{[]Phase{Covered}, "A Rollout goes, and those that remain or succeed it are too small and have no autoscaler, or have not served by their deadline.", Leaving, "", causedBy(rolloutGone), (*stepper).leave},
	{[]Phase{Covered}, "A manifest ends the draining, and git has a count.", Leaving, "", causedBy(drainingEnded), (*stepper).leave},
	{[]Phase{Covered}, "A manifest sets the Rollouts to 0.", Leaving, "", causedBy(rolloutsEmptied), (*stepper).leave},
	{[]Phase{Covered}, "Git has raised its count, and after the grace the Rollouts do not cover that.", Leaving, "", causedBy(gitRaised), (*stepper).leave},
	{[]Phase{Leaving}, "The cause goes, as when a successor comes that is large enough.", Covered, "", causedBy(noCause), func(*stepper) {}},
	{[]Phase{Leaving}, "Something forbids a restore.", Idle, "Show the count to git.", (*stepper).vetoed, (*stepper).endWayBack},
	{[]Phase{Leaving}, "The grace ends.", Idle, "Restore, and show the count to git.", (*stepper).graceEnded, (*stepper).restoreNow},
}

// step is the way back, and the only writer of the record. It takes as many rows as apply at once,
// and ends at the first that leads to Idle.
func step(record Standby, facts input) (Standby, action) {
	t := &stepper{input: facts}
	t.standby = record
	t.updateAsked()
	t.updateScaleByHand()
	for range len(WayBack) {
		i := slices.IndexFunc(WayBack, func(row Transition) bool { return slices.Contains(row.From, t.standby.Phase) && row.applies(t) })
		if i < 0 {
			break
		}
		WayBack[i].do(t)
		t.standby.Phase = WayBack[i].To
		if t.standby.Phase == Idle {
			break
		}
	}
	t.track()
	return t.standby, t.action
}

func causedBy(c cause) func(*stepper) bool { return func(t *stepper) bool { return t.cause() == c } }

func (t *stepper) enforcing() bool { return t.Mode == scope.Enforce }

func (t *stepper) drainedTooEarly() bool {
	floor := t.standby.Floor
	byArgoRollouts := ownership.Writer(t.Deployment) == pair.RolloutsFieldManager
	// With no guard, Argo Rollouts would only write its 0 again.
	return t.Guarded && t.enforcing() && byArgoRollouts && t.Replicas() < floor && t.Available() < floor && t.managed() && !t.vetoed()
}

func (t *stepper) putBack() {
	floor := t.standby.Floor
	t.why = fmt.Sprintf("Argo Rollouts lowered it while the guard was away, and only %d pods are available in %s", t.Available(), t.rolloutNames())
	t.warn(PutBack, fmt.Sprintf("standdown puts the count back to %d: %s", floor, t.why))
	t.raiseTo(floor)
}

// becomesCovered does not ask who wrote the 0: behind Rollouts that serve, any but git's own stands for a drain.
func (t *stepper) becomesCovered() bool {
	present := t.withoutTerminating()
	serving := (present.Desired() > 0 && present.Available() > 0) || present.autoscaledToZero()
	return t.enforcing() && present.managed() && serving && t.zeroOrLoweredByDrainer() && !t.gitSaysZero()
}

// heldBackWithNoCover is for a sync that raised the count and removed the Rollouts so quickly that no pass came in between.
func (t *stepper) heldBackWithNoCover() bool {
	return t.Replicas() < t.standby.Raised.Replicas && t.Mode != scope.Outside && t.cause() != noCause
}

// drainedWithNoCover is for a sync that lowers the count to what the Rollouts have, which sets off a drain that
// was blocked, and removes them before a pass has seen that.
func (t *stepper) drainedWithNoCover() bool {
	wasManaged := storedStandby(t.Snapshot) != nil && t.Drainer() != pair.OptedOut
	drained := t.Replicas() == 0 && t.standby.Asked.Replicas > 0 && !ownership.OwnedBy(t.Deployment, isRestore)
	justWent := len(t.withoutTerminating().Rollouts) == 0 && t.oldPodsServe()
	return t.enforcing() && wasManaged && drained && justWent
}

func (t *stepper) cover() {
	t.standby.Left, t.standby.Restored = time.Time{}, time.Time{}
	t.standby.Seen = t.now
	t.standby.Rollouts = t.withoutTerminating().rolloutIDs()
}

func (t *stepper) gitSaysZero() bool { return t.standby.Asked.isZeroCount() }

func (t *stepper) noLongerOurs() bool {
	return t.Mode == scope.Outside || t.Drainer() == pair.OptedOut || t.allDetached() || t.wentUnseen()
}

func (t *stepper) allDetached() bool {
	for _, r := range t.standby.Rollouts {
		if !slices.Contains(t.Detached, r.UID) {
			return false
		}
	}
	return true
}

// wentUnseen reports whether a Rollout went while nobody watched. Pods that it left would show that it has only just gone.
func (t *stepper) wentUnseen() bool {
	justWent := t.oldPodsServe() || t.FirstRollout(terminating) != nil
	return t.rolloutMissing() && t.standby.Seen.Before(t.WatchedSince) && !justWent
}

func (t *stepper) raisedUnenforced() bool { return !t.enforcing() && !t.zeroOrLoweredByDrainer() }

func (t *stepper) leave() {
	switch {
	case t.cause() == gitRaised:
		// Its grace has run already.
		t.standby.Left = t.standby.Raised.At
	case t.standby.Left.IsZero():
		t.standby.Left = t.now
	}
}

func (t *stepper) vetoed() bool {
	_, vetoed := t.restoreVeto()
	return vetoed
}

func (t *stepper) graceEnded() bool { return !t.now.Before(t.standby.Left.Add(t.Grace)) }

func (t *stepper) restoreNow() {
	c, left := t.cause(), t.standby.Left
	count := t.countFor(c)
	t.why = t.explain(c)
	doubt := t.doubt(c, count)
	if doubt != "" {
		t.warn(InDoubt, doubt)
	}
	t.raiseTo(count)
	if c == rolloutGone && count > 0 {
		t.standby.Left, t.standby.Restored = left, t.now
	}
}

func (t *stepper) restoreAgain() {
	t.why = "the sync that removed its Rollouts wrote the 0 that it had read before; if git says 0, sync again"
	t.raiseTo(t.restoreCount())
}

// raiseTo ends the way back with at least this count.
func (t *stepper) raiseTo(count int32) {
	t.endWayBack()
	if count > t.Replicas() {
		t.restore, t.owner = count, pair.RestoreFieldManager
		t.standby.Needed = count
	}
}

// endWayBack ends the way back, and shows the count to git.
func (t *stepper) endWayBack() {
	r := &t.standby
	if r.Phase == Leaving {
		r.Needed = t.Replicas()
	}
	r.Rollouts = nil
	r.Raised = AskedCount{}
	r.Floor = 0
	r.Left, r.Restored, r.Seen = time.Time{}, time.Time{}, time.Time{}
	if ownership.OwnedBy(t.Deployment, ownership.IsDrainer) || t.zeroIsHidden() {
		t.owner = t.ownerThatGitSees()
	}
}

func (t *stepper) warn(reason Reason, message string) {
	t.events = append(t.events, Event{Warning: true, Reason: reason, Message: message})
}

func (t *stepper) dueAt(at time.Time) {
	if at.After(t.now) {
		t.due = earliest(t.due, at)
	}
}
