package repo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/source"
)

// kustomized makes a kustomization's edits to manifests that are in no kustomization. It builds them in
// a directory of their own, so the edits can name no file.
func (r *run) kustomized(inputs []manifest.File, edits source.Kustomize) ([]manifest.File, error) {
	if len(edits.Components) > 0 {
		return nil, finding.Gap("it has components, which standdown adds only to a path that has a kustomization")
	}
	_, originals, err := manifest.Parse(inputs, func(o *manifest.Object, n manifest.Node) (original, error) { return original{o, n}, nil })
	if err != nil || len(originals) == 0 {
		return inputs, err
	}
	dir, err := os.MkdirTemp("", "standdown-flux-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	dir = realPath(dir)
	if err := writeKustomization(dir, originals); err != nil {
		return nil, err
	}
	request := source.Request{Path: dir, Root: dir, Spec: source.Spec{Kustomize: &edits}, Getenv: os.Getenv, Offline: true, Checking: true}
	built, err := source.Load(r.ctx, request)
	if err != nil {
		return nil, fmt.Errorf("its patches and other edits: %s", strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), ""))
	}
	built[0].Name, built[0].Locate = inputs[0].Name, locator(originals, edits)
	return built, nil
}

// original is an object before the edits.
type original struct {
	*manifest.Object
	node manifest.Node
}

func writeKustomization(dir string, objects []original) error {
	var stream []byte
	for _, o := range objects {
		data, err := o.JSON()
		if err != nil {
			return err
		}
		if data, err = yaml.JSONToYAML(data); err != nil {
			return err
		}
		stream = append(append(stream, "---\n"...), data...)
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "manifests.yaml"), stream, 0o600),
		os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [manifests.yaml]\n"), 0o600),
	)
}

// locator leads from an edited object back to its file. For one that a patch has renamed it gives the first file.
func locator(originals []original, edits source.Kustomize) func(*manifest.Object, []string) manifest.Position {
	type key struct{ kind, name string }
	byName := map[key]original{}
	for _, o := range originals {
		byName[key{o.Kind, o.Name}] = o
		byName[key{o.Kind, edits.NamePrefix + o.Name + edits.NameSuffix}] = o
	}
	return func(edited *manifest.Object, path []string) manifest.Position {
		o, found := byName[key{edited.Kind, edited.Name}]
		if !found {
			o, path = originals[0], nil
		}
		return o.Position(o.node.Field(path...))
	}
}
