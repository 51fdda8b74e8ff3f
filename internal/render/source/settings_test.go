package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/sample"
)

// settle returns the helm block that comes of the sidecar's variables and an Application's parameters.
func settle(t *testing.T, variables map[string]string, parameters ...string) string {
	t.Helper()
	var plugin option.Plugin
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		plugin.Parameters = append(plugin.Parameters, option.Parameter{Name: name, String: value})
	}
	getenv := func(name string) string { return variables[name] }
	values, err := plugin.Resolve(getenv)
	if err != nil {
		return err.Error()
	}
	r, err := Request{Path: sample.Files{chartFile: ""}.Write(t), Options: values.Source, Getenv: getenv, Plugin: true}.withAllSettings(repository{})
	if err != nil {
		return err.Error()
	}
	h := r.Spec.Helm
	return fmt.Sprintf("name=%s files=%v values=%s%s skip=%t", h.ReleaseName, h.ValueFiles, h.Values, string(h.ValuesObject), h.SkipCrds)
}

func TestBlocksAndSingleOptions(t *testing.T) {
	sidecar := map[string]string{"STANDDOWN_HELM_VALUES": "a: sidecar", "STANDDOWN_HELM_SKIP_CRDS": "true", "STANDDOWN_DIRECTORY": "recurse: true"}
	for _, c := range []struct {
		variables  map[string]string
		parameters []string
		want       string
	}{
		{nil, []string{"helm=valueFiles: [a]", "helm-release-name=b"}, "name=b files=[a] values= skip=false"},
		{nil, []string{"helm=\uFEFF# pasted\r\n---\r\n    valueFiles:\r\n    - a\r\n    releaseName:\r\n---\r\n"}, "name= files=[a] "},
		{nil, []string{`helm={"valuesObject": {"a": {"b": null}}}`}, `values={"a":{"b":null}}`},
		{nil, []string{"helm=skipCrds: true", "helm-skip-crds=false", "kustomize={}", "directory={recurse: false, jsonnet: {}}"}, "skip=true"},
		{nil, []string{"helm=valueFiles: []", "helm-value-files=a"}, "files=[a]"},
		{sidecar, nil, "values=a: sidecar skip=true"},
		{sidecar, []string{"helm={valuesObject: {a: app}, skipCrds: false}"}, `values={"a":"app"} skip=false`},
		{map[string]string{"STANDDOWN_HELM": "{releaseName: a, valuesObject: {a: b}}"}, []string{"helm-values=c: d"}, "name=a files=[] values=c: d "},

		{nil, []string{"helm=valueFiles: [a]", "helm-value-files=b"}, "helm.valueFiles is set by both helm-value-files and helm"},
		{nil, []string{"helm=valuesObject: {a: b}", "helm-values=c: d"}, "helm.valuesObject is set by both helm-values and helm"},
		{nil, []string{"helm=skipCrds: false", "helm-skip-crds=true"}, "helm.skipCrds is set by both"},
		{nil, []string{"helm=skipCRDs: true"}, `unknown field "helm.skipCRDs"`},
		{nil, []string{"helm=parameters: [{name: a, vaule: b}]"}, `unknown field "helm.parameters[0].vaule"`},
		{nil, []string{"helm=kubeVersion: 1.30"}, "helm.kubeVersion must be text, in quotes"},
		{nil, []string{"helm=parameters: [{name: a, value: 3}]"}, "helm.parameters.value must be text"},
		{nil, []string{"helm=valueFiles: a"}, "helm.valueFiles must be a list"},
		{nil, []string{"helm=skipCrds: 'true'"}, "helm.skipCrds must be true or false"},
		{nil, []string{"helm=valuesObject: 'a: b'"}, "helm.valuesObject must be a mapping"},
		{nil, []string{"helm=valueFiles: [a]\nvalueFiles: [b]"}, `"valueFiles" already defined`},
		{nil, []string{"helm=valueFiles: [a]\n---\nvalueFiles: [b]"}, "several YAML documents"},
		{nil, []string{"helm=helm: {valueFiles: [a]}"}, "without that key"},
		{nil, []string{"helm=[a]"}, "not a mapping"},
		{nil, []string{"helm=skipCrds: true", "directory=recurse: true"}, "Argo CD allows only one"},
		{nil, []string{"kustomize=namePrefix: a"}, "has parameters for kustomizations, but its path is rendered by the rules for charts"},
	} {
		if got := settle(t, c.variables, c.parameters...); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.parameters, got, c.want)
		}
	}
}

