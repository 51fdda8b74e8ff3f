package repo

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/standdown/standdown/internal/sample"
)

const nativeShop = `# The shop.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop   # as in the catalogue

spec:
  project: default
  source:
    repoURL: https://git.example.com/team/gitops.git
    path: web
    # Set by the release job.
    kustomize:
      images:
      # The last good one.
      - registry.example.com/app:2 # pinned

  # Where it goes.
  destination: {name: in-cluster, namespace: shop}
  ignoreDifferences:
  - group: apps
    kind: Deployment
    jsonPointers: [/spec/replicas]
  - kind: Secret
    jsonPointers:
    - /data
---
kind:   Namespace
apiVersion: v1
metadata: {name: shop}
`

const adoptedShop = `# The shop.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop   # as in the catalogue

spec:
  project: default
  source:
    repoURL: https://git.example.com/team/gitops.git
    path: web
    # Set by the release job.
    plugin:
      name: standdown
      parameters:
      - name: kustomize
        string: |
          images:
          # The last good one.
          - registry.example.com/app:2 # pinned

  # Where it goes.
  destination: {name: in-cluster, namespace: shop}
  ignoreDifferences:
  - kind: Secret
    jsonPointers:
    - /data
---
kind:   Namespace
apiVersion: v1
metadata: {name: shop}
`

func adopt(t *testing.T, text string, more sample.Files) (Adoption, error) {
	t.Helper()
	files := sample.Files{"app.yaml": text, "web/kustomization.yaml": "resources: [pair.yaml]", "web/pair.yaml": webPair}
	maps.Copy(files, more)
	enter(t, files)
	return Adopt(t.Context(), "app.yaml", Options{})
}

func TestAdoptKeepsWhatAPersonWrote(t *testing.T) {
	for _, end := range []string{"\n", "\r\n"} {
		got, err := adopt(t, strings.ReplaceAll(nativeShop, "\n", end), nil)
		if difference := cmp.Diff(strings.ReplaceAll(adoptedShop, "\n", end), string(got.Text)); err != nil || difference != "" {
			t.Fatal(err, difference)
		}
		if err := os.WriteFile("app.yaml", got.Text, 0o600); err != nil {
			t.Fatal(err)
		}
		if again, err := Adopt(t.Context(), "app.yaml", Options{}); err != nil || string(again.Text) != string(got.Text) {
			t.Errorf("a second time: %v\n%s", err, again.Text)
		}
		if report := outline(check(t, Options{}, ".")); !strings.HasSuffix(report, "shop] [shop/web] []") {
			t.Errorf("check says %s", report)
		}
	}
}

