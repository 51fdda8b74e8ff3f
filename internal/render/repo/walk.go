package repo

import (
	"slices"
)

// walk returns all that is to be reported on. Applications come first, since they know how a path
// is rendered; a path is read by itself only if none of them has read it.
func (r *run) walk(paths []string) []*unit {
	all, bundles, loose := r.surveyPaths(paths)
	mayDeclare := func(u *unit) bool { return u.topics.applications }
	hasApplications := slices.ContainsFunc(slices.Concat(loose, bundles), mayDeclare)
	var namedUnits []*unit
	for _, n := range all {
		namedUnits = append(namedUnits, n.unit)
		hasApplications = hasApplications || mayDeclare(n.unit)
	}
	w := &walker{run: r}
	for _, n := range all {
		n.read = func() { r.readNamed(n, hasApplications, w.wasRead) }
	}

	w.startFrom(filter(loose, mayDeclare))
	w.startFrom(filter(slices.Concat(bundles, namedUnits), mayDeclare))
	w.startFrom(namedUnits)

	// A chart that fails to render its Applications still has them, with the ignore rules that its paths need.
	following := slices.ContainsFunc(w.reached, func(u *unit) bool {
		return declaresApplications(u) || mayDeclare(u) && isChart(u.standsFor) && !u.isWhole()
	})
	isLeft := func(u *unit) bool { return !w.wasRead[u.standsFor] && !r.namedFiles[u.standsFor] }
	var left []*unit
	for _, n := range all {
		left = append(left, r.remainder(n, following, isLeft)...)
	}
	w.startFrom(left)

	// A loose file has only shown the way to its Applications; it is judged with the files beside it.
	units := filter(w.reached, func(u *unit) bool { return !u.isLoose })
	for _, u := range units {
		r.recordUnusedValues(u)
	}
	return units
}

// walker is how far a walk has come.
type walker struct {
	*run
	// starts are the paths that were followed.
	starts []*unit
	// reached is what they lead to, and wasRead has the files that those units have rendered.
	reached []*unit
	wasRead map[string]bool
}

// startFrom follows the paths that are new, and that no Application has read.
func (w *walker) startFrom(paths []*unit) {
	paths = filter(paths, func(u *unit) bool { return !w.wasRead[u.standsFor] && !u.isStart })
	for _, u := range paths {
		u.isStart = true
	}
	w.follow(paths)
	w.starts = append(w.starts, paths...)
	w.reached, w.wasRead = reach(w.starts)
}

// reach lists what the starts lead to. It leaves out a start that an Application of another reads, since
// that Application knows the values and patches: the start alone may declare what is never deployed.
func reach(starts []*unit) (units []*unit, wasRead map[string]bool) {
	visited := map[*unit]bool{}
	wasRead = map[string]bool{}
	add := func(u *unit) {
		units = append(units, u)
		for _, file := range u.reads {
			wasRead[file] = true
		}
	}
	outermost, inner := splitOutermost(starts)
	for _, start := range outermost {
		visit(start, visited, add)
	}
	// The start that reads an inner one may itself have been left out.
	for _, start := range inner {
		if !wasRead[start.standsFor] {
			visit(start, visited, add)
		}
	}
	return units, wasRead
}

// splitOutermost tells the starts that no other leads to from the rest.
func splitOutermost(starts []*unit) (outermost, inner []*unit) {
	visited := map[*unit]bool{}
	readBy := map[string]*unit{}
	for _, start := range starts {
		if readBy[start.standsFor] != nil {
			continue
		}
		visit(start, visited, func(u *unit) {
			for _, file := range u.reads {
				readBy[file] = start
			}
		})
	}
	for _, start := range starts {
		by := readBy[start.standsFor]
		if by == nil || by == start {
			outermost = append(outermost, start)
		} else {
			inner = append(inner, start)
		}
	}
	return outermost, inner
}

// visit calls each for a unit and for its descendants that were not visited yet, and sets their parents.
func visit(u *unit, visited map[*unit]bool, each func(*unit)) {
	visited[u] = true
	each(u)
	for _, child := range u.children {
		if !visited[child] {
			child.parent = u
			visit(child, visited, each)
		}
	}
}
