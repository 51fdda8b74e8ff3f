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

// progress is what a move settles when it begins, and what it remembers of its own writes.
type progress struct {
	goal plan.Goal
	// found is the pools as they were at the beginning, and sizedFor the total that they now add up to.
	found    plan.State
	sizedFor int32
	// personsHold is a hold that a handback found and leaves as it is, or nil.
	personsHold *string
	// sizes are the counts as this run left them, and replaced has the Rollouts whose strategy it replaced.
	sizes    map[types.UID]int32
	replaced map[types.UID]bool
}

func (p *progress) howToResume() string {
	if p != nil && p.personsHold != nil {
		return fmt.Sprintf("the same command with --replicas %d resumes", p.goal.Total)
	}
	return "the same command resumes"
}

// hold is the value that the hold has while the move runs.
func (p *progress) hold(direction pair.Direction) string {
	if p.personsHold != nil {
		return *p.personsHold
	}
	return pair.Move{Direction: direction, Replicas: p.sizedFor}.String()
}

// decision is one turn of a move, in the order in which it is carried out. The zero value asks for another turn at once.
type decision struct {
	warnings   []string
	conditions core.ConditionChanges
	strategy   *strategyReplacement
	scales     []scale
	setHold    *pair.Move
	removeHold bool
	// progress is remembered, and lines are printed, only once the writes have been made.
	progress *progress
	lines    []string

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

// decide makes at most one step. The progress is nil until a decision has given one.
func (o Options) decide(l layout, p *progress, now time.Time) (decision, error) {
	if err := errors.Join(refuseIfUndone(l, p), o.refusePair(l)); err != nil {
		return decision{}, err
	}
	if r := l.Stale(); r != nil {
		return decision{waitFor: "Argo Rollouts to update the status of Rollout " + r.Name}, nil
	}
	if err := refuseMidRelease(l); err != nil {
		return decision{}, err
	}
	if p == nil {
		return o.begin(l)
	}
	if o.Direction == pair.Handback {
		if core.Condition(l.Deployment, pair.ConditionHandedOver) != nil {
			return decision{conditions: core.ConditionChanges{Remove: []string{pair.ConditionHandedOver}}}, nil
		}
		d, ready, err := o.unpinServices(l, p)
		if !ready {
			return d, err
		}
	}
	terminating := l.terminatingPods()
	if terminating > 0 {
		return decision{waitFor: podCount(terminating) + " to terminate"}, nil
	}
	state := l.state(p.sizedFor)
	if state.Total != p.goal.Total {
		// A resize writes several counts. If a conflict cut it short, the proportions are still those found.
		for i := range state.Old {
			state.Old[i].Size = p.found.Old[i].Size
		}
		state.New.Size = p.found.New.Size
	}
	if plan.Done(state, p.goal) {
		return o.finish(l, now), nil
	}
	next := plan.Step(state, p.goal)
	if next.Equal(state) {
		return decision{waitFor: "pods to turn available"}, nil
	}
	d := o.proceed(l, *p, next.Total)
	d.scales = scalesBetween(l.pools(), l.sized(next))
	return d, nil
}

// proceed returns a decision that records, in the progress and in the hold, the total that the pools are sized for.
func (o Options) proceed(l layout, p progress, sizedFor int32) decision {
	p.sizedFor = sizedFor
	d := decision{progress: &p}
	if l.Deployment.Annotations[pair.AnnotationHold] != p.hold(o.Direction) {
		d.setHold = &pair.Move{Direction: o.Direction, Replicas: sizedFor}
	}
	return d
}

// begin settles the goal, refuses what cannot work, and only then sets the hold.
func (o Options) begin(l layout) (decision, error) {
	total, sizedFor, err := o.total(l)
	if err != nil {
		return decision{}, err
	}
	if total == 0 {
		return decision{lines: []string{"nothing to move: " + Describe(l.pools())}, done: true}, nil
	}
	p := progress{found: l.state(sizedFor), personsHold: l.personsHold(), sizes: map[types.UID]int32{}, replaced: map[types.UID]bool{}}
	p.goal, err = o.goalFor(total)
	if err != nil {
		return decision{}, err
	}
	steps := plan.Steps(p.found, p.goal)
	if err := errors.Join(refuseAutoscalers(l, steps), o.refuseServices(l), refuseSelfHeal(l, steps)); err != nil {
		return decision{}, err
	}
	heading := fmt.Sprintf("%s of %d pods, %d of them to %s: at most %d pods, at least %d available",
		o.Direction, total, p.goal.Partition, l.target.Name, total+p.goal.Surge, max(0, p.goal.Floor()))
	warnings := warnOfSyncs(l, steps)
	if o.DryRun {
		lines, err := describeDryRun(l, steps)
		return decision{warnings: warnings, lines: append([]string{heading + " (dry run)"}, lines...), done: true}, err
	}
	// A hold counts from when it was written, which writing the same value again would not change.
	if l.holdHasLapsed() {
		return decision{warnings: warnings, removeHold: true}, nil
	}
	for _, pool := range l.pools() {
		p.sizes[pool.uid] = pool.Size
	}
	d := o.proceed(l, p, sizedFor)
	d.warnings, d.lines = warnings, []string{heading}
	if o.Direction == pair.Handover && len(namedServices(&l.Rollouts[0])) > 0 {
		d.lines = append(d.lines, "note: Argo Rollouts points the Services that its strategy names at the Rollout's pods alone, however few they are yet")
	}
	return d, nil
}

func describeDryRun(l layout, steps []plan.State) (lines []string, err error) {
	for _, r := range l.namingServices() {
		replacement, err := replacementFor(r)
		if err != nil {
			return nil, err
		}
		lines = append(lines, replacement.text)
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
	case l.oldSize() > 0:
		return end("stopped at the partition: %s; run it again with a larger --partition, or none, to go on", pools)
	case o.Direction == pair.Handback:
		return end("handed back: %s; %s stays, so nothing drains it. Now commit replicas: %d for it, with no Rollout", pools, pair.AnnotationHold, l.target.Size)
	case !l.Healthy():
		return decision{waitFor: "the Rollout to turn Healthy"}
	}
	record := core.WayInDone(l.Snapshot, now)
	if !record.Empty() {
		return decision{conditions: record}
	}
	d := end("handed over: %s; now commit replicas: %d for the Rollout", pools, l.target.Size)
	d.removeHold = true
	return d
}
