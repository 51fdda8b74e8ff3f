package repo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/sample"
)

func fluxObject(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: flux-system}\nspec: {%s}\n", apiVersion, kind, name, spec)
}

// fluxKustomization deploys from the repository that Flux was bootstrapped from, to the namespace shop.
func fluxKustomization(name, spec string) string {
	return fluxObject("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "sourceRef: {kind: GitRepository, name: flux-system}, targetNamespace: shop, "+spec)
}

func gitRepository(name, url string) string {
	return fluxObject("source.toolkit.fluxcd.io/v1", "GitRepository", name, "url: '"+url+"'")
}

func TestFluxKustomizationsAreFollowed(t *testing.T) {
	const (
		quiet    = "[web] [shop/web] []"
		declared = "[web] [shop/web] [replicas-declared@web/pair.yaml]"
		toFour   = `patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/replicas, value: 4}'}]`
		fromVars = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	)
	counted := func(count string) string { return sample.With(webPair, "replicas: 5", "replicas: "+count) }
	web := func(spec, count string, nameText ...string) sample.Files {
		files := sample.Files{"clusters/web.yaml": fluxKustomization("web", "path: ./web, "+spec), "web/pair.yaml": counted(count)}
		for each := range slices.Chunk(nameText, 2) {
			files[each[0]] = each[1]
		}
		return files
	}
	vars := func(data string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {" + data + "}}\n"
	}
	const kustomization = "web/kustomization.yaml"
	elsewhere := sample.With(fluxKustomization("web", "path: web"), "name: flux-system}", "name: apps}")
	runCases(t, []checkCase{
		{name: "a plain directory", files: web("", "0"), want: quiet},
		{name: "with a patch", files: web(toFour, "0"), want: declared, says: "web/pair.yaml:6: warning: Deployment shop/web: every sync sets it back to 4"},
		{name: "a kustomization with a patch", files: web(toFour, "0", kustomization, "resources: [pair.yaml]"), want: declared, says: "(Kustomization web)"},
		{name: "an older patch", files: web("patchesStrategicMerge: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}]", "0"), want: declared},
		{name: "a patch that fails", files: web(strings.Replace(toFour, "/spec/replicas", "/a/b", 1), "0"), want: "[web:failed web] [/web] []", says: "its patches and other edits"},
		{
			name:  "a component",
			files: web("components: [../more]", "0", kustomization, "resources: [pair.yaml]", "more/kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"+toFour),
			want:  declared,
		},
		{
			name: "a directory with files and kustomizations below it",
			files: sample.Files{
				"web.yaml": fluxKustomization("web", "path: web"), "web/a/b/r.yaml": rollout, "web/values.yaml": "a: b",
				"web/c/kustomization.yaml": "resources: [d.yaml]\nreplicas: [{name: web, count: 2}]", "web/c/d.yaml": deployment, "web/c/unused.yaml": sample.Service("a") + "a: [",
			},
			want: "[web] [shop/web] [replicas-declared@web/c/d.yaml]", says: "back to 2",
		},
		{name: "a variable", files: web("postBuild: {substitute: {pods: '3'}}", `"${pods}"`), want: declared, says: "back to 3"},
		{name: "a variable of 0", files: web("postBuild: {substitute: {pods: '0'}}", "${pods:=3}", kustomization, "resources: [pair.yaml]"), want: quiet},
		{name: "from a ConfigMap", files: web(fromVars, "${pods}", "settings/vars.yaml", vars("pods: '0'")), want: quiet},
		{name: "that is only in the cluster", files: web(fromVars, "${pods:=0}"), want: "[web:partly-rendered] [shop/web] [replicas-declared@web/pair.yaml]", says: "${pods:=0} could not be filled in: its ConfigMap vars is not in the checkout"},
		{name: "and is not needed", files: web(fromVars, "0"), want: quiet},
		{
			name: "two that differ", files: web(fromVars, "${pods}", "a/vars.yaml", vars("pods: '0'"), "b/vars.yaml", vars("pods: '1'")),
			want: "[web:partly-rendered] [shop/web] [replicas-declared@web/pair.yaml]", says: "more than one ConfigMap vars",
		},
		{
			name: "each cluster's own",
			files: sample.Files{
				"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": fluxKustomization("web", "path: web, "+fromVars), "web/pair.yaml": counted("${pods}"),
				"eu/kustomization.yaml": "resources: [../base, vars.yaml]", "eu/vars.yaml": vars("pods: '0'"),
				"us/kustomization.yaml": "resources: [../base, vars.yaml]", "us/vars.yaml": vars("pods: '7'"),
			},
			want: "[eu us web web] [shop/web shop/web] [replicas-declared@web/pair.yaml]", says: "back to 7",
		},
		{
			name: "as it is bootstrapped",
			files: web(toFour, "0", "clusters/flux-system/kustomization.yaml", "resources: [sync.yaml]",
				"clusters/flux-system/sync.yaml", sample.Join(gitRepository("flux-system", origin), sample.With(fluxKustomization("flux-system", "path: ./clusters"), "targetNamespace: shop, ", ""))),
			want: "[clusters/flux-system flux-system web] [shop/web] [replicas-declared@web/pair.yaml]",
		},
		{name: "another name for this repository", files: web("", "5", "clusters/web.yaml", elsewhere, "clusters/source.yaml", gitRepository("apps", origin)), want: declared},
		{
			name: "another repository", files: web("", "0", "clusters/web.yaml", elsewhere, "clusters/source.yaml", gitRepository("apps", "https://git.example.com/others/apps")),
			want: "[web:not-covered web] [/web] []", says: "is not a remote of this checkout",
		},
		{name: "a source that is not there", files: web("", "0", "clusters/web.yaml", elsewhere), want: "[web:not-covered web] [/web] []", says: "its GitRepository apps is not in the checkout"},
		{
			name: "a misspelt kind", files: web("", "0", "clusters/web.yaml", sample.With(elsewhere, "Kustomization", "kustomisation")),
			want: "[clusters/web.yaml:failed web] [/web] []", says: "no such kind; write Kustomization",
		},
		{name: "a wrong type", files: web("patches: a", "0"), want: "[web:failed web] [/web] []", says: "spec.patches has to be a list"},
		{name: "Argo CD's ignore rules are not its concern", files: web("", "5", "web/pair.yaml", sample.Join(deployment+"          env: [{name: A}, {name: A}]\n", rollout)), want: declared},
	})
}

func TestAFluxKustomizationReadsNothingOutsideTheCheckout(t *testing.T) {
	outside := sample.Files{"pair.yaml": webPair}.Write(t)
	enter(t, sample.Files{"flux/web.yaml": fluxKustomization("web", "path: web"), "web/service.yaml": sample.Service("web")})
	if err := os.Symlink(filepath.Join(outside, "pair.yaml"), "web/pair.yaml"); err != nil {
		t.Fatal(err)
	}
	if report := check(t, Options{}, "flux"); outline(report) != "[web:failed] [] []" || !strings.Contains(string(report.Coverage()), "outside") {
		t.Errorf("got %s", report.Coverage())
	}
}
