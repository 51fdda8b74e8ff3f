package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	plugin "github.com/standdown/standdown/cmp"
	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

const (
	settingsDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  paused: true
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: registry.example.com/app:1}, {name: side, image: registry.example.com/side:1}]
`
	settingsReport = reportTemplate + `  custom: {{ .Capabilities.APIVersions.Has "example.com/v1/Thing" | quote }}
`
	componentHead = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
)

// settingsFiles has one application of each kind, in a directory that is named for its block.
var settingsFiles = sample.Files{
	"helm/Chart.yaml":            "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
	"helm/values.yaml":           "a: chart\nb: chart\nc: chart\n",
	"helm/values.schema.json":    `{"properties": {"count": {"type": "integer"}}}`,
	"helm/eu.yaml":               "b: eu\nc: eu\n",
	"helm/motd.txt":              "one, two\nthree\n",
	"helm/templates/report.yaml": settingsReport,
	// Argo CD never applies a mere test, so this one is another hook too.
	"helm/templates/tests/probe.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: probe\n  annotations: {helm.sh/hook: 'test,post-install'}\n",
	"helm/crds/stand-in.yaml":         configMapNamed("from-crds"),
	"values/all.yaml":                 "c: all\n",

	"kustomize/kustomization.yaml": `resources: [web.yaml]
namePrefix: file-
commonLabels: {team: file}
labels: [{pairs: {tier: file}}]
commonAnnotations: {owner: file}
replicas: [{name: web, count: 2}]
images: [{name: registry.example.com/app, newName: registry.example.com/eu, newTag: "7"}]
patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/minReadySeconds, value: 1}'}]
helmCharts: [{name: common, releaseName: inflated}]
`,
	"kustomize/web.yaml":                        settingsDeployment,
	"kustomize/history.yaml":                    "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {revisionHistoryLimit: 4}\n",
	"kustomize/charts/common/Chart.yaml":        "apiVersion: v2\nname: common\nversion: 1.0.0\n",
	"kustomize/charts/common/values.yaml":       "a: chart\n",
	"kustomize/charts/common/templates/cm.yaml": settingsReport,
	"components/a/kustomization.yaml":           componentHead + "commonAnnotations: {from: a, first: a}\n",
	"components/b/kustomization.yaml":           componentHead + "commonAnnotations: {from: b}\n",
	"components/.hidden/kustomization.yaml":     componentHead + "commonAnnotations: {hidden: seen}\n",

	"directory/a.yaml":       configMapNamed("top"),
	"directory/b.yml":        configMapNamed("short"),
	"directory/deep/c.yaml":  configMapNamed("nested"),
	"directory/deep/no.yaml": configMapNamed("draft"),
}

// setting is a block of spec.source. What Argo CD itself makes of it has each text of shows, or lacks
// it if it starts with "!", so that a row cannot pass by having no effect.
type setting struct {
	name, key, block string
	shows            []string
}

var supportedSettings = []setting{
	{"none", "helm", `{}`, []string{"from-crds", `"probe"`, `rollouts":"true"`}},
	{"names", "helm", `{releaseName: other, namespace: elsewhere, version: v3}`, []string{"other in elsewhere"}},
	{"files", "helm", `{valueFiles: [eu.yaml, gone.yaml, ../values/all.yaml, "/$ARGOCD_APP_SOURCE_PATH/values.yaml", eu.yaml], ignoreMissingValueFiles: true}`, []string{"b:eu,c:eu"}},
	{"values", "helm", `{valueFiles: [/values/all.yaml], values: "{a: text, b: $ARGOCD_APP_NAME}"}`, []string{"a:text,b:$ARGOCD_APP_NAME,c:all"}},
	{
		"object", "helm", `{values: "a: unread", valuesObject: {b: {list: [1, "2", yes, 1.5, 12345678901]}, c: "yes"}}`,
		[]string{"a:chart", "12345678901", "c:yes"},
	},
	{
		"parameters", "helm", `{parameters: [{name: a, value: "1", forceString: true}, {name: a, value: "2"}, {name: b, value: "3"}, {name: b, value: "4"},
			{name: c, value: 'x,y\,z $$ $ARGOCD_APP_SOURCE_PATH', forceString: true}, {name: empty}], fileParameters: [{name: motd, path: motd.txt}]}`,
		[]string{"a:1,b:4,c:x,y,z $ helm,empty:,motd:one, two"},
	},
	{
		"skips", "helm", `{skipCrds: true, skipTests: true, skipSchemaValidation: true, values: "count: many"}`,
		[]string{"!from-crds", `!"probe"`, "count:many"},
	},
	{"destination", "helm", `{kubeVersion: v1.29.3-eks.1, apiVersions: [example.com/v1/Thing]}`, []string{`"v1.29.3"`, `custom":"true"`, `rollouts":"false"`}},

	{"names", "kustomize", `{namePrefix: app-, nameSuffix: -z, namespace: NAMESPACE}`, []string{"app-web-z"}},
	{
		"workloads", "kustomize", `{replicas: [{name: web, count: "3"}],
			images: ["registry.example.com/app:8", "registry.example.com/app=*:$ARGOCD_APP_SOURCE_PATH", "registry.example.com/side=other:5000/side"]}`,
		[]string{`"replicas":3`, "registry.example.com/eu:kustomize", "other:5000/side:1"},
	},
	{
		"selector labels", "kustomize", `{commonLabels: {team: app, path: $ARGOCD_APP_SOURCE_PATH}, forceCommonLabels: true,
			commonAnnotations: {owner: '"a: b"', path: $ARGOCD_APP_SOURCE_PATH}, forceCommonAnnotations: true}`,
		[]string{`"matchLabels":{"app":"web","path":"kustomize","team":"app"}`, `"owner":"a: b","path":"$ARGOCD_APP_SOURCE_PATH"`},
	},
	{
		"plain labels", "kustomize", `{commonLabels: {tier: app}, forceCommonLabels: true, labelWithoutSelector: true,
			commonAnnotations: {path: $ARGOCD_APP_SOURCE_PATH}, commonAnnotationsEnvsubst: true}`,
		[]string{`"tier":"app"`, `"labels":{"app":"web","team":"file"}`, `"path":"kustomize"`},
	},
	{
		"template labels", "kustomize", `{commonLabels: {zone: a}, labelWithoutSelector: true, labelIncludeTemplates: true}`,
		[]string{`"labels":{"app":"web","team":"file","zone":"a"}`, `"matchLabels":{"app":"web","team":"file"}`},
	},
	{
		"patches", "kustomize", `{patches: [{path: history.yaml},
			{target: {group: apps, version: v1, kind: Deployment, name: web}, patch: '- {op: replace, path: /spec/minReadySeconds, value: 9}'},
			{target: {namespace: none}, patch: '- {op: add, path: /metadata/name, value: wrong}'},
			{target: {labelSelector: a=b}, patch: '- {op: add, path: /metadata/name, value: wrong}'},
			{target: {annotationSelector: a=b}, patch: '- {op: add, path: /metadata/name, value: wrong}'},
			{target: {kind: ConfigMap}, options: {allowNameChange: true}, patch: "kind: ConfigMap\nmetadata: {name: renamed}"}]}`,
		[]string{`"revisionHistoryLimit":4`, `"minReadySeconds":9`, "file-renamed", "!wrong"},
	},
	{"component glob", "kustomize", `{components: ["../components/*"]}`, []string{`"first":"a","from":"b"`, "!hidden"}},
	{
		"missing components", "kustomize", `{components: [../components/gone, ../components/a, "../components/b*"], ignoreMissingComponents: true}`,
		[]string{`"from":"a"`},
	},
	{"destination", "kustomize", `{kubeVersion: "1.28.1", apiVersions: [example.com/v1/Thing]}`, []string{`"v1.28.1"`, `custom":"true"`}},

	{"recursive", "directory", `{recurse: true, include: "*.yaml", exclude: "{*no.yaml,x}", jsonnet: {}}`, []string{`"nested"`, "!draft", "!short"}},
}

