// Package move carries out handover and handback: it reads a pair, asks the planner for one step,
// writes it, and starts again. All that it needs to resume is on the live objects.
package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

// Options describe a move.
type Options struct {
	Direction pair.Direction
	// Replicas is the number of pods wanted in all, or 0 for the default.
	Replicas int32
	// Percentages are of that number.
	Partition, MaxSurge, MaxUnavailable intstr.IntOrString
	ReleaseServices, DryRun             bool
}

// Listener is told how a move goes.
type Listener interface {
	// Did tells of a change, or of one that a dry run would make.
	Did(text string)
	// Waiting tells where the pools stand, and what the next step waits for.
	Waiting(pools []Pool, reason string)
}

type mover struct {
	Options
	cluster  *live.Cluster
	listener Listener

	// goal is fixed by the first turn, and hold is what the Deployment should say from then on.
	goal plan.Goal
	hold *pair.Move
	// found is the pools as the first turn saw them.
	found plan.State
	// sizes are the counts as this run left them, and released the Rollouts whose strategy it replaced.
	sizes    map[types.UID]int32
	released map[types.UID]bool
}

// progress is the result of one turn. The zero value asks for another at once.
type progress struct {
	done    bool
	waitFor string
}

// stop is a reason to end a move that waiting would not remove.
type stop struct{ error }

func stopf(format string, args ...any) error { return stop{fmt.Errorf(format, args...)} }

// Run moves capacity until the move has ended, cannot go on, or the context ends.
func Run(ctx context.Context, cluster *live.Cluster, key client.ObjectKey, o Options, listener Listener) error {
	m := &mover{Options: o, cluster: cluster, listener: listener, sizes: map[types.UID]int32{}, released: map[types.UID]bool{}}
	var (
		pools   []Pool
		waitFor = "the API server"
	)
	for {
		var p progress
		w, err := cluster.ObserveWorkload(ctx, key, o.Direction == pair.Handback)
		if err == nil {
			l := newLayout(w, o.Direction)
			pools = l.pools()
			p, err = m.turn(ctx, l)
		}
		switch {
		case p.done:
			return nil
		case errors.As(err, &stop{}), live.Refusal(err), apierrors.IsNotFound(err):
			return err
		case ctx.Err() != nil:
		case apierrors.IsConflict(err), err == nil && p.waitFor == "":
			continue
		case err != nil && pools == nil:
			return err
		case err != nil:
			// A write that got no answer may have been made, so what is there next is not someone's undoing.
			clear(m.sizes)
			clear(m.released)
			m.hold, waitFor = nil, fmt.Sprintf("the API server (%v)", err)
		default:
			waitFor = p.waitFor
		}
		if ctx.Err() == nil {
			listener.Waiting(pools, waitFor)
		}
		if !live.Sleep(ctx, live.PollInterval/2) {
			return fmt.Errorf("%w while waiting for %s; %s; the same command resumes", context.Cause(ctx), waitFor, Describe(pools))
		}
	}
}

// turn makes at most one step.
func (m *mover) turn(ctx context.Context, l layout) (progress, error) {
	if err := errors.Join(m.undone(l), refusePair(l)); err != nil {
		return progress{}, err
	}
	if r := l.Stale(); r != nil {
		return progress{waitFor: "Argo Rollouts to update the status of Rollout " + r.Name}, nil
	}
	if err := refuseRelease(l); err != nil {
		return progress{}, err
	}
	if m.hold == nil {
		return m.begin(ctx, l)
	}
	if m.Direction == pair.Handback {
		if core.Condition(l.Deployment, pair.ConditionHandedOver) != nil {
			return progress{}, m.cluster.WriteConditions(ctx, l.Deployment, core.Record{Remove: []string{pair.ConditionHandedOver}})
		}
		if p, ready, err := m.servicesFirst(ctx, l); !ready {
			return p, err
		}
	}
	if leaving := l.leaving(); leaving > 0 {
		return progress{waitFor: fmt.Sprintf("%s to terminate", podCount(leaving))}, nil
	}
	state := l.state(m.hold.Replicas)
	if state.Total != m.goal.Total {
		// A resize writes several counts. If a conflict cut it short, the proportions are still those found.
		for i := range state.Old {
			state.Old[i].Size = m.found.Old[i].Size
		}
		state.New.Size = m.found.New.Size
	}
	if plan.Done(state, m.goal) {
		return m.finish(ctx, l)
	}
	next := plan.Step(state, m.goal)
	if next.Equal(state) {
		return progress{waitFor: "pods to turn available"}, nil
	}
	return progress{}, m.write(ctx, l, next)
}

