package move

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

// course is what a run fixes when it begins, and remembers of its own writes.
type course struct {
	goal plan.Goal
	// found is the pools as they were at the beginning, and sizedFor the total that they now add up to.
	found    plan.State
	sizedFor int32
	// personsHold is a hold that a handback found and leaves as it is, or nil.
	personsHold *string
	// sizes are the counts as this run left them, and released the Rollouts whose strategy it replaced.
	sizes    map[types.UID]int32
	released map[types.UID]bool
}

func (c *course) howToResume() string {
	if c != nil && c.personsHold != nil {
		return fmt.Sprintf("the same command with --replicas %d resumes", c.goal.Total)
	}
	return "the same command resumes"
}

// hold is what the Deployment says while the move runs.
func (c *course) hold(direction pair.Direction) string {
	if c.personsHold != nil {
		return *c.personsHold
	}
	return pair.Move{Direction: direction, Replicas: c.sizedFor}.String()
}

// decision is one turn of a move, in the order in which it is carried out. The zero value asks for another turn at once.
type decision struct {
	warnings   []string
	conditions core.Record
	release    *release
	scales     []scale
	setHold    *pair.Move
	liftHold   bool
	// course and lines count once the writes have been made.
	course *course
	lines  []string

	waitFor string
	done    bool
}

// scale is a new count for a pool.
type scale struct {
	Pool
	to int32
}

// stop is a reason to end a move that waiting would not remove.
type stop struct{ error }

func stopf(format string, args ...any) error { return stop{fmt.Errorf(format, args...)} }

// decide makes at most one step. The course is nil until a decision has given one.
func (o Options) decide(l layout, c *course, now time.Time) (decision, error) {
	if err := errors.Join(undone(l, c), o.refusePair(l)); err != nil {
		return decision{}, err
	}
	if r := l.Stale(); r != nil {
		return decision{waitFor: "Argo Rollouts to update the status of Rollout " + r.Name}, nil
	}
	if err := refuseRelease(l); err != nil {
		return decision{}, err
	}
	if c == nil {
		return o.begin(l)
	}
	if o.Direction == pair.Handback {
		if core.Condition(l.Deployment, pair.ConditionHandedOver) != nil {
			return decision{conditions: core.Record{Remove: []string{pair.ConditionHandedOver}}}, nil
		}
		if d, ready, err := o.servicesFirst(l, c); !ready {
			return d, err
		}
	}
	if leaving := l.leaving(); leaving > 0 {
		return decision{waitFor: podCount(leaving) + " to terminate"}, nil
	}
	state := l.state(c.sizedFor)
	if state.Total != c.goal.Total {
		// A resize writes several counts. If a conflict cut it short, the proportions are still those found.
		for i := range state.Old {
			state.Old[i].Size = c.found.Old[i].Size
		}
		state.New.Size = c.found.New.Size
	}
	if plan.Done(state, c.goal) {
		return o.finish(l, now), nil
	}
	next := plan.Step(state, c.goal)
	if next.Equal(state) {
		return decision{waitFor: "pods to turn available"}, nil
	}
	d := o.follow(l, *c, next.Total)
	d.scales = scalesBetween(l.pools(), l.sized(next))
	return d, nil
}

// follow returns the decision to go on along a course, with the pools sized for this total.
func (o Options) follow(l layout, c course, sizedFor int32) decision {
	c.sizedFor = sizedFor
	d := decision{course: &c}
	if l.Deployment.Annotations[pair.AnnotationHold] != c.hold(o.Direction) {
		d.setHold = &pair.Move{Direction: o.Direction, Replicas: sizedFor}
	}
	return d
}

// begin fixes the goal, refuses what cannot work, and only then sets the hold.
func (o Options) begin(l layout) (decision, error) {
	total, sizedFor, err := o.total(l)
	if err != nil {
		return decision{}, err
	}
	if total == 0 {
		return decision{lines: []string{"nothing to move: " + Describe(l.pools())}, done: true}, nil
	}
	c := course{found: l.state(sizedFor), personsHold: l.personsHold(), sizes: map[types.UID]int32{}, released: map[types.UID]bool{}}
	if c.goal, err = o.resolve(total); err != nil {
		return decision{}, err
	}
	steps := plan.Steps(c.found, c.goal)
	if err := errors.Join(refuseAutoscalers(l, steps), o.refuseServices(l), refuseSelfHeal(l, steps)); err != nil {
		return decision{}, err
	}
	heading := fmt.Sprintf("%s of %d pods, %d of them to %s: at most %d pods, at least %d available",
		o.Direction, total, c.goal.Partition, l.target.Name, total+c.goal.Surge, max(0, c.goal.Floor()))
	warnings := warnOfSyncs(l, steps)
	if o.DryRun {
		lines, err := rehearse(l, steps)
		return decision{warnings: warnings, lines: append([]string{heading + " (dry run)"}, lines...), done: true}, err
	}
	// A hold counts from when it was written, which writing the same value again would not change.
	if l.holdHasLapsed() {
		return decision{warnings: warnings, liftHold: true}, nil
	}
	for _, pool := range l.pools() {
		c.sizes[pool.uid] = pool.Size
	}
	d := o.follow(l, c, sizedFor)
	d.warnings, d.lines = warnings, []string{heading}
	if o.Direction == pair.Handover && len(namedServices(&l.Rollouts[0])) > 0 {
		d.lines = append(d.lines, "note: Argo Rollouts points the Services that its strategy names at the Rollout's pods alone, however few they are yet")
	}
	return d, nil
}

func rehearse(l layout, steps []plan.State) (lines []string, err error) {
	for _, r := range l.holdingServices() {
		release, err := releaseOf(r)
		if err != nil {
			return nil, err
		}
		lines = append(lines, release.text)
	}
	before := l.pools()
	for i, step := range steps {
		after := l.sized(step)
		lines = append(lines, fmt.Sprintf("step %d: %s", i+1, describeScales(scalesBetween(before, after))))
		before = after
	}
	return lines, nil
}

func (o Options) finish(l layout, now time.Time) decision {
	end := func(format string, args ...any) decision {
		return decision{lines: []string{fmt.Sprintf(format, args...)}, done: true}
	}
	pools := Describe(l.pools())
	switch {
	case l.state(0).OldSize() > 0:
		return end("stopped at the partition: %s; run it again with a larger --partition, or none, to go on", pools)
	case o.Direction == pair.Handback:
		return end("handed back: %s; %s stays, so nothing drains it. Now commit replicas: %d for it, with no Rollout", pools, pair.AnnotationHold, l.target.Size)
	case !l.Healthy():
		return decision{waitFor: "the Rollout to turn Healthy"}
	}
	if record := core.HandedOver(l.Snapshot, now); !record.Empty() {
		return decision{conditions: record}
	}
	d := end("handed over: %s; now commit replicas: %d for the Rollout", pools, l.target.Size)
	d.liftHold = true
	return d
}
