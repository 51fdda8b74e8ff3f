package repo

import (
	"cmp"
	"slices"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/flux"
	"github.com/standdown/standdown/transform"
)

// unit is what is read in one go: an Application, an ApplicationSet, Flux's Kustomization or HelmRelease, or a path.
type unit struct {
	kind, name string
	at         manifest.Position
	checkout   *checkout
	// read does the work, if any is left.
	read func()

	target
	pathRole
	contents
	family
	coverage
}

// target says how a unit is deployed, and where, as far as that is known.
type target struct {
	// app is set for an Application, and plan for an object of Flux's.
	app                *argocd.Application
	plan               *flux.Plan
	cluster, namespace string
	// livesIn is the cluster that an ApplicationSet itself is in.
	livesIn string
}

// isDeployed is false for a path, of which nothing says where it goes.
func (t *target) isDeployed() bool { return t.app != nil || t.plan != nil }

// pathRole is the part that a path plays in the walk.
type pathRole struct {
	// standsFor names the file of a path. An Application that reads that file takes the path's place.
	standsFor string
	topics    topics
	// isLoose is set for a file that was only searched for Applications, and isNamedFile for files that the user named.
	isLoose, isNamedFile bool
	// isStart is set once the walk has started from it.
	isStart bool
	// isUnlisted is set if it only has Applications or other paths in it, and so gets no line in the report.
	isUnlisted bool
}

func (r *run) pathUnit(c *checkout, name string) *unit {
	u := &unit{kind: finding.KindPath, name: name, checkout: c, at: manifest.Position{File: cmp.Or(marker(name), name), Line: 1}}
	u.namespace = r.Values.Transform.Namespace
	return u
}

// notCoveredPath is a path that is only listed.
func (r *run) notCoveredPath(c *checkout, name string, reason finding.Gap) *unit {
	u := r.pathUnit(c, name)
	u.record(reason)
	return u
}

func declaredUnit(parent *unit, kind, name string, at manifest.Position) *unit {
	u := &unit{kind: kind, name: name, at: at, checkout: parent.checkout}
	u.declaredBy = parent
	u.depth = parent.depth + 1
	return u
}

// add takes one source's manifests. They may come with an error, if only a part could be rendered, and are judged all the same.
func (u *unit) add(request transform.Request, err error) {
	u.record(err)
	if err != nil && len(request.Inputs) == 0 {
		return
	}
	if err := u.scan(request.Inputs); err != nil {
		u.record(err)
		return
	}
	u.sources = append(u.sources, request)
}

// finish readies the sources for judging.
func (u *unit) finish(options transform.Options) {
	if len(u.sources) == 0 {
		return
	}
	part, err := transform.ReadPart(options, u.sources)
	if err != nil {
		u.record(err)
		return
	}
	u.part = part
}

func (u *unit) summary() finding.Application {
	a := finding.Application{
		Kind: u.kind, Name: u.name, File: u.at.File, Line: u.at.Line, Cluster: u.cluster, Namespace: u.namespace,
		Status: u.status(u.part != nil || len(u.children) > 0), Reason: u.reason(), Objects: []finding.Object{},
	}
	for _, o := range u.objects {
		a.Objects = append(a.Objects, findingObject(o))
	}
	return a
}

func findingObject(o *manifest.Object) finding.Object {
	return finding.Object{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func filter(units []*unit, wanted func(*unit) bool) []*unit {
	return slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return !wanted(u) })
}
