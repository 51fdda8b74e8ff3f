// Package cmp is standdown as a config management plugin of Argo CD: the environment and an
// Application's parameters go in, and manifests come out.
package cmp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// Generate renders the application in dir as Argo CD would, and transforms it. getenv has the
// variables that Argo CD sets for a plugin, and the sidecar's own.
func Generate(ctx context.Context, dir string, getenv func(string) string) (transform.Result, error) {
	settings, err := parameters(getenv("ARGOCD_APP_PARAMETERS"))
	if err != nil {
		return transform.Result{}, err
	}
	values, err := option.Resolve(getenv, settings)
	if err != nil {
		return transform.Result{}, err
	}
	if values.Transform.Namespace == "" {
		values.Transform.Namespace = getenv("ARGOCD_APP_NAMESPACE")
	}
	if values.Source.HelmReleaseName == "" {
		// An Application outside Argo CD's own namespace is called <namespace>_<name>.
		name := getenv("ARGOCD_APP_NAME")
		values.Source.HelmReleaseName = name[strings.Index(name, "_")+1:]
	}
	root, err := repositoryRoot(dir, getenv("ARGOCD_APP_SOURCE_PATH"))
	if err != nil {
		return transform.Result{}, err
	}
	request := source.Request{Path: dir, Root: root, Options: values.Source, Namespace: values.Transform.Namespace, Getenv: getenv}
	for _, asked := range values.Source.Asked {
		if kind := request.Kind(); asked != kind {
			return transform.Result{}, fmt.Errorf("the Application has parameters for %s, but its path is rendered by the rules for %s; remove them, or correct the path", asked, kind)
		}
	}
	inputs, err := source.Load(ctx, request)
	if err != nil {
		return transform.Result{}, err
	}
	return transform.Render(transform.Request{Inputs: inputs, Options: values.Transform, Plugin: true})
}

// parameter is an element of an Application's spec.source.plugin.parameters.
type parameter struct {
	Name   string            `json:"name"`
	String string            `json:"string"`
	Array  []string          `json:"array"`
	Map    map[string]string `json:"map"`
}

func parameters(text string) ([]option.Setting, error) {
	if text == "" {
		return nil, nil
	}
	var given []parameter
	if err := json.Unmarshal([]byte(text), &given); err != nil {
		return nil, fmt.Errorf("ARGOCD_APP_PARAMETERS is not a list of parameters: %w", err)
	}
	var settings []option.Setting
	for _, p := range given {
		o, err := option.Find(p.Name)
		if err != nil {
			return nil, fmt.Errorf("spec.source.plugin.parameters: %w", err)
		}
		if len(p.Map) > 0 && o.Type != option.Map || len(p.Array) > 0 && !o.IsCollection() {
			return nil, fmt.Errorf("spec.source.plugin.parameters: %s is a %s, and is given in another form", o.Name, o.Type)
		}
		setting := o.FromText(p.String)
		setting.Texts = append(setting.Texts, p.Array...)
		for _, name := range slices.Sorted(maps.Keys(p.Map)) {
			setting.Texts = append(setting.Texts, name+"="+p.Map[name])
		}
		settings = append(settings, setting)
	}
	return settings, nil
}

// repositoryRoot climbs out of the application's path, since no variable names the root. Argo CD
// may send only the part of the repository that an application needs, so it stops where they differ.
func repositoryRoot(dir, sourcePath string) (string, error) {
	root, err := filepath.Abs(dir)
	for rest := path.Clean("/" + sourcePath); rest != "/" && path.Base(rest) == filepath.Base(root); rest = path.Dir(rest) {
		root = filepath.Dir(root)
	}
	return root, err
}
