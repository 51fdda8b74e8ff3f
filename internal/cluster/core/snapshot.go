// Package core decides what to do with a pair. It is pure: no client, no context, no clock.
package core

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/pair"
)

// Snapshot is all that a decision rests on.
type Snapshot struct {
	Deployment *appsv1.Deployment
	// Rollouts refer to the Deployment, and are sorted by name.
	Rollouts []pair.Rollout
	// Autoscalers target the Deployment or one of the Rollouts.
	Autoscalers []Autoscaler
	// Unread says why Autoscalers may be incomplete. It is nil if they could all be read.
	Unread error
	// Detached says that a Rollout that served in the Deployment's place lives on, and no longer refers to it.
	Detached bool
	// Undone lists the drains that were undone lately. Only the controller remembers any.
	Undone []Undo
}

// Kinds of autoscaler.
const (
	KindHPA          = "HorizontalPodAutoscaler"
	KindScaledObject = "ScaledObject"
)

// Autoscaler is an HPA or a KEDA ScaledObject.
type Autoscaler struct {
	Kind, Name string
	Target     pair.Reference
	// Max is an HPA's largest count, and Active says that it gets its metrics.
	Max    int32
	Active bool
	// ToZero says that it can scale its target to 0, and back.
	ToZero bool
}

func (a Autoscaler) String() string { return a.Kind + " " + a.Name }

// Undo is a drain that another writer reversed.
type Undo struct {
	Writer string
	At     time.Time
}

// Replicas is the Deployment's count, which the API server always fills in.
func (s Snapshot) Replicas() int32 { return *s.Deployment.Spec.Replicas }

// Drainer says who drains the live pair.
func (s Snapshot) Drainer() pair.Drainer {
	scaleDowns := make([]string, len(s.Rollouts))
	for i := range s.Rollouts {
		scaleDowns[i] = s.Rollouts[i].Spec.WorkloadRef.ScaleDown
	}
	return pair.DrainerOf(s.Deployment.Annotations[pair.AnnotationDrain], scaleDowns)
}

// Desired is the number of pods that the Rollouts want in all.
func (s Snapshot) Desired() (total int32) {
	for i := range s.Rollouts {
		total += s.Rollouts[i].Desired()
	}
	return total
}

// Available is the number of pods that the Rollouts have available in all.
func (s Snapshot) Available() (total int32) {
	for i := range s.Rollouts {
		total += s.Rollouts[i].Status.AvailableReplicas
	}
	return total
}

// FirstRollout returns the first Rollout that matches, or nil.
func (s Snapshot) FirstRollout(match func(*pair.Rollout) bool) *pair.Rollout {
	for i := range s.Rollouts {
		if match(&s.Rollouts[i]) {
			return &s.Rollouts[i]
		}
	}
	return nil
}

// Stale returns a Rollout whose status is behind, or nil.
func (s Snapshot) Stale() *pair.Rollout {
	return s.FirstRollout(func(r *pair.Rollout) bool { return !r.Current(s.Deployment.Generation) })
}

// Healthy reports whether there are Rollouts, and all are known to be Healthy now.
func (s Snapshot) Healthy() bool {
	return len(s.Rollouts) > 0 && s.Stale() == nil && s.FirstRollout(notHealthy) == nil
}

func notHealthy(r *pair.Rollout) bool { return !r.Healthy() }

func (s Snapshot) firstRevision() bool {
	return s.FirstRollout((*pair.Rollout).OnFirstRevision) != nil
}

func (s Snapshot) deploymentAutoscaler(kind string) (Autoscaler, bool) {
	i := slices.IndexFunc(s.Autoscalers, func(a Autoscaler) bool { return a.Kind == kind && a.Target.TargetsDeployment() })
	if i < 0 {
		return Autoscaler{}, false
	}
	return s.Autoscalers[i], true
}

func (s Snapshot) rolloutAutoscaler(r *pair.Rollout, kind string) (Autoscaler, bool) {
	i := slices.IndexFunc(s.Autoscalers, func(a Autoscaler) bool {
		return a.Kind == kind && a.Target.TargetsRollout() && a.Target.Name == r.Name
	})
	if i < 0 {
		return Autoscaler{}, false
	}
	return s.Autoscalers[i], true
}

// scaledToZero reports whether a count of 0 on the Rollouts is an autoscaler's, which will raise it again.
func (s Snapshot) scaledToZero() bool {
	return slices.ContainsFunc(s.Autoscalers, func(a Autoscaler) bool { return a.ToZero && a.Target.TargetsRollout() })
}

// standing leaves out the Rollouts that are being deleted.
func (s Snapshot) standing() Snapshot {
	s.Rollouts = slices.DeleteFunc(slices.Clone(s.Rollouts), func(r pair.Rollout) bool { return r.DeletionTimestamp != nil })
	return s
}

func (s Snapshot) managed() bool { return len(s.Rollouts) > 0 && s.Drainer().Managed() }

// drains reports whether the Deployment is meant to be at 0.
func (s Snapshot) drains() bool { return s.managed() && (s.Desired() > 0 || s.scaledToZero()) }

func (s Snapshot) onHold() bool {
	_, held := s.Hold()
	return held
}

// handingBack says why the pair is on its way back to the Deployment, or is "" if it is not.
func (s Snapshot) handingBack() string {
	if r := s.FirstRollout(func(r *pair.Rollout) bool { return r.DeletionTimestamp != nil }); r != nil {
		return "Rollout " + r.Name + " is being deleted"
	}
	// A sync that drops the Rollout from git takes the label off the Deployment first, and prunes last.
	if r := s.FirstRollout(func(r *pair.Rollout) bool { return labelledManaged(r) }); r != nil && !labelledManaged(s.Deployment) {
		return "Rollout " + r.Name + " is labelled " + pair.LabelManaged + " and the Deployment no longer is"
	}
	return ""
}

// tookOver reports whether the Rollouts are past the migration.
func (s Snapshot) tookOver() bool { return !s.firstRevision() || s.handedOver() }

// command is a command about the Deployment that can be pasted.
func (s Snapshot) command(words string) string {
	return "`standdown " + words + " " + s.Deployment.Name + " -n " + s.Deployment.Namespace + "`"
}

// handedOver reports whether the Deployment has been at 0 behind every one of today's Rollouts.
func (s Snapshot) handedOver() bool { return s.recorded(corev1.ConditionTrue) }

// lowered reports whether a progressive hand-over to today's Rollout has lowered the Deployment.
func (s Snapshot) lowered() bool { return s.recorded(corev1.ConditionFalse) }

func (s Snapshot) recorded(status corev1.ConditionStatus) bool {
	c := Condition(s.Deployment, pair.ConditionHandedOver)
	if c == nil || c.Status != status {
		return false
	}
	return s.FirstRollout(func(r *pair.Rollout) bool { return !strings.Contains(c.Message, uidMark(r)) }) == nil
}

// uidMark is how HandedOver's message names a Rollout: a stored format.
func uidMark(r *pair.Rollout) string { return "(" + string(r.UID) + ")" }

// rolloutNames names the Rollouts as the subject of a sentence.
func (s Snapshot) rolloutNames() string {
	names := make([]string, len(s.Rollouts))
	for i := range s.Rollouts {
		names[i] = s.Rollouts[i].Name
	}
	if len(names) == 1 {
		return "Rollout " + names[0]
	}
	return "Rollouts " + strings.Join(names, ", ")
}
