// Package audit is what `status` shows: every pair as a value with its next step, and tables of those values. It is pure.
package audit

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// Audit is the JSON of `status`.
type Audit struct {
	Pairs   []Pair  `json:"pairs"`
	Surplus Surplus `json:"surplus"`
	// WouldFree is the part of the surplus that the mode enforce would drain, of pairs in observe or protect.
	WouldFree Surplus `json:"wouldFree,omitzero"`
	// Unreachable are the contexts that could not be read, if several were asked for.
	Unreachable []Unreachable `json:"unreachable,omitempty"`
	// Unread says why autoscalers could not be listed, if they could not.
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

func (s *Surplus) add(more Surplus) {
	s.Pods += more.Pods
	s.MilliCPU += more.MilliCPU
	s.MemoryBytes += more.MemoryBytes
}

// Pair is one Deployment and its Rollouts.
type Pair struct {
	// Context is set only if several were asked for.
	Context    string    `json:"context,omitempty"`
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
	// Mode is enforce, protect, observe or outside, if an install is known.
	Mode   string    `json:"mode,omitempty"`
	Paused bool      `json:"paused,omitempty"`
	Would  *Forecast `json:"would,omitempty"`
	// RestoreVeto names what would forbid a restore of a Deployment at 0.
	RestoreVeto string `json:"restoreVeto,omitempty"`
}

// Rollout is one Rollout of a pair.
type Rollout struct {
	Name      string `json:"name"`
	Replicas  int32  `json:"replicas"`
	Available int32  `json:"available"`
	Phase     string `json:"phase"`
	Revision  string `json:"revision"`
}

// New audits the pairs. It makes the decisions that a pass would, and carries out none.
func New(f Facts, now time.Time) Audit {
	a := Audit{Pairs: []Pair{}}
	views := make([]view, len(f.Snapshots))
	var notes noteSet
	for i, s := range f.Snapshots {
		v := f.view(s, now)
		p := newPair(v)
		var (
			faults   []fault
			vetoNote string
		)
		p.Protection, faults = v.protection()
		p.RestoreVeto, vetoNote = v.veto()
		notes.add(p, v.pauseNote(f.Commands), p.Would.note(), vetoNote)
		for _, fault := range slices.Concat(v.neighbourFaults(), faults, v.countFaults()) {
			notes.add(p, fault.String())
			p.Next = cmp.Or(p.Next, fault.remedy)
		}
		a.addPair(p)
		views[i] = v
		if s.Unread != nil {
			a.Unread = s.Unread.Error()
		}
	}
	a.Notes = append(notes.lines(), hookNotes(views)...)
	if f.Neighbours.Unread != nil && len(a.Pairs) > 0 {
		a.Notes = append(a.Notes, "What else points at the pairs is unknown: "+f.Neighbours.Unread.Error()+".")
	}
	return a
}

func (a *Audit) addPair(p Pair) {
	a.Pairs = append(a.Pairs, p)
	a.Surplus.add(p.Surplus)
	if p.Would != nil {
		a.WouldFree.add(p.Would.Drain)
	}
}

// HasUnwantedSurplus reports whether a pair that has not opted out has a surplus.
func (a Audit) HasUnwantedSurplus() bool {
	return slices.ContainsFunc(a.Pairs, func(p Pair) bool { return p.Surplus.Pods > 0 && p.Drainer != pair.OptedOut.String() })
}

func (v view) surplus() Surplus {
	return Surplus{Pods: int64(v.report.Surplus), MilliCPU: v.report.MilliCPU, MemoryBytes: v.report.MemoryBytes}
}

// veto returns what would forbid a restore, and a note if that may surprise.
func (v view) veto() (name, note string) {
	veto, vetoed := core.RestoreVeto(v.Snapshot, v.now)
	switch {
	case !vetoed || v.Replicas() > 0 || v.outOfScope():
		return "", ""
	case len(v.Rollouts) == 0:
		return veto.Name, "It is not restored, because " + veto.Because + "."
	case v.gitSaysZero() || !v.Drainer().Managed():
		return veto.Name, ""
	default:
		return veto.Name, "If its Rollouts go it is not restored, because " + veto.Because + "."
	}
}

func newPair(v view) Pair {
	s, r, d := v.Snapshot, v.report, v.Deployment
	p := Pair{
		Namespace: d.Namespace, Deployment: d.Name, Replicas: s.Replicas(), Available: d.Status.AvailableReplicas,
		Rollouts: []Rollout{}, Owners: []string{}, Drainer: s.Drainer().String(),
		Surplus: v.surplus(),
		State:   r.State, Since: r.Since.UTC(), Message: r.Message, Next: v.next(), Unpromoted: r.Unpromoted,
		Idle: v.idle(), ManagedBy: v.sync.Manager, DeclaredReplicas: v.sync.Count,
		Mode: v.modeName(), Paused: v.mode() != scope.Outside && v.install().Pause == scope.Paused, Would: v.forecast(),
	}
	for i := range s.Rollouts {
		rollout := &s.Rollouts[i]
		p.Rollouts = append(p.Rollouts, Rollout{
			Name: rollout.Name, Replicas: rollout.Desired(), Available: rollout.Status.AvailableReplicas,
			Phase: rollout.Status.Phase, Revision: rollout.Annotations[pair.AnnotationRevision],
		})
	}
	for _, owner := range ownership.Owners(d) {
		p.Owners = append(p.Owners, owner.Manager)
	}
	slices.Sort(p.Owners)
	p.Owners = slices.Compact(p.Owners)
	if move, ok := s.Move(); ok {
		p.Move = &move
	}
	return p
}

// Changes returns the rows that are new or different, and then the pairs that are gone, as Unpaired.
func Changes(before, after Audit) (changed []Pair) {
	type name struct{ context, namespace, deployment string }
	nameOf := func(p Pair) name { return name{p.Context, p.Namespace, p.Deployment} }
	unseen := map[name]Pair{}
	for _, p := range before.Rows() {
		unseen[nameOf(p)] = p
	}
	for _, p := range after.Rows() {
		if !reflect.DeepEqual(unseen[nameOf(p)], p) {
			changed = append(changed, p)
		}
		delete(unseen, nameOf(p))
	}
	for _, p := range before.Pairs {
		_, gone := unseen[nameOf(p)]
		if gone && after.reached(p.Context) {
			changed = append(changed, Pair{Context: p.Context, Namespace: p.Namespace, Deployment: p.Deployment, State: core.Unpaired})
		}
	}
	return changed
}
