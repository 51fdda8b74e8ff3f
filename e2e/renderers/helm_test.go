package renderers

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

func chart() sample.Files {
	return sample.Files{
		"chart/Chart.yaml":  "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"chart/values.yaml": "count: 3\nscaleDown: progressively\n",
		"chart/templates/pair.yaml": "{{- /* the pair */ -}}\n" + sample.With(sample.Pair("web"),
			"replicas: 5", "replicas: {{ .Values.count }}", "progressively", "{{ .Values.scaleDown }}"),
		"chart/templates/report.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: report}\ndata:\n" +
			"  text: {{ .Values.text | quote }}\n  release: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has \"a/v1/B\" }}\n",
	}
}

func withEachHelm(t *testing.T, files sample.Files, test func(*testing.T, *shell, tools.Program)) {
	t.Parallel()
	for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
		t.Run(helm.Name, func(t *testing.T) { test(t, newShell(t, files, helm), helm) })
	}
}

func TestPostRenderer(t *testing.T) {
	root, err := tools.Root()
	if err != nil {
		t.Fatal(err)
	}
	withEachHelm(t, chart(), func(t *testing.T, s *shell, helm tools.Program) {
		if helm.Name == tools.Helm4.Name {
			if o := s.run("helm", "plugin", "install", filepath.Join(root, "deploy", "helm-plugin")); !o.state.Success() {
				t.Fatal(o.stderr)
			}
		}
		template := []string{"helm", "template", "chart", "--post-renderer=standdown"}
		objects := s.objects(template...)
		expectStripped(t, objects, "web", "3")
		if want := s.objects("standdown", "render", "chart"); !reflect.DeepEqual(objects, want) {
			t.Errorf("the post-renderer gives %v\nrender gives %v", objects, want)
		}
		if hooked := s.objects(append(template, "--post-renderer-args=--hook-image="+sample.Image)...); len(hooked.OfKind("Job")) != 1 {
			t.Errorf("with an image: %v", hooked.Names())
		}
		// Helm 4 discards what a post-renderer says, even when it fails.
		cause := map[string]string{tools.Helm3.Name: "never-drained", tools.Helm4.Name: "exited with error"}[helm.Name]
		s.expectRefusal(cause, append(template, "--set=scaleDown=never", "--post-renderer-args=--strict")...)
	})
}

func TestChartOptionsAreData(t *testing.T) {
	files := chart()
	files[`chart/a,"b".yaml`] = "count: 4\n"
	withEachHelm(t, files, func(t *testing.T, s *shell, _ tools.Program) {
		s.env = append(s.env, "ARGOCD_APP_NAME=team_shop", "ARGOCD_APP_NAMESPACE=eu", "KUBE_VERSION=1.31", "KUBE_API_VERSIONS=a/v1,a/v1/B", "TOKEN=secret",
			`ARGOCD_APP_PARAMETERS=[{"name": "hooks", "string": "never"}, {"name": "helm-value-files", "array": ["a,\"b\".yaml"]},
			{"name": "helm-parameters", "map": {"text": "--debug,count=9; $(id) '$TOKEN' $$1 $ARGOCD_APP_NAMESPACE"}}]`)
		s.dir = filepath.Join(s.dir, "chart")
		objects := s.objects("standdown", "generate")
		expectStripped(t, objects, "web", "4")
		if got, want := sample.Field(objects.Get(t, "ConfigMap", "report"), "data"), "map[release:shop eu 31 true text:--debug,count=9; $(id) '' $1 eu]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		s.expectRefusal("release name", "standdown", "render", ".", "--helm-release-name=--help")
		s.expectRefusal("release name", "standdown", "render", ".", `--helm-release-name={{ env "TOKEN" }}`)
	})
}

func TestMissingDependenciesAreFetched(t *testing.T) {
	files := chart()
	files["parent/Chart.yaml"] = ""
	withEachHelm(t, files, func(t *testing.T, s *shell, _ tools.Program) {
		repository := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(s.dir, "repository"))))
		defer repository.Close()
		for _, args := range [][]string{{"helm", "package", "chart", "--destination=repository"}, {"helm", "repo", "index", "repository"}} {
			if o := s.run(args...); !o.state.Success() {
				t.Fatal(o.stderr)
			}
		}
		parent := func(repository string) {
			s.write("parent/Chart.yaml", "apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies: [{name: shop, version: 1.0.0, repository: '"+repository+"'}]\n", 0o600)
		}
		parent("file://" + filepath.Join(chart().Write(t), "chart"))
		s.expectRefusal("leads outside the repository", "standdown", "render", "parent")
		parent(repository.URL)
		expectStripped(t, s.objects("standdown", "render", "parent", "--helm-parameters=shop.count=6"), "web", "6")
	})
}

func TestFindingsAndErrorsPointIntoTheChart(t *testing.T) {
	withEachHelm(t, chart(), func(t *testing.T, s *shell, _ tools.Program) {
		if o := s.run("standdown", "check", "chart", "--helm-values=scaleDown: never"); !strings.HasPrefix(o.stdout, "chart/templates/pair.yaml:30: warning: Rollout web") {
			t.Errorf("got %+v", o)
		}
		s.write("chart/templates/bad.yaml", `{{ fail "set a region" }}`, 0o600)
		s.expectRefusal("set a region", "standdown", "render", "chart")
	})
}

func TestAChartWithoutHelmSaysSo(t *testing.T) {
	newShell(t, chart()).expectRefusal("needs Helm 3 or 4 on the PATH", "standdown", "render", "chart")
}
