package renderers

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/internal/sample"
)

func (s *shell) must(args ...string) {
	s.t.Helper()
	if o := s.run(args...); !o.state.Success() {
		s.t.Fatalf("%v: %s", args, o.stderr)
	}
}

// expectUntouched fails the test if anything under the shell's directory changes before it is called again.
func (s *shell) expectUntouched() (check func()) {
	contents := func() map[string]string {
		files := map[string]string{}
		if err := filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path)
			files[path] = string(data)
			return err
		}); err != nil {
			s.t.Fatal(err)
		}
		return files
	}
	before := contents()
	return func() {
		s.t.Helper()
		if after := contents(); !maps.Equal(before, after) {
			s.t.Errorf("the checkout changed; it had %d files and has %d", len(before), len(after))
		}
	}
}

// serveChart serves the directory chart from a Helm repository, and counts the requests.
func (s *shell) serveChart() (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	files := http.FileServer(http.Dir(filepath.Join(s.dir, "repository")))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		files.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	s.must("helm", "package", "chart", "--destination=repository")
	s.must("helm", "repo", "index", "repository")
	return server.URL, requests
}

func parentChart(dependencies ...string) string {
	return "apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies: [" + strings.Join(dependencies, ", ") + "]\n"
}

func TestDependenciesAreBuiltAfreshAndElsewhere(t *testing.T) {
	files := chart()
	files["parent/Chart.yaml"] = parentChart("{name: shop, version: 1.0.0, repository: 'file://../linked'}")
	files["extra/Chart.yaml"] = "apiVersion: v2\nname: extra\nversion: 1.0.0\n"
	withEachHelm(t, files, func(t *testing.T, s *shell, _ tools.Program) {
		s.must("helm", "package", "extra", "--destination=archives")
		if err := errors.Join(os.Symlink("chart", filepath.Join(s.dir, "linked")), os.Symlink("../archives", filepath.Join(s.dir, "parent", "charts"))); err != nil {
			t.Fatal(err)
		}
		for _, count := range []string{"3", "9"} {
			s.write("chart/values.yaml", "scaleDown: progressively\ncount: "+count, 0o600)
			check := s.expectUntouched()
			expectStripped(t, s.objects("standdown", "render", "parent"), "web", count)
			check()
		}
	})
}

func TestHelmChartsArePulledElsewhere(t *testing.T) {
	files := chart()
	files["chart/large.yaml"] = "count: 8\n"
	withEachHelm(t, files, func(t *testing.T, s *shell, _ tools.Program) {
		url, _ := s.serveChart()
		entry := "name: shop, version: 1.0.0, releaseName: a, repo: '" + url + "'"
		s.write("own/kustomization.yaml", "helmCharts: [{"+entry+", valuesFile: charts/shop-1.0.0/shop/large.yaml}]\n", 0o600)
		s.write("generated/kustomization.yaml", "generators: [chart.yaml]\n", 0o600)
		s.write("generated/chart.yaml", "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, "+entry+"}", 0o600)
		defer s.expectUntouched()()
		expectStripped(t, s.objects("standdown", "render", "own", "--kustomize-enable-helm"), "web", "8")
		expectStripped(t, s.objects("standdown", "render", "generated", "--kustomize-build-options=--enable-helm"), "web", "3")
	})
}

func TestHelmChartsStayInTheRepository(t *testing.T) {
	outside := chart().Write(t)
	s := newShell(t, sample.Files{
		"kustomization.yaml": "helmGlobals: {chartHome: " + outside + "}\nhelmCharts: [{name: chart, valuesFile: values.yaml}]\n", "values.yaml": "{}",
	}, tools.Helm3)
	s.expectRefusal("leads outside the repository", "standdown", "render", ".", "--kustomize-enable-helm")
}

