// Package report describes a pair for people: its state, since when, and what its surplus costs.
package report

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// Report is a pair as `status` and the metrics show it.
type Report struct {
	// State is the decision's reason, unless a recorded block says more.
	State   core.Reason
	Message string
	// Next is the decision's advice, or the recorded block's. Package audit has what depends on who deploys the pair.
	Next string
	// Since is when the state began, or zero if nothing tells.
	Since time.Time
	// Each of these is zero unless the pair has a surplus, is blocked or has old pods now.
	SurplusSince, BlockedSince, KeptSince time.Time
	// Surplus is the Deployment's pods that run beside the Rollouts', and what they request.
	Surplus               int32
	MilliCPU, MemoryBytes int64
	// Unpromoted says that those pods run a template that a Rollout has not promoted.
	Unpromoted bool
}

// Describe reports on a pair for which d was decided and not carried out.
func Describe(s core.Snapshot, d core.Decision) Report {
	r := Report{State: d.Reason, Message: d.Message, Next: d.Next, Surplus: surplus(s)}
	requests := PodRequests(&s.Deployment.Spec.Template.Spec)
	r.MilliCPU = int64(r.Surplus) * requests.Cpu().MilliValue()
	r.MemoryBytes = int64(r.Surplus) * requests.Memory().Value()
	r.Unpromoted = s.Replicas() > 0 && s.FirstRollout((*pair.Rollout).MidRelease) != nil

	if d.Reason == core.Drained && d.Scale != nil {
		r.State = core.Doubled
	}
	if d.Reason == core.Unmanaged && r.Surplus == 0 {
		r.Next = ""
	}
	// The state dates from the last write of the count, unless a condition says better.
	writer, found := ownership.WriterEntry(s.Deployment)
	if found && writer.Time != nil {
		r.Since = writer.Time.Time
	}
	// Conditions on an unmanaged pair are left over, until a pass removes them.
	if d.Reason != core.Unmanaged {
		r.readConditions(s, d)
	}
	r.readChangeOfSides(s)
	move, moving := s.Move()
	if moving && len(s.Rollouts) > 0 {
		r.describeMove(s, move)
	}
	return r
}

func (r *Report) readConditions(s core.Snapshot, d core.Decision) {
	drained := core.Condition(s.Deployment, pair.ConditionDrained)
	upToDate := drained != nil && (drained.Status == corev1.ConditionTrue) == (s.Replicas() == 0)
	if upToDate {
		r.Since = drained.LastTransitionTime.Time
		if d.Reason == core.Orphaned {
			r.Since = drained.LastUpdateTime.Time
		}
		if r.Surplus > 0 {
			r.SurplusSince = r.Since
		}
	}
	c := core.Condition(s.Deployment, pair.ConditionDrainBlocked)
	if c == nil || (!d.Reason.Blocks() && !d.Reason.Inconclusive() && d.Scale == nil) {
		return
	}
	r.BlockedSince, r.Since = c.LastTransitionTime.Time, c.LastTransitionTime.Time
	// Only whoever tried the drain knows that it was refused or undone, so the recorded block has to tell.
	if !d.Reason.Blocks() {
		message := strings.TrimPrefix(c.Message, core.MessagePrefix)
		r.State, r.Message, r.Next = core.Reason(c.Reason), message, message
	}
}

// readChangeOfSides shows what only the controller and the guard know to be under way.
func (r *Report) readChangeOfSides(s core.Snapshot) {
	record, _ := core.StandbyOf(s.Deployment)
	if record.Phase == core.Leaving && !r.State.Blocks() {
		r.State, r.Since = core.Restoring, record.Left
		r.Message, r.Next = "its Rollouts no longer cover it, and the controller restores it in a moment", ""
	}
	if c := core.Condition(s.Deployment, pair.ConditionPodsKept); c != nil {
		r.State, r.Since, r.KeptSince = core.Reason(c.Reason), c.LastTransitionTime.Time, c.LastTransitionTime.Time
		r.Message, r.Next = c.Message, ""
	}
}

func (r *Report) describeMove(s core.Snapshot, move pair.Move) {
	moved := s.Desired()
	if move.Direction == pair.Handback {
		moved = s.Replicas()
	}
	r.State = core.Held
	r.Message = fmt.Sprintf("%s: %d of %d pods moved", move.Direction, min(moved, move.Replicas), move.Replicas)
	r.Next = ""
}

func surplus(s core.Snapshot) int32 {
	if move, ok := s.Move(); ok {
		return max(0, min(s.Replicas(), s.Desired(), s.Replicas()+s.Desired()-move.Replicas))
	}
	// If the Rollouts want no pod, the Deployment's are all that there is.
	if s.Desired() == 0 {
		return 0
	}
	return s.Replicas()
}

// PodRequests is what one pod of a template takes from a node.
func PodRequests(template *corev1.PodSpec) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *template.DeepCopy()}
	// A missing request defaults to its limit on pods, but not on templates.
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			resources := &containers[i].Resources
			requests := resources.Limits
			if requests == nil {
				continue
			}
			for name, quantity := range resources.Requests {
				requests[name] = quantity
			}
			resources.Requests = requests
		}
	}
	return resource.PodRequests(pod, resource.PodResourcesOptions{})
}
