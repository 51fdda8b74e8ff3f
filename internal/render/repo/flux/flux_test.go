package flux

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

func asJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func planOfHelmRelease(t *testing.T, spec string) (*Plan, error) {
	objects := map[string]string{
		"ConfigMap base":       "data: {values.yaml: '{a: {b: 1, c: 1, d: 1}}', broken: '[', pods: '4'}",
		"Secret more":          "data: {values.yaml: " + base64.StdEncoding.EncodeToString([]byte("a: {c: 2, d: 2}")) + "}",
		"Secret sealed":        "stringData: {values.yaml: 'ENC[AES256_GCM,data:abc]'}",
		"HelmRepository store": "spec: {url: 'https://charts.example.com'}",
	}
	return Read(KindHelmRelease, asJSON(t, "{metadata: {name: web}, spec: {"+spec+"}}"), "shop", func(ref Reference) [][]byte {
		if text, found := objects[ref.String()]; found && ref.Namespace == "shop" {
			return [][]byte{asJSON(t, text)}
		}
		return nil
	})
}

func ownChart(more string) string {
	return "chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: flux-system}, " + more + "}}, "
}

func TestAHelmReleasesValuesAreMergedInOrder(t *testing.T) {
	plan, err := planOfHelmRelease(t, ownChart("valuesFiles: [./charts/web/values.yaml, ../../eu.yaml]")+`targetNamespace: blog, values: {a: {d: 3}},
    valuesFrom: [{kind: ConfigMap, name: base}, {kind: Secret, name: more}, {kind: ConfigMap, name: base, valuesKey: pods, targetPath: web.count}]`)
	helm := plan.Spec.Helm
	got := fmt.Sprintln(err, plan.Gaps, plan.Namespace, plan.Source.Path, helm.ReleaseName, helm.ValueFiles, string(helm.ValuesObject), helm.Parameters)
	if want := `<nil> [] blog charts/web blog-web [/charts/web/values.yaml /eu.yaml] {"a":{"b":1,"c":2,"d":3}} [{web.count 4 false}]` + "\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestWhatAHelmReleaseLacksIsAGap(t *testing.T) {
	for spec, want := range map[string]string{
		ownChart("") + "valuesFrom: [{kind: Secret, name: sealed}]":                     "its Secret sealed is encrypted",
		ownChart("") + "valuesFrom: [{kind: Secret, name: gone, optional: true}]":       "its Secret gone is not in the checkout",
		ownChart("") + "valuesFrom: [{kind: ConfigMap, name: base, valuesKey: gone}]":   "has no key gone",
		ownChart("") + "valuesFrom: [{kind: ConfigMap, name: base, valuesKey: broken}]": "is not a YAML mapping",
		ownChart("valuesFiles: [eu.yaml]"):                                              "in the place of the chart's values.yaml",
		"chartRef: {kind: OCIRepository, name: web}":                                    "its chart is the OCIRepository web",
		"chart: {spec: {chart: web, sourceRef: {kind: Bucket, name: all}}}":             "its source is the Bucket all",
		"values: {}": "it names no chart",
		"chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: store, namespace: other}}}": "its HelmRepository store is not in the checkout",
	} {
		plan, err := planOfHelmRelease(t, spec)
		if got := fmt.Sprint(plan.Gaps, err); !strings.Contains(got, want) || err != nil && !errors.As(err, new(finding.Gap)) {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestSubstitution(t *testing.T) {
	v := &Variables{Values: map[string]string{"a": "1\n", "empty": ""}}
	const optedOut = "metadata:\n  annotations:\n    kustomize.toolkit.fluxcd.io/substitute: disabled\nx: ${a}"
	for text, want := range map[string]string{
		"${a} $a $${a}":                    "1 $a ${a}",
		"${b}|${b:=2}|${empty:-3}|${a:=4}": "|2|3|1",
		optedOut + separator + "y: ${a}":   optedOut + separator + "y: 1",
		"${a/1/2} ${a}":                    "${a/1/2} 1, not covered",
	} {
		filled, err := v.Substitute([]byte(text))
		got := string(filled)
		if errors.As(err, new(finding.Gap)) {
			got += ", not covered"
		}
		if got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	v.Values["a"] = strings.Repeat("x", 1<<20)
	if _, err := v.Substitute([]byte(strings.Repeat("${a}", 1000))); !errors.Is(err, manifest.ErrTooLarge) {
		t.Errorf("a gigabyte: got %v", err)
	}
}
