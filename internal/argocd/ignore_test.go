package argocd

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/argoproj/gitops-engine/pkg/utils/kube/scheme"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// web is the Deployment shop/web, with further metadata and a pod spec.
func web(t *testing.T, metadata, pod string) Object {
	text := "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, " + metadata + "}, spec: {replicas: 5, template: {spec: {" + pod + "}}}}"
	return Object{Resource{"apps", "Deployment", "shop", "web"}, decode[json.RawMessage](t, text)}
}

func answer(rules []IgnoreRule, o Object) string {
	ignored, err := IgnoresCount(rules, o, "standdown")
	if err != nil {
		return "unknown: " + err.Error()
	}
	return fmt.Sprint(ignored)
}

func byJQ(expressions ...string) []IgnoreRule {
	return []IgnoreRule{{Group: "apps", Kind: "Deployment", JQPathExpressions: expressions}}
}

func TestWhichRulesOfAnApplicationIgnoreTheCount(t *testing.T) {
	const pointer = ", jsonPointers: [/spec/replicas]"
	for rule, want := range map[string]bool{
		"group: apps, kind: Deployment" + pointer:                             true,
		"group: apps, kind: Deployment, jsonPointers: [/spec]":                true,
		"group: apps, kind: Deployment, jsonPointers: [/spec/paused]":         false,
		"kind: Deployment" + pointer:                                          false,
		"group: '*', kind: '{Deployment,Rollout}'" + pointer:                  true,
		"group: 'apps{', kind: Deployment" + pointer:                          false,
		"group: apps, kind: 'Deployment{}'" + pointer:                         false,
		"group: apps, kind: '[', name: web" + pointer:                         false,
		"group: apps, kind: Deployment, name: web, namespace: shop" + pointer: true,
		"group: apps, kind: Deployment, name: 'w*'" + pointer:                 false,
		"group: apps, kind: Deployment, namespace: other" + pointer:           false,
		"group: apps, kind: '*', managedFieldsManagers: [standdown]":          true,
		"group: apps, kind: '*', managedFieldsManagers: [kubectl]":            false,
	} {
		if got := answer(decode[[]IgnoreRule](t, "[{"+rule+"}]"), web(t, "", "")); got != fmt.Sprint(want) {
			t.Errorf("%s: got %s", rule, got)
		}
	}
}

func TestWhichKeysOfTheSettingsIgnoreTheCount(t *testing.T) {
	const own, pointer, managers = Customizations + ".ignoreDifferences.", "jsonPointers: [/spec/replicas]", "managedFieldsManagers: [standdown]"
	older := func(key, rule string) string { return fmt.Sprintf("%q: {ignoreDifferences: %q}", key, rule) }
	type data = map[string]string
	for _, c := range []struct {
		data data
		want bool
	}{
		{data{own + "apps_Deployment": managers + "\r\n"}, true},
		{data{own + "all": managers}, true},
		{data{own + "Deployment": pointer}, false},
		{data{Customizations: older("apps/Deployment", pointer)}, true},
		{data{Customizations: older("apps/Deployment", pointer), own + "apps_Deployment": "jsonPointers: [/spec/paused]"}, false},
		{data{Customizations: older("apps/*", pointer)}, true},
		{data{Customizations: older("apps/*", managers)}, false},
		{data{Customizations: older("*/*", managers)}, true},
	} {
		rules, err := SettingsRules(c.data)
		if got := answer(rules, web(t, "", "")); err != nil || got != fmt.Sprint(c.want) {
			t.Errorf("%v: got %s, %v", c.data, got, err)
		}
	}
	if _, err := SettingsRules(data{own + "all": "["}); err == nil {
		t.Error("a rule that is not YAML was read")
	}
}

