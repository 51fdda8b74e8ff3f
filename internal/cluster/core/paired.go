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

// Paired is what the guard needs to hand over and keep a pair's pods, also when a Rollout can no longer
// be read. The webhooks' conditions know a pair's Deployment by it. Its JSON is a stored format.
type Paired struct {
	Header
	Rollouts []PairedRollout `json:"rollouts,omitempty"`
	Change   Change          `json:"change,omitzero"`
}

// PairedRollout is a Rollout of the pair, or one that has gone and left pods.
type PairedRollout struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Traffic has the pod hashes of its ReplicaSets that get traffic. With none, all do.
	Traffic []string `json:"traffic,omitempty"`
	// Left is when its deletion was first seen, and Gone when it was first missing.
	Left time.Time `json:"left,omitzero"`
	Gone time.Time `json:"gone,omitzero"`
}

// Change follows pods that are changing sides.
type Change struct {
	Since time.Time `json:"since"`
	// NewPods is the most pods that the new side has had available, and Gained when that last rose, or a step found it complete.
	NewPods int32     `json:"newPods,omitempty"`
	Gained  time.Time `json:"gained,omitzero"`
	// OldPods is how many pods the old side began with, OldLeft how many it has now, and Shrunk when that last fell.
	OldPods int32     `json:"oldPods,omitempty"`
	OldLeft int32     `json:"oldLeft,omitempty"`
	Shrunk  time.Time `json:"shrunk,omitzero"`
	// RoomAgainAt is how many pods the new side must have before another old one makes room.
	RoomAgainAt int32 `json:"roomAgainAt,omitempty"`
}

// PairedOf returns the record on a Deployment.
func PairedOf(d *appsv1.Deployment) (Paired, bool) {
	var p Paired
	c := Condition(d, pair.ConditionPaired)
	if c == nil || json.Unmarshal([]byte(c.Message), &p) != nil {
		return Paired{}, false
	}
	return p, true
}

func storedPaired(s Snapshot) *Paired {
	if record, stored := PairedOf(s.Deployment); stored {
		return &record
	}
	return nil
}

func storedKept(s Snapshot) *Event {
	if c := Condition(s.Deployment, pair.ConditionPodsKept); c != nil {
		return &Event{Reason: Reason(c.Reason), Message: c.Message}
	}
	return nil
}

// RecordedRollouts lists the Rollouts that the Deployment's records name.
func RecordedRollouts(d *appsv1.Deployment) []RolloutID {
	standby, _ := StandbyOf(d)
	paired, _ := PairedOf(d)
	recorded := standby.Rollouts
	for _, m := range paired.Rollouts {
		if !standby.Names(m.UID) {
			recorded = append(recorded, RolloutID{Name: m.Name, UID: m.UID})
		}
	}
	return recorded
}

func (p Paired) rollout(uid types.UID) (PairedRollout, bool) {
	i := slices.IndexFunc(p.Rollouts, func(m PairedRollout) bool { return m.UID == uid })
	if i < 0 {
		return PairedRollout{}, false
	}
	return p.Rollouts[i], true
}

// pairedRollouts returns the pair's Rollouts, and those that are gone while a ReplicaSet still waits on that.
func (in input) pairedRollouts() (members []PairedRollout) {
	for i := range in.Rollouts {
		r := &in.Rollouts[i]
		m := PairedRollout{Name: r.Name, UID: r.UID, Traffic: r.Traffic()}
		if terminating(r) {
			recorded, _ := in.paired.rollout(r.UID)
			m.Left = cmp.Or(recorded.Left, r.DeletionTimestamp.UTC())
		}
		members = append(members, m)
	}
	// A Rollout that only a record of format 2 names has no known traffic, so all its pods count.
	for _, id := range RecordedRollouts(in.Deployment) {
		hasPods := slices.ContainsFunc(in.ReplicaSets, func(rs ReplicaSet) bool {
			return rs.Replicas > 0 && (rs.Owner == id.UID || (rs.Handed.UID == id.UID && rs.IsKept()))
		})
		if in.rollout(id.UID) != nil || !in.departed(id.UID) || !hasPods {
			continue
		}
		m, _ := in.paired.rollout(id.UID)
		m.Name, m.UID = id.Name, id.UID
		m.Left, m.Gone = cmp.Or(m.Left, in.now), cmp.Or(m.Gone, in.now)
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b PairedRollout) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID)) })
	return members
}

// leftBehind returns the Rollout that owns a ReplicaSet, if it has gone or is going.
func (in input) leftBehind(rs ReplicaSet) (PairedRollout, bool) {
	m, known := in.paired.rollout(rs.Owner)
	return m, known && !m.Left.IsZero()
}

func (m PairedRollout) getsTraffic(rs ReplicaSet) bool {
	return len(m.Traffic) == 0 || slices.Contains(m.Traffic, rs.Hash)
}
