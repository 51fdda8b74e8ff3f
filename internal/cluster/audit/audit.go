// Package audit is what `status` shows: every pair as a value, and tables of those values.
package audit

import (
	"reflect"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// Audit is the JSON of `status`.
type Audit struct {
	Pairs   []Pair  `json:"pairs"`
	Surplus Surplus `json:"surplus"`
	// Unread says what could not be listed, if anything.
	Unread string `json:"unread,omitempty"`
}

// Surplus is pods that run beside a Rollout's, and what they request.
type Surplus struct {
	Pods        int64 `json:"pods"`
	MilliCPU    int64 `json:"milliCPU"`
	MemoryBytes int64 `json:"memoryBytes"`
}

// Pair is one Deployment and its Rollouts.
type Pair struct {
	Namespace  string    `json:"namespace"`
	Deployment string    `json:"deployment"`
	Replicas   int32     `json:"replicas"`
	Available  int32     `json:"available"`
	Rollouts   []Rollout `json:"rollouts"`
	Surplus    Surplus   `json:"surplus"`
	// Owners are the field managers of the Deployment's spec.replicas.
	Owners  []string    `json:"owners"`
	Drainer string      `json:"drainer"`
	State   core.Reason `json:"state"`
	Since   time.Time   `json:"since,omitzero"`
	Message string      `json:"message"`
	Next    string      `json:"next,omitempty"`
	// Unpromoted says that the Deployment runs a template that a Rollout has not promoted.
	Unpromoted bool       `json:"unpromoted"`
	Move       *pair.Move `json:"move,omitempty"`
}

// Rollout is one Rollout of a pair.
type Rollout struct {
	Name      string `json:"name"`
	Replicas  int32  `json:"replicas"`
	Available int32  `json:"available"`
	Phase     string `json:"phase"`
	Revision  string `json:"revision"`
}

// New audits snapshots: the core's own pass, stopped before it writes.
func New(snapshots []core.Snapshot, now time.Time) Audit {
	a := Audit{Pairs: make([]Pair, len(snapshots))}
	for i, s := range snapshots {
		p := newPair(s, core.Describe(s, core.Decide(s, core.Policy{}, now)))
		a.Pairs[i] = p
		a.Surplus.Pods += p.Surplus.Pods
		a.Surplus.MilliCPU += p.Surplus.MilliCPU
		a.Surplus.MemoryBytes += p.Surplus.MemoryBytes
		if s.Unread != nil {
			a.Unread = s.Unread.Error()
		}
	}
	return a
}

// Unwanted reports whether a pair that has not opted out has a surplus.
func (a Audit) Unwanted() bool {
	return slices.ContainsFunc(a.Pairs, func(p Pair) bool { return p.Surplus.Pods > 0 && p.Drainer != pair.OptedOut.String() })
}

func newPair(s core.Snapshot, r core.Report) Pair {
	d := s.Deployment
	p := Pair{
		Namespace: d.Namespace, Deployment: d.Name, Replicas: s.Replicas(), Available: d.Status.AvailableReplicas,
		Rollouts: []Rollout{}, Owners: []string{}, Drainer: s.Drainer().String(),
		Surplus: Surplus{Pods: int64(r.Surplus), MilliCPU: r.MilliCPU, MemoryBytes: r.MemoryBytes},
		State:   r.State, Since: r.Since.UTC(), Message: r.Message, Next: r.Next, Unpromoted: r.Unpromoted,
	}
	for i := range s.Rollouts {
		rollout := &s.Rollouts[i]
		p.Rollouts = append(p.Rollouts, Rollout{
			Name: rollout.Name, Replicas: rollout.Desired(), Available: rollout.Status.AvailableReplicas,
			Phase: rollout.Status.Phase, Revision: rollout.Annotations[pair.AnnotationRevision],
		})
	}
	for _, owner := range core.Owners(d) {
		p.Owners = append(p.Owners, owner.Manager)
	}
	slices.Sort(p.Owners)
	p.Owners = slices.Compact(p.Owners)
	if move, ok := s.Move(); ok {
		p.Move = &move
	}
	return p
}

// Changes returns the pairs that are new or different, and then those that are gone, as Unpaired.
func Changes(before, after Audit) (changed []Pair) {
	type name struct{ namespace, deployment string }
	left := map[name]Pair{}
	for _, p := range before.Pairs {
		left[name{p.Namespace, p.Deployment}] = p
	}
	for _, p := range after.Pairs {
		key := name{p.Namespace, p.Deployment}
		if !reflect.DeepEqual(left[key], p) {
			changed = append(changed, p)
		}
		delete(left, key)
	}
	for _, p := range before.Pairs {
		if _, gone := left[name{p.Namespace, p.Deployment}]; gone {
			changed = append(changed, Pair{Namespace: p.Namespace, Deployment: p.Deployment, State: core.Unpaired})
		}
	}
	return changed
}
