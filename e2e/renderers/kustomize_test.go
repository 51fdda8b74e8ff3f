package renderers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

const (
	// references makes Kustomize carry a rename into workloadRef.
	references = "nameReference:\n  - kind: Deployment\n    fieldSpecs: [{kind: Rollout, path: spec/workloadRef/name}]\n"
	resources  = "resources: [pair.yaml]\nconfigurations: [references.yaml]\n"
	function   = "transformers: [standdown.yaml]\n"
	asExec     = "exec: {path: standdown}"
)

func functionConfig(runtime, spec string) string {
	return fmt.Sprintf("apiVersion: standdown/v1alpha1\nkind: Standdown\nmetadata:\n  name: standdown\n  annotations:\n    config.kubernetes.io/function: '%s'\nspec: {%s}\n", runtime, spec)
}

// layers has an overlay at its root over a base, and a component that runs the function.
func layers(base, overlay string) sample.Files {
	config := functionConfig(asExec, "hook-image: '"+sample.Image+"'")
	return sample.Files{
		"base/kustomization.yaml": resources + base, "base/pair.yaml": sample.Pair("web"), "base/references.yaml": references,
		"kustomization.yaml":           "resources: [base]\n" + overlay,
		"component/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" + function,
		"standdown.yaml":               config, "base/standdown.yaml": config, "component/standdown.yaml": config,
	}
}

var build = []string{"kustomize", "build", "--enable-alpha-plugins", "--enable-exec"}

func TestFunctionUnderKustomize(t *testing.T) {
	for _, c := range []struct{ name, base, overlay, namespace, deployment string }{
		{"plain", "", function, "", "web"},
		{"renamed in the same layer", "", function + "namePrefix: eu-\nnameSuffix: -z\nnamespace: shop\n", "shop", "eu-web-z"},
		{"renamed in both layers", "namePrefix: a-\nnamespace: old\n", function + "namePrefix: b-\nnamespace: shop\n", "shop", "b-a-web"},
		{"namespace in an outer layer", function + "namespace: old\n", "namespace: shop\n", "shop", "web"},
		{"component", "nameSuffix: -z\n", "components: [component]\nnamespace: shop\n", "shop", "web-z"},
		{"again after a rename", function, function + "namePrefix: eu-\n", "", "eu-web"},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects := newShell(t, layers(c.base, c.overlay), tools.Kustomize).objects(build...)
			expectStripped(t, objects, c.deployment, "5")
			if len(objects) != 6 {
				t.Fatalf("got %v, want the pair and four hooks", objects.Names())
			}
			account, binding := objects.OfKind("ServiceAccount")[0].GetName(), objects.OfKind("RoleBinding")[0]
			job := objects.Get(t, "Job", account+"-presync")
			for what, values := range map[string][2]string{
				"workloadRef":   {sample.Field(objects.OfKind("Rollout")[0], "spec", "workloadRef", "name"), c.deployment},
				"arguments":     {sample.Field(job, "spec", "template", "spec", "containers", "args"), "[hook presync -- " + c.deployment + "]"},
				"resourceNames": {sample.Field(objects.OfKind("Role")[0], "rules", "resourceNames"), "[" + c.deployment + "]"},
				"pod's account": {sample.Field(job, "spec", "template", "spec", "serviceAccountName"), account},
				"subject":       {sample.Field(binding, "subjects", "name"), account},
			} {
				if values[0] != values[1] {
					t.Errorf("%s: got %s, want %s", what, values[0], values[1])
				}
			}
			if in := sample.Field(binding, "subjects", "namespace"); in != "absent" && in != c.namespace {
				t.Errorf("the subject is in %s", in)
			}
			for _, o := range objects {
				if o.GetNamespace() != c.namespace || strings.Contains(fmt.Sprint(o.GetAnnotations()), "config.k") {
					t.Errorf("%s is in %q with %v", o.GetKind(), o.GetNamespace(), o.GetAnnotations())
				}
			}
		})
	}
}

func TestALaterRenameOfTheHooksIsReported(t *testing.T) {
	s := newShell(t, layers(function, "namePrefix: eu-\n"), tools.Kustomize)
	built := s.run(build...)
	if !built.state.Success() || !strings.Contains(built.stderr, "outermost kustomization") {
		t.Fatalf("got %s: %s", built.state, built.stderr)
	}
	s.write("built/all.yaml", built.stdout, 0o600)
	s.expectRefusal("for Deployment web, which was renamed", "standdown", "check", "built")
}

func TestKustomizeShowsFindingsAndObeysStrict(t *testing.T) {
	files := layers("", function)
	files["base/pair.yaml"] = sample.With(sample.Pair("web"), "progressively", "never")
	s := newShell(t, files, tools.Kustomize)
	if o := s.run(build...); !o.state.Success() || !strings.Contains(o.stderr, "[never-drained]") {
		t.Errorf("got %s: %s", o.state, o.stderr)
	}
	s.write("standdown.yaml", functionConfig(asExec, "strict: true"), 0o600)
	s.expectRefusal("strict is set", build...)
}

// There is no container runtime here. The stand-in gives the binary what its image would get: stdin,
// no arguments, no environment and no files.
func TestFunctionInContainerForm(t *testing.T) {
	files := layers("", function)
	files["standdown.yaml"] = functionConfig(`container: {image: "`+sample.Image+`"}`, "")
	s := newShell(t, files, tools.Kustomize)
	s.write("bin/docker", fmt.Sprintf("#!/bin/sh\nfor last; do :; done\n[ \"$last\" = %s ] && cd / && exec /usr/bin/env -i %q\n", sample.Image, standdown), 0o700)
	expectStripped(t, s.objects("kustomize", "build", "--enable-alpha-plugins"), "web", "5")
}

