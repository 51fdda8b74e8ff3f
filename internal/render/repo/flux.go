package repo

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/flux"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// fluxUnit makes the plan at once, since two objects that read alike may refer to different values.
func (r *run) fluxUnit(parent *unit, d declared) *unit {
	u := declaredUnit(parent, d.Kind, d.Name, d.at)
	namespace := cmp.Or(d.Namespace, parent.namespace)
	plan, err := flux.Read(d.Kind, d.data, namespace, func(ref flux.Reference) [][]byte { return r.findReferred(parent, ref) })
	u.plan = plan
	u.cluster = cmp.Or(plan.Cluster, parent.ownCluster())
	u.namespace = plan.Namespace
	u.record(err)
	if err == nil {
		u.read = func() { r.readFlux(u) }
	}
	return u
}

// findReferred prefers what is rendered beside the object or by what leads to it, which has its patches and its
// generated names. Failing that it takes the checkout's files as they are.
func (r *run) findReferred(parent *unit, ref flux.Reference) [][]byte {
	for u := parent; u != nil; u = u.declaredBy {
		if found := u.referred.find(ref); len(found) > 0 {
			return found
		}
	}
	return r.referredIn(parent.checkout).find(ref)
}

func (r *run) referredIn(c *checkout) referred {
	if all, known := r.referredFiles[c]; known {
		return all
	}
	var all contents
	// What cannot be listed or read is not found, and the plan says so.
	names, _ := c.files()
	for _, name := range slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !hasManifestExtension(name) }) {
		text := r.readText(filepath.Join(c.root, name))
		if slices.ContainsFunc(flux.ReferredKinds, func(kind string) bool { return bytes.Contains(text, []byte(kind)) }) {
			_ = all.scan([]manifest.File{{Name: name, Data: text}})
		}
	}
	r.referredFiles[c] = all.referred
	return all.referred
}

// referred has the objects that Flux may read, by kind and name.
type referred map[flux.Reference][]*manifest.Object

func (all referred) find(ref flux.Reference) (found [][]byte) {
	for _, o := range all[flux.Reference{Kind: ref.Kind, Name: ref.Name}] {
		if o.Namespace != "" && ref.Namespace != "" && o.Namespace != ref.Namespace {
			continue
		}
		if data, err := o.JSON(); err == nil {
			found = append(found, data)
		}
	}
	return found
}

func (r *run) readFlux(u *unit) {
	for _, gap := range u.plan.Gaps {
		u.record(gap)
	}
	// A chart may well fail for want of a value that was not read.
	lacksValues := len(u.gaps) > 0 || u.declaredBy.hasUnfilledVariables
	inputs, err := r.renderFlux(u)
	u.add(transform.Request{Inputs: inputs, Options: r.optionsFor(u)}, err)
	r.finishDeployed(u)
	if lacksValues {
		u.gaps, u.failures = append(u.gaps, u.failures...), nil
	}
}

// renderFlux returns what could be rendered with an error too.
func (r *run) renderFlux(u *unit) ([]manifest.File, error) {
	plan, s := u.plan, u.plan.Source
	s.RepoURL = cmp.Or(s.RepoURL, u.checkout.root)
	request, from, err := r.locate(u, s)
	if err != nil {
		return nil, err
	}
	request.Spec, request.Getenv = plan.Spec, os.Getenv
	edits := plan.PostRenderers
	var inputs []manifest.File
	if u.kind == flux.KindKustomization && !isKustomizationDir(request.Path) {
		inputs, err = r.loadBelow(u, request, from)
		edits = append(edits, *plan.Spec.Kustomize)
	} else {
		inputs, err = r.loadFrom(u, request, from)
	}
	if len(inputs) == 0 {
		return nil, err
	}
	u.record(err)
	for _, edit := range edits {
		// Variables are filled into Kustomize's output, which has other quotes than the files.
		if reflect.ValueOf(edit).IsZero() && plan.Variables == nil {
			continue
		}
		if inputs, err = r.kustomized(inputs, edit); err != nil {
			return nil, err
		}
	}
	if plan.Variables == nil {
		return inputs, nil
	}
	built := inputs[0]
	built.Data, err = plan.Variables.Substitute(built.Data)
	u.hasUnfilledVariables = err != nil
	if built.Data == nil {
		return nil, err
	}
	return []manifest.File{built}, err
}

func isKustomizationDir(dir string) bool {
	file := marker(dir)
	return file != "" && !isChart(file)
}

// loadBelow reads what Flux puts into the kustomization that it makes for a directory with none: every YAML
// file below it, but for the directories that have a kustomization of their own, which are built.
func (r *run) loadBelow(u *unit, request source.Request, from *checkout) (inputs []manifest.File, err error) {
	top := realPath(request.Path)
	names, err := from.list(top)
	built := map[string]bool{}
	for _, name := range names {
		piece := request
		piece.Spec = source.Spec{}
		dir := outermostKustomization(top, name)
		switch {
		case dir != "" && !built[dir]:
			built[dir] = true
			piece.Path = filepath.Join(request.Path, dir)
		case dir != "" || !isYAML(name) || strings.HasPrefix(name, ".github/"):
			continue
		case !within(from.root, realPath(filepath.Join(top, name))):
			return nil, boundary.Tree{Root: from.root}.Outside(filepath.Join(request.Path, name))
		default:
			piece.Path = filepath.Join(request.Path, name)
		}
		files, pieceErr := r.loadFrom(u, piece, from)
		// A .sourceignore usually keeps such files from Flux.
		inputs = append(inputs, slices.DeleteFunc(files, func(f manifest.File) bool { return dir == "" && isForAnotherTool(f, false) })...)
		u.record(pieceErr)
	}
	return inputs, err
}

// outermostKustomization returns the first directory on the way from top to a file that has one, if any does.
func outermostKustomization(top, name string) string {
	dir := ""
	for segment := range strings.SplitSeq(path.Dir(name), "/") {
		dir = filepath.Join(dir, segment)
		if isKustomizationDir(filepath.Join(top, dir)) {
			return dir
		}
	}
	return ""
}