func TestWhichExpressionsIgnoreTheCount(t *testing.T) {
	o := web(t, "labels: {standdown/mode: mark}", "containers: [{name: web}]")
	for expression, want := range map[string]string{
		`.spec.replicas`:        "true",
		`.spec`:                 "true",
		`.["spec"] | .replicas`: "true",
		`..|.replicas?`:         "true",
		`.spec.replicasets`:     "false",
		`.spec.replicas.x`:      "false",
		`select(.metadata.labels["standdown/mode"] == "mark") | .spec.replicas`:   "true",
		`select(.metadata.labels["standdown/mode"] == "other") | .spec.replicas`:  "false",
		`select(.metadata.namespace | IN("shop", "bank")) | .spec.replicas`:       "true",
		`select(.metadata.name as $n | ["api", "web"] | index($n)).spec.replicas`: "true",
		`.spec.template.spec.containers[] | select(.name | test("^w")) | .image`:  "false",
		`.spec.replicas[`: "it is not valid",
		`.a) | del(.b`:    "it is not valid",
	} {
		if got := answer(byJQ(expression), o); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
	if got := answer(byJQ("repeat(.)", ".spec.replicas"), o); got != "true" {
		t.Errorf("beside an expression that is refused: got %s", got)
	}
}

func TestAnExpressionPastALimitIsRefusedInLittleMemory(t *testing.T) {
	large := web(t, "", "")
	large.Content = []byte(`{"a": [` + strings.Repeat("1,", 100_000) + `1], "spec": {}}`)
	for expression, want := range map[string]string{
		`select("x" * 2000000000)`:                  "the operator *",
		`.a[100000000] = 1`:                         "the operator =",
		`setpath([100000000]; 1)`:                   "the function setpath",
		`def f: f; f`:                               "a definition",
		`[.,.] | [.,.]`:                             "an array",
		`{a: ., b: .}`:                              "an object",
		`"\(.)\(.)"`:                                "interpolation",
		`@json`:                                     "the format",
		`reduce .[] as $x (.; .)`:                   "a loop",
		strings.Repeat("(.,.)|", 40) + ".a":         "the limit of 1000000 steps",
		strings.Repeat(".a[] as $x | ", 300) + ".b": "128 MiB",
		strings.Repeat("(", maxJQBytes*1000):        "the limit of 4096 bytes",
	} {
		before := allocated()
		got := answer(byJQ(expression), large)
		taken := allocated() - before
		if !strings.Contains(got, want) || taken > 2*maxJQMemory {
			t.Errorf("%.40s: got %s after %d bytes, want %s", expression, got, taken, want)
		}
	}
}

func TestTheAnnotationAloneLeavesTheAnswerOpen(t *testing.T) {
	o := web(t, "annotations: {"+AnnotationIgnoreDifferences+": 'jsonPointers: [/spec/replicas]'}", "")
	if got := answer(nil, o); !strings.Contains(got, "3.6") {
		t.Errorf("alone: got %s", got)
	}
	if got := answer(byJQ(".spec.replicas"), o); got != "true" {
		t.Errorf("with a rule: got %s", got)
	}
}

func TestARuleIsReadWithoutItsObjects(t *testing.T) {
	for expression, want := range map[string]bool{
		`.spec`: true, `select(.metadata.name == "web") | .spec.replicas`: true, `.status.replicas`: false, `{{ .path }}`: false,
	} {
		if got := byJQ(expression)[0].AimsAtCount(); got != want {
			t.Errorf("%s: got %t", expression, got)
		}
	}
}

// Argo CD applies a rule by manager only to what its schema can read.
func TestARepeatedKeyIsWhatArgoCDsSchemaRefuses(t *testing.T) {
	schema := scheme.StaticParser().Type("io.k8s.api.apps.v1.Deployment")
	byManager := decode[[]IgnoreRule](t, "[{group: apps, kind: Deployment, managedFieldsManagers: [standdown]}]")
	_, advised, _ := strings.Cut(RepeatedKeyRemedy("web"), "add ")
	advised, _, _ = strings.Cut(advised, " to the")
	for pod, want := range map[string]string{
		"containers: [{name: a, env: [{name: X}, {name: Z}]}, {name: b, env: [{name: X}]}]":            "",
		"containers: [{name: a, env: [{name: X}, {name: X}]}]":                                         "container a has the variable X twice",
		"initContainers: [{name: a, env: [{name: X}, {name: X}]}]":                                     "container a has the variable X twice",
		"containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]":    "",
		"containers: [{name: a, ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP}]}]":    "container a has the port 80/TCP twice",
		"containers: [{name: a, ports: [{containerPort: 80, name: b}, {containerPort: 80, name: c}]}]": "container a has the port 80/TCP twice",
		"imagePullSecrets: [{name: a}, {name: a}]":                                                     `imagePullSecrets has "a" twice`,
		"hostAliases: [{ip: 192.0.2.1}, {ip: 192.0.2.1}]":                                              "hostAliases has 192.0.2.1 twice",
	} {
		o := web(t, "", pod)
		d := decode[appsv1.Deployment](t, string(o.Content))
		_, refusal := schema.FromUnstructured(decode[map[string]any](t, string(o.Content)))
		if got := RepeatedKey(&d.Spec.Template.Spec); got != want || (refusal != nil) != (want != "") {
			t.Errorf("%s: got %q, want %q; the schema says %v", pod, got, want, refusal)
		}
		if got := answer(byManager, o); got != fmt.Sprint(want == "") {
			t.Errorf("%s: the rule by manager gives %s", pod, got)
		}
		if got := answer(decode[[]IgnoreRule](t, "["+advised+"]"), o); got != "true" {
			t.Errorf("%s: the advised rule gives %s", pod, got)
		}
	}
}
