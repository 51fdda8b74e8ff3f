package core

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/pair"
)

// Standby is what the controller needs to bring a Deployment back once its Rollouts, or git's count,
// can no longer be read. It is kept in a condition, which no sync can remove. Its JSON is a stored format.
type Standby struct {
	// Rollouts have been serving in the Deployment's place. With none, nothing is owed when they go.
	Rollouts []Served `json:"rollouts,omitempty"`
	// Replicas is how many pods they last wanted, and Autoscaled whether an autoscaler chose that.
	Replicas   int32 `json:"replicas,omitempty"`
	Autoscaled bool  `json:"autoscaled,omitempty"`
	// Declared is the count in git, as far as that is known.
	Declared int32 `json:"declared,omitempty"`
	// Asked is the last count that a manifest wrote. Settled is one that is not to be given back any more.
	Asked   Ask `json:"asked,omitzero"`
	Settled Ask `json:"settled,omitzero"`
	// Left is when the Rollouts went, and Restored when the count was put right after that.
	Left     time.Time `json:"left,omitzero"`
	Restored time.Time `json:"restored,omitzero"`
}

// Served is a Rollout that has served in a Deployment's place.
type Served struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Subsets names the Istio DestinationRule whose subsets select only this Rollout's pods.
	Subsets string `json:"subsets,omitempty"`
}

// StandbyOf returns the record on a Deployment.
func StandbyOf(d *appsv1.Deployment) (Standby, bool) {
	var s Standby
	if c := Condition(d, pair.ConditionStandby); c == nil || json.Unmarshal([]byte(c.Message), &s) != nil {
		return Standby{}, false
	}
	return s, true
}

// Names reports whether the record names this Rollout.
func (s Standby) Names(uid types.UID) bool {
	return slices.ContainsFunc(s.Rollouts, func(r Served) bool { return r.UID == uid })
}

// RestoreCount is the count that the Deployment needs when its Rollouts are gone, or 0 if nothing tells.
func (s Snapshot) RestoreCount() int32 {
	record, _ := StandbyOf(s.Deployment)
	declared := s.declared(record)
	// A 1 may be only the default, and an autoscaler has known the load better than git.
	if declared <= 1 || record.Autoscaled || len(s.Autoscalers) > 0 {
		return max(declared, record.Replicas)
	}
	return declared
}

// declared is the count in git, or 0. An applied 0 says nothing, since RespectIgnoreDifferences
// applies the live count.
func (s Snapshot) declared(record Standby) int32 {
	if count, stripped := strippedCount(s.Deployment); stripped {
		return count
	}
	ask, _ := s.asks(record.Asked)
	applied, _ := LastAppliedCount(s.Deployment)
	return cmp.Or(ask.Replicas, applied, record.Declared)
}

// withCounts brings the record's knowledge of git up to date.
func (s Snapshot) withCounts(record Standby) Standby {
	record.Declared = s.declared(record)
	_, record.Asked = s.asks(record.Asked)
	return record
}

// nextStandby returns the record as it should be once a decision is carried out, or nil if there
// should be none.
func (s Snapshot) nextStandby(d Decision) *Standby {
	old, had := StandbyOf(s.Deployment)
	standing := s.standing()
	// An unmanaged Deployment keeps its record until it serves, since a revert can end the
	// management a moment before it removes the Rollout.
	if needed := had && !s.serves() && (old.Restored.IsZero() || len(standing.Rollouts) > 0); !standing.managed() && !needed {
		return nil
	}
	next := s.withCounts(old)
	next.Rollouts, next.Settled, next.Left, next.Restored = nil, Ask{}, time.Time{}, time.Time{}
	if !standing.drains() {
		next.Settled, _ = s.asks(old.Asked)
	}
	owed := len(old.Rollouts) > 0 && !s.departed(old)
	lowered := s.lowWater() || (d.Scale != nil && *d.Scale < s.Replicas())
	if s.Drainer() == pair.OptedOut || (!owed && (!standing.managed() || !lowered)) {
		return &next
	}
	for i := range standing.Rollouts {
		r := &standing.Rollouts[i]
		// A further Rollout stands in for the Deployment only once it has all its pods.
		available := r.Status.AvailableReplicas
		if r.Desired() > 0 && (old.Names(r.UID) || available >= r.Desired() || (!owed && available > 0)) {
			next.Rollouts = append(next.Rollouts, Served{Name: r.Name, UID: r.UID, Subsets: r.DestinationRule()})
		}
	}
	if len(next.Rollouts) > 0 {
		// The sync that removes a Rollout may remove its autoscaler first.
		next.Autoscaled = len(s.Autoscalers) > 0 || (old.Autoscaled && old.Replicas == standing.Desired())
		next.Replicas = standing.Desired()
	}
	return &next
}

// nextOwner returns the field manager that should own a count of 0 instead of its present one, or
// "". Argo CD ignores the field while a drainer owns it, which is right only while the pair drains.
func (s Snapshot) nextOwner() string {
	if _, recorded := StandbyOf(s.Deployment); !recorded || s.Replicas() > 0 || s.onHold() {
		return ""
	}
	switch drains := s.standing().drains(); {
	case !drains && slices.ContainsFunc(Owners(s.Deployment), hidesFromGit):
		return pair.RestoreFieldManager
	case drains && Writer(s.Deployment) == pair.RestoreFieldManager:
		return pair.FieldManager
	default:
		return ""
	}
}