func TestOfflineRendersWhatIsAtHand(t *testing.T) {
	helm, err := tools.Helm3.Path()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(helm))
	s := &shell{t: t, dir: chart().Write(t), env: []string{"PATH=" + filepath.Dir(helm), "HOME=" + t.TempDir()}}
	url, requests := s.serveChart()
	own := sample.Service("own")
	for name, files := range map[string]sample.Files{
		"dependency": {"Chart.yaml": parentChart("{name: shop, version: 1.0.0, repository: '" + url + "'}"), "templates/a.yaml": own},
		"helmCharts": {"kustomization.yaml": "resources: [a.yaml]\nhelmCharts: [{name: shop, repo: '" + url + "'}]\n", "a.yaml": own},
		"base":       {"kustomization.yaml": "resources: [a.yaml, sub]\n", "a.yaml": own, "sub/kustomization.yaml": "resources: ['" + url + "/a/b//c?ref=v1']\n"},
		"patched base": {
			"kustomization.yaml": "resources: [a.yaml, '" + url + "/a/b']\nreplicas: [{name: far, count: 1}]\npatches: [{path: p.yaml}]\n", "a.yaml": sample.Service("near"),
			"p.yaml": sample.Deployment("far") + "---\n{apiVersion: v1, kind: Service, metadata: {name: near, labels: {name: own}}}\n",
		},
		"patch": {"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: '" + url + "/p.yaml'}]\n", "a.yaml": own},
		"transformer": {
			"kustomization.yaml": "resources: [a.yaml]\ntransformers: [t.yaml]\n", "a.yaml": own,
			"t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: '" + url + "/p.yaml'}",
		},
	} {
		got, err := source.Load(t.Context(), source.Request{Path: files.Write(t), Offline: true, BuildOptions: "--enable-helm", Getenv: func(string) string { return "" }})
		var remote *source.RemoteError
		if !errors.As(err, &remote) || !strings.HasPrefix(remote.URL, url) || requests.Load() > 0 {
			t.Errorf("%s: got %v after %d requests", name, err, requests.Load())
		}
		partial := name != "patch" && name != "transformer" && name != "patched base"
		if partial != (len(got) == 1 && strings.Contains(string(got[0].Data), "name: own")) {
			t.Errorf("%s: got %v", name, got)
		}
	}
	dir, err := source.PullChart(t.Context(), url, "shop", "1.*", t.TempDir())
	if _, statErr := os.Stat(filepath.Join(dir, "templates", "pair.yaml")); err != nil || statErr != nil {
		t.Errorf("pulled %s: %v, %v", dir, err, statErr)
	}
}

func TestRemoteBases(t *testing.T) {
	s := newShell(t, sample.Files{"remote/base/kustomization.yaml": "resources: [pair.yaml]\n", "remote/base/pair.yaml": sample.Pair("web")})
	s.env[len(s.env)-1] += string(os.PathListSeparator) + os.Getenv("PATH")
	for _, args := range []string{"init --quiet", "add .", "-c user.name=a -c user.email=a@example.com commit --quiet --message=base"} {
		s.must(strings.Fields("git -C remote " + args)...)
	}
	s.write("app/kustomization.yaml", "resources: ['file://"+s.dir+"/remote//base']\n", 0o600)
	expectStripped(t, s.objects("GIT_ALLOW_PROTOCOL=file", "standdown", "render", "app"), "web", "5")
}

func TestValueFilesAreFoundAsArgoCDFindsThem(t *testing.T) {
	files := chart()
	maps.Copy(files, sample.Files{
		"values.yaml": "count: 1", "sites/[eu]/values.yaml": "count: 7", "sites/[eu]/more.yaml": "count: 2", "chart/[a].yaml": "count: 11", "chart/a.yaml": "count: 12",
		"chart/layers/1.yaml": "count: 4", "chart/layers/2.yaml": "count: 6", "chart/layers/deep/3.yaml": "count: 8",
	})
	s := newShell(t, files, tools.Helm3)
	if err := os.Symlink("../../chart", filepath.Join(s.dir, "sites", "[eu]", "chart")); err != nil {
		t.Fatal(err)
	}
	for block, want := range map[string]string{
		`valueFiles: [../values.yaml]`:                                 "7",
		`valueFiles: [/values.yaml]`:                                   "1",
		`valueFiles: ["../m*.yaml"]`:                                   "2",
		`valueFiles: ["layers/*.yaml"]`:                                "6",
		`valueFiles: ["layers/**/*.yaml"]`:                             "8",
		`valueFiles: [layers/2.yaml, "layers/*.yaml"]`:                 "4",
		`valueFiles: ["[a].yaml"]`:                                     "11",
		`{valueFiles: ["none/*.yaml"], ignoreMissingValueFiles: true}`: "3",
	} {
		if got := s.objects("standdown", "render", "sites/[eu]/chart", "--helm="+block).Get(t, "Deployment", "web").GetAnnotations()["standdown/declared-replicas"]; got != want {
			t.Errorf("%s: got %s, want %s", block, got, want)
		}
	}
	s.expectRefusal(`nothing matches "none/*.yaml"`, "standdown", "render", "chart", "--helm-value-files=none/*.yaml")
	s.expectRefusal("leads outside", "standdown", "render", "chart", "--helm-value-files=../../*/values.yaml")

	s.dir = filepath.Join(s.dir, "chart")
	expectStripped(t, s.objects("ARGOCD_APP_SOURCE_PATH=sites/[eu]/chart", "ARGOCD_ENV_FILE=../values.yaml", "STANDDOWN_HOOKS=never",
		`ARGOCD_APP_PARAMETERS=[{"name": "helm", "string": "valueFiles: [$ARGOCD_ENV_FILE]"}]`, "standdown", "generate"), "web", "7")
}

