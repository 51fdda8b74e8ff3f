package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/standdown/standdown/internal/cluster/scope"
)

// Layout chooses the columns of a table.
type Layout struct {
	Contexts, Namespaces, Wide bool
	// Modes adds the mode, and what enforce would do.
	Modes bool
}

// HasOtherModes reports whether any pair is known not to be in the mode enforce.
func (a Audit) HasOtherModes() bool {
	return slices.ContainsFunc(a.Pairs, func(p Pair) bool { return p.Mode != "" && p.Mode != scope.Enforce.String() })
}

type column struct {
	title string
	shown func(Layout) bool
	cell  func(p Pair, now time.Time) string
}

func always(Layout) bool      { return true }
func wide(l Layout) bool      { return l.Wide }
func withModes(l Layout) bool { return l.Modes }

var columns = []column{
	{"CONTEXT", func(l Layout) bool { return l.Contexts }, func(p Pair, _ time.Time) string { return p.Context }},
	{"NAMESPACE", func(l Layout) bool { return l.Namespaces }, func(p Pair, _ time.Time) string { return p.Namespace }},
	{"NAME", always, func(p Pair, _ time.Time) string { return p.Deployment }},
	{"DEPLOYMENT", always, ofPair(func(p Pair) string { return fmt.Sprintf("%d/%d", p.Available, p.Replicas) })},
	{"ROLLOUT", always, eachRollout(func(r Rollout) string { return fmt.Sprintf("%d/%d", r.Available, r.Replicas) })},
	{"SURPLUS", always, ofPair(func(p Pair) string { return strconv.FormatInt(p.Surplus.Pods, 10) })},
	{"CPU", wide, ofPair(func(p Pair) string { return p.Surplus.cpu() })},
	{"MEMORY", wide, ofPair(func(p Pair) string { return p.Surplus.memory() })},
	{"OWNER", always, ofPair(func(p Pair) string { return strings.Join(p.Owners, ",") })},
	{"STATE", always, state},
	{"AGE", always, age},
	{"MANAGED-BY", always, managedBy},
	{"PROTECTED-BY", always, ofPair(func(p Pair) string { return p.Protection.String() })},
	{"MODE", withModes, ofPair(mode)},
	{"WOULD", withModes, ofPair(func(p Pair) string { return strings.Join(p.Would.actions(), ",") })},
	{"MISSING", wide, ofPair(func(p Pair) string { return strings.Join(p.Protection.Missing, ",") })},
	{"DRAINER", wide, ofPair(func(p Pair) string { return p.Drainer })},
	{"ROLLOUTS", wide, eachRollout(func(r Rollout) string { return r.Name })},
	{"REVISION", wide, eachRollout(func(r Rollout) string { return r.Revision })},
	{"PHASE", wide, eachRollout(func(r Rollout) string { return r.Phase })},
	{"VETO", wide, ofPair(func(p Pair) string { return p.RestoreVeto })},
	{"NEXT", always, func(p Pair, _ time.Time) string { return p.Next }},
}

func (l Layout) columns() []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !c.shown(l) })
}

// Header returns the titles of the columns.
func (l Layout) Header() (titles []string) {
	for _, c := range l.columns() {
		titles = append(titles, c.title)
	}
	return titles
}

// Row returns the cells of one pair.
func (l Layout) Row(p Pair, now time.Time) (cells []string) {
	for _, c := range l.columns() {
		cells = append(cells, cmp.Or(c.cell(p, now), "-"))
	}
	return cells
}

// Footer returns the lines below a table.
func (a Audit) Footer() []string {
	lines := []string{"Surplus: none."}
	if a.Surplus.Pods > 0 {
		lines[0] = "Surplus: " + a.Surplus.words() + "."
	}
	if a.WouldFree.Pods > 0 {
		lines = append(lines, "The mode enforce would free "+a.WouldFree.words()+".")
	}
	if slices.ContainsFunc(a.Pairs, func(p Pair) bool { return p.Unpromoted }) {
		lines = append(lines, "Unpromoted: the Deployment runs a template that its Rollout has not promoted, so it bypasses the canary.")
	}
	return append(lines, a.Notes...)
}

func (s Surplus) words() string {
	return fmt.Sprintf("%d pods, requesting %s CPU and %s of memory", s.Pods, s.cpu(), s.memory())
}

func (s Surplus) cpu() string {
	return resource.NewMilliQuantity(s.MilliCPU, resource.DecimalSI).String()
}

func (s Surplus) memory() string {
	const mebibyte = 1 << 20
	return resource.NewQuantity((s.MemoryBytes+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI).String()
}

// ofPair is a cell that the row of an unreachable context leaves empty.
func ofPair(cell func(Pair) string) func(Pair, time.Time) string {
	return func(p Pair, _ time.Time) string {
		if p.State == unreachable {
			return ""
		}
		return cell(p)
	}
}

func mode(p Pair) string {
	if p.Paused {
		return "paused"
	}
	return p.Mode
}

func eachRollout(cell func(Rollout) string) func(Pair, time.Time) string {
	return func(p Pair, _ time.Time) string {
		cells := make([]string, len(p.Rollouts))
		for i, r := range p.Rollouts {
			cells[i] = cell(r)
		}
		return strings.Join(cells, ",")
	}
}

func state(p Pair, _ time.Time) string {
	switch {
	case p.Unpromoted:
		return string(p.State) + ",Unpromoted"
	case p.Idle:
		return string(p.State) + ",Idle"
	default:
		return string(p.State)
	}
}

func managedBy(p Pair, _ time.Time) string {
	if p.ManagedBy.Kind == "" {
		return ""
	}
	return p.ManagedBy.Kind + "/" + p.ManagedBy.Name
}

func age(p Pair, now time.Time) string {
	if p.Since.IsZero() {
		return ""
	}
	// The API server's clock may be ahead of this one.
	return duration.HumanDuration(max(0, now.Sub(p.Since)))
}