func TestInProcessBuildPrintsWhatKustomizePrints(t *testing.T) {
	documents := []string{sample.Deployment("web"), sample.Service("web")}
	for _, kind := range strings.Fields(`ValidatingWebhookConfiguration MutatingWebhookConfiguration Zebra Job Aardvark PodDisruptionBudget CronJob StatefulSet
		Deployment PersistentVolumeClaim PersistentVolume PriorityClass LimitRange Service Endpoints Secret ConfigMap ClusterRoleBinding RoleBinding ClusterRole Role
		PodSecurityPolicy ServiceAccount CustomResourceDefinition StorageClass ResourceQuota Namespace`) {
		for _, rest := range []string{"v1, metadata: {name: b}", "v1, metadata: {name: a}", "z.example.com/v1, metadata: {name: a}", "a.example.com/v2, metadata: {name: a}",
			"a.example.com/v2, metadata: {name: c, namespace: z}", "a.example.com/v2, metadata: {name: d, namespace: a}"} {
			documents = append(documents, fmt.Sprintf("{kind: %s, apiVersion: %s}\n", kind, rest))
		}
	}
	const overlay = "resources: [base]\nnamePrefix: eu-\nlabels: [{pairs: {a: b}, includeSelectors: true}]\n"
	files := layers("configMapGenerator: [{name: settings, literals: [a=yes]}]\n", "")
	files["base/pair.yaml"] = sample.Join(documents...)
	s := newShell(t, files, tools.Kustomize)
	for _, c := range []struct{ order, flag string }{{"", "--reorder=legacy"}, {"", "--reorder=none"}, {"sortOptions: {order: fifo}", "--enable-helm"}} {
		s.write("kustomization.yaml", overlay+c.order, 0o600)
		if got, want := s.run("standdown", "render", ".", "--kustomize-build-options="+c.flag), s.run("kustomize", "build", c.flag); got.stdout != want.stdout || want.stdout == "" {
			t.Errorf("%v: got:\n%s%s\nwant:\n%s%s", c, got.stdout, got.stderr, want.stdout, want.stderr)
		}
	}
}

func TestChartsInAKustomizationGiveWhatKustomizeGives(t *testing.T) {
	const generator = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, name: shop, releaseName: generated, valuesFile: other.yaml}"
	s := newShell(t, sample.Files{
		"kustomization.yaml":           "resources: [eu, us]\nnamespace: outer\n",
		"eu/kustomization.yaml":        "resources: [../base]\nnamespace: eu\nnamePrefix: eu-\n",
		"us/kustomization.yaml":        "resources: [../base]\nnamePrefix: us-\n",
		"base/charts/shop/Chart.yaml":  "{apiVersion: v2, name: shop, version: 1.0.0}",
		"base/charts/shop/values.yaml": "{a: chart, b: chart, list: [1, 2]}",
		"base/charts/shop/crds/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: definition}}",
		"base/charts/shop/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n  annotations:\ndata:\n  quoted: 'yes'\n" +
			"  all: {{ list .Values .Release.Namespace .Capabilities.KubeVersion.Minor (.Capabilities.APIVersions.Has \"a/v1\") | toJson | quote }}\n",
		"base/charts/shop/templates/list.yaml": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: '{{ .Release.Name }}', namespace: own}}]}",
		"base/charts/shop/templates/test.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: '{{ .Release.Name }}', annotations: {helm.sh/hook: test}}}",
		"base/other.yaml":                      "{a: file, c: file}", "base/last.yaml": "c: last",
		"base/generators.yaml": generator + "\n---\n{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: plain}, literals: [a=b]}",
	}, tools.Kustomize, tools.Helm3)
	compare := func(base string) {
		s.write("base/kustomization.yaml", base, 0o600)
		got := s.run("standdown", "render", ".", "--kustomize-build-options=--enable-helm --helm-kube-version=1.31")
		want := s.run("kustomize", "build", "--enable-helm", "--helm-kube-version=1.31")
		if got.stdout != want.stdout || want.stdout == "" {
			t.Errorf("%s: got:\n%s%s\nwant:\n%s%s", base, got.stdout, got.stderr, want.stdout, want.stderr)
		}
	}
	for _, base := range []string{
		"helmCharts: [{name: shop}]",
		"helmCharts: [{name: shop, releaseName: a, namespace: inner, includeCRDs: true, skipTests: true}, {name: shop, nameTemplate: '{{ lower \"B\" }}', skipHooks: true}]",
		"helmCharts: [{name: shop, kubeVersion: '1.29', apiVersions: [a/v1], valuesFile: other.yaml, additionalValuesFiles: [last.yaml]}]",
		"helmCharts: [{name: shop, valuesInline: {a: inline, b: null, list: [3]}}]",
		"helmCharts: [{name: shop, valuesFile: other.yaml, valuesMerge: merge, valuesInline: {a: inline, d: inline}}]",
		"helmCharts: [{name: shop, valuesFile: other.yaml, valuesMerge: replace, valuesInline: {d: inline}}]",
		"helmChartInflationGenerator: [{chartName: shop, releaseName: old}]",
		"generators: [generators.yaml]",
		fmt.Sprintf("generators: [%q]", generator),
		"namespace: base\nhelmCharts: [{name: shop}]",
	} {
		compare(base)
	}
	s.write("kustomization.yaml", "resources: [base]\nbuildMetadata: [originAnnotations]\n", 0o600)
	compare("helmCharts: [{name: shop}]")
}
