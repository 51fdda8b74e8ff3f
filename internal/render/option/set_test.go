package option

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func environment(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}

func TestSettingsOverrideTheEnvironmentAndThatTheDefaults(t *testing.T) {
	got, err := Resolve(environment(map[string]string{
		"STANDDOWN_MODE": "mark", "STANDDOWN_HOOK_IMAGE": "sidecar", "STANDDOWN_STRICT": "true",
		"STANDDOWN_KUSTOMIZE_IMAGES": "a:1\r\nb:2\n", "STANDDOWN_HELM_VALUE_FILES": "sidecar.yaml",
	}), []Setting{
		{"mode", []string{"strip"}}, {"hook-image", []string{""}}, {"strict", []string{"False"}}, {"directory-recurse", []string{"false"}},
		{"helm-value-files", []string{"a,b.yaml"}}, {"helm-parameters", []string{"a=b=c", "d="}},
	})
	want := Values{
		Transform{Mode: "strip", Hooks: "auto", HookImage: "sidecar", HookTimeout: 2 * time.Minute},
		Source{
			KustomizeImages: []string{"a:1", "b:2"}, HelmValueFiles: []string{"a,b.yaml"},
			HelmParameters: map[string]string{"a": "b=c", "d": ""}, Asked: []Scope{Helm}, Defaulted: []string{"kustomize-images"},
		},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for want, setting := range map[string]Setting{
		`unknown option "hookImage"; the options are mode,`: {"hookImage", nil},
		`option hooks: "Never" is not one of auto,`:         {"hooks", []string{"Never"}},
		`option strict: "yes" is not true or false`:         {"strict", []string{"yes"}},
		`option hook-timeout: "120" is not a duration`:      {"hook-timeout", []string{"120"}},
		`option hook-timeout: "0s" is not a duration above`: {"hook-timeout", []string{"0s"}},
		`option helm-parameters: "a" is not NAME=VALUE`:     {"helm-parameters", []string{"a"}},
		`option namespace: takes one value, not several`:    {"namespace", []string{"a", "b"}},
	} {
		if _, err := Resolve(environment(nil), []Setting{setting}); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Resolve(environment(map[string]string{"STANDDOWN_TAKE_OVER": "on"}), nil); !strings.HasPrefix(fmt.Sprint(err), "STANDDOWN_TAKE_OVER:") {
		t.Errorf("got %v, want the variable named", err)
	}
}

func TestEachOptionHasAFieldOfItsOwnAndOfItsType(t *testing.T) {
	goTypes := map[Type]string{String: "*string", Bool: "*bool", Duration: "*time.Duration", List: "*[]string", Map: "*map[string]string"}
	var v Values
	seen := map[any]bool{}
	for _, o := range Table {
		field := o.field(&v)
		if got := fmt.Sprintf("%T", field); got != goTypes[o.Type] || seen[field] {
			t.Errorf("%s is a %s with a %s; shared: %v", o.Name, o.Type, got, seen[field])
		}
		seen[field] = true
	}
}
