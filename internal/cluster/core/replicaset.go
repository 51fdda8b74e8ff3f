package core

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/pair"
)

// AnnotationDeploymentCount is the Deployment's count when it last scaled the ReplicaSet that has it.
const AnnotationDeploymentCount = "deployment.kubernetes.io/desired-replicas"

// ReplicaSet is what the rules read of one.
type ReplicaSet struct {
	Name string
	UID  types.UID
	// Owner is its controller, and Hash the pod hash that a Rollout gave it.
	Owner types.UID
	Hash  string
	// OwnerCount is the count that its owner had when it last scaled it, or -1.
	OwnerCount          int32
	Replicas, Available int32
	Deleting            bool
	// RefusedSince is when the API server began to refuse its pods, or zero. Woken is when it was last told to try again.
	RefusedSince, Woken time.Time
	Kept                KeptMark
	Handed              HandOverMark
}

// KeptMark is the annotation on a ReplicaSet whose pods are kept. Its JSON is a stored format.
type KeptMark struct {
	Since   time.Time `json:"since"`
	Renewed time.Time `json:"renewed"`
}

// HandOverMark is the annotation on a ReplicaSet that was handed over. Its JSON is a stored format.
type HandOverMark struct {
	Rollout string    `json:"rollout"`
	UID     types.UID `json:"uid"`
	At      time.Time `json:"at"`
}

// IsKept reports whether the ReplicaSet is marked as kept.
func (rs ReplicaSet) IsKept() bool { return !rs.Kept.Since.IsZero() }

// IsHandedOver reports whether the ReplicaSet was a Rollout's, and was handed over.
func (rs ReplicaSet) IsHandedOver() bool { return rs.Handed.UID != "" }

// ReplicaSetOf describes a ReplicaSet. An annotation that cannot be read counts as absent.
func ReplicaSetOf(o *appsv1.ReplicaSet) ReplicaSet {
	rs := ReplicaSet{
		Name: o.Name, UID: o.UID, Hash: o.Labels[pair.LabelPodHash], OwnerCount: -1,
		Available: o.Status.AvailableReplicas, Deleting: o.DeletionTimestamp != nil,
	}
	if o.Spec.Replicas != nil {
		rs.Replicas = *o.Spec.Replicas
	}
	countKey := AnnotationDeploymentCount
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		rs.Owner = owner.UID
		if owner.Kind == "Rollout" {
			countKey = pair.AnnotationRolloutCount
		}
	}
	if count, err := strconv.ParseInt(o.Annotations[countKey], 10, 32); err == nil {
		rs.OwnerCount = int32(count)
	}
	for _, c := range o.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			rs.RefusedSince = c.LastTransitionTime.UTC()
		}
	}
	_ = json.Unmarshal([]byte(o.Annotations[pair.AnnotationKept]), &rs.Kept)
	_ = json.Unmarshal([]byte(o.Annotations[pair.AnnotationHandedOver]), &rs.Handed)
	rs.Woken, _ = time.Parse(time.RFC3339, o.Annotations[pair.AnnotationWoken])
	return rs
}

// With returns the snapshot with this ReplicaSet in the place of an older copy.
func (s Snapshot) With(rs ReplicaSet) Snapshot {
	s.ReplicaSets = slices.DeleteFunc(slices.Clone(s.ReplicaSets), func(other ReplicaSet) bool { return other.UID == rs.UID })
	s.ReplicaSets = append(s.ReplicaSets, rs)
	return s
}

// availableIn is the number of available pods in the ReplicaSets that match.
func (s Snapshot) availableIn(match func(ReplicaSet) bool) (pods int32) {
	for _, rs := range s.ReplicaSets {
		if match(rs) {
			// Its status lags behind a count that was just lowered.
			pods += min(rs.Available, rs.Replicas)
		}
	}
	return pods
}

func (s Snapshot) handedOverPods() int32 { return s.availableIn(ReplicaSet.IsHandedOver) }

// KeptPods is the number of available pods that are kept or have been handed over.
func (s Snapshot) KeptPods() int32 {
	return s.availableIn(func(rs ReplicaSet) bool { return rs.IsKept() || rs.IsHandedOver() })
}

// oldPodsServe reports whether the pods of a Rollout that went are still there, and can be kept.
func (in input) oldPodsServe() bool {
	return in.Guarded && slices.ContainsFunc(in.ReplicaSets, func(rs ReplicaSet) bool {
		_, left := in.leftBehind(rs)
		return (rs.IsHandedOver() || left) && !in.leavesPodsAlone(rs)
	})
}
