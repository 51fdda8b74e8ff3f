package repo

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/appset"
	"github.com/standdown/standdown/internal/render/repo/argo"
)

// maxDepth ends a chain in which each Application declares another that is not quite the same.
const maxDepth = 20

// follow reads the units, and all that they lead to. It goes a level at a time, so that which of two
// places an Application is reported at does not depend on which render ended first.
func (r *run) follow(level []*unit) {
	for len(level) > 0 && r.ctx.Err() == nil {
		r.readAll(level)
		var next []*unit
		for _, u := range level {
			next = append(next, r.admitChildren(u)...)
		}
		level = next
	}
}

func (r *run) readAll(units []*unit) {
	units = slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return u.read == nil })
	r.progress(0, len(units))
	var group errgroup.Group
	// One more than the processors, since a render also waits for a program to start or to end.
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for _, u := range units {
		group.Go(func() error {
			if r.ctx.Err() == nil {
				u.read()
				u.read = nil
				r.progress(1, 0)
			}
			return nil
		})
	}
	_ = group.Wait()
}

func (r *run) progress(done, found int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done, r.found = r.done+done, r.found+found; r.Progress != nil {
		r.Progress(r.done, r.found)
	}
}

// admitChildren returns those that are new. One that is declared twice alike is read once, which ends a cycle.
func (r *run) admitChildren(parent *unit) (fresh []*unit) {
	for _, child := range r.childrenOf(parent) {
		known := r.known[child.key]
		switch {
		case known != nil:
			parent.children = append(parent.children, known)
		case parent.depth >= maxDepth:
			parent.note(fmt.Errorf("the Applications are nested past the limit of %d levels", maxDepth))
		case child.kind == argo.KindApplication && r.applications >= appset.MaxApplications:
			parent.note(appset.ErrTooMany)
		default:
			if child.kind == argo.KindApplication {
				r.applications++
			}
			r.known[child.key], child.depth = child.unit, parent.depth+1
			parent.children, fresh = append(parent.children, child.unit), append(fresh, child.unit)
		}
	}
	parent.generated, parent.declared = nil, nil
	return fresh
}

// child is a unit with what makes it the same as another.
type child struct {
	*unit
	key string
}

func (r *run) childrenOf(parent *unit) (children []child) {
	add := func(u *unit, content any) {
		// It was decoded from JSON, so it can be encoded.
		key, _ := json.Marshal([]any{u.checkout.root, u.kind, u.cluster, content})
		children = append(children, child{u, string(key)})
	}
	addApplication := func(app *argo.Application, at manifest.Position) {
		// A file and the render of it may differ in metadata that changes nothing here.
		add(r.applicationUnit(parent, app, at), []any{app.Metadata.Name, app.Spec})
	}
	for _, app := range parent.generated {
		addApplication(app, parent.at)
	}
	for _, d := range parent.declared {
		if d.Kind == argo.KindApplicationSet {
			var set struct{ Spec json.RawMessage }
			_ = json.Unmarshal(d.data, &set)
			add(r.setUnit(parent, d), []any{d.Name, parent.home(), set.Spec})
			continue
		}
		app, err := argo.Decode(d.data)
		if err != nil {
			u := &unit{kind: d.Kind, name: d.Name, at: d.at, checkout: parent.checkout}
			u.note(err)
			add(u, d.at)
			continue
		}
		addApplication(app, d.at)
	}
	return children
}

// home is the cluster in which a unit's Applications live, and which they call in-cluster.
func (u *unit) home() string {
	switch {
	case u.kind == argo.KindApplicationSet:
		return u.livesIn
	case u.app == nil:
		return argo.InCluster
	default:
		return u.cluster
	}
}

func (r *run) applicationUnit(parent *unit, app *argo.Application, at manifest.Position) *unit {
	u := &unit{kind: argo.KindApplication, name: app.Metadata.Name, at: at, checkout: parent.checkout, app: app}
	u.setDestination(app.Spec.Destination, parent.home())
	u.read = func() { r.readApplication(u) }
	return u
}

func (u *unit) setDestination(d argo.Destination, home string) {
	if u.cluster, u.namespace = d.Cluster(), d.Namespace; u.cluster == argo.InCluster {
		u.cluster = home
	}
}

func (r *run) setUnit(parent *unit, d declared) *unit {
	u := &unit{kind: d.Kind, name: d.Name, at: d.at, checkout: parent.checkout, livesIn: parent.home()}
	// Of a set that cannot be expanded, the template may still tell where its Applications go.
	var set struct {
		Spec struct {
			Template struct {
				Spec struct{ Destination argo.Destination }
			}
		}
	}
	_ = json.Unmarshal(d.data, &set)
	u.setDestination(set.Spec.Template.Spec.Destination, u.livesIn)
	for _, part := range []*string{&u.cluster, &u.namespace} {
		if strings.Contains(*part, "{{") {
			*part = ""
		}
	}
	u.read = func() { r.expand(u, d.data) }
	return u
}

func (r *run) expand(u *unit, data []byte) {
	// Sets are expanded before their Applications are counted. A parent's patch may give a set twice.
	if r.generated.Load() > 2*appset.MaxApplications {
		u.note(appset.ErrTooMany)
		return
	}
	apps, problems := appset.Expand(data, func(url, revision string) (appset.Tree, error) {
		from, err := r.repository(u.checkout, url, revision)
		if err != nil {
			return appset.Tree{}, err
		}
		files, err := from.files()
		return appset.Tree{Root: from.root, Files: files}, err
	})
	r.generated.Add(int64(len(apps)))
	if u.generated = apps; len(apps)+len(problems) == 0 {
		u.note(argo.NotCovered("it generates no Application from this checkout"))
	}
	for _, problem := range problems {
		u.note(problem)
	}
}

// reach lists what the seeds lead to. It leaves out a seed that an Application of another reads, since
// that Application knows the values and patches: the seed alone may declare what is never deployed.
func reach(seeds []*unit) (units []*unit, read map[string]bool) {
	visited := map[*unit]bool{}
	var visit func(u *unit, each func(*unit))
	visit = func(u *unit, each func(*unit)) {
		visited[u] = true
		each(u)
		for _, child := range u.children {
			if !visited[child] {
				child.parent = u
				visit(child, each)
			}
		}
	}
	// The first pass finds the seeds that a later one leads to, and the second starts from the others.
	var outermost, rest []*unit
	readBy := map[string]*unit{}
	for _, seed := range seeds {
		if readBy[seed.is] == nil {
			visit(seed, func(u *unit) {
				for _, file := range u.reads {
					readBy[file] = seed
				}
			})
		}
	}
	for _, seed := range seeds {
		if by := readBy[seed.is]; by == nil || by == seed {
			outermost = append(outermost, seed)
		} else {
			rest = append(rest, seed)
		}
	}
	visited, read = map[*unit]bool{}, map[string]bool{}
	for i, seed := range append(outermost, rest...) {
		if i < len(outermost) || !read[seed.is] {
			visit(seed, func(u *unit) {
				units = append(units, u)
				for _, file := range u.reads {
					read[file] = true
				}
			})
		}
	}
	return units, read
}
