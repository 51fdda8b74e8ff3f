package core

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/standdown/standdown/internal/pair"
)

// Report is a pair as `status` and the metrics show it.
type Report struct {
	// State is the decision's reason, unless a recorded block says more.
	State         Reason
	Message, Next string
	// Since is when the state began, or zero if nothing tells.
	Since time.Time
	// SurplusSince and BlockedSince are the times of the conditions that hold now, or zero.
	SurplusSince, BlockedSince time.Time
	// Surplus is the Deployment's pods that run beside the Rollouts', and what they request.
	Surplus               int32
	MilliCPU, MemoryBytes int64
	// Unpromoted says that those pods run a template that a Rollout has not promoted.
	Unpromoted bool
}

// Describe reports on a pair for which d was decided and not carried out.
func Describe(s Snapshot, d Decision) Report {
	r := Report{State: d.Reason, Message: d.Message, Next: d.Next, Surplus: s.surplus()}
	requests := PodRequests(&s.Deployment.Spec.Template.Spec)
	r.MilliCPU = int64(r.Surplus) * requests.Cpu().MilliValue()
	r.MemoryBytes = int64(r.Surplus) * requests.Memory().Value()
	r.Unpromoted = s.Replicas() > 0 && s.FirstRollout((*pair.Rollout).MidRelease) != nil

	if d.Reason == Drained && d.Scale != nil {
		r.State, r.Next = Doubled, "run "+s.command("drain")
	}
	if d.Reason == Unmanaged && r.Surplus == 0 {
		r.Next = ""
	}
	// A count's writer dates it, unless a condition does.
	if writer, ok := writerEntry(Owners(s.Deployment)); ok && writer.Time != nil {
		r.Since = writer.Time.Time
	}
	// Conditions on an unmanaged pair are left over, until a pass removes them.
	if d.Reason != Unmanaged {
		r.readConditions(s, d)
	}
	if move, ok := s.Move(); ok && len(s.Rollouts) > 0 {
		r.describeMove(s, move)
	}
	return r
}

func (r *Report) readConditions(s Snapshot, d Decision) {
	if c := Condition(s.Deployment, pair.ConditionDrained); c != nil && (c.Status == corev1.ConditionTrue) == (s.Replicas() == 0) {
		r.Since = c.LastTransitionTime.Time
		if d.Reason == Orphaned {
			r.Since = c.LastUpdateTime.Time
		}
		if r.Surplus > 0 {
			r.SurplusSince = r.Since
		}
	}
	c := Condition(s.Deployment, pair.ConditionDrainBlocked)
	if c == nil || (!d.Reason.Blocks() && !d.Reason.inconclusive() && d.Scale == nil) {
		return
	}
	r.BlockedSince, r.Since = c.LastTransitionTime.Time, c.LastTransitionTime.Time
	// A refusal or a fight is known only to whoever tried.
	if !d.Reason.Blocks() {
		r.State, r.Message, r.Next = Reason(c.Reason), c.Message, c.Message
	}
}

func (r *Report) describeMove(s Snapshot, move pair.Move) {
	moved, left := s.Desired(), s.Replicas()
	if move.Direction == pair.Handback {
		moved, left = left, moved
	}
	r.State = Held
	r.Message = fmt.Sprintf("%s: %d of %d pods moved", move.Direction, min(moved, move.Replicas), move.Replicas)
	r.Next = fmt.Sprintf("%s; %s goes on", r.Message, s.command(string(move.Direction)))
	if move.Direction == pair.Handback && left == 0 && moved >= move.Replicas {
		r.Next = "handed back; declare the Deployment's count in git and remove the Rollout"
	}
}

func (s Snapshot) surplus() int32 {
	if move, ok := s.Move(); ok {
		return max(0, min(s.Replicas(), s.Desired(), s.Replicas()+s.Desired()-move.Replicas))
	}
	// With nothing to stand beside, the Deployment is the service.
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
