package repo

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/appset"
	"github.com/standdown/standdown/internal/render/repo/flux"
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
	r.done += done
	r.found += found
	if r.Progress != nil {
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
			parent.record(fmt.Errorf("the Applications are nested past the limit of %d levels", maxDepth))
		case child.isDeployed() && r.applications >= appset.MaxApplications:
			parent.record(appset.ErrTooMany)
		default:
			if child.isDeployed() {
				r.applications++
			}
			r.known[child.key] = child.unit
			parent.children = append(parent.children, child.unit)
			fresh = append(fresh, child.unit)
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
	addApplication := func(app *argocd.Application, at manifest.Position) {
		// A file and the render of it may differ in metadata that changes nothing here.
		add(r.applicationUnit(parent, app, at), []any{app.Metadata.Name, app.Spec})
	}
	for _, app := range parent.generated {
		addApplication(app, parent.at)
	}
	for _, d := range parent.declared {
		if d.Kind == argocd.KindApplicationSet {
			var set struct{ Spec json.RawMessage }
			_ = json.Unmarshal(d.data, &set)
			add(r.setUnit(parent, d), []any{d.Name, parent.ownCluster(), set.Spec})
			continue
		}
		if flux.Deploys(d.APIVersion, d.Kind) {
			u := r.fluxUnit(parent, d)
			add(u, []any{d.Namespace, d.Name, u.plan, u.reason()})
			continue
		}
		app, err := argocd.Decode(d.data)
		if err != nil {
			u := declaredUnit(parent, d.Kind, d.Name, d.at)
			u.record(err)
			add(u, d.at)
			continue
		}
		addApplication(app, d.at)
	}
	return children
}

// ownCluster is the cluster in which a unit's Applications live, and which they call in-cluster.
func (u *unit) ownCluster() string {
	switch {
	case u.kind == argocd.KindApplicationSet:
		return u.livesIn
	case !u.isDeployed():
		return argocd.InCluster
	default:
		return u.cluster
	}
}

func (r *run) applicationUnit(parent *unit, app *argocd.Application, at manifest.Position) *unit {
	u := declaredUnit(parent, argocd.KindApplication, app.Metadata.Name, at)
	u.app = app
	u.setDestination(app.Spec.Destination, parent.ownCluster())
	u.read = func() { r.readApplication(u) }
	return u
}

func (t *target) setDestination(d argocd.Destination, home string) {
	t.cluster, t.namespace = d.Cluster(), d.Namespace
	if t.cluster == argocd.InCluster {
		t.cluster = home
	}
}
