// Package cmp is standdown as a config management plugin of Argo CD: the environment and an
// Application's parameters go in, and manifests come out.
package cmp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// Generate renders the application in dir as Argo CD would, and transforms it. getenv has the
// variables that Argo CD sets for a plugin, and the sidecar's own.
//
// The standdown command runs Kustomize in a child process. Called from another program, Generate runs
// it in that program, one build at a time and with no limit of time or memory, and Kustomize's git
// gets that program's environment.
func Generate(ctx context.Context, dir string, getenv func(string) string) (transform.Result, error) {
	plugin := option.Plugin{Env: pluginEnv(getenv)}
	if text := getenv("ARGOCD_APP_PARAMETERS"); text != "" {
		if err := json.Unmarshal([]byte(text), &plugin.Parameters); err != nil {
			return transform.Result{}, fmt.Errorf("ARGOCD_APP_PARAMETERS is not a list of parameters: %w", err)
		}
	}
	values, err := plugin.Resolve(getenv)
	if err != nil {
		return transform.Result{}, err
	}
	if values.Transform.Namespace == "" {
		values.Transform.Namespace = getenv("ARGOCD_APP_NAMESPACE")
	}
	root, written, err := locate(dir, getenv("ARGOCD_APP_SOURCE_PATH"))
	if err != nil {
		return transform.Result{}, err
	}
	inputs, err := source.Load(ctx, source.Request{
		Path: dir, Written: written, Root: root, Options: values.Source, Plugin: true, Offline: boundary.Offline(getenv),
		Name: getenv("ARGOCD_APP_NAME"), Namespace: values.Transform.Namespace, Getenv: getenv,
	})
	if err != nil {
		return transform.Result{}, err
	}
	return transform.Render(transform.Request{Inputs: inputs, Options: values.Transform, Plugin: true})
}

// pluginEnv returns the Application's plugin.env. getenv cannot list its variables, so the names to
// try are the options' and, to catch a misspelt one, the process's.
func pluginEnv(getenv func(string) string) []option.EnvEntry {
	var names []string
	for _, o := range option.Table {
		names = append(names, o.Env())
	}
	for _, variable := range os.Environ() {
		if rest, found := strings.CutPrefix(variable, option.PluginEnvPrefix); found {
			name, _, _ := strings.Cut(rest, "=")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var entries []option.EnvEntry
	for _, name := range slices.Compact(names) {
		entries = append(entries, option.EnvEntry{Name: name, Value: getenv(option.PluginEnvPrefix + name)})
	}
	return entries
}

// locate finds the repository's root, which no variable names, as the nearest directory from which
// the Application's path leads to dir, through links or not. Argo CD may send only the part of the
// repository that an application needs, so ever shorter ends of the path are tried. written is dir
// as that path spells it.
func locate(dir, sourcePath string) (root, written string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", "", err
	}
	rest := strings.TrimPrefix(path.Clean("/"+sourcePath), "/")
	for rest != "" {
		if root, found := ancestorLeadingTo(dir, rest); found {
			return root, filepath.Join(root, rest), nil
		}
		_, rest, _ = strings.Cut(rest, "/")
	}
	return dir, dir, nil
}

// ancestorLeadingTo returns the nearest of dir and its parents from which a relative path leads to dir.
func ancestorLeadingTo(dir, relative string) (string, bool) {
	for ancestor := dir; ; ancestor = filepath.Dir(ancestor) {
		target, err := filepath.EvalSymlinks(filepath.Join(ancestor, relative))
		if err == nil && target == dir {
			return ancestor, true
		}
		if ancestor == filepath.Dir(ancestor) {
			return "", false
		}
	}
}
