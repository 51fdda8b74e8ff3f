package core

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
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
	// Detached are the Rollouts that a record names, and that live on without referring to the Deployment.
	Detached []types.UID
	// Undone lists the drains that were undone lately. Only the controller remembers any.
	Undone []Undo
	// PolicyRefusal is what an admission policy said to the Deployment at a lower count, if a dry run was refused.
	PolicyRefusal string
	// SyncSentGitsCount says that the Application was read, and that its last sync had no RespectIgnoreDifferences.
	SyncSentGitsCount bool

	Mode            scope.Mode
	NamespaceEnding bool
	// ReplicaSets are those with pods. A cache has only the Rollouts', and those that are kept or handed over.
	ReplicaSets []ReplicaSet
	// Pins names a Service for each pod hash that one selects by. It is known only if ServicesRead.
	Pins         map[string]string
	ServicesRead bool
	// UnplacedSince is since when a pod has waited for a node or for a volume, or zero.
	UnplacedSince time.Time
}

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

// emptiedByManifest returns when a deploy tool set the Rollouts to 0, if that is why they want no pod.
func (s Snapshot) emptiedByManifest() (at time.Time, emptied bool) {
	if s.Desired() > 0 || s.autoscaledToZero() {
		return at, false
	}
	for i := range s.Rollouts {
		r := &s.Rollouts[i]
		writer, owned := ownership.WriterEntry(r)
		if !owned || !ownership.FromManifest(r, writer) {
			return time.Time{}, false
		}
		at = latest(at, ownership.TimeOf(writer))
	}
	return at, len(s.Rollouts) > 0
}

// switchedOff reports whether the Rollouts want no pod because of a person, a downscaler or KEDA, which all look alike.
func (s Snapshot) switchedOff() bool {
	_, emptied := s.emptiedByManifest()
	return s.Desired() == 0 && !emptied
}

// fullyAvailable reports whether the Rollouts have all the pods that they want.
func (s Snapshot) fullyAvailable() bool { return s.Available() >= s.Desired() }

func terminating(r *pair.Rollout) bool { return r.DeletionTimestamp != nil }

func (s Snapshot) withoutTerminating() Snapshot {
	s.Rollouts = slices.DeleteFunc(slices.Clone(s.Rollouts), func(r pair.Rollout) bool { return terminating(&r) })
	return s
}

// rollout returns the pair's Rollout with this UID, or nil.
func (s Snapshot) rollout(uid types.UID) *pair.Rollout {
	return s.FirstRollout(func(r *pair.Rollout) bool { return r.UID == uid })
}

// departed reports whether a Rollout that a record names has gone, or is going.
func (s Snapshot) departed(uid types.UID) bool {
	r := s.rollout(uid)
	return (r == nil || terminating(r)) && !slices.Contains(s.Detached, uid)
}

func (s Snapshot) managed() bool { return len(s.Rollouts) > 0 && s.Drainer().Managed() }

func (s Snapshot) shouldBeAtZero() bool {
	return s.managed() && (s.Desired() > 0 || s.autoscaledToZero())
}

func (s Snapshot) onHold() bool {
	_, held := s.Hold()
	return held
}

// whyRolloutIsGoing says what shows that a Rollout is being removed, or is "" if nothing does.
func (s Snapshot) whyRolloutIsGoing() string {
	if r := s.FirstRollout(terminating); r != nil {
		return "Rollout " + r.Name + " is being deleted"
	}
	// A sync that drops the Rollout from git takes the label off the Deployment first, and prunes last.
	r := s.FirstRollout(func(r *pair.Rollout) bool { return labelledManaged(r) })
	if r != nil && !labelledManaged(s.Deployment) {
		return "Rollout " + r.Name + " is labelled " + pair.LabelManaged + " and the Deployment no longer is"
	}
	return ""
}

// Command is a command about the Deployment that can be pasted.
func (s Snapshot) Command(words string) string {
	return "`standdown " + words + " " + s.Deployment.Name + " -n " + s.Deployment.Namespace + "`"
}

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

// RolloutStays reports whether the pair has a Rollout with this UID that is not being deleted.
func (s Snapshot) RolloutStays(uid types.UID) bool {
	r := s.rollout(uid)
	return r != nil && !terminating(r)
}

// CountOf is the count of the Rollout with this UID, or else of the Deployment.
func (s Snapshot) CountOf(uid types.UID) int32 {
	if r := s.rollout(uid); r != nil {
		return r.Desired()
	}
	return s.Replicas()
}
