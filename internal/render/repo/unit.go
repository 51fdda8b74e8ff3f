package repo

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/argo"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// unit is what is read in one go: an Application, an ApplicationSet, or a path.
type unit struct {
	kind, name string
	at         manifest.Position
	checkout   *checkout
	// read does the work, if any is left.
	read func()

	// app is set for an Application. cluster and namespace are the destination's, as far as it is known.
	app                *argo.Application
	cluster, namespace string
	// livesIn is the cluster that holds an ApplicationSet.
	livesIn string
	// parent is what declares it, and depth how many do so in turn.
	parent *unit
	depth  int

	// is names the file for which a path stands. An Application that reads it takes the path's place.
	is     string
	topics topics
	// isSeed is set once a path is a start of the walk. One that isQuiet has nothing of its own to be
	// listed for: it only holds Applications, or other paths.
	isLoose, isNamedFile, isSeed, isQuiet bool

	sources []transform.Request
	part    *transform.Part
	objects []*manifest.Object
	// hasContent is set if it renders more than Argo CD's own objects, and hasWorkload for a Deployment or a Rollout.
	hasContent, hasWorkload, hasWorkloadRef bool
	// hasPair is known once it is judged, since the Rollout may be in another.
	hasPair bool
	// reads has the files that an Application reads.
	reads     []string
	declared  []declared
	generated []*argo.Application
	children  []*unit
	// gaps say what was not covered, and failures what is wrong.
	gaps, failures []string
}

func (r *run) pathUnit(c *checkout, name string) *unit {
	return &unit{
		kind: finding.KindPath, name: name, checkout: c, namespace: r.Values.Transform.Namespace,
		at: manifest.Position{File: cmp.Or(marker(name), name), Line: 1},
	}
}

// note records why something was not read.
func (u *unit) note(err error) {
	if err == nil {
		return
	}
	reason, list := withoutCredentials(err.Error()), &u.failures
	if errors.As(err, new(*source.RemoteError)) {
		reason, list = reason+"; pass --fetch", &u.gaps
	} else if errors.As(err, new(argo.NotCovered)) || errors.As(err, new(*source.UnsupportedError)) {
		list = &u.gaps
	}
	if !slices.Contains(*list, reason) {
		*list = append(*list, reason)
	}
}

// add takes one source's manifests. What could be rendered without a remote comes with an error, and counts.
func (u *unit) add(request transform.Request, err error) {
	if u.note(err); err != nil && len(request.Inputs) == 0 {
		return
	}
	if err := u.scan(request.Inputs); err != nil {
		u.note(err)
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
	if u.note(err); err == nil {
		u.part = part
	}
}

func (u *unit) isWhole() bool { return len(u.gaps)+len(u.failures) == 0 }

func (u *unit) summary() finding.Application {
	a := finding.Application{
		Kind: u.kind, Name: u.name, File: u.at.File, Line: u.at.Line, Cluster: u.cluster, Namespace: u.namespace,
		Status: finding.Rendered, Reason: strings.Join(slices.Concat(u.failures, u.gaps), "; "), Objects: []finding.Object{},
	}
	for _, o := range u.objects {
		a.Objects = append(a.Objects, finding.Object{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
	}
	switch {
	case len(u.failures) > 0:
		a.Status = finding.Failed
	case len(u.gaps) > 0 && (u.part != nil || len(u.children) > 0):
		a.Status = finding.PartlyRendered
	case len(u.gaps) > 0:
		a.Status = finding.NotCovered
	}
	return a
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

// declared is an Application or an ApplicationSet among the objects of a render.
type declared struct {
	*manifest.Object
	at   manifest.Position
	data []byte
}

// scan notes what the walk needs of a render's objects.
func (u *unit) scan(files []manifest.File) error {
	type seen struct {
		*manifest.Object
		kindAt         manifest.Field
		hasWorkloadRef bool
	}
	_, objects, err := manifest.Parse(files, func(o *manifest.Object, n manifest.Node) (seen, error) {
		return seen{o, n.Field("kind"), n.Get("spec", "workloadRef").Exists()}, nil
	})
	if err != nil {
		return err
	}
	for _, o := range objects {
		u.objects = append(u.objects, o.Object)
		switch group := pair.Group(o.APIVersion); {
		case group == pair.GroupArgo && (o.Kind == argo.KindApplication || o.Kind == argo.KindApplicationSet):
			data, err := o.JSON()
			if err != nil {
				return err
			}
			u.declared = append(u.declared, declared{o.Object, o.Position(o.kindAt), data})
		case group == pair.GroupArgo && (strings.EqualFold(o.Kind, argo.KindApplication) || strings.EqualFold(o.Kind, argo.KindApplicationSet)):
			return o.Errorf(o.kindAt, "Kubernetes knows no such kind; write %s or %s", argo.KindApplication, argo.KindApplicationSet)
		case group == pair.GroupArgo && o.Kind == "AppProject":
		case group == pair.GroupArgo && o.Kind == "Rollout", group == pair.GroupApps && o.Kind == "Deployment":
			u.hasContent, u.hasWorkload, u.hasWorkloadRef = true, true, u.hasWorkloadRef || o.hasWorkloadRef
		default:
			u.hasContent = true
		}
	}
	return nil
}
