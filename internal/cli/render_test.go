package cli

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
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
		{"", "check warned . -o json", "zz.yaml", 2},
		{"", "check .git", "has no manifests", 2},
		{"", "check warned -o yaml", "text, json, sarif", 2},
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
	if jobs := r.objects(t).OfKind("Job"); len(jobs) != 2 || sample.Field(jobs[0], "spec", "template", "spec", "priorityClassName") != "high" {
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

func TestCheckReportsEveryPathInEachFormat(t *testing.T) {
	root := sample.Files{
		"apps/base/kustomization.yaml": "resources: [pair.yaml]\n", "apps/base/pair.yaml": sample.Pair("web"),
		"apps/eu/kustomization.yaml": "resources: [../base]\nnameSuffix: -eu\npatches: [{path: my patch.yaml}]\n",
		"apps/eu/my patch.yaml":      "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec:\n  workloadRef:\n    name: web-eu\n    scaleDown: OnSuccess\n",
		"apps/split/a.yaml":          sample.Deployment("api"), "apps/split/b.yaml": sample.Rollout("api"),
	}.Write(t)
	t.Chdir(root + "/apps")
	paths := []string{"check", "eu", "base", "split/a.yaml", "split/b.yaml"}

	text := runPiped(t, "", paths...)
	want := "eu/my patch.yaml:7: warning: Rollout web-eu: Argo Rollouts does not know scaleDown \"OnSuccess\", and does nothing [scale-down-misspelt]\n" +
		"  remedy: set spec.workloadRef.scaleDown to onsuccess\n"
	if text.code != 1 || !strings.Contains(text.stdout, want) || text.stderr != "warnings: 3, notes: 0\n" {
		t.Errorf("got %+v", text)
	}

	var report struct{ Findings []finding.Finding }
	err := json.Unmarshal([]byte(runPiped(t, "", append(paths, "-o", "json")...).stdout), &report)
	if got := string(finding.Text(report.Findings, false)); err != nil || got != text.stdout {
		t.Errorf("the JSON says %s, %v", got, err)
	}

	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []struct {
				RuleID, Level string
				RuleIndex     int
				Locations     []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(runPiped(t, "", append(paths, "-o", "sarif")...).stdout), &log); err != nil || log.Version != "2.1.0" {
		t.Fatal(log, err)
	}
	want = "[{replicas-declared warning 0 [{{{apps/base/pair.yaml} {6}}}]} {scale-down-misspelt warning 2 [{{{apps/eu/my%20patch.yaml} {7}}}]} " +
		"{replicas-declared warning 0 [{{{apps/split/a.yaml} {6}}}]}]"
	if got := fmt.Sprint(log.Runs[0].Results); got != want || log.Runs[0].Tool.Driver.Rules[2].ID != "scale-down-misspelt" {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestCheckPassesWithoutAWarning(t *testing.T) {
	for format, want := range map[string]string{"json": `"findings": []`, "sarif": `"results": []`} {
		if r := runPiped(t, sample.Service("web"), "check", "-o", format); r.code != 0 || !strings.Contains(r.stdout, want) {
			t.Errorf("got %+v, want %s", r, want)
		}
	}
	if r := runPiped(t, sample.Rollout("web"), "check"); r.code != 0 || !strings.HasPrefix(r.stdout, "stdin:7: note: ") {
		t.Errorf("got %+v", r)
	}
}
