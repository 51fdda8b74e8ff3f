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
	taken := map[string]bool{}
	var own []*unit
	for _, n := range all {
		own = append(own, n.unit)
		n.read = func() { r.readNamed(n, offline, read, taken) }
	}
	add(more)
	units := add(own)
	following := slices.ContainsFunc(units, declaresApplications)
	var found []*unit
	for _, n := range all {
		found = append(found, r.remainder(n, following, func(u *unit) bool { return !read[u.is] && !taken[u.is] })...)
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
		// With flags for its source, the user asks for this very render.
		if n.topics = r.topicsOf(r.closure(file)...); len(r.Values.Source.Asked) == 0 {
			n.is = file
		}
	}
	return n
}

// readNamed leaves out the files that an Application has read, and adds the others to taken.
func (r *run) readNamed(n *named, offline bool, read, taken map[string]bool) {
	inputs, err := r.loadNamed(n.paths, offline)
	if len(inputs) == 0 && err == nil && !n.holdsSomething {
		err = errors.New("it has no manifests; name each application's directory, or set --directory-recurse")
	}
	loaded := len(inputs)
	if n.isPlain && n.holdsSomething && !n.isNamedFile {
		inputs = slices.DeleteFunc(inputs, func(f manifest.File) bool { return isForAnotherTool(f, offline) })
	}
	if n.isPlain && n.paths[0] != Stdin {
		inputs = slices.DeleteFunc(inputs, func(f manifest.File) bool { return read[identity(f.Name)] })
		r.mu.Lock()
		for _, f := range inputs {
			taken[identity(f.Name)] = true
		}
		r.mu.Unlock()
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

// load still finds the Applications of a kustomization that cannot be built without its remote parts,
// as their files have them: such a one often installs Argo CD and the root Application together.
func (r *run) load(request source.Request) ([]manifest.File, error) {
	inputs, err := source.Load(r.ctx, request)
	top := marker(realPath(request.Path))
	if len(inputs) > 0 || !errors.As(err, new(*source.RemoteError)) || top == "" || filepath.Base(top) == chartFile {
		return inputs, err
	}
	for _, file := range r.closure(top) {
		input, holder := manifest.File{Name: r.display(file), Data: readText(file)}, &unit{}
		if applicationKind().Match(input.Data) && holder.scan([]manifest.File{input}) == nil && !holder.hasWorkload && len(holder.declared) > 0 {
			inputs = append(inputs, input)
		}
	}
	return inputs, err
}

func (r *run) pathRequest(path string) source.Request {
	return source.Request{Path: path, Namespace: r.Values.Transform.Namespace, Getenv: os.Getenv, BuildOptions: allBuildOptions, Offline: !r.Fetch}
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

func (r *run) readInputs(u *unit, inputs []manifest.File, err error) {
	u.add(transform.Request{Inputs: inputs, Options: r.Values.Transform}, err)
	u.finish(r.Values.Transform)
}

// remainder returns what is left under a path. If there are Applications, or the path is an application
// itself, the rest may never be deployed, or only with other values: what could hold a pair is only listed.
func (r *run) remainder(n *named, following bool, isLeft func(*unit) bool) (units []*unit) {
	reason := "it has a workloadRef, but no Application that was read leads to it; name it to check it by itself"
	listOnly := following
	if !following && (n.hasWorkload || !n.isPlain) && n.checkout != nil && realPath(n.name) != n.checkout.root {
		reason, listOnly = "it has a workloadRef, but is no part of "+n.name+"; name it to check it", true
	}
	list := func(name string) {
		u := r.pathUnit(n.checkout, name)
		u.note(argo.NotCovered(reason))
		units = append(units, u)
	}
	for _, u := range filter(n.bundles, isLeft) {
		if !listOnly {
			units = append(units, u)
		} else if u.topics.workloadRef && !u.topics.applications {
			list(u.name)
		}
	}
	dirs := map[string]bool{}
	for _, u := range filter(n.loose, isLeft) {
		switch dir := filepath.Dir(u.name); {
		case u.topics.applications && !u.isWhole():
			broken := r.pathUnit(n.checkout, u.name)
			broken.gaps, broken.failures = u.gaps, u.failures
			units = append(units, broken)
		case u.topics.applications:
			file := r.pathUnit(n.checkout, u.name)
			file.isQuiet = !u.hasWorkload
			file.read = func() { r.readInputs(file, []manifest.File{{Name: u.name, Data: readText(u.is)}}, nil) }
			units = append(units, file)
		case n.isNamedFile:
		case listOnly || marker(dir) != "":
			list(u.name)
		case !dirs[dir]:
			dirs[dir], units = true, append(units, r.foundPath(n.checkout, dir))
		}
	}
	return units
}

func filter(units []*unit, keep func(*unit) bool) []*unit {
	return slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return !keep(u) })
}
