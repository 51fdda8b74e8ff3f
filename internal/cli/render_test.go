package cli

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/sample"
)

type rendered struct {
	stdout, stderr string
	code           int
}

func runPiped(t *testing.T, stdin string, args ...string) rendered {
	t.Helper()
	var stdout, stderr strings.Builder
	root := NewRoot()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := execute(t.Context(), root)
	return rendered{stdout.String(), stderr.String(), code}
}

func (r rendered) objects(t *testing.T) sample.Objects {
	t.Helper()
	if r.code != 0 {
		t.Fatalf("exit %d: %s", r.code, r.stderr)
	}
	return sample.Read(t, []byte(r.stdout))
}

func resourceList(t *testing.T, stream, config string) string {
	t.Helper()
	items, err := yaml.Marshal(sample.Read(t, []byte(stream)))
	if err != nil {
		t.Fatal(err)
	}
	return "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nfunctionConfig: " + config + "\nitems:\n" + string(items)
}

var undrainedPair = sample.With(sample.Pair("web"), "progressively", "never")

func TestEveryAdapterAgrees(t *testing.T) {
	t.Setenv("ARGOCD_APP_PARAMETERS", `[{"name": "hooks", "string": "never"}, {"name": "take-over", "string": "true"}]`)
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			stream := sample.Generate(seed).Text
			t.Chdir(sample.Files{"app.yaml": stream}.Write(t))
			want := runPiped(t, "", "render", "app.yaml", "--take-over").objects(t)
			for name, r := range map[string]rendered{
				"directory":     runPiped(t, "", "render", ".", "--take-over"),
				"stdin":         runPiped(t, stream, "render", "--take-over"),
				"post-renderer": runPiped(t, stream, "--take-over"),
				"plugin":        runPiped(t, "", "generate"),
				"function":      runPiped(t, resourceList(t, stream, "{apiVersion: standdown/v1alpha1, kind: Standdown, spec: {take-over: true}}")),
			} {
				got := r.objects(t)
				for _, o := range got {
					if annotations := o.GetAnnotations(); name == "plugin" && annotations["standdown/warning"] != "" {
						delete(annotations, "standdown/warning")
						o.SetAnnotations(annotations)
					}
				}
				if !reflect.DeepEqual(got, want) {
					t.Errorf("the %s differs from a file:\n%s\nfrom:\n%s", name, r.stdout, stream)
				}
			}
		})
	}
}

func TestAFailedRenderPrintsNothing(t *testing.T) {
	t.Chdir(sample.Files{"good.yaml": sample.Pair("web"), "zz.yaml": sample.Service("a") + "  a: [\n", "warned/a.yaml": undrainedPair}.Write(t))
	function := func(config string) string { return resourceList(t, undrainedPair, config) }
	for _, c := range []struct {
		stdin, args, want string
		code              int
	}{
		{"", "render .", "zz.yaml:10: Service a: unreadable YAML", 1},
		{"", "render missing", "no such file", 1},
		{"", "render good.yaml --mode Mark", "option mode", 1},
		{"", "render warned --strict", "[never-drained]", 1},
		{"", "generate", "zz.yaml", 1},
		{"a: [", "", "stdin:1: unreadable YAML", 1},
		{"kind: ResourceList\nitems: [", "", "stdin:2: unreadable YAML", 1},
		{function("{apiVersion: v1, kind: ConfigMap, data: {strict: 'true'}}"), "", "[never-drained]", 1},
		{function("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {mod: mark}}"), "", `ConfigMap c: unknown option "mod"`, 1},
		{function("{apiVersion: v1, kind: ConfigMap, data: {helm-values: a}}"), "", "which a function does not do", 1},
		{function("{apiVersion: standdown/v1alpha1, kind: Standdown, mode: mark}"), "", "options go under spec", 1},
		{function("{apiVersion: standdown/v1alpha1, kind: Standdown, spec: {mode: [mark]}}"), "", "another form", 1},
		{function("{apiVersion: v1, kind: Secret}"), "", "use a standdown/v1alpha1 Standdown", 1},
		{"", "preflight", "name one file", 2},
	} {
		if r := runPiped(t, c.stdin, strings.Fields(c.args)...); r.code != c.code || r.stdout != "" || !strings.Contains(r.stderr, c.want) {
			t.Errorf("%q: got %+v; want exit %d and %s", c.args, r, c.code, c.want)
		}
	}
}

func TestFunctionAnswersWithResults(t *testing.T) {
	stream := sample.Join(sample.Pair("api"), sample.With(undrainedPair, "kind: Rollout\nmetadata:\n", "kind: Rollout\nmetadata:\n  annotations: {internal.config.kubernetes.io/path: web.yaml}\n"))
	r := runPiped(t, resourceList(t, stream, "{apiVersion: standdown/v1alpha1, kind: Standdown, spec: {hook-image: a, hook-pod-template: {spec: {priorityClassName: high}}}}"))
	if jobs := r.objects(t).OfKind("Job"); len(jobs) != 1 || sample.Field(jobs[0], "spec", "template", "spec", "priorityClassName") != "high" {
		t.Errorf("the Jobs are %v", jobs)
	}
	var list struct {
		Results []struct {
			Severity    string
			ResourceRef struct{ Kind, Name string }
			File        struct{ Path string }
			Tags        struct{ Finding string }
		}
	}
	err := yaml.Unmarshal([]byte(r.stdout), &list)
	if got, want := fmt.Sprint(list.Results), "[{warning {Rollout web} {web.yaml} {never-drained}} {info { } {} {}}]"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	for _, items := range []string{"items: []", "items:", ""} {
		if r := runPiped(t, "kind: ResourceList\n"+items); r.code != 0 || !strings.HasPrefix(r.stdout, "kind: ResourceList") {
			t.Errorf("with %q: %+v", items, r)
		}
	}
}