func TestAdoptRewrites(t *testing.T) {
	web := application("web", "path: web")
	worker := sample.Files{"web/pair.yaml": sample.Join(webPair, sample.Deployment("worker"))}
	byManager := func(kind string) string {
		return "ignoreDifferences: [{group: '*', kind: " + kind + ", managedFieldsManagers: [rollouts-controller, kubectl]}]"
	}
	set := func(spec ...string) string {
		return applicationSet("{list: {elements: [{tag: '2'}, {tag: '3'}]}}", application("'web-{{tag}}'", "path: web, kustomize: {images: ['registry.example.com/app:{{tag}}']}", spec...))
	}
	for _, c := range []struct {
		name, text string
		files      sample.Files
		// has and lacks are looked for in the text and the notes.
		has, lacks string
	}{
		{name: "no settings", text: web, has: "plugin:\n      name: standdown\n  destination"},
		{name: "lines that end in CR", text: strings.ReplaceAll(web, "\n", "\r"), has: "pairs: 1"},
		{name: "an empty block", text: application("web", "path: web, directory: {recurse: false}"), has: "pairs: 1"},
		{name: "a set", text: set(ignoreCount), has: "applications: 2, objects: 4, pairs: 2", lacks: "ignoreDifferences"},
		{name: "a rule that another Deployment needs", text: application("web", "path: web", ignoreCount), files: worker, has: "name: worker", lacks: "narrow it"},
		{name: "the same in a set", text: set(ignoreCount), files: worker, has: "narrow it", lacks: "dropped"},
		{
			name: "a rule in one generator's template", has: "narrow it", lacks: "dropped",
			text: sample.With(set(), "{tag: '2'}, {tag: '3'}]}}", "{tag: '2'}], template: {spec: {"+ignoreCount+"}}}}, {list: {elements: [{tag: '3'}]}}"),
		},
		{
			name: "a rule that a patch in JSON replaces", has: "pairs: 2", lacks: "dropped",
			text: set(ignoreCount) + `  templatePatch: '{"spec": {"ignoreDifferences": []}}'` + "\n",
		},
		{name: "a rule for more than the count", text: application("web", "path: web", "ignoreDifferences: [{group: apps, kind: Deployment, jqPathExpressions: ['.spec.replicas, .spec.template']}]"), has: "narrow it", lacks: "dropped"},
		{
			name: "a marked Deployment needs its rule", text: application("web", "path: web", ignoreCount, respect), has: "/spec/replicas", lacks: "dropped",
			files: sample.Files{"web/pair.yaml": sample.Join(sample.Deployment("web", "annotations: {standdown/mode: mark}"), rollout)},
		},
		{name: "a rule for the drainer's writes", text: application("web", "path: web", byManager("Deployment")), has: "managedFieldsManagers: [kubectl]", lacks: "narrow it"},
		{name: "which is for Services too", text: application("web", "path: web", byManager("'*'")), has: "narrow it", lacks: "dropped"},
		{name: "or another Deployment", text: application("web", "path: web", byManager("Deployment")), files: worker, has: "narrow it", lacks: "dropped"},
		{
			name: "a rule in argocd-cm", text: web, has: "rule in argocd-cm still hides",
			files: sample.Files{"values.yaml": "configs: {cm: {resource.customizations.ignoreDifferences.all: 'jsonPointers: [/spec/replicas]'}}"},
		},
		{name: "build options", text: web, files: sample.Files{"web/kustomization.yaml": "resources: [../pair.yaml]", "pair.yaml": webPair}, has: "string: --load-restrictor LoadRestrictionsNone"},
		{name: "no pair yet", text: web, files: sample.Files{"web/pair.yaml": deployment}, has: "takes no count out yet"},
		{
			name: "one of several sources", files: sample.Files{"more/a.yaml": sample.Service("a")}, has: "path: more}, {repoURL: '" + origin + "', path: web, plugin: {name: standdown}}",
			text: application("web", "path: unused", "sources: [{repoURL: '"+origin+"', path: more}, {repoURL: '"+origin+"', path: web}]"),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := adopt(t, c.text, c.files)
			if all := fmt.Sprint(string(got.Text), got.Notes); err != nil || !strings.Contains(all, c.has) || c.lacks != "" && strings.Contains(all, c.lacks) {
				t.Errorf("got %v\n%s", err, all)
			}
		})
	}
}

func TestAdoptSaysWhyAnApplicationCannotSwitch(t *testing.T) {
	web := application("web", "path: web")
	patched := applicationSet("{list: {elements: [{a: b}]}}", web) + "  templatePatch: 'spec: {source: {kustomize: {namespace: blog}}}'\n"
	for _, c := range []struct {
		text, want string
		files      sample.Files
	}{
		{text: remoteChart("web"), want: "cannot be proved"},
		{text: applicationSet("{clusters: {}}", web), want: "clusters generator"},
		{text: application("web", "path: web", "syncPolicy: {syncOptions: [Replace=true]}"), want: "Replace=true"},
		{text: sample.With(web, "name: web", "name: web\n  annotations: {argocd-image-updater.argoproj.io/image-list: a}"), want: "Image Updater"},
		{text: web, files: sample.Files{"web/.argocd-source.yaml": "kustomize: {namespace: shop}"}, want: ".argocd-source.yaml"},
		{text: web, files: sample.Files{"web/pair.yaml": rollout}, want: "rendered elsewhere"},
		{text: application("{{ .Values.name }}", "path: web"), want: "is a template"},
		{text: patched, want: "through the plugin"},
		{
			text:  application("web", "path: unused", "sources: [{repoURL: '"+origin+"', path: more}, {repoURL: '"+origin+"', path: web}]"),
			files: sample.Files{"web/pair.yaml": deployment, "more/r.yaml": rollout}, want: "one source at a time",
		},
		// In a parameter the template is filled in before the YAML is read, so this value gains an entry.
		{
			text: applicationSet(`{list: {elements: [{v: "a', more: 'b"}]}}`, application("web", "path: web, kustomize: {commonAnnotations: {v: '{{v}}'}}")),
			want: "Deployment web of web would differ",
		},
	} {
		t.Run(c.want, func(t *testing.T) {
			got, err := adopt(t, sample.Join(application("fine", "path: web"), c.text), c.files)
			if !errors.As(err, new(CannotSwitch)) || !strings.Contains(err.Error(), c.want) || got.Text != nil {
				t.Errorf("got %v\n%s", err, got.Text)
			}
		})
	}
}
