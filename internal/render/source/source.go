// Package source makes manifests from a file, directory, kustomization or chart, as Argo CD does.
package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// Request says what to render.
type Request struct {
	// Path is as the user or the Application wrote it: value files are found from it, not from where its links lead.
	Path string
	// Written is the path as the Application wrote it, where Path cannot be: Argo CD starts a plugin where the links lead.
	Written string
	// Root is the repository's root. If it is empty, the git checkout around Path is.
	Root string
	// Spec and Options are joined. A setting that is in both is an error.
	Spec    Spec
	Options option.Source
	// Name is the Application's, with "<namespace>_" before it outside Argo CD's own namespace.
	Name string
	// Namespace is the destination's.
	Namespace string
	// Getenv has the variables that Argo CD sets for a plugin, if any.
	Getenv func(string) string
	// Refs has the root of each source that a value file may name with $ref, or "" for one that is not on disk.
	Refs map[string]string
	// BuildOptions is Argo CD's kustomize.buildOptions.
	BuildOptions string
	// Offline turns any need of the network into a RemoteError.
	Offline bool
	// Checking says that the manifests will be judged as they are, with no transform to follow. What can
	// only be approximated is then an UnsupportedError.
	Checking bool
	// Plugin says that Argo CD is asking. Nothing is then assumed about the destination, and an option
	// for another kind of source is an error.
	Plugin bool
}

// Load returns the manifests at a path. It writes nothing into the repository, and may be called concurrently.
// With a RemoteError or an UnsupportedError it also returns the manifests that could be made, if any.
func Load(ctx context.Context, r Request) ([]manifest.File, error) {
	info, err := os.Stat(r.Path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if !isChartOrKustomization(r.Path) {
			return loadFile(r.Path)
		}
		r.Path = filepath.Dir(r.Path)
	}
	repo, err := findRepository(cmp.Or(r.Written, r.Path), r.Root)
	if err != nil {
		return nil, err
	}
	if r, err = r.withAllSettings(repo); err != nil {
		return nil, err
	}
	switch {
	case r.Spec.Kustomize != nil:
		return loadKustomization(ctx, r, repo)
	case r.Spec.Helm != nil:
		return loadChart(ctx, r, repo)
	default:
		return loadDirectory(r, repo)
	}
}

// isChartOrKustomization recognises the file that makes a directory a chart or a kustomization.
func isChartOrKustomization(path string) bool {
	return filepath.Base(path) == chartFile || isKustomization(path)
}

// Applications groups paths into what is rendered together. Files in one directory belong together,
// so that a shell's *.yaml finds a pair whose halves are in two files.
func Applications(paths []string) [][]string {
	var groups [][]string
	groupOf := map[string]int{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || isChartOrKustomization(path) {
			groups = append(groups, []string{path})
			continue
		}
		dir := filepath.Dir(path)
		if _, seen := groupOf[dir]; !seen {
			groupOf[dir] = len(groups)
			groups = append(groups, nil)
		}
		groups[groupOf[dir]] = append(groups[groupOf[dir]], path)
	}
	return groups
}

// Kind says what a directory is rendered as when no block says so. As in Argo CD, the options of one
// kind choose it, and otherwise a kustomization comes before a chart.
func (r Request) Kind() option.Scope {
	possible := kindsOf(r.Path)
	asked := r.Options.Asked
	if len(asked) == 1 && slices.Contains(possible, asked[0]) {
		return asked[0]
	}
	return possible[0]
}

func kindsOf(dir string) []option.Scope {
	var kinds []option.Scope
	if kustomizationFile(dir) != "" {
		kinds = append(kinds, option.Kustomize)
	}
	if hasFile(filepath.Join(dir, chartFile)) {
		kinds = append(kinds, option.Helm)
	}
	return append(kinds, option.Directory)
}

func loadFile(path string) ([]manifest.File, error) {
	if filepath.Ext(path) == ".jsonnet" {
		return nil, fmt.Errorf("%s: %w", path, errJsonnet)
	}
	data, err := readFile(path)
	return []manifest.File{{Name: path, Data: data}}, err
}

var errJsonnet = &UnsupportedError{
	Feature: "evaluate Jsonnet",
	Instead: "pipe its output into `standdown render -`, or keep the native source and install the guard",
}
