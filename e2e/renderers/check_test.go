package renderers

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

const gitOpsURL = "https://git.example.com/gitops.git"

func applicationOf(name string, sources ...string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s}\nspec:\n  destination: {name: in-cluster, namespace: shop}\n  sources:\n    - %s\n",
		name, strings.ReplaceAll(strings.Join(sources, "\n    - "), "HERE", "repoURL: '"+gitOpsURL+"'"))
}

func chartOf(dir, dependencies string, templates ...string) sample.Files {
	return sample.Files{
		dir + "/Chart.yaml":       "{apiVersion: v2, name: " + filepath.Base(dir) + ", version: 1.0.0, dependencies: [" + dependencies + "]}",
		dir + "/values.yaml":      "count: 0\n",
		dir + "/templates/a.yaml": sample.Join(templates...),
	}
}

var countedDeployment = sample.With(sample.Deployment("web"), "replicas: 5", "replicas: {{ .Values.count }}")

func newCheckout(t *testing.T, trees ...sample.Files) *shell {
	t.Helper()
	files := sample.Files{}
	for _, tree := range trees {
		maps.Copy(files, tree)
	}
	s := newShell(t, files, tools.Helm3)
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal("this test needs git on the PATH")
	}
	s.write("bin/git", "#!/bin/sh\nexec '"+git+"' \"$@\"\n", 0o700)
	s.expectExit(0, "git init --quiet")
	s.expectExit(0, "git remote add origin "+gitOpsURL)
	return s
}

func (s *shell) expectExit(code int, command string, texts ...string) {
	s.t.Helper()
	o := s.run(strings.Fields(command)...)
	for _, text := range append(texts, "") {
		if o.state.ExitCode() != code || !strings.Contains(o.stdout+o.stderr, text) {
			s.t.Fatalf("%s: want exit %d and %q, got %s\n%s%s", command, code, text, o.state, o.stdout, o.stderr)
		}
	}
}

// contents has every file and directory of the checkout.
func (s *shell) contents() map[string]string {
	all := map[string]string{}
	if err := filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all[path] = string(data)
		return err
	}); err != nil {
		s.t.Fatal(err)
	}
	return all
}

func TestCheckFetchesOnlyWhenAskedAndWritesNothing(t *testing.T) {
	published := t.TempDir()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(published)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	undrained := sample.With(sample.Rollout("web"), "progressively", "never")
	s := newCheckout(t,
		chartOf("upstream/web", "", countedDeployment),
		chartOf("umbrella", "{name: web, version: 1.0.0, repository: '"+server.URL+"'}, {name: local, version: 1.0.0, repository: 'file://../local'}"),
		chartOf("local", "", undrained),
		chartOf("root", "",
			applicationOf("web", "{repoURL: '"+server.URL+"', chart: web, targetRevision: 1.0.0, helm: {valueFiles: [$values/web.yaml]}}", "{HERE, ref: values}"),
			applicationOf("extras", "{HERE, path: extras}"),
			sample.With(applicationOf("umbrella", "{HERE, path: umbrella}"), "shop", "blog")),
		sample.Files{"web.yaml": "count: 7\n", "extras/rollout.yaml": sample.Rollout("web"), "umbrella/values.yaml": "web: {count: 2}\n", "local/values.yaml": ""},
	)
	s.expectExit(0, "helm package upstream/web --destination "+published)
	s.expectExit(0, "helm repo index "+published)
	before := s.contents()

	s.expectExit(1, "standdown check .", "[never-drained]", "partly rendered: Application umbrella", "not covered: Application web", "pairs: 2 (blog/web, shop/web)", "warnings: 1, notes: 2")
	if requests.Load() > 0 {
		t.Error("it used the network without --fetch")
	}
	s.expectExit(1, "standdown check . --fetch", "back to 7", "[never-drained]", "4 rendered, 0 not covered", "warnings: 2, notes: 0")
	if !maps.Equal(before, s.contents()) {
		t.Error("it wrote into the checkout")
	}
}

func TestCheckFindsChartsWithNoApplication(t *testing.T) {
	s := newCheckout(t,
		chartOf("charts/web", "{name: inner, version: 1.0.0}", countedDeployment),
		chartOf("charts/web/charts/inner", "", sample.Rollout("web")),
		sample.Files{"charts/web/values.yaml": "count: 3\n", "charts/common/Chart.yaml": "{apiVersion: v2, name: common, version: 1.0.0, type: library}"},
	)
	s.expectExit(1, "standdown check .", "charts/web/templates/a.yaml:6: warning", "applications: 1 rendered, 0 not covered, 0 failed")
}

func TestCheckSaysWhenAChartsOwnValuesLeaveTheRolloutOut(t *testing.T) {
	optional := "{{ if .Values.canary }}\n" + sample.Rollout("web") + "{{ end }}\n"
	s := newCheckout(t, chartOf("web", "", countedDeployment, optional), sample.Files{"web/live.yaml": "{canary: true, count: 3}"})
	s.expectExit(2, "standdown check . --require-coverage", "partly rendered: web: its own values leave out a Rollout")
	s.expectExit(1, "standdown check web --helm-value-files live.yaml", "back to 3")
}

