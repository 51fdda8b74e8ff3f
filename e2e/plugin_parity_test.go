package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/sample"
)

func configMapNamed(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata: {a: b}\n", name)
}

// idlePair has no pods, and so leaves Argo Rollouts nothing to write that a test could race with.
var idlePair = sample.Join(
	sample.With(sample.Deployment(web), "replicas: 5", "replicas: 1\n  paused: true"),
	sample.With(sample.Rollout(web), "replicas: 5", "replicas: 1\n  paused: true"),
)

const reportTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: report-{{ .Chart.Name }}
data:
  release: {{ .Release.Name }} in {{ .Release.Namespace }}
  kube: {{ .Capabilities.KubeVersion.Version }}
  rollouts: {{ .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Rollout" | quote }}
  values: {{ toJson .Values | quote }}
`

var chartFiles = sample.Files{
	"apps/shop/Chart.yaml":             "apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:\n  - {name: common, version: 1.0.0, repository: 'file://../../charts/common'}\n",
	"apps/shop/values.yaml":            "a: chart\nb: chart\nc: chart\nd: chart\ne: chart\n",
	"apps/shop/eu.yaml":                "b: eu\nc: eu\nd: eu\ne: eu\n",
	"values/all.yaml":                  "c: all\nd: all\ne: all\n",
	"apps/shop/templates/pair.yaml":    idlePair,
	"apps/shop/templates/report.yaml":  reportTemplate,
	"apps/shop/templates/NOTES.txt":    "replicas: 3\n",
	"apps/shop/crds/stand-in.yaml":     configMapNamed("from-crds"),
	"charts/common/Chart.yaml":         "apiVersion: v2\nname: common\nversion: 1.0.0\n",
	"charts/common/templates/cm.yaml":  reportTemplate,
	"apps/shop/templates/_helpers.tpl": "{{/* nothing */}}",
}

var directoryFiles = sample.Files{
	"app/pair.yml":            idlePair,
	"app/windows.yaml":        "\uFEFFapiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: windows}\r\ndata:\r\n  text: |\r\n    no final newline",
	"app/escapes.json":        "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"json\"},\n\t\"data\": {\"a\": \"\\/\\ud83d\\ude00\"}\n}",
	"app/list.yaml":           "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}\n",
	"app/values.yaml":         "replicas: 3\n",
	"app/skipped.yaml":        "# +argocd:skip-file-rendering\n" + configMapNamed("skipped"),
	"app/notes.txt":           configMapNamed("text"),
	"app/upper.YAML":          configMapNamed("upper"),
	"app/deep/er/nested.yaml": configMapNamed("nested"),
	"app/deep/draft.yaml":     configMapNamed("draft"),
}

var kustomizeFiles = sample.Files{
	"base/kustomization.yaml": "resources: [pair.yaml]\nconfigMapGenerator:\n  - {name: settings, literals: [a=b]}\n",
	"base/pair.yaml":          idlePair,
	"overlay/kustomization.yaml": "resources: [../base]\ncomponents: [../components/a]\nimages:\n  - {name: registry.example.com/app, newName: registry.example.com/eu}\n" +
		"helmCharts:\n  - {name: common, releaseName: inflated, valuesInline: {a: inline}}\n",
	"overlay/charts/common/Chart.yaml":        chartFiles["charts/common/Chart.yaml"],
	"overlay/charts/common/values.yaml":       "b: chart\n",
	"overlay/charts/common/templates/cm.yaml": reportTemplate,
	"overlay/Chart.yaml":                      "a kustomization comes first",
	"components/a/kustomization.yaml":         "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {from: a}\n",
	"components/b/kustomization.yaml":         "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [cm.yaml]\n",
	"components/b/cm.yaml":                    configMapNamed("from-b"),
}

func TestPluginRendersWhatArgoCDRenders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name       string
		files      sample.Files
		path       string
		native     string
		parameters string
		configMaps []string
	}{
		{name: "directory", files: directoryFiles, path: "app", configMaps: []string{"json", "listed", "windows"}},
		{
			name: "directory with options", files: directoryFiles, path: "app",
			native: `directory: {recurse: true, include: "{*.yml,deep/*}", exclude: "*draft*"}`,
			parameters: `{name: directory-recurse, string: "true"}, {name: directory-include, string: "{*.yml,deep/*}"},
				{name: directory-exclude, string: "*draft*"}`,
			configMaps: []string{"nested"},
		},
		{name: "chart", files: chartFiles, path: "apps/shop", configMaps: []string{"from-crds", "report-common", "report-shop"}},
		{
			name: "chart with options", files: chartFiles, path: "apps/shop",
			native: `helm: {releaseName: other, skipCrds: true, valueFiles: [eu.yaml, /values/all.yaml], values: "{d: inline, e: inline}", parameters: [
				{name: e, value: "a,b; $(id) $$ $HOME $ARGOCD_APP_NAME"}, {name: list, value: "{x,z}"}, {name: common.count, value: "3"}]}`,
			parameters: `{name: helm-release-name, string: other}, {name: helm-skip-crds, string: "true"},
				{name: helm-value-files, array: [eu.yaml, /values/all.yaml]}, {name: helm-values, string: "{d: inline, e: inline}"},
				{name: helm-parameters, map: {e: "a,b; $(id) $$ $HOME $ARGOCD_APP_NAME", list: "{x,z}", common.count: "3"}}`,
			configMaps: []string{"report-common", "report-shop"},
		},
		{
			name: "kustomization", files: kustomizeFiles, path: "overlay",
			native: `kustomize: {images: ["registry.example.com/app=*:$ARGOCD_APP_NAMESPACE"], components: [../components/b]}`,
			parameters: `{name: kustomize-images, array: ["registry.example.com/app=*:$ARGOCD_APP_NAMESPACE"]},
				{name: kustomize-components, array: [../components/b]}, {name: kustomize-enable-helm, string: "true"}`,
			configMaps: []string{"from-b", "report-common", "settings-4h2mbtbbt6"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t)
			native := fmt.Sprintf("{path: %s, %s}", c.path, c.native)
			app := s.NewApp(bed.AppSettings{Source: native})
			s.Must(app.Release(s.Ctx, c.files))
			want := lastApplied(s)
			var configMaps []string
			for _, o := range want.OfKind("ConfigMap") {
				configMaps = append(configMaps, o.GetName())
			}
			if !slices.Equal(configMaps, c.configMaps) {
				t.Fatalf("Argo CD itself rendered the ConfigMaps %v, not %v", configMaps, c.configMaps)
			}

			// The second sync applies what is new and prunes what is missing.
			plugin := fmt.Sprintf("{path: %s, plugin: {name: standdown, parameters: [{name: hooks, string: never}, %s]}}", c.path, c.parameters)
			s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: plugin}))
			s.Must(app.Release(s.Ctx, nil))

			deployment, rollout := want.Get(t, "Deployment", web), want.Get(t, "Rollout", web)
			unstructured.RemoveNestedField(deployment.Object, "spec", "replicas")
			s.Must(unstructured.SetNestedField(deployment.Object, "true", "metadata", "labels", pair.LabelManaged))
			s.Must(unstructured.SetNestedField(deployment.Object, "1", "metadata", "annotations", pair.AnnotationDeclaredReplicas))
			s.Must(unstructured.SetNestedField(rollout.Object, "true", "metadata", "labels", pair.LabelManaged))
			s.Must(unstructured.SetNestedField(rollout.Object, "PruneLast=true", "metadata", "annotations", "argocd.argoproj.io/sync-options"))
			if difference := cmp.Diff(want, lastApplied(s)); difference != "" {
				t.Errorf("native with our edits (-) and the plugin (+):\n%s", difference)
			}
		})
	}
}

// lastApplied returns the manifests that Argo CD last applied in the scene's namespace, as it sent them.
func lastApplied(s *scene.Scene) sample.Objects {
	s.T.Helper()
	var applied sample.Objects
	for _, live := range sample.Read(s.T, []byte(s.Kubectl("", "get", "configmaps,deployments,rollouts", "--output=json"))) {
		if text := live.GetAnnotations()["kubectl.kubernetes.io/last-applied-configuration"]; text != "" {
			o := &unstructured.Unstructured{}
			s.Must(json.Unmarshal([]byte(text), o))
			applied = append(applied, o)
		}
	}
	return applied
}

func TestPluginShowsArgoCDItsErrorsAndWarnings(t *testing.T) {
	s := scene.New(t)
	app := s.NewApp(bed.AppSettings{Source: bed.Plugin()})
	s.Must(app.Release(s.Ctx, sample.Files{"pair.yaml": sample.With(idlePair, "progressively", "onSuccess")}))
	s.Contains(lastApplied(s).Get(t, "Rollout", web).GetAnnotations()[pair.AnnotationWarning], "scale-down-misspelt", "scaleDown to onsuccess")

	s.Must(app.Commit(s.Ctx, sample.Files{"main.jsonnet": "{}"}))
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin()}))
	s.Await(func() error {
		status, err := app.Status(s.Ctx)
		if conditions := fmt.Sprint(status.Conditions); err == nil && !strings.Contains(conditions, "main.jsonnet: standdown does not evaluate Jsonnet") {
			return fmt.Errorf("the conditions are %s", conditions)
		}
		return err
	})
}
