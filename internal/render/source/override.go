package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
)

// overrideFiles lists the files that Argo CD merges into an Application's source, in its order.
func overrideFiles(dir, app string) []string {
	names := []string{".argocd-source.yaml"}
	own := ".argocd-source-" + app + ".yaml"
	if app != "" && filepath.Base(own) == own {
		names = append(names, own)
	}
	var files []string
	for _, name := range names {
		file := filepath.Join(dir, name)
		// A file that cannot be looked at is listed, so that reading it reports why.
		_, err := os.Stat(file)
		if !errors.Is(err, os.ErrNotExist) && !isDir(file) {
			files = append(files, file)
		}
	}
	return files
}

// Overridden returns the spec with the directory's .argocd-source.yaml, and then the file for the
// Application of that name, merged into it. root is the repository's.
func (s Spec) Overridden(root, dir, name string) (Spec, error) {
	return s.withoutEmptyBlocks().merged(boundary.Tree{Root: root}, overrideFiles(dir, name))
}

func (s Spec) merged(tree boundary.Tree, files []string) (Spec, error) {
	for _, file := range files {
		if _, err := tree.Confine(file); err != nil {
			return s, err
		}
		patch, err := readFile(file)
		if err != nil {
			return s, err
		}
		if err := manifest.WithinLimits(manifest.File{Name: file, Data: patch}); err != nil {
			return s, err
		}
		if s, err = s.patched(patch); err != nil {
			return s, fmt.Errorf("%s: %w", file, err)
		}
	}
	return s, nil
}

func (s Spec) patched(text []byte) (Spec, error) {
	patch, err := yaml.YAMLToJSON(text)
	if err != nil || string(patch) == "null" {
		return s, err
	}
	before, err := json.Marshal(s)
	if err != nil {
		return s, err
	}
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return s, err
	}
	// Argo CD decodes the result over what it had, so a null removes nothing outside valuesObject.
	var merged Spec
	err = cmp.Or(json.Unmarshal(before, &merged), json.Unmarshal(after, &merged))
	return merged, err
}
