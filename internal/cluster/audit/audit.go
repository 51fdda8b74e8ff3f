// Package audit is what `status` shows: every pair as a value with its next step, and tables of those values. It is pure.
package audit

import (
	"reflect"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/pair"
)

// Audit is the JSON of `status`.
type Audit struct {
	Pairs   []Pair  `json:"pairs"`
	Surplus Surplus `json:"surplus"`
	// Unread says what could not be listed, if anything.
	Unread string `json:"unread,omitempty"`
	// Notes are sentences on what is missing, unknown or no longer needed.
	Notes []string `json:"notes,omitempty"`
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
	// Idle says that neither side wants a pod.
	Idle bool `json:"idle"`
	// ManagedBy deploys the Deployment. DeclaredReplicas is its count in git, if that is known.
	ManagedBy        gitops.Manager `json:"managedBy,omitzero"`
	DeclaredReplicas *int32         `json:"declaredReplicas,omitempty"`
	Protection       Protection     `json:"protection"`
}

// Rollout is one Rollout of a pair.
type Rollout struct {
	Name      string `json:"name"`
	Replicas  int32  `json:"replicas"`
	Available int32  `json:"available"`
	Phase     string `json:"phase"`
	Revision  string `json:"revision"`
}

// New audits the pairs: the core's own pass, stopped before it writes.
func New(f Facts, now time.Time) Audit {
	a, views := Audit{Pairs: make([]Pair, len(f.Snapshots))}, make([]view, len(f.Snapshots))
	var notes noteSet
	for i, s := range f.Snapshots {
		v := f.view(s, now)
		p := newPair(v)
		protection, about := v.protection()
		p.Protection = protection
		notes.add(p, append(about, v.countNotes()...)...)
		a.Pairs[i], views[i] = p, v
		a.Surplus.Pods += p.Surplus.Pods
		a.Surplus.MilliCPU += p.Surplus.MilliCPU
		a.Surplus.MemoryBytes += p.Surplus.MemoryBytes
		if s.Unread != nil {
			a.Unread = s.Unread.Error()
		}
	}
	a.Notes = append(notes.lines(), hookNotes(views)...)
	return a
}

// Unwanted reports whether a pair that has not opted out has a surplus.
func (a Audit) Unwanted() bool {
	return slices.ContainsFunc(a.Pairs, func(p Pair) bool { return p.Surplus.Pods > 0 && p.Drainer != pair.OptedOut.String() })
}

func newPair(v view) Pair {
	s, r, d := v.Snapshot, v.report, v.Deployment
	p := Pair{
		Namespace: d.Namespace, Deployment: d.Name, Replicas: s.Replicas(), Available: d.Status.AvailableReplicas,
		Rollouts: []Rollout{}, Owners: []string{}, Drainer: s.Drainer().String(),
		Surplus: Surplus{Pods: int64(r.Surplus), MilliCPU: r.MilliCPU, MemoryBytes: r.MemoryBytes},
		State:   r.State, Since: r.Since.UTC(), Message: r.Message, Next: v.next(), Unpromoted: r.Unpromoted,
		Idle: v.idle(), ManagedBy: v.sync.Manager, DeclaredReplicas: v.sync.Count,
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
