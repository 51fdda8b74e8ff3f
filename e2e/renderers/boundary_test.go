package renderers

import (
	"fmt"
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

// secret is in the files outside the checkout, and must be in no output.
const secret = "classified"

// echoChart prints its values, and names a Service after one of them so that a report shows it too.
func echoChart(dir string) sample.Files {
	return sample.Files{
		dir + "/Chart.yaml":  "{apiVersion: v2, name: echo, version: 1.0.0}",
		dir + "/values.yaml": "word: plain\n",
		dir + "/templates/a.yaml": sample.Service("{{ .Values.word }}") +
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {all: {{ toJson .Values | quote }} }}\n",
	}
}

func outsideFile(t *testing.T, name, text string) string {
	t.Helper()
	return filepath.Join(sample.Files{name: text}.Write(t), name)
}

func (s *shell) expectNoSecret(args ...string) {
	s.t.Helper()
	if o := s.run(args...); strings.Contains(o.stdout+o.stderr, secret) {
		s.t.Errorf("%v shows what is outside the checkout:\n%s%s", args, o.stdout, o.stderr)
	}
}

func (s *shell) link(target, name string) {
	s.t.Helper()
	if err := os.Symlink(target, filepath.Join(s.dir, name)); err != nil {
		s.t.Fatal(err)
	}
}

func countingServer(t *testing.T) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestAKustomizationsChartStaysInsideTheBoundary(t *testing.T) {
	withEachHelm(t, echoChart("app/charts/echo"), func(t *testing.T, s *shell, _ tools.Program) {
		outside := outsideFile(t, "word", secret)
		values := outsideFile(t, "values.yaml", "word: "+secret)
		const plugin = "app/home/.data/plugins/mark/"
		s.write(plugin+"run", "#!/bin/sh\n: >'"+s.dir+"/ran'\nexec /bin/cat\n", 0o700)
		s.write(plugin+"plugin.yaml", "{apiVersion: v1, type: postrenderer/v1, name: mark, version: 1.0.0, runtime: subprocess,"+
			" runtimeConfig: {platformCommand: [{command: '"+filepath.Join(s.dir, plugin)+"/run'}]}}", 0o600)
		s.write("app/a,"+values, "{}", 0o600)
		s.link(values, "app/linked.yaml")
		s.env = append(s.env, "TOKEN="+secret)
		fromRoot := strings.Repeat("../", 30) + s.dir + "/app/charts/echo"
		for _, fields := range []string{
			"name: echo, releaseName: '--post-renderer=" + filepath.Join(s.dir, plugin, "run") + "'",
			"name: echo, releaseName: '--post-renderer=mark'",
			"name: echo, releaseName: '--set-file=word=" + outside + "'",
			"name: echo, releaseName: '--output-dir=" + s.dir + "/written'",
			"name: echo, additionalValuesFiles: ['a," + values + "']",
			"name: echo, additionalValuesFiles: ['" + values + "']",
			"name: echo, valuesFile: linked.yaml",
			`name: echo, nameTemplate: '{{ env "TOKEN" | fail }}'`,
			"name: '" + fromRoot + "'",
		} {
			for _, kustomization := range []string{
				"helmGlobals: {configHome: " + s.dir + "/app/home}\nhelmCharts: [{" + fields + "}]",
				fmt.Sprintf("generators: [%q]", "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, configHome: "+s.dir+"/app/home, "+fields+"}"),
			} {
				s.write("app/kustomization.yaml", kustomization, 0o600)
				expectUntouched := s.expectUntouched()
				s.expectNoSecret("standdown", "check", "app", "-o", "json")
				expectUntouched()
			}
		}
		s.write("app/kustomization.yaml", "helmGlobals: {configHome: home}\nhelmCharts: [{name: echo}]", 0o600)
		s.objects("standdown", "render", "app", "--kustomize-enable-helm").Get(t, "Service", "plain")

		s.write("app/kustomization.yaml", "generators: [generator]", 0o600)
		s.write("app/generator/kustomization.yaml", "resources: [a.yaml]", 0o600)
		s.write("app/generator/a.yaml", "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, name: echo}", 0o600)
		s.expectRefusal("whose generator is in a directory", "standdown", "render", "app", "--kustomize-enable-helm")
	})
}

