package repo

import (
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// remainder returns what is left under a path. If there are Applications, or the path is an application
// itself, the rest may never be deployed, or only with other values: what could have a pair is only listed.
func (r *run) remainder(n *namedPath, following bool, isLeft func(*unit) bool) (units []*unit) {
	reason := "it has a workloadRef, but no Application that was read leads to it; name it to check it by itself"
	listOnly := following
	if !following && (n.hasWorkload || !n.isPlain) && n.checkout != nil && realPath(n.name) != n.checkout.root {
		reason = noPartOf(n.name)
		listOnly = true
	}
	list := func(name, reason string) {
		units = append(units, r.notCoveredPath(n.checkout, name, finding.Gap(reason)))
	}
	for _, u := range filter(n.bundles, isLeft) {
		if !listOnly {
			units = append(units, u)
		} else if u.topics.workloadRef && !u.topics.applications {
			list(u.name, reason)
		}
	}
	dirs := map[string]bool{}
	for _, u := range filter(n.loose, isLeft) {
		dir := filepath.Dir(u.name)
		switch {
		case u.topics.applications && !u.isWhole():
			broken := r.pathUnit(n.checkout, u.name)
			broken.coverage = u.coverage
			units = append(units, broken)
		case u.topics.applications:
			file := r.pathUnit(n.checkout, u.name)
			file.isUnlisted = !u.hasWorkload
			file.read = func() { r.readInputs(file, []manifest.File{{Name: u.name, Data: r.readText(u.standsFor)}}, nil) }
			units = append(units, file)
		case n.isNamedFile:
		case listOnly:
			list(u.name, reason)
		case marker(dir) != "":
			list(u.name, noPartOf(marker(dir)))
		case !dirs[dir]:
			dirs[dir] = true
			units = append(units, r.foundPath(n.checkout, dir))
		}
	}
	return append(units, filter(n.forOtherTools, isLeft)...)
}

func noPartOf(path string) string {
	return "it has a workloadRef, but is no part of " + path + "; name it to check it"
}

// foundPath is a chart, a kustomization or a directory that nobody named.
func (r *run) foundPath(c *checkout, dir string) *unit {
	u := r.pathUnit(c, dir)
	u.read = func() {
		inputs, err := r.load(r.pathRequest(dir))
		if marker(dir) == "" {
			inputs = slices.DeleteFunc(inputs, func(f manifest.File) bool { return isForAnotherTool(f, false) })
		}
		r.readInputs(u, inputs, err)
	}
	return u
}