// begin fixes the goal, refuses what cannot work, and only then sets the hold.
func (m *mover) begin(ctx context.Context, l layout) (progress, error) {
	total, sizedFor, err := m.total(l)
	if err != nil {
		return progress{}, err
	}
	if total == 0 {
		m.listener.Did("nothing to move: " + Describe(l.pools()))
		return progress{done: true}, nil
	}
	if m.goal, err = m.resolve(total); err != nil {
		return progress{}, err
	}
	m.found = l.state(sizedFor)
	steps := plan.Steps(m.found, m.goal)
	if err := errors.Join(refuseAutoscalers(l, steps), m.refuseServices(l)); err != nil {
		return progress{}, err
	}
	if m.DryRun {
		return progress{done: true}, m.rehearse(l, steps)
	}
	if err := m.setHold(ctx, l, sizedFor); err != nil {
		return progress{}, err
	}
	for _, pool := range l.pools() {
		m.sizes[pool.uid] = pool.Size
	}
	m.listener.Did(m.heading(l))
	if m.Direction == pair.Handover && len(namedServices(&l.Rollouts[0])) > 0 {
		m.listener.Did("note: Argo Rollouts points the Services that its strategy names at the Rollout's pods alone, however few they are yet")
	}
	return progress{}, nil
}

func (m *mover) heading(l layout) string {
	return fmt.Sprintf("%s of %d pods, %d of them to %s: at most %d pods, at least %d available",
		m.Direction, m.goal.Total, m.goal.Partition, l.target.Name, m.goal.Total+m.goal.Surge, max(0, m.goal.Floor()))
}

func (m *mover) rehearse(l layout, steps []plan.State) error {
	m.listener.Did(m.heading(l) + " (dry run)")
	for _, r := range l.holdingServices() {
		text, err := replacing(r)
		if err != nil {
			return err
		}
		m.listener.Did(text)
	}
	before := l.pools()
	for i, step := range steps {
		after := l.sized(step)
		m.listener.Did(fmt.Sprintf("step %d: %s", i+1, describeChange(before, after)))
		before = after
	}
	return nil
}

func (m *mover) setHold(ctx context.Context, l layout, total int32) error {
	hold := &pair.Move{Direction: m.Direction, Replicas: total}
	if l.Deployment.Annotations[pair.AnnotationHold] != hold.String() {
		if err := m.cluster.SetHold(ctx, l.Deployment, hold); err != nil {
			return err
		}
	}
	m.hold = hold
	return nil
}

// write carries out a step. The hold takes a new total last, so that a resize that is cut short is made again.
func (m *mover) write(ctx context.Context, l layout, next plan.State) error {
	before, after := l.pools(), l.sized(next)
	for i, pool := range after {
		if pool.Size == before[i].Size {
			continue
		}
		var err error
		if pool.rollout != nil {
			err = m.cluster.ScaleRollout(ctx, pool.rollout, pool.Size)
		} else {
			l.Deployment.ResourceVersion, err = m.cluster.ScaleDeployment(ctx, l.Deployment, pool.Size)
		}
		if err != nil {
			return err
		}
		m.sizes[pool.uid] = pool.Size
		m.listener.Did(describeChange(before[i:i+1], after[i:i+1]))
	}
	return m.setHold(ctx, l, next.Total)
}

func (m *mover) finish(ctx context.Context, l layout) (progress, error) {
	end := Describe(l.pools())
	switch {
	case l.state(0).OldSize() > 0:
		end = "stopped at the partition: " + end + "; run it again with a larger --partition, or none, to go on"
	case m.Direction == pair.Handback:
		end = "handed back: " + end + "; " + pair.AnnotationHold + " stays, so nothing drains it. Now declare its count in git, with no Rollout"
	case !l.Healthy():
		return progress{waitFor: "the Rollout to turn Healthy"}, nil
	default:
		if record := core.HandedOver(l.Snapshot, time.Now()); !record.Empty() {
			return progress{}, m.cluster.WriteConditions(ctx, l.Deployment, record)
		}
		if err := m.cluster.SetHold(ctx, l.Deployment, nil); err != nil {
			return progress{}, err
		}
		end = "handed over: " + end + "; now declare the Rollout's count in git"
	}
	m.listener.Did(end)
	return progress{done: true}, nil
}