func TestAFileParameterNamesOneFile(t *testing.T) {
	withEachHelm(t, echoChart("chart"), func(t *testing.T, s *shell, _ tools.Program) {
		outside := outsideFile(t, "word", secret)
		// Helm would drop each backslash, and so climb out of the checkout.
		climbing := strings.Repeat(`.\./`, 20) + outside
		for _, name := range []string{"in", "x=" + outside, "in,word=" + outside, climbing} {
			s.write("chart/"+name, "inside", 0o600)
		}
		block := func(name, path string) string {
			return fmt.Sprintf("--helm={fileParameters: [{name: '%s', path: '%s'}]}", name, path)
		}
		s.expectRefusal("is not one name", "standdown", "render", "chart", block("word="+outside+",b", "in"))
		s.expectRefusal("is not one name", "standdown", "render", "chart", block(`word\`, "x="+outside))
		for _, path := range []string{"in,word=" + outside, climbing} {
			s.objects("standdown", "render", "chart", block("word", path)).Get(t, "Service", "inside")
		}
		values := s.objects("standdown", "render", "chart", block(`a\=b\,c`, "in")).Get(t, "ConfigMap", "values")
		if got := sample.Field(values, "data", "all"); !strings.Contains(got, `"a=b,c":"inside"`) {
			t.Errorf("an escaped name gives %s", got)
		}
	})
}

func TestASchemaOpensNothingElse(t *testing.T) {
	files := echoChart("chart")
	files["parent/Chart.yaml"] = parentChart()
	withEachHelm(t, files, func(t *testing.T, s *shell, _ tools.Program) {
		url, requests := countingServer(t)
		outside := outsideFile(t, "schema.json", `{"const": "`+secret+`"}`)
		for _, schema := range []string{
			`{"properties": {"word": {"$ref": "` + url + `"}}}`,
			`{"properties": {"word": {"\u0024ref": "file://` + outside + `"}}}`,
			`{"properties": {"word": {"$ref": "` + outside + `"}}}`,
			`{"$schema": "` + url + `"}`,
		} {
			s.write("chart/values.schema.json", schema, 0o600)
			s.must("helm", "package", "chart", "--destination=parent/charts")
			requests.Store(0)
			for _, dir := range []string{"chart", "parent"} {
				s.objects("standdown", "render", dir).Get(t, "Service", "plain")
			}
			if requests.Load() > 0 {
				t.Errorf("%s was fetched", schema)
			}
		}
		s.write("chart/values.schema.json", `{"$schema": "http://json-schema.org/draft-07/schema#",
			"definitions": {"n": {"type": "integer"}}, "properties": {"word": {"$ref": "#/definitions/n"}}}`, 0o600)
		s.must("helm", "package", "chart", "--destination=parent/charts")
		for _, dir := range []string{"chart", "parent"} {
			s.expectRefusal("want integer", "standdown", "render", dir)
		}
	})
}

func TestCheckAndAdoptReadNoApplicationOutside(t *testing.T) {
	application := applicationOf(secret, "{HERE, path: web}")
	outside := outsideFile(t, "app.yaml", application)
	s := newCheckout(t, sample.Files{"web/a.yaml": sample.Service("web"), "apps/own.yaml": applicationOf("own", "{HERE, path: web}")})
	s.link(outside, "apps/linked.yaml")
	s.expectExit(2, "standdown check .", "apps/linked.yaml leads outside the repository")
	s.write("base/kustomization.yaml", "resources: ['"+strings.Repeat("../", 30)+outside+"']", 0o600)
	s.write("apps/base.yaml", applicationOf("base", "{HERE, path: base}"), 0o600)
	s.link(outsideFile(t, "override.yaml", "kustomize: {replicas: [{name: "+secret+"}]}"), "web/.argocd-source.yaml")
	s.link(filepath.Dir(outside), "linked")
	for _, arguments := range []string{"check . -o json", "check base -o json", "check apps/linked.yaml -o json", "check linked -o json", "adopt apps/linked.yaml", "adopt apps/linked.yaml --write"} {
		s.expectNoSecret(strings.Fields("standdown " + arguments)...)
	}
	if after, err := os.ReadFile(outside); err != nil || string(after) != application {
		t.Errorf("the file outside is now %s, %v", after, err)
	}
}

func TestOnlyTheUserAllowsTheNetwork(t *testing.T) {
	url, requests := countingServer(t)
	// YAML can spell a URL so that no search of the text finds it.
	hidden := strings.Replace(url, "://", `\x3a//`, 1)
	s := newCheckout(t, sample.Files{
		"base/kustomization.yaml":   "resources: ['" + url + "/a/b']",
		"patch/kustomization.yaml":  "transformers: [t.yaml]",
		"patch/t.yaml":              `{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: "` + hidden + `/p.yaml"}`,
		"values/kustomization.yaml": "helmCharts: [{name: echo, valuesFile: '" + url + "/v.yaml'}]",
		"capitals/Chart.yaml":       "{apiVersion: v2, name: a, version: 1.0.0, Dependencies: [{name: b, version: 1.0.0, Repository: '" + url + "'}]}",
		"capitals/templates/a.yaml": sample.Service("a"),
	}, echoChart("values/charts/echo"))
	for _, dir := range []string{"base", "patch", "values", "capitals"} {
		s.expectExit(2, "standdown check --require-coverage --kustomize-enable-helm "+dir, "pass --fetch")
		s.expectRefusal("it needs the", "STANDDOWN_OFFLINE=true", "standdown", "render", dir, "--kustomize-enable-helm")
	}
	if requests.Load() > 0 {
		t.Errorf("it made %d requests", requests.Load())
	}
	s.run("standdown", "check", "patch", "--fetch")
	if requests.Load() == 0 {
		t.Error("it made no request with --fetch")
	}
}

// commitRemote makes a repository outside the checkout, with a kustomization in base.
func (s *shell) commitRemote(files sample.Files) (dir string) {
	s.t.Helper()
	all := sample.Files{"base/kustomization.yaml": "resources: [a.yaml]\n"}
	maps.Copy(all, files)
	dir = all.Write(s.t)
	for _, args := range []string{"init --quiet", "add .", "-c user.name=a -c user.email=a@example.com commit --quiet --message=base"} {
		if out, err := exec.CommandContext(s.t.Context(), "git", strings.Fields("-C "+dir+" "+args)...).CombinedOutput(); err != nil {
			s.t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
	return dir
}

func TestGitGetsNoLocalAddressAndNoFlag(t *testing.T) {
	s := newCheckout(t)
	s.env[len(s.env)-1] += string(os.PathListSeparator) + os.Getenv("PATH")
	remote := s.commitRemote(sample.Files{"base/a.yaml": sample.Service(secret)})
	for _, address := range []string{"file://" + remote, remote, "ext::true"} {
		s.write("app.yaml", applicationOf("web", "{repoURL: '"+address+"', path: base}"), 0o600)
		s.expectExit(2, "standdown check app.yaml --fetch", "GIT_ALLOW_PROTOCOL")
	}
	for _, field := range []string{"resources", "components", "transformers"} {
		s.write("web/kustomization.yaml", field+": ['GIT::File://"+remote+"//base']", 0o600)
		s.expectRefusal("GIT_ALLOW_PROTOCOL", "standdown", "render", "web")
	}
	s.write("web/kustomization.yaml", "resources: ['file://"+remote+"//base?ref=%2D-upload-pack=true']", 0o600)
	s.expectRefusal("starts with a dash", "GIT_ALLOW_PROTOCOL=file", "standdown", "render", "web")
}

func TestAFetchFromAGitHookLeavesTheRepositoryAlone(t *testing.T) {
	s := newCheckout(t)
	s.env[len(s.env)-1] += string(os.PathListSeparator) + os.Getenv("PATH")
	remote := s.commitRemote(sample.Files{"base/a.yaml": sample.Service("far")})
	s.write("web/kustomization.yaml", "resources: ['file://"+remote+"//base']", 0o600)
	s.write("app.yaml", applicationOf("web", "{HERE, path: web}", "{repoURL: 'file://"+remote+"', path: base}"), 0o600)
	s.expectExit(0, "git add web")
	defer s.expectUntouched()()
	s.env = append(s.env, "GIT_ALLOW_PROTOCOL=file", "GIT_DIR="+s.dir+"/.git", "GIT_INDEX_FILE="+s.dir+"/.git/index")
	s.expectExit(0, "standdown check . --fetch --require-coverage -o json", `"far"`)
}

func TestAnErrorFromInputStaysText(t *testing.T) {
	s := newCheckout(t, chartOf("web", "", `{{ fail "\x1b[2Jone\r\n::error::two\n  ::error::three" }}`), sample.Files{"app.yaml": applicationOf("web", "{HERE, path: web}")})
	for _, arguments := range []string{"render web", "adopt app.yaml", "check ."} {
		o := s.run(strings.Fields("standdown " + arguments)...)
		if !strings.Contains(o.stderr, "three") || strings.ContainsAny(o.stderr, "\x1b\r") {
			t.Errorf("%s: %q", arguments, o.stderr)
		}
		for line := range strings.Lines(o.stderr) {
			if strings.HasPrefix(strings.TrimSpace(line), "::") {
				t.Errorf("%s: CI would obey %q", arguments, line)
			}
		}
	}
}
