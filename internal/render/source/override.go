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

	"github.com/standdown/standdown/internal/render/manifest"
)

// overrideFiles lists the files that Argo CD merges into an Application's source, in its order.
func overrideFiles(dir, app string) []string {
	names := []string{".argocd-source.yaml"}
	if own := ".argocd-source-" + app + ".yaml"; app != "" && filepath.Base(own) == own {
		names = append(names, own)
	}
	var files []string
	for _, name := range names {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); !errors.Is(err, os.ErrNotExist) && (err != nil || !info.IsDir()) {
			files = append(files, file)
		}
	}
	return files
}

// Overridden returns the spec with the directory's .argocd-source.yaml, and then the file for the
// Application of that name, merged into it.
func (s Spec) Overridden(dir, name string) (Spec, error) {
	return s.normalised().merged(overrideFiles(dir, name))
}

func (s Spec) merged(files []string) (Spec, error) {
	for _, file := range files {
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
