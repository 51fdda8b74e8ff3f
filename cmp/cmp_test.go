package cmp_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/standdown/standdown/cmp"
	"github.com/standdown/standdown/internal/sample"
)

func generate(t *testing.T, dir string, variables map[string]string) (sample.Objects, error) {
	t.Helper()
	all := map[string]string{"ARGOCD_APP_NAME": "shop", "ARGOCD_APP_NAMESPACE": "shop", "STANDDOWN_HOOK_IMAGE": sample.Image}
	maps.Copy(all, variables)
	result, err := cmp.Generate(t.Context(), dir, func(name string) string { return all[name] })
	return sample.Read(t, result.Manifests), err
}

func TestParameters(t *testing.T) {
	dir := sample.Files{
		"pair.yaml":     sample.Join(sample.Deployment("web"), sample.Rollout("web", "namespace: shop")),
		"sub/more.yaml": sample.Service("web"),
	}.Write(t)
	for parameters, want := range map[string]string{
		``:     "6 objects",
		`null`: "6 objects",
		`[{"name": "hooks", "string": "always"}, {"name": "hook-image", "string": ""}, {"name": "helm-value-files", "array": []}]`: "7 objects",
		`[{"name": "directory-recurse", "string": "true"}]`:                                                                        "7 objects",
		`[{"name": "namespace", "string": "other"}]`:                                                                               "2 objects",
		`[{"name": "hook", "string": "never"}]`:                                                                                    `spec.source.plugin.parameters: unknown option "hook"`,
		`[{"name": "mode", "array": ["mark"]}]`:                                                                                    "mode is a string, and is given in another form",
		`[{"name": "helm-values", "string": "a: b"}]`:                                                                              "has parameters for charts, but its path is rendered by the rules for directories",
		`{"mode": "mark"}`: "ARGOCD_APP_PARAMETERS is not a list",
	} {
		objects, err := generate(t, dir, map[string]string{"ARGOCD_APP_PARAMETERS": parameters})
		if got := fmt.Sprint(len(objects), " objects, ", err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", parameters, got, want)
		}
	}
}

func TestTheSourcePathSaysWhereTheRepositoryEnds(t *testing.T) {
	root := sample.Files{"apps/shop/a.yaml": "", "shared.yaml": sample.Service("web")}.Write(t)
	dir := filepath.Join(root, "apps", "shop")
	if err := os.Symlink("../../shared.yaml", filepath.Join(dir, "b.yaml")); err != nil {
		t.Fatal(err)
	}
	for path, inside := range map[string]bool{"apps/shop": true, "./apps/shop/": true, "not/sent/apps/shop": true, "shop": false, ".": false} {
		if objects, err := generate(t, dir, map[string]string{"ARGOCD_APP_SOURCE_PATH": path}); (err == nil) != inside || inside && len(objects) != 1 {
			t.Errorf("%s: got %v, %v", path, objects.Names(), err)
		}
	}
}

func TestPluginEnvSetsOptions(t *testing.T) {
	dir := sample.Files{"pair.yaml": sample.Pair("web")}.Write(t)
	objects, err := generate(t, dir, map[string]string{"STANDDOWN_MODE": "strip", "ARGOCD_ENV_STANDDOWN_MODE": "mark"})
	if err != nil || sample.Field(objects.Get(t, "Deployment", "web"), "spec", "replicas") != "5" {
		t.Errorf("got %v, %v", objects, err)
	}
	t.Setenv("ARGOCD_ENV_STANDDOWN_MOD", "mark")
	if _, err := cmp.Generate(t.Context(), dir, os.Getenv); !strings.Contains(fmt.Sprint(err), `unknown option "mod"`) {
		t.Errorf("got %v", err)
	}
}
