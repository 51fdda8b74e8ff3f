package repo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// StdinName is what errors and findings call standard input.
const StdinName = "stdin"

// namedPath is a path that the user gave, or the files that they gave from one directory.
type namedPath struct {
	*unit
	survey
	paths []string
	// isPlain is set for files, and for a directory that is no chart or kustomization.
	isPlain bool
	// hasSomething is set if the survey found anything, even if another path found it first.
	hasSomething bool
}

// surveyPaths gives each chart, kustomization and file to the first path that finds it.
func (r *run) surveyPaths(paths []string) (all []*namedPath, bundles, loose []*unit) {
	seen := map[string]bool{}
	for _, group := range source.Applications(paths) {
		n := r.newNamedPath(group)
		all = append(all, n)
		seen[n.standsFor] = true
	}
	isNew := func(u *unit) bool {
		wasSeen := seen[u.standsFor]
		seen[u.standsFor] = true
		return !wasSeen
	}
	for _, n := range all {
		var err error
		if isDir(n.paths[0]) {
			n.survey, err = r.survey(n.checkout, n.name)
			n.record(err)
		} else if n.isPlain && n.paths[0] != Stdin {
			for _, path := range n.paths {
				n.loose = append(n.loose, r.looseFile(n.checkout, path, identity(path)))
			}
		}
		n.hasSomething = len(n.bundles)+len(n.loose)+len(n.forOtherTools) > 0
		n.bundles = filter(n.bundles, isNew)
		n.loose = filter(n.loose, isNew)
		n.forOtherTools = filter(n.forOtherTools, isNew)
		bundles = append(bundles, n.bundles...)
		loose = append(loose, n.loose...)
	}
	return all, bundles, loose
}

func (r *run) newNamedPath(paths []string) *namedPath {
	if paths[0] == Stdin {
		n := &namedPath{unit: r.pathUnit(nil, StdinName), paths: paths, isPlain: true}
		n.isNamedFile = true
		return n
	}
	dir := paths[0]
	isFiles := !isDir(dir) && !isMarker(dir)
	if !isDir(dir) {
		dir = filepath.Dir(dir)
	}
	n := &namedPath{unit: r.pathUnit(r.checkoutAround(dir), paths[0]), paths: paths}
	n.isNamedFile = isFiles
	n.isPlain = isFiles || source.Request{Path: dir, Options: r.Values.Source}.Kind() == option.Directory
	file := marker(realPath(dir))
	if !n.isPlain && file != "" {
		parts := r.closure(file)
		for _, part := range parts {
			r.namedFiles[part] = true
		}
		n.topics = r.topicsOf(parts...)
		// With flags for its source, the user asks for this very render.
		if len(r.Values.Source.Asked) == 0 {
			n.standsFor = file
		}
	}
	return n
}

// readNamed leaves out the files that an Application has read.
func (r *run) readNamed(n *namedPath, hasApplications bool, read map[string]bool) {
	inputs, err := r.loadNamed(n.paths, hasApplications)
	if len(inputs) == 0 && err == nil && !n.hasSomething {
		err = errors.New("it has no manifests; name each application's directory, or set --directory-recurse")
	}
	loaded := len(inputs)
	if n.isPlain && n.hasSomething && !n.isNamedFile {
		inputs = slices.DeleteFunc(inputs, func(f manifest.File) bool { return isForAnotherTool(f, hasApplications) })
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
		n.record(finding.Gap("the Applications in it are not followed; name their directory"))
	case len(n.objects) > 0:
		n.isUnlisted = len(n.declared) > 0 && !n.hasContent && !n.isNamedFile
	case n.hasSomething && !n.isNamedFile || len(inputs) < loaded:
		n.isUnlisted = true
	default:
		n.part = nil
		n.record(finding.Gap("it has no manifests"))
	}
	if n.paths[0] == Stdin {
		n.declared = nil
	}
}

func (r *run) loadNamed(paths []string, hasApplications bool) (inputs []manifest.File, err error) {
	for _, path := range paths {
		if path == Stdin {
			file, err := r.Stdin()
			if err != nil {
				return nil, err
			}
			return []manifest.File{file}, nil
		}
		request := r.pathRequest(path)
		request.Options = r.Values.Source
		if !hasApplications {
			request.BuildOptions = ""
		}
		files, err := r.load(request)
		inputs = append(inputs, files...)
		if err != nil {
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
