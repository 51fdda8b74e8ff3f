package option

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestNothingThatAnApplicationSaysIsDropped(t *testing.T) {
	for block, want := range map[string]string{
		`parameters: [{name: helm-value-files, array: [a]}, {name: helm-value-files, string: b}]`:           "strip [a b]",
		`parameters: [{name: helm-parameters, map: {a: b}}, {name: helm-parameters, map: {c: d}}]`:          "map[a:b c:d]",
		`parameters: [{name: helm-parameters, map: {a: b}}, {name: helm-parameters, map: {a: c}}]`:          "helm-parameters gives a twice",
		`parameters: [{name: mode, string: mark}, {name: mode, string: mark}, {name: mode}]`:                "mark []",
		`parameters: [{name: mode, string: mark}, {name: mode, string: strip}]`:                             "mode is given twice",
		`env: [{name: STANDDOWN_MODE, value: mark}, {name: REGION, value: eu}]`:                             "mark []",
		`env: [{name: STANDDOWN_MOD, value: mark}]`:                                                         `plugin.env: STANDDOWN_MOD: unknown option "mod"`,
		`env: [{name: HELM_VALUES, value: "a: b"}]`:                                                         "call it STANDDOWN_HELM_VALUES",
		`{env: [{name: STANDDOWN_MODE, value: mark}], parameters: [{name: mode, string: strip}]}`:           "mode is given twice",
		`{env: [{name: MODE, value: a}], parameters: [{name: helm-value-files, string: $ARGOCD_ENV_MODE}]}`: "strip [$ARGOCD_ENV_MODE]",
	} {
		var plugin Plugin
		if err := yaml.Unmarshal([]byte(block), &plugin); err != nil {
			t.Fatal(err)
		}
		v, err := plugin.Resolve(func(string) string { return "" })
		if got := fmt.Sprintln(v.Transform.Mode, v.Source.HelmValueFiles, v.Source.HelmParameters, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", block, got, want)
		}
	}
}