// refusedSettings are those that a plugin cannot honour, by the field that the error names.
var refusedSettings = []setting{
	{name: "helm.passCredentials", key: "helm", block: `{passCredentials: true}`},
	{name: "kustomize.version", key: "kustomize", block: `{version: v4.5.7}`},
	{name: "directory.jsonnet", key: "directory", block: `{jsonnet: {libs: [vendor]}}`},
	{name: "directory.jsonnet", key: "directory", block: `{jsonnet: {extVars: [{name: a, value: b, code: true}]}}`},
	{name: "directory.jsonnet", key: "directory", block: `{jsonnet: {tlas: [{name: a, value: b, code: true}]}}`},
}

func TestPluginRendersEachSettingAsArgoCDDoes(t *testing.T) {
	t.Parallel()
	for _, c := range supportedSettings {
		t.Run(c.key+" "+c.name, func(t *testing.T) {
			s := scene.New(t)
			block, files, buildOptions := strings.ReplaceAll(c.block, "NAMESPACE", s.NS), maps.Clone(settingsFiles), ""
			if block != c.block {
				files["kustomize/kustomization.yaml"] += "namespace: elsewhere\n"
			}
			if c.key == "kustomize" {
				buildOptions = "--enable-helm"
			}
			app := s.NewApp(bed.AppSettings{Source: fmt.Sprintf("{path: %s, %[1]s: %s}", c.key, block)})
			s.Must(app.Release(s.Ctx, files))
			want := lastApplied(s)
			expectShown(t, want, c.shows)

			// Argo CD prunes no hook, so what the first sync made is deleted here.
			s.Kubectl("", "delete", "configmaps,deployments", "--all", "--wait=false")
			s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: fmt.Sprintf(
				"{path: %s, plugin: {name: standdown, parameters: [{name: %[1]s, string: %q}, {name: kustomize-build-options, string: %q}]}}", c.key, block, buildOptions)}))
			s.Must(app.Release(s.Ctx, nil))
			if difference := cmp.Diff(want, lastApplied(s)); difference != "" {
				t.Errorf("native (-) and the plugin (+):\n%s", difference)
			}
		})
	}
}

