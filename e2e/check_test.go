package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/render/finding"
)

// gitOpsRepository has every setting end up in the name of an object, so that equal names prove equal settings.
// In it APP is a prefix for names, URL the repository and SERVER the cluster.
var gitOpsRepository = map[string]string{
	"root.yaml": `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: APP-root, namespace: argocd}
spec:
  project: default
  source: {repoURL: URL, path: root, helm: {parameters: [{name: region, value: eu}]}}
  destination: {server: SERVER, namespace: argocd}
  syncPolicy: {automated: {}}
`,
	"root/Chart.yaml":          "{apiVersion: v2, name: root, version: 1.0.0}",
	"root/values.yaml":         "region: unused",
	"root/templates/sets.yaml": `{{ .Files.Get "sets.txt" }}`,
	"root/templates/apps.yaml": `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: APP-{{ .Values.region }}}
spec:
  project: default
  sources:
    - {repoURL: URL, path: chart, helm: {valueFiles: [$values/values/{{ .Values.region }}.yaml], valuesObject: {b: inline}}}
    - {repoURL: URL, ref: values}
    - {repoURL: URL, path: plain, directory: {recurse: true, exclude: "*draft*"}}
  destination: {server: SERVER, namespace: APP-{{ .Values.region }}}
`,
	"root/sets.txt": `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: APP-bare}
spec:
  generators:
    - matrix:
        generators:
          - git: {repoURL: URL, revision: HEAD, directories: [{path: services/*}, {path: services/retired, exclude: true}]}
          - list: {elements: [{stage: test}, {stage: live}]}
            selector: {matchLabels: {stage: live}}
  template:
    metadata: {name: "APP-{{path.basenameNormalized}}-{{ stage }}"}
    spec:
      project: default
      source: {repoURL: URL, path: "{{path}}", kustomize: {namePrefix: "{{path[0]}}-"}}
      destination: {server: SERVER, namespace: "APP-{{stage}}"}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: APP-go}
spec:
  goTemplate: true
  generators:
    - merge:
        mergeKeys: [site]
        generators:
          - git: {repoURL: URL, revision: HEAD, files: [{path: "sites/*.json"}, {path: sites/closed, exclude: true}], values: {folder: "{{ .path.basename }}"}}
          - list: {elements: [{site: north, size: {pods: 9}, patched: true}, {site: nowhere}]}
    - list:
        elements: [{site: A_Long.name-for-a-site, size: {pods: 1, zone: c}, values: {folder: none}}]
        template:
          metadata: {name: "APP-{{ slugify 12 .site }}"}
          spec: {project: "", destination: {namespace: APP-own}}
  template:
    metadata: {name: "APP-{{ .site }}"}
    spec:
      project: default
      source:
        repoURL: URL
        path: chart
        helm: {valuesObject: {a: "{{ .size.pods }}{{ .size.zone }}", b: "{{ .values.folder }}"}}
      destination: {server: SERVER, namespace: APP-sites}
  templatePatch: |
    {{- if .patched }}
    spec:
      source: {helm: {releaseName: patched}}
      destination: {namespace: APP-patched}
    {{- end }}
`,
	"chart/Chart.yaml":                    "{apiVersion: v2, name: chart, version: 1.0.0}",
	"chart/values.yaml":                   "{a: chart, b: chart, c: chart}",
	"chart/.argocd-source.yaml":           "helm: {parameters: [{name: c, value: all}]}",
	"chart/.argocd-source-APP-south.yaml": "helm: {parameters: [{name: c, value: $ARGOCD_APP_PROJECT_NAME}]}",
	"chart/templates/a.yaml":              configMapCalled("{{ .Release.Name }}.{{ .Release.Namespace }}.{{ .Values.a }}.{{ .Values.b }}.{{ .Values.c }}"),
	"values/eu.yaml":                      "{a: file, b: file}",
	"plain/deep/a.yaml":                   configMapCalled("deep"),
	"plain/draft.yaml":                    configMapCalled("draft"),
	"services/My_Shop/kustomization.yaml": "resources: [../../base]",
	"services/blog/kustomization.yaml":    "{resources: [../../base], namespace: APP-blog}",
	"services/retired/kustomization.yaml": "resources: [../../base]",
	"services/.hidden/kustomization.yaml": "resources: [../../base]",
	"base/kustomization.yaml":             "resources: [a.yaml]",
	"base/a.yaml":                         configMapCalled("base"),
	"sites/cold/north.json":               `{"site": "north", "size": {"pods": 2, "zone": "a"}}`,
	"sites/warm/far/both.json":            `[{"site": "south", "size": {"pods": 3, "zone": "b"}}, {"site": "east", "size": {"pods": 4, "zone": "b"}}]`,
	"sites/closed/west.json":              `{"site": "west"}`,
}

