package repo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/repo/flux"
)

// family is how a unit is linked to the others.
type family struct {
	// declaredBy is the first unit that was seen to declare it, and depth how many do so in turn.
	declaredBy *unit
	depth      int
	// parent is what leads to it from the starts that count in the end.
	parent   *unit
	children []*unit
	// generated has an ApplicationSet's Applications, until they are its children.
	generated []*argocd.Application
	// reads has the files that it renders, and whose own units it so replaces.
	reads []string
}

// lineage lists the units that lead to this one, from the outermost.
func (u *unit) lineage() []*unit {
	if u == nil {
		return nil
	}
	return append(u.parent.lineage(), u)
}

// nearness is higher for what more of the same Applications lead to, and then for what is declared nearby.
func (u *unit) nearness(other *unit, file string) int {
	const deepestPath = 1 << 10
	segments := func(name string) []string { return strings.Split(filepath.ToSlash(name), "/") }
	return deepestPath*commonStart(u.lineage(), other.lineage()) + commonStart(segments(u.at.File), segments(file))
}

func commonStart[T comparable](a, b []T) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// declaresApplications counts only Argo CD's.
func declaresApplications(u *unit) bool {
	return slices.ContainsFunc(u.children, func(child *unit) bool { return child.plan == nil })
}

// declaresHelmRelease reports whether a path declares a HelmRelease, whose objects then land beside its own.
func (u *unit) declaresHelmRelease(other *unit) bool {
	return u.kind == finding.KindPath && other.kind == flux.KindHelmRelease && slices.Contains(u.children, other)
}
