// Package source makes manifests from a file, directory, kustomization or chart, as Argo CD does.
package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// Request says what to render.
type Request struct {
	Path    string
	Options option.Source
	// Namespace is the destination's.
	Namespace string
	// Root is the repository's root. If it is empty, the git checkout around Path is.
	Root string
	// Getenv has the variables that Argo CD sets for a plugin, if any.
	Getenv func(string) string
}

// Load returns the manifests at a path.
func Load(ctx context.Context, r Request) ([]manifest.File, error) {
	info, err := os.Stat(r.Path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if !standsForDirectory(r.Path) {
			return loadFile(r.Path)
		}
		r.Path = filepath.Dir(r.Path)
	}
	repo, err := findRepository(r.Path, r.Root)
	if err != nil {
		return nil, err
	}
	switch r.Kind() {
	case option.Kustomize:
		return loadKustomization(r, repo)
	case option.Helm:
		return loadChart(ctx, r, repo)
	default:
		return loadDirectory(r, repo)
	}
}

// standsForDirectory recognises the file that makes a directory a chart or a kustomization.
func standsForDirectory(path string) bool {
	name := filepath.Base(path)
	return name == chartFile || slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// Applications groups paths into what is rendered together. Files in one directory belong together,
// so that a shell's *.yaml finds a pair whose halves are in two files.
func Applications(paths []string) [][]string {
	var groups [][]string
	groupOf := map[string]int{}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || standsForDirectory(path) {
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

// Kind says what a directory is rendered as. As in Argo CD, the options of one kind choose it, and
// otherwise a kustomization comes before a chart.
func (r Request) Kind() option.Scope {
	var possible []option.Scope
	if kustomizationFile(r.Path) != "" {
		possible = append(possible, option.Kustomize)
	}
	if exists(filepath.Join(r.Path, chartFile)) {
		possible = append(possible, option.Helm)
	}
	possible = append(possible, option.Directory)
	if asked := r.Options.Asked; len(asked) == 1 && slices.Contains(possible, asked[0]) {
		return asked[0]
	}
	return possible[0]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func loadFile(path string) ([]manifest.File, error) {
	data, err := readManifest(path)
	return []manifest.File{{Name: path, Data: data}}, err
}

var errJsonnet = errors.New("standdown does not evaluate Jsonnet; pipe its output into `standdown render -`, or keep the native source and run the controller")

func readManifest(path string) ([]byte, error) {
	if filepath.Ext(path) == ".jsonnet" {
		return nil, fmt.Errorf("%s: %w", path, errJsonnet)
	}
	return readFile(path)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > manifest.MaxBytes {
		return nil, fmt.Errorf("%s: %w", path, manifest.ErrTooLarge)
	}
	data, err := manifest.ReadAll(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// expand substitutes Argo CD's build environment. Any other variable is empty, as it is in Argo CD,
// so a parameter cannot read the sidecar's own environment.
func (r Request) expand(text string) string {
	return os.Expand(text, func(name string) string {
		switch {
		case name == "$":
			return "$"
		case strings.HasPrefix(name, "ARGOCD_APP_") && name != "ARGOCD_APP_PARAMETERS":
			return r.Getenv(name)
		default:
			return ""
		}
	})
}

func (r Request) kubeVersion() string { return r.Getenv("KUBE_VERSION") }

func (r Request) apiVersions() []string {
	return strings.FieldsFunc(r.Getenv("KUBE_API_VERSIONS"), func(c rune) bool { return c == ',' })
}
