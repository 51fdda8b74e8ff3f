package core

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// format is the version of the records that this code writes.
const format = 3

// Header starts each record, and names standdown to whoever describes the Deployment.
type Header struct {
	Format int `json:"standdown,omitempty"`
	// Install is the Policy.Install of whoever keeps the record.
	Install string `json:"install,omitempty"`
}

// Phase is where a pair stands on the way back.
type Phase string

// The phases.
const (
	// Idle means that nothing is owed to the Deployment.
	Idle Phase = "Idle"
	// Covered means that the Deployment is lowered, and Rollouts serve in its place.
	Covered Phase = "Covered"
	// Leaving means that they no longer do, and that it is restored when the grace ends.
	Leaving Phase = "Leaving"
)

// Standby is what the controller needs to restore a Deployment once its Rollouts, or git's count, can
// no longer be read. It is kept in a condition, which no sync can remove. Its JSON is a stored format.
type Standby struct {
	Header
	Phase Phase `json:"phase,omitempty"`
	// Rollouts cover the Deployment. There are none in Idle.
	Rollouts []RolloutID `json:"rollouts,omitempty"`
	// Replicas is how many pods were serving for it, Resized when that last changed, and Autoscaled whether an autoscaler chose it.
	Replicas   int32     `json:"replicas,omitempty"`
	Resized    time.Time `json:"resized,omitzero"`
	Autoscaled bool      `json:"autoscaled,omitempty"`
	// Asked is the count that git wants, and Raised the same if it is more than before and has not been judged yet.
	Asked  AskedCount `json:"asked,omitzero"`
	Raised AskedCount `json:"raised,omitzero"`
	// Left is when the Rollouts stopped covering. Restored stays after a restore for as long as an old 0 may follow.
	Left     time.Time `json:"left,omitzero"`
	Restored time.Time `json:"restored,omitzero"`
	// Needed is how many pods the Rollouts must have before a restored Deployment is drained again.
	Needed int32 `json:"needed,omitempty"`
	// Floor is the count at which a drain is blocked or waits for its next step.
	Floor  int32  `json:"floor,omitempty"`
	ByHand ByHand `json:"byHand,omitzero"`
	// OwnedZero says that the count was last seen with an owner, so that a 0 with none is a person's.
	OwnedZero bool `json:"ownedZero,omitempty"`
	// Seen is a time at which the Rollouts were there. It is renewed only after a break in watching.
	Seen time.Time `json:"seen,omitzero"`
}

// RolloutID names a Rollout in a record. The UID tells it from a later one of the same name.
type RolloutID struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// ByHand is a count that a person set, and when it stops standing.
type ByHand struct {
	Replicas int32     `json:"replicas"`
	Until    time.Time `json:"until,omitzero"`
}

// StandbyOf returns the record on a Deployment, in today's format.
func StandbyOf(d *appsv1.Deployment) (Standby, bool) {
	var stored struct {
		Standby
		// Declared is format 2's second home for git's count.
		Declared int32 `json:"declared"`
	}
	c := Condition(d, pair.ConditionStandby)
	if c == nil || json.Unmarshal([]byte(c.Message), &stored) != nil {
		return Standby{Phase: Idle}, false
	}
	if stored.Format == 0 {
		return fromFormatTwo(stored.Standby, stored.Declared, c.LastUpdateTime.UTC()), true
	}
	return stored.Standby, true
}

// fromFormatTwo names the phase that format 2 left implicit. written is when the record last changed.
func fromFormatTwo(r Standby, declared int32, written time.Time) Standby {
	r.Resized, r.Seen = written, written
	if declared > 0 && declared != r.Asked.Replicas {
		r.Asked = AskedCount{Replicas: declared, Writer: ownership.UnknownWriter}
	}
	switch {
	case len(r.Rollouts) == 0 || !r.Restored.IsZero():
		r.Phase = Idle
	case r.Left.IsZero():
		r.Phase = Covered
	default:
		r.Phase = Leaving
	}
	return r
}

func storedStandby(s Snapshot) *Standby {
	if record, stored := StandbyOf(s.Deployment); stored {
		return &record
	}
	return nil
}

// Names reports whether the record names this Rollout.
func (r Standby) Names(uid types.UID) bool {
	return slices.ContainsFunc(r.Rollouts, func(id RolloutID) bool { return id.UID == uid })
}

// InstallOf names the install that keeps the Deployment's records. Records of format 2 name none.
func InstallOf(d *appsv1.Deployment) string {
	standby, _ := StandbyOf(d)
	paired, _ := PairedOf(d)
	return cmp.Or(standby.Install, paired.Install)
}

// header leaves a record to the install that began it, or two whose scopes overlap would write by turns for ever.
func (in input) header() Header {
	return Header{Format: format, Install: cmp.Or(InstallOf(in.Deployment), in.Install)}
}

// standbyToStore returns the record, or nil if nothing will need it.
func (in input) standbyToStore() *Standby {
	r := in.standby
	r.Header = in.header()
	underWay := r.Phase != Idle || !r.Restored.IsZero()
	// `handback` reads the count of a Deployment that is left at 0.
	leftAtZero := storedStandby(in.Snapshot) != nil && in.Replicas() == 0 && !in.restoring && !r.Asked.isZeroCount()
	switch {
	case underWay:
		return &r
	case in.Mode == scope.Outside:
		return nil
	case in.withoutTerminating().managed() || leftAtZero:
		return &r
	default:
		return nil
	}
}
