package repo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/repo/argo"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// StdinName is what errors and findings call standard input.
const StdinName = "stdin"

// named is a path that the user gave, or the files that they gave from one directory.
type named struct {
	*unit
	survey
	paths []string
	// isPlain is set for files, and for a directory that is no chart or kustomization.
	isPlain bool
	// holdsSomething is set if the survey found anything, even if another path found it first.
	holdsSomething bool
}

// walk returns all that is to be reported on. Applications come first, since they know how a path
// is rendered; a path is read by itself only if none of them has read it.
func (r *run) walk(paths []string) []*unit {
	all, bundles, loose := r.surveyPaths(paths)
	seeds := filter(loose, func(u *unit) bool { return u.topics.applications })
	r.follow(seeds)

	_, read := reach(seeds)
	more := filter(bundles, func(u *unit) bool { return u.topics.applications })
	offline := len(seeds)+len(more) > 0
	for _, n := range all {
		if offline = offline || n.topics.applications; !n.isPlain && n.topics.applications {
			more = append(more, n.unit)
		}
	}
	add := func(units []*unit) []*unit {
		units = filter(units, func(u *unit) bool { return !read[u.is] && !u.isSeed })
		for _, u := range units {
			u.isSeed = true
		}
		r.follow(units)
		seeds = append(seeds, units...)
		units, read = reach(seeds)
		return units
	}
	var own []*unit
	for _, n := range all {
		own = append(own, n.unit)
		n.read = func() { r.readNamed(n, offline, read) }
	}
	add(more)
	units := add(own)
	// A chart that fails to render its Applications still has them, with the ignore rules that its paths need.
	following := slices.ContainsFunc(units, func(u *unit) bool {
		return declaresApplications(u) || u.topics.applications && isChart(u.is) && !u.isWhole()
	})
	var found []*unit
	for _, n := range all {
		found = append(found, r.remainder(n, following, func(u *unit) bool { return !read[u.is] && !r.namedFiles[u.is] })...)
	}
	// A loose file has only shown the way to its Applications; it is judged with the files beside it.
	return filter(add(found), func(u *unit) bool { return !u.isLoose })
}

// surveyPaths gives each chart, kustomization and file to the first path that finds it.
func (r *run) surveyPaths(paths []string) (all []*named, bundles, loose []*unit) {
	seen := map[string]bool{}
	for _, group := range source.Applications(paths) {
		n := r.name(group)
		all, seen[n.is] = append(all, n), true
	}
	isNew := func(u *unit) bool {
		defer func() { seen[u.is] = true }()
		return !seen[u.is]
	}
	for _, n := range all {
		var err error
		if isDir(n.paths[0]) {
			n.survey, err = r.survey(n.checkout, n.name)
			n.note(err)
		} else if n.isPlain && n.paths[0] != Stdin {
			for _, path := range n.paths {
				n.loose = append(n.loose, r.looseFile(n.checkout, path, identity(path)))
			}
		}
		n.holdsSomething = len(n.bundles)+len(n.loose) > 0
		n.bundles, n.loose = filter(n.bundles, isNew), filter(n.loose, isNew)
		bundles, loose = append(bundles, n.bundles...), append(loose, n.loose...)
	}
	return all, bundles, loose
}

func (r *run) name(paths []string) *named {
	if paths[0] == Stdin {
		n := &named{unit: r.pathUnit(nil, StdinName), paths: paths, isPlain: true}
		n.isNamedFile = true
		return n
	}
	dir, isFiles := paths[0], !isDir(paths[0]) && !isMarker(paths[0])
	if !isDir(dir) {
		dir = filepath.Dir(dir)
	}
	n := &named{unit: r.pathUnit(r.checkoutAround(dir), paths[0]), paths: paths}
	n.isNamedFile = isFiles
	n.isPlain = isFiles || source.Request{Path: dir, Options: r.Values.Source}.Kind() == option.Directory
	if file := marker(realPath(dir)); !n.isPlain && file != "" {
		parts := r.closure(file)
		for _, part := range parts {
			r.namedFiles[part] = true
		}
		// With flags for its source, the user asks for this very render.
		if n.topics = r.topicsOf(parts...); len(r.Values.Source.Asked) == 0 {
			n.is = file
		}
	}
	return n
}

// readNamed leaves out the files that an Application has read.
func (r *run) readNamed(n *named, offline bool, read map[string]bool) {
	inputs, err := r.loadNamed(n.paths, offline)
	if len(inputs) == 0 && err == nil && !n.holdsSomething {
		err = errors.New("it has no manifests; name each application's directory, or set --directory-recurse")
	}
	loaded := len(inputs)
	if n.isPlain && n.holdsSomething && !n.isNamedFile {
		inputs = slices.DeleteFunc(inputs, func(f manifest.File) bool { return isForAnotherTool(f, offline) })
	}
	if n.isPlain && n.paths[0] != Stdin {
		r.mu.Lock()
		for _, f := range inputs {
			r.namedFiles[identity(f.Name)] = true
		}
		r.mu.Unlock()
		inputs = slices.DeleteFunc(inputs, func(f manifest.File) bool { return read[identity(f.Name)] })
	}
	r.readInputs(n.unit, inputs, err)
	switch {
	case !n.isWhole() || !n.isPlain:
	case n.paths[0] == Stdin && len(n.declared) > 0:
		n.note(argo.NotCovered("the Applications in it are not followed; name their directory"))
	case len(n.objects) > 0:
		n.isQuiet = len(n.declared) > 0 && !n.hasContent && !n.isNamedFile
	case n.holdsSomething && !n.isNamedFile || len(inputs) < loaded:
		n.isQuiet = true
	default:
		n.part = nil
		n.note(argo.NotCovered("it has no manifests"))
	}
	if n.paths[0] == Stdin {
		n.declared = nil
	}
}

func (r *run) loadNamed(paths []string, offline bool) (inputs []manifest.File, err error) {
	for _, path := range paths {
		if path == Stdin {
			file, err := r.Stdin()
			if err != nil {
				return nil, err
			}
			return []manifest.File{file}, nil
		}
		request := r.pathRequest(path)
		request.Options, request.Offline = r.Values.Source, offline && !r.Fetch
		if !offline {
			request.BuildOptions = ""
		}
		files, err := r.load(request)
		if inputs = append(inputs, files...); err != nil {
			return inputs, err
		}
	}
	return inputs, nil
}

func (r *run) pathRequest(path string) source.Request {
	return source.Request{Path: path, Namespace: r.Values.Transform.Namespace, Getenv: os.Getenv, BuildOptions: allBuildOptions, Offline: !r.Fetch}
}

func (r *run) readInputs(u *unit, inputs []manifest.File, err error) {
	u.add(transform.Request{Inputs: inputs, Options: r.Values.Transform}, err)
	u.finish(r.Values.Transform)
}

func filter(units []*unit, keep func(*unit) bool) []*unit {
	return slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return !keep(u) })
}