func TestCheckDoesNotGuessAtTheApplicationsOfAChartThatFails(t *testing.T) {
	s := newCheckout(t, chartOf("root", "", `{{ required "set the region" .Values.region }}`+"\n"+applicationOf("web", "{HERE, path: web}")), sample.Files{"web/pair.yaml": sample.Pair("web")})
	s.expectExit(2, "standdown check .", "set the region", "not covered: web/pair.yaml", "warnings: 0")
}

func TestCheckAndAdoptKeepKustomizesAdviceOutOfTheReport(t *testing.T) {
	s := newCheckout(t, sample.Files{
		"app.yaml": applicationOf("web", "{HERE, path: web}"), "web/service.yaml": sample.Service("web"),
		"web/kustomization.yaml": "{resources: [service.yaml], commonLabels: {a: b}, vars: [{name: A, objref: {apiVersion: v1, kind: Service, name: web}}]}",
	})
	for command, lines := range map[string]int{"standdown check . -o json": 0, "standdown adopt app.yaml": 2} {
		if o := s.run(strings.Fields(command)...); !o.state.Success() || strings.Count(o.stderr, "\n") != lines {
			t.Errorf("%s: %s\n%s", command, o.state, o.stderr)
		}
	}
}

func TestAdoptSwitchesAChartWithValuesFromItsOwnRepository(t *testing.T) {
	random := "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: '{{ randAlpha 20 }}'}\n"
	s := newCheckout(t, chartOf("web", "", countedDeployment, sample.Rollout("web"), random), sample.Files{
		"app.yaml":       applicationOf("web", "{HERE, path: web, helm: {valueFiles: [$values/values/eu.yaml]}}", "{HERE, ref: values}"),
		"values/eu.yaml": "count: 7\n",
	})
	s.expectExit(1, "standdown check .", "back to 7")
	s.expectExit(0, "standdown adopt app.yaml", "[/values/eu.yaml]", "every render gives another: Secret key")
	s.expectExit(1, "standdown check .")
	s.expectExit(0, "standdown adopt app.yaml --write")
	s.expectExit(0, "standdown check .", "pairs: 1")
}

func helmReleaseOf(spec string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: shop}\nspec:\n" +
		"  chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: flux-system}}}\n  " + spec + "\n"
}

func TestCheckRendersAHelmReleaseAsFluxDoes(t *testing.T) {
	s := newCheckout(t, chartOf("charts/web", "", countedDeployment), sample.Files{
		"apps/rollout.yaml": sample.Rollout("web"), "apps/eu.txt": "count: 6\n",
		"apps/kustomization.yaml": "namespace: shop\nresources: [release.yaml, rollout.yaml]\n" +
			"configMapGenerator: [{name: eu, files: [values.yaml=eu.txt], options: {disableNameSuffixHash: true}}]\n",
	})
	for _, c := range []struct {
		spec, says string
		code       int
	}{
		{"values: {}", "2 rendered, 0 not covered, 0 failed\npairs: 1 (shop/web)", 0},
		{"values: {count: 4}", "charts/web/templates/a.yaml:6: warning: Deployment web: every sync sets it back to 4", 1},
		{"valuesFrom: [{kind: ConfigMap, name: eu}]", "back to 6", 1},
		{"valuesFrom: [{kind: Secret, name: eu}]", "its Secret eu is not in the checkout", 2},
		{"postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 8}'}]}}]", "charts/web/templates/a.yaml:6: warning: Deployment web: every sync sets it back to 8", 1},
	} {
		s.write("apps/release.yaml", helmReleaseOf(c.spec), 0o600)
		s.expectExit(c.code, "standdown check . --require-coverage", c.says)
	}
}

func TestCheckSaysWhichValuesAChartWasNotGiven(t *testing.T) {
	inEnvironment := applicationOf("web", "{HERE, path: web, helm: {valueFiles: ['{{ .Values.region }}.yaml']}}")
	s := newCheckout(t, chartOf("root", "", inEnvironment), chartOf("web", "", countedDeployment, sample.Rollout("web")), sample.Files{
		"root/values.yaml": "region: values\n", "root/regions/eu.yaml": "region: eu\n", "web/eu.yaml": "count: 4\n",
	})
	s.expectExit(2, "standdown check . --require-coverage", "partly rendered: root: it was rendered with its own values only, and not with regions/eu.yaml", "--helm-value-files")
	s.expectExit(1, "standdown check root --helm-value-files regions/eu.yaml --require-coverage", "back to 4")
	s.expectExit(2, "standdown check web --require-coverage", "and not with eu.yaml")
}

func TestCheckFindsAWorkloadRefInAHelper(t *testing.T) {
	s := newCheckout(t, chartOf("web", "", countedDeployment, `{{ if .Values.canary }}{{ include "rollout" . }}{{ end }}`), sample.Files{
		"web/templates/_helpers.tpl": `{{ define "rollout" }}` + sample.Rollout("web") + "{{ end }}",
	})
	for _, path := range []string{".", "web"} {
		s.expectExit(2, "standdown check --require-coverage "+path, "its own values leave out a Rollout")
	}
}