func configMapCalled(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func TestCheckDerivesWhatArgoCDDoes(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	// A release's name is at most 53 characters.
	prefix := "check" + s.NS[strings.LastIndex(s.NS, "-"):]
	repository, err := s.Bed.NewApp(s.Ctx, s.NS)
	s.Must(err)
	fill := strings.NewReplacer("$ARGOCD_APP_", "$ARGOCD_APP_", "APP", prefix, "URL: URL", `URL: "file://`+repository.Repository+`"`, "SERVER", `"`+s.Config.Host+`"`).Replace
	files := map[string]string{}
	for name, text := range gitOpsRepository {
		files[fill(name)] = fill(text)
	}
	s.Must(repository.Commit(s.Ctx, files))

	helm, err := tools.Helm3.Path()
	s.Must(err)
	checked := s.Run("", "env", "PATH="+filepath.Dir(helm)+string(os.PathListSeparator)+os.Getenv("PATH"), s.Bed.Standdown, "check", repository.Repository, "--require-coverage", "--output=json")
	s.Expect(checked, 0)
	var report finding.Report
	s.Must(json.Unmarshal([]byte(checked.Stdout), &report))
	derived := map[string][]string{}
	for _, a := range report.Applications {
		for _, o := range a.Objects {
			o.Namespace = cmp.Or(o.Namespace, a.Namespace)
			derived[a.Name+" to "+a.Namespace] = append(derived[a.Name+" to "+a.Namespace], o.String())
		}
		slices.Sort(derived[a.Name+" to "+a.Namespace])
	}
	s.ExpectSame("the number of Applications", len(derived), 8)

	controller, err := s.StartApplicationSets()
	s.Must(err)
	t.Cleanup(func() {
		controller.Kill()
		deleteArgoObjects(s, prefix)
	})
	s.Must(s.Bed.Apply(s.Ctx, bed.ArgoNamespace, files["root.yaml"]))
	s.Await(func() error {
		if difference := gocmp.Diff(resourcesOfApplications(s, prefix), derived); difference != "" {
			return fmt.Errorf("Argo CD (-) and check (+):\n%s\n%s", difference, controller.Log())
		}
		return nil
	})
}

type argoObject struct {
	Metadata struct{ Name string }
	Spec     struct{ Destination struct{ Namespace string } }
	Status   struct{ Resources []finding.Object }
}

const argoAPI = "/apis/argoproj.io/v1alpha1/namespaces/" + bed.ArgoNamespace

func argoObjects(ctx context.Context, s *scene.Scene, resource, prefix string) []argoObject {
	s.T.Helper()
	body, err := s.Clientset.RESTClient().Get().AbsPath(argoAPI, resource).DoRaw(ctx)
	s.Must(err)
	var list struct{ Items []argoObject }
	s.Must(json.Unmarshal(body, &list))
	return slices.DeleteFunc(list.Items, func(o argoObject) bool { return !strings.HasPrefix(o.Metadata.Name, prefix) })
}

func resourcesOfApplications(s *scene.Scene, prefix string) map[string][]string {
	resources := map[string][]string{}
	for _, a := range argoObjects(s.Ctx, s, "applications", prefix) {
		var names []string
		for _, o := range a.Status.Resources {
			names = append(names, o.String())
		}
		resources[a.Metadata.Name+" to "+a.Spec.Destination.Namespace] = slices.Sorted(slices.Values(names))
	}
	return resources
}

// deleteArgoObjects frees Argo CD from watching them. The garbage collector may get to one first.
func deleteArgoObjects(s *scene.Scene, prefix string) {
	ctx := context.WithoutCancel(s.Ctx)
	for _, resource := range []string{"applications", "applicationsets"} {
		for _, o := range argoObjects(ctx, s, resource, prefix) {
			s.Clientset.RESTClient().Delete().AbsPath(argoAPI, resource, o.Metadata.Name).Do(ctx)
		}
	}
}

func TestCheckPassesTheExampleForCI(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	var workflow struct {
		Jobs struct {
			Check struct{ Steps []struct{ Run string } }
		}
	}
	var hooks []struct {
		Entry string
		Args  []string
	}
	s.Must(yaml.Unmarshal([]byte(s.ReadFile(examples, "check-in-ci", "workflow.yaml")), &workflow))
	s.Must(yaml.Unmarshal([]byte(s.ReadFile("..", ".pre-commit-hooks.yaml")), &hooks))
	repository := t.TempDir()
	example := filepath.Join(repository, "examples", "check-in-ci")
	s.Must(os.CopyFS(example, os.DirFS(filepath.Join(examples, "check-in-ci"))))
	shell := func(script string) scene.Result { return s.Run("", "sh", "-ec", `cd "$1"; `+script, "sh", repository) }
	s.Expect(shell("git init --quiet; git remote add origin https://git.example.com/standdown"), 0)
	var steps []string
	for _, step := range workflow.Jobs.Check.Steps {
		if strings.HasPrefix(step.Run, "standdown ") {
			steps = append(steps, step.Run)
		}
	}
	pullRequest := func(file, from, to string) scene.Result {
		before := s.ReadFile(example, file)
		s.WriteFile(strings.Replace(before, from, to, 1), example, file)
		defer s.WriteFile(before, example, file)
		return shell(strings.Join(steps, "\n"))
	}

	s.Expect(shell(hooks[0].Entry+" "+strings.Join(hooks[0].Args, " ")), 0, "3 rendered, 0 not covered", "pairs: 2")
	s.Expect(pullRequest("web/deployment.yaml", "replicas: 5", "replicas: 6"), 0)
	s.Expect(pullRequest("apps/web.yaml", "name: web\n", "name: other\n"), 1)
	s.Contains(s.ReadFile(repository, "standdown.sarif"), `"ruleId": "replicas-declared"`, `"uri": "examples/check-in-ci/web/deployment.yaml"`)
	s.Expect(pullRequest("apps/web.yaml", "- list:", "- clusters: {}\n    - list:"), 2, "clusters generator")
}
