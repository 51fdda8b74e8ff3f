package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/sample"
)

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
	if text.code != 1 || !strings.Contains(text.stdout, want) || text.stderr != "applications: 3 rendered, 0 not covered, 0 failed\npairs: 3 (api, web, web-eu)\nwarnings: 3, notes: 0\n" {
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

// enterRepository is no git checkout, so its Applications need --repo-url=here.
func enterRepository(t *testing.T, sources ...string) {
	t.Helper()
	files := sample.Files{"web/pair.yaml": sample.Pair("web"), "blog/service.yaml": sample.Service("blog")}
	for i, source := range sources {
		files[fmt.Sprint("argo/", i, ".yaml")] = fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: app%d}\nspec:\n  source: {repoURL: here, %s}\n", i, source)
	}
	t.Chdir(files.Write(t))
	if err := os.Remove(".git"); err != nil {
		t.Fatal(err)
	}
}

func TestAFailedApplicationKeepsTheOthersFindings(t *testing.T) {
	enterRepository(t, "path: web", "path: gone")
	for format, wanted := range map[string][]string{
		"text":  {"web/pair.yaml:6: warning"},
		"json":  {`"name": "replicas-declared"`, `"status": "failed"`, `"deployment": "web"`},
		"sarif": {`"ruleId": "replicas-declared"`, `"executionSuccessful": false`, `"uri": "argo/1.yaml"`},
	} {
		r := runPiped(t, "", "check", ".", "--repo-url=here", "-o", format)
		for _, want := range wanted {
			if r.code != 2 || !strings.Contains(r.stdout, want) || !strings.Contains(r.stderr, "failed: Application app1 (argo/1.yaml:2): the path gone") {
				t.Errorf("got %+v, want %s", r, want)
			}
		}
	}
}

func TestExitCodesOfCheckAndAdopt(t *testing.T) {
	enterRepository(t, "path: blog", "chart: remote", "path: web")
	for _, c := range []struct {
		args, stderr string
		code         int
	}{
		{"check . --repo-url=here", "2 rendered, 1 not covered, 0 failed\npairs: 1 (web)\nwarnings: 1, notes: 0\n", 1},
		{"check . --repo-url=here --guarded", "not covered: Application app1", 0},
		{"check . --repo-url=here --guarded --require-coverage", "not covered: Application app1", 2},
		{"check .", "--repo-url if it is this repository", 2},
		{"check -", "no manifest was read", 2},
		{"check missing", "no such file", 2},
		{"check web -o yaml", "text, json, sarif", 2},
		{"adopt argo/2.yaml --repo-url=here", "pairs: 1", 0},
		{"adopt argo/1.yaml --write", "The guard protects it", 1},
		{"adopt web/pair.yaml", "has no Application", 2},
		{"adopt", "name one file", 2},
	} {
		r := runPiped(t, "", strings.Fields(c.args)...)
		if r.code != c.code || !strings.Contains(r.stderr, c.stderr) || strings.HasPrefix(c.args, "adopt") && (r.stdout == "") != (c.code != 0) {
			t.Errorf("%s: got %+v; want exit %d and %s", c.args, r, c.code, c.stderr)
		}
	}
}