func TestOnlyThePluginAssumesNothingOfTheDestination(t *testing.T) {
	s := newShell(t, sample.Files{
		"Chart.yaml":       "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"templates/a.yaml": sample.Service(`rollouts-{{ .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Rollout" }}`),
	}, tools.Helm3)
	for command, want := range map[string]bool{"standdown render .": true, "KUBE_API_VERSIONS=v1 standdown render .": false, "standdown generate": false} {
		s.objects(strings.Fields(command)...).Get(t, "Service", fmt.Sprint("rollouts-", want))
	}
}

func TestRenderRunsOurFunctionAsKustomizeDoes(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]sample.Files{
		"outermost":      layers("", function+"namePrefix: eu-\nnamespace: shop\n"),
		"in a base":      layers(function+"namespace: shop\n", ""),
		"in a component": layers("", "components: [component]\n"),
		"inline":         layers("", fmt.Sprintf("transformers: [%q]\n", functionConfig(asExec, "mode: mark"))),
		"labelled":       layers("", "buildMetadata: [managedByLabel]\n"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t, files, tools.Kustomize)
			s.write("built.yaml", s.run(build...).stdout, 0o600)
			byName := func(objects sample.Objects) map[string]any {
				named := map[string]any{}
				for _, o := range objects {
					named[o.GetKind()+"/"+o.GetName()] = o.Object
				}
				return named
			}
			if got, want := byName(s.objects("standdown", "render", ".")), byName(s.objects("standdown", "render", "built.yaml")); len(want) == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v\nwant %v", got, want)
			}
		})
	}
}

// The stand-ins keep a pipe open in a child of their own, so its end shows that every process has ended.
func TestASignalEndsTheBuildAndItsChildren(t *testing.T) {
	t.Parallel()
	for program, kustomization := range map[string]string{"git": "resources: ['ssh://git@git.invalid/a/b']\n", "helm": "helmCharts: [{name: a, repo: 'https://charts.invalid'}]\n"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(fmt.Sprint(program, " ", signal), func(t *testing.T) {
				s := newShell(t, sample.Files{"kustomization.yaml": kustomization})
				fifo, temporary := filepath.Join(s.dir, "fifo"), t.TempDir()
				s.write("bin/"+program, "#!/bin/sh\n/bin/sleep 60 >'"+fifo+"'\nexit 1\n", 0o700)
				var stdout strings.Builder
				cmd := exec.CommandContext(t.Context(), standdown, "render", ".", "--kustomize-enable-helm")
				cmd.Dir, cmd.Env, cmd.Stdout = s.dir, slices.Concat(s.env, []string{"TMPDIR=" + temporary}), &stdout
				if err := errors.Join(syscall.Mkfifo(fifo, 0o600), cmd.Start()); err != nil {
					t.Fatal(err)
				}
				pipe, err := os.Open(fifo)
				if err != nil {
					t.Fatal(err)
				}
				defer pipe.Close()
				signalled := time.Now()
				if err := cmd.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
				_, err = io.ReadAll(pipe)
				if waitErr := cmd.Wait(); err != nil || waitErr == nil || stdout.Len() > 0 || time.Since(signalled) > 20*time.Second {
					t.Errorf("got %v, %v and %q after %s", err, waitErr, stdout.String(), time.Since(signalled))
				}
				if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
					t.Errorf("it left %v, %v", left, err)
				}
			})
		}
	}
}
