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
)

// Layout chooses the columns of a table.
type Layout struct {
	Namespaces, Wide bool
}

type column struct {
	title string
	wide  bool
	cell  func(p Pair, now time.Time) string
}

var columns = []column{
	{"NAMESPACE", false, func(p Pair, _ time.Time) string { return p.Namespace }},
	{"NAME", false, func(p Pair, _ time.Time) string { return p.Deployment }},
	{"DEPLOYMENT", false, func(p Pair, _ time.Time) string { return fmt.Sprintf("%d/%d", p.Available, p.Replicas) }},
	{"ROLLOUT", false, eachRollout(func(r Rollout) string { return fmt.Sprintf("%d/%d", r.Available, r.Replicas) })},
	{"SURPLUS", false, func(p Pair, _ time.Time) string { return strconv.FormatInt(p.Surplus.Pods, 10) }},
	{"CPU", true, func(p Pair, _ time.Time) string { return p.Surplus.cpu() }},
	{"MEMORY", true, func(p Pair, _ time.Time) string { return p.Surplus.memory() }},
	{"OWNER", false, func(p Pair, _ time.Time) string { return strings.Join(p.Owners, ",") }},
	{"STATE", false, state},
	{"AGE", false, age},
	{"MANAGED-BY", false, managedBy},
	{"PROTECTED-BY", false, func(p Pair, _ time.Time) string { return p.Protection.String() }},
	{"MISSING", true, func(p Pair, _ time.Time) string { return strings.Join(p.Protection.Missing, ",") }},
	{"DRAINER", true, func(p Pair, _ time.Time) string { return p.Drainer }},
	{"ROLLOUTS", true, eachRollout(func(r Rollout) string { return r.Name })},
	{"REVISION", true, eachRollout(func(r Rollout) string { return r.Revision })},
	{"PHASE", true, eachRollout(func(r Rollout) string { return r.Phase })},
	{"NEXT", false, func(p Pair, _ time.Time) string { return p.Next }},
}

func (l Layout) columns() []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return (c.wide && !l.Wide) || (c.title == "NAMESPACE" && !l.Namespaces)
	})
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
	if s := a.Surplus; s.Pods > 0 {
		lines[0] = fmt.Sprintf("Surplus: %d pods, requesting %s CPU and %s of memory.", s.Pods, s.cpu(), s.memory())
	}
	if slices.ContainsFunc(a.Pairs, func(p Pair) bool { return p.Unpromoted }) {
		lines = append(lines, "Unpromoted: the Deployment runs a template that its Rollout has not promoted, so it bypasses the canary.")
	}
	return append(lines, a.Notes...)
}

func (s Surplus) cpu() string {
	return resource.NewMilliQuantity(s.MilliCPU, resource.DecimalSI).String()
}

func (s Surplus) memory() string {
	const mebibyte = 1 << 20
	return resource.NewQuantity((s.MemoryBytes+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI).String()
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