func TestOverrideFiles(t *testing.T) {
	for want, files := range map[string]sample.Files{
		"Service/b-a-z":             {".argocd-source.yaml": "kustomize: {namePrefix: a-, nameSuffix: -z}", ".argocd-source-shop.yaml": "\uFEFFkustomize:\r\n  namePrefix: b-\r\n"},
		"Service/a]":                {".argocd-source.yaml": "# nothing\n", ".argocd-source-other.yaml": "kustomize: {namePrefix: a-}", ".argocd-source-shop.yaml/a": ""},
		"Service/p-a":               {".argocd-source.yaml": "plugin: {parameters: [{name: kustomize, string: 'namePrefix: p-'}]}"},
		`run the plugin "vault"`:    {".argocd-source.yaml": "plugin: {name: vault}"},
		".argocd-source.yaml: yaml": {".argocd-source.yaml": "kustomize: ["},
		"has parameters for charts": {".argocd-source.yaml": "helm: {releaseName: a}"},
	} {
		files["kustomization.yaml"], files["a.yaml"] = "resources: [a.yaml]\n", sample.Service("a")
		objects, err := loadRequest(t, Request{Path: files.Write(t), Name: "shop"})
		if got := fmt.Sprint(objects.Names(), err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestKustomizeSettingsThatArgoCDRefuses(t *testing.T) {
	root := sample.Files{"kustomization.yaml": "resources: [a.yaml]\ncommonAnnotations: {a: b}\nlabels: [{pairs: {a: b}}]\n", "a.yaml": sample.Deployment("a")}.Write(t)
	for block, want := range map[string]string{
		"commonAnnotations: {a: c}":                              "set forceCommonAnnotations",
		"{commonLabels: {a: c}, labelWithoutSelector: true}":     "set forceCommonLabels",
		"{commonLabels: {b: c}, labelIncludeTemplates: true}":    "needs labelWithoutSelector",
		"replicas: [{name: a, count: many}]":                     "a needs a count",
		"replicas: [{name: a}]":                                  "a needs a count",
		"components: ['none/*']":                                 "none/*: nothing matches it",
		"components: [none]":                                     "none",
		"patches: [{path: a.yaml, options: {allowNoTarget: 1}}]": "allowNoTarget",
	} {
		expectRefusal(t, root, option.Source{KustomizeBlock: block}, want)
	}
	for flags, want := range map[string]string{"--helm-command=/bin/sh": "helm-command", "--load-restrictor none": "LoadRestrictionsNone", "enable-helm": "is not a flag"} {
		expectRefusal(t, root, option.Source{KustomizeBuildOptions: flags}, want)
	}
}

func TestWithNoLoadRestrictionTheRepositoryIsStillTheLimit(t *testing.T) {
	outside := filepath.Join(sample.Files{"a.yaml": sample.Service("a")}.Write(t), "a.yaml")
	root := sample.Files{"in/kustomization.yaml": "resources: [../a.yaml]\n", "a.yaml": sample.Service("a"), "out/kustomization.yaml": "resources: [" + outside + "]\n"}.Write(t)
	options := option.Source{KustomizeBuildOptions: "--load-restrictor LoadRestrictionsNone", KustomizeBlock: "namePrefix: eu-"}
	if objects, err := load(t, filepath.Join(root, "in"), options); fmt.Sprint(objects.Names(), err) != "[Service/eu-a] <nil>" {
		t.Errorf("got %v, %v", objects.Names(), err)
	}
	expectRefusal(t, filepath.Join(root, "in"), option.Source{}, "is not in or below")
	expectRefusal(t, filepath.Join(root, "out"), options, "leads outside the repository")
}

func TestAnOfflineBuildGivesWhatIsAtHandOrNothing(t *testing.T) {
	for counted, files := range map[string]int{"near": 1, "far": 0} {
		dir := sample.Files{
			"kustomization.yaml": "resources: [a.yaml, 'https://git.invalid/a/b']\nreplicas: [{name: " + counted + ", count: 2}]\n", "a.yaml": sample.Deployment("near"),
		}.Write(t)
		got, err := Load(t.Context(), Request{Path: dir, Offline: true, Getenv: noVariables})
		if !errors.As(err, new(*RemoteError)) || len(got) != files || files > 0 && !strings.Contains(string(got[0].Data), "replicas: 2") {
			t.Errorf("with a count for %s: got %v, %v", counted, got, err)
		}
	}
}

func TestACheckDoesNotGuessAtWhatFollowsOurFunction(t *testing.T) {
	const (
		count    = "replicas: [{name: web, count: 2}]\n"
		function = "transformers: [f.yaml]\n"
		config   = "{apiVersion: standdown/v1alpha1, kind: Standdown, metadata: {name: f, annotations: {config.kubernetes.io/function: 'exec: {path: standdown}'}}}"
	)
	for _, c := range []struct {
		base, overlay string
		covered       bool
	}{{function, "", true}, {count, count + function, true}, {function, count, false}} {
		dir := sample.Files{
			"kustomization.yaml": "resources: [base]\n" + c.overlay, "f.yaml": config,
			"base/kustomization.yaml": "resources: [pair.yaml]\n" + c.base, "base/f.yaml": config, "base/pair.yaml": sample.Pair("web"),
		}.Write(t)
		files, err := Load(t.Context(), Request{Path: dir, Checking: true, Getenv: noVariables})
		if len(files) != 1 || (err == nil) != c.covered || err != nil && !errors.As(err, new(*UnsupportedError)) {
			t.Errorf("%+v: got %d files, %v", c, len(files), err)
		}
	}
}

func TestWithNoCheckoutOnlyABaseMayBeOutside(t *testing.T) {
	root := t.TempDir()
	files := sample.Files{
		"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": sample.Service("a"), "b.yaml": sample.Service("b"),
		"overlay/kustomization.yaml": "resources: [../base]\n", "file/kustomization.yaml": "resources: [../b.yaml]\n",
	}.Write(t)
	if err := errors.Join(os.CopyFS(root, os.DirFS(files)), os.RemoveAll(filepath.Join(root, ".git"))); err != nil {
		t.Fatal(err)
	}
	options := option.Source{KustomizeBuildOptions: "--load-restrictor LoadRestrictionsNone"}
	if objects, err := load(t, filepath.Join(root, "overlay"), options); len(objects) != 1 {
		t.Errorf("got %v, %v", objects.Names(), err)
	}
	expectRefusal(t, filepath.Join(root, "file"), options, "there is no git checkout")
}

func TestASchemaStaysWithItsKustomization(t *testing.T) {
	const (
		thing  = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\nparts: [{name: %s}]\n"
		layer  = "resources: [thing.yaml]\npatches: [{path: patch.yaml}]\n"
		schema = `{"definitions": {"Thing": {"type": "object", "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Thing"}],
			"properties": {"parts": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`
	)
	var group sync.WaitGroup
	for range 3 {
		for kustomization, parts := range map[string]int{layer: 1, layer + "openapi: {path: schema.json}\n": 2} {
			dir := sample.Files{"kustomization.yaml": kustomization, "thing.yaml": fmt.Sprintf(thing, "old"), "patch.yaml": fmt.Sprintf(thing, "new"), "schema.json": schema}.Write(t)
			group.Go(func() {
				files, err := Load(t.Context(), Request{Path: dir, Getenv: noVariables})
				if err != nil || strings.Count(string(files[0].Data), "- name:") != parts {
					t.Errorf("%s: got %v, %v; want %d parts", kustomization, files, err, parts)
				}
			})
		}
	}
	group.Wait()
	expectRefusal(t, sample.Files{"kustomization.yaml": layer + "openapi: {path: patch.yaml}\n", "thing.yaml": fmt.Sprintf(thing, "a"), "patch.yaml": "["}.Write(t), option.Source{}, "invalid schema")
}

func TestOnlyOurOwnFunctionIsRun(t *testing.T) {
	config := func(apiVersion, kind, program, options string) string {
		return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: f\n  annotations: {config.kubernetes.io/function: '%s'}\n%s\n", apiVersion, kind, program, options)
	}
	ours := config("standdown/v1alpha1", "Standdown", "exec: {path: ./tool}", "")
	for _, c := range []struct{ overlay, function, want string }{
		{"", ours, "absent"},
		{"replicas: [{name: web, count: 2}]", ours, "absent"},
		{"", config("v1", "ConfigMap", "container: {image: registry.example.com/standdown:v1}", "data: {mode: mark}"), "5"},
		{"", ours + "---\n{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}}", "absent"},
		{"", config("v1", "ConfigMap", "exec: {path: other}", ""), "standdown does not run Kustomize plugins"},
		{"", ours + "spec: {mod: mark}", `unknown option "mod"`},
	} {
		objects, err := load(t, sample.Files{
			"kustomization.yaml": "resources: [base]\n" + c.overlay, "base/kustomization.yaml": "resources: [pair.yaml]\ntransformers: [functions]\n",
			"base/pair.yaml": sample.Pair("web"), "base/functions/kustomization.yaml": "resources: [f.yaml]\n", "base/functions/f.yaml": c.function,
		}.Write(t), option.Source{})
		got := fmt.Sprint(err)
		if err == nil {
			got = sample.Field(objects.Get(t, "Deployment", "web"), "spec", "replicas")
		}
		if got != c.want && (err == nil || !strings.Contains(got, c.want)) {
			t.Errorf("%s%s: got %s, want %s", c.overlay, c.function, got, c.want)
		}
	}
}

func TestValueFilesOfAnotherSource(t *testing.T) {
	other, err := boundary.RealPath(sample.Files{"eu/a.yaml": "", "eu/b.yaml": ""}.Write(t))
	if err != nil {
		t.Fatal(err)
	}
	find := func(name string) ([]string, error) {
		return valueFiles(Request{
			Spec: Spec{Helm: &Helm{ValueFiles: []string{name}}}, Refs: map[string]string{"values": other, "far": ""}, Getenv: func(string) string { return "eu" },
		}, repository{})
	}
	if files, err := find("$values/$ARGOCD_APP_NAME/*.yaml"); err != nil || len(files) != 2 || files[1] != filepath.Join(other, "eu", "b.yaml") {
		t.Errorf("got %v, %v", files, err)
	}
	if _, err := find("$values/../a.yaml"); !strings.Contains(fmt.Sprint(err), "leads outside") {
		t.Errorf("got %v", err)
	}
	if _, err := find("$far/a.yaml"); !errors.As(err, new(*RemoteError)) {
		t.Errorf("got %v", err)
	}
}

func TestNoSettingReadsTheSidecarsVariables(t *testing.T) {
	r := Request{Getenv: func(name string) string { return "<" + name + ">" }}
	got := r.expand("$ARGOCD_GIT_BEARER_AUTH_HEADER ${HOME} $ARGOCD_APP_PARAMETERS $$ $ARGOCD_APP_NAME ${ARGOCD_ENV_A}")
	if want := "   $ <ARGOCD_APP_NAME> <ARGOCD_ENV_A>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