func expectShown(t *testing.T, objects sample.Objects, shows []string) {
	t.Helper()
	data, err := json.Marshal(objects)
	if err != nil {
		t.Fatal(err)
	}
	// A report has its values as JSON within JSON.
	text := strings.ReplaceAll(string(data), `\"`, "")
	for _, want := range shows {
		if part, absent := strings.CutPrefix(want, "!"); strings.Contains(text, part) == absent {
			t.Errorf("Argo CD's own render does not show %s: %s", want, text)
		}
	}
}

// Argo CD fails a plugin's app that has such a file, so the comparison is with the render command.
func TestPluginRendersOverrideFilesAsArgoCDDoes(t *testing.T) {
	s := scene.New(t)
	const block = `{skipCrds: true, skipTests: true, valueFiles: [eu.yaml], valuesObject: {d: app, e: app, f: app}, parameters: [{name: a, value: "1", forceString: true}, {name: g, value: app}]}`
	files := maps.Clone(settingsFiles)
	files["helm/.argocd-source.yaml"] = "helm:\n  releaseName: shared\n  valueFiles: null\n  valuesObject: {d: file, e: null}\n  parameters: [{name: a, value: '2'}]\n"
	files["helm/.argocd-source-"+s.NS+".yaml"] = "helm: {releaseName: own, kubeVersion: 1.30.0, apiVersions: [example.com/v1/Thing]}\n"
	app := s.NewApp(bed.AppSettings{Source: "{path: helm, helm: " + block + "}"})
	s.Must(app.Release(s.Ctx, files))
	native := lastApplied(s)
	expectShown(t, native, []string{"own in", "d:file,f:app", "!g:app"})

	helm, err := tools.Helm3.Path()
	s.Must(err)
	r := s.Run("", "/usr/bin/env", "PATH="+filepath.Dir(helm), "ARGOCD_APP_NAME="+s.NS, s.Bed.Standdown, "render", filepath.Join(app.Repository, "helm"), "--namespace="+s.NS, "--helm="+block)
	s.Expect(r, 0)
	data := func(objects sample.Objects) any { return objects.Get(t, "ConfigMap", "report-shop").Object["data"] }
	if difference := cmp.Diff(data(native), data(sample.Read(t, []byte(r.Stdout)))); difference != "" {
		t.Errorf("native (-) and render (+):\n%s", difference)
	}
}

func TestPluginRefusesByNameWhatItCannotHonour(t *testing.T) {
	root := settingsFiles.Write(t)
	for _, c := range refusedSettings {
		variables := map[string]string{"ARGOCD_APP_PARAMETERS": fmt.Sprintf(`[{"name": %q, "string": %q}]`, c.key, c.block)}
		_, err := plugin.Generate(t.Context(), filepath.Join(root, c.key), func(name string) string { return variables[name] })
		if text := fmt.Sprint(err); !strings.Contains(text, c.name) || !strings.Contains(text, "standdown does not") {
			t.Errorf("%s: got %v", c.block, err)
		}
	}
}

// schema is as much of an OpenAPI schema as tells which fields there are.
type schema struct {
	Properties map[string]schema
	Items      *schema
}

// unused lists the fields of the schema that none of the values has.
func (s schema) unused(path string, values []any) []string {
	if len(values) == 0 {
		return []string{path}
	}
	if s.Items != nil {
		var items []any
		for _, value := range values {
			items = append(items, value.([]any)...)
		}
		return s.Items.unused(path, items)
	}
	var unused []string
	for name, property := range s.Properties {
		var inner []any
		for _, value := range values {
			if field, found := value.(map[string]any)[name]; found {
				inner = append(inner, field)
			}
		}
		unused = append(unused, property.unused(path+"."+name, inner)...)
	}
	return unused
}

func TestPluginComparesOrRefusesEveryFieldOfTheApplication(t *testing.T) {
	argoCD, err := tools.ArgoCD.Source(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(argoCD, "manifests", "crds", "application-crd.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	if err := yaml.Unmarshal(text, &crd); err != nil {
		t.Fatal(err)
	}
	blocks := map[string][]any{}
	for _, c := range append(refusedSettings, supportedSettings...) {
		var block any
		if err := yaml.Unmarshal([]byte(c.block), &block); err != nil {
			t.Fatal(err)
		}
		blocks[c.key] = append(blocks[c.key], block)
	}
	source := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["source"]
	for _, key := range []string{"helm", "kustomize", "directory"} {
		if len(source.Properties[key].Properties) == 0 {
			t.Fatalf("the CRD has no fields under spec.source.%s", key)
		}
		for _, field := range source.Properties[key].unused(key, blocks[key]) {
			t.Errorf("%s is in neither supportedSettings nor refusedSettings", field)
		}
	}
}
