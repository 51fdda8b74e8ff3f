package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/sample"
)

func noVariables(string) string { return "" }

// load renders a path, and returns what the stream then means.
func load(t *testing.T, path string, options option.Source) (sample.Objects, error) {
	t.Helper()
	return loadRequest(t, Request{Path: path, Options: options})
}

func loadRequest(t *testing.T, r Request) (sample.Objects, error) {
	t.Helper()
	r.Getenv = noVariables
	files, err := Load(t.Context(), r)
	if err != nil {
		return nil, err
	}
	stream, _, err := manifest.Parse(files, func(*manifest.Object, manifest.Node) (bool, error) { return true, nil })
	if err != nil {
		return nil, err
	}
	text, err := stream.Bytes()
	return sample.Read(t, text), err
}

func link(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func expectRefusal(t *testing.T, path string, options option.Source, want string) {
	t.Helper()
	if objects, err := load(t, path, options); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: got %v, %v; want %s", path, objects.Names(), err, want)
	}
}

func TestDirectories(t *testing.T) {
	root := sample.Files{
		"app/b.yml": sample.Service("b"), "app/a.yaml": sample.Service("a"), "app/c.json": `{"kind": "Service", "metadata": {"name": "c"}}`,
		"app/d.txt": sample.Service("d"), "app/values.yaml": "a: b\n", "app/empty.yaml": "",
		"app/skipped.jsonnet": "// +argocd:skip-file-rendering", "app/sub/e.yaml": sample.Service("e"), "shared.yaml": sample.Service("linked"),
	}.Write(t)
	app := filepath.Join(root, "app")
	link(t, "../shared.yaml", filepath.Join(app, "linked.yaml"))
	link(t, "nowhere", filepath.Join(app, "dangling.yaml"))
	link(t, "sub", filepath.Join(app, "folder.yaml"))
	for want, options := range map[string]option.Source{
		"a b c linked":   {},
		"a b c linked e": {DirectoryRecurse: true},
		"a linked e":     {DirectoryRecurse: true, DirectoryInclude: "*.yaml"},
		"a b":            {DirectoryRecurse: true, DirectoryInclude: "*.{yaml,yml}", DirectoryExclude: "{sub/*,link*}"},
	} {
		objects, err := load(t, app, options)
		if got := strings.ReplaceAll(strings.Join(objects.Names(), " "), "Service/", ""); err != nil || got != want {
			t.Errorf("%+v: got %s, %v; want %s", options, got, err, want)
		}
	}
	expectRefusal(t, app, option.Source{DirectoryExclude: "[a"}, "directory.exclude")
}

func TestWhatCannotBeRenderedIsAnError(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	const listed = "resources: [a.yaml]\n"
	for want, files := range map[string]sample.Files{
		"main.jsonnet: standdown does not evaluate Jsonnet": {"main.jsonnet": "{}"},
		"package.json:1: not a Kubernetes object":           {"package.json": `{"name": "a"}`},
		"missing.yaml":                         {"kustomization.yaml": "resources: [missing.yaml]\n"},
		"set the option kustomize-enable-helm": {"kustomization.yaml": "helmCharts: [{name: a}]\n"},
		"aliases expand the document":          {"kustomization.yaml": listed, "a.yaml": sample.Service("a") + bomb},
		"nested past the limit":                {"kustomization.yaml": listed, "a.yaml": sample.Service("a") + "a: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000)},
		"in File: a.yaml":                      {"kustomization.yaml": listed, "a.yaml": sample.Service("a") + "a: [\n"},
	} {
		expectRefusal(t, files.Write(t), option.Source{}, want)
	}
}

func TestNothingLeavesTheRepository(t *testing.T) {
	outside := sample.Files{"secret.yaml": sample.Service("secret"), "base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": sample.Service("a")}.Write(t)
	const chart = "apiVersion: v2\nname: a\nversion: 1.0.0\n"
	root := sample.Files{
		"directory/a.yaml": "", "overlay/kustomization.yaml": "resources: [../base]\n",
		"chart/Chart.yaml": chart, "linking/Chart.yaml": chart, "library/a.txt": "",
	}.Write(t)
	secret := filepath.Join(outside, "secret.yaml")
	link(t, secret, filepath.Join(root, "directory", "b.yaml"))
	link(t, filepath.Join(outside, "base"), filepath.Join(root, "base"))
	link(t, "../library", filepath.Join(root, "linking", "files"))
	link(t, secret, filepath.Join(root, "library", "b.txt"))
	for _, app := range []string{"directory", "overlay", "linking"} {
		expectRefusal(t, filepath.Join(root, app), option.Source{}, "leads outside the repository")
	}
	for file, want := range map[string]string{
		"../../x.yaml": "leads outside", "/../x.yaml": "leads outside", "../directory/b.yaml": "leads outside", "/base/a.yaml": "leads outside",
		secret: "no such file", "https://example.com/values.yaml": "is a URL", "$values/a.yaml": "another source",
	} {
		expectRefusal(t, filepath.Join(root, "chart"), option.Source{HelmValueFiles: []string{file}}, want)
	}
}

func TestKustomizeOptionsLeaveTheFileAsItIs(t *testing.T) {
	const kustomization = "resources: [a.yaml]\nimages:\n  - {name: registry.example.com/app, newName: registry.example.com/eu, newTag: '7'}\n"
	root := sample.Files{"Kustomization": kustomization, "a.yaml": sample.Deployment("a"), "Chart.yaml": "ignored"}.Write(t)
	for override, want := range map[string]string{
		"registry.example.com/app:2":              "registry.example.com/app:2",
		"registry.example.com/app=*:2":            "registry.example.com/eu:2",
		"registry.example.com/app=other:5000/a:*": "other:5000/a:7",
		"registry.example.com/app@sha256:abc":     "registry.example.com/app@sha256:abc",
		"unused:1":                                "registry.example.com/eu:7",
	} {
		objects, err := load(t, filepath.Join(root, "Kustomization"), option.Source{KustomizeImages: []string{override}})
		if err != nil {
			t.Fatal(err)
		}
		if got := sample.Field(objects[0], "spec", "template", "spec", "containers", "image"); got != want {
			t.Errorf("%s: got %s, want %s", override, got, want)
		}
	}
	expectRefusal(t, root, option.Source{KustomizeImages: []string{"app"}}, `"app" is not NAME:TAG`)
	if after, err := os.ReadFile(filepath.Join(root, "Kustomization")); err != nil || string(after) != kustomization {
		t.Errorf("the file is now %s, %v", after, err)
	}
}

func TestFilesOfOneDirectoryAreOneApplication(t *testing.T) {
	t.Chdir(sample.Files{"a/1.yaml": "", "a/2.yaml": "", "a/kustomization.yaml": "", "b/1.yaml": ""}.Write(t))
	got := Applications([]string{"a/1.yaml", "b/1.yaml", "b", "a/2.yaml", "a/kustomization.yaml", "-"})
	want := [][]string{{"a/1.yaml", "a/2.yaml"}, {"b/1.yaml"}, {"b"}, {"a/kustomization.yaml"}, {"-"}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyWhatArgoCDPassesOverIsLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		"replicas: 3\n": "[Service/a] <nil>", "a: b\n---\nkind: Service\n": "[Service/a] <nil>", "kind: [": "[Service/a] <nil>",
		"---\n# note\n---\n'kind': Service\n'metadata': {name: b}\n": "[Service/a Service/b] <nil>",
		"kind: Service\n---\na: b\n":                                 "b.yaml:3: not a Kubernetes object", "apiVersion: kind: metadata: [": "b.yaml:1: unreadable YAML",
	} {
		objects, err := load(t, sample.Files{"a.yaml": sample.Service("a"), "b.yaml": text}.Write(t), option.Source{})
		if got := fmt.Sprint(objects.Names(), err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestMarkersAndLinks(t *testing.T) {
	root := sample.Files{
		"folders/Kustomization/a.txt": "", "folders/Chart.yaml/a.txt": "", "folders/a.yaml": sample.Service("a"), "dangling/a.yaml": "", "loop/a.yaml": "",
		"linked/real.yaml": "resources: [a.yaml]\n", "linked/a.yaml": sample.Service("a"),
	}.Write(t)
	link(t, "nowhere", filepath.Join(root, "dangling", "kustomization.yaml"))
	link(t, "self.yaml", filepath.Join(root, "loop", "self.yaml"))
	link(t, "real.yaml", filepath.Join(root, "linked", "kustomization.yaml"))
	for app, want := range map[string]string{"folders": "[Service/a]", "dangling": "unable to find", "loop": "self.yaml", "linked": "[Service/a-z]"} {
		var options option.Source
		if app == "linked" {
			options.KustomizeBlock = "nameSuffix: -z"
		}
		if objects, err := load(t, filepath.Join(root, app), options); !strings.Contains(fmt.Sprint(objects.Names(), err), want) {
			t.Errorf("%s: got %v, %v; want %s", app, objects.Names(), err, want)
		}
	}
}

func TestASubmoduleIsPartOfItsCheckout(t *testing.T) {
	root, err := boundary.RealPath(sample.Files{
		".gitmodules": "[submodule \"a\"]\r\n\tpath = vendor/a\r\n", "vendor/a/.git": "", "vendor/a/.gitmodules": "path=\"b\"", "vendor/a/b/.git": "", "vendor/ab/.git": "",
	}.Write(t))
	if err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{"vendor/a": "", "vendor/a/b": "", "vendor/ab": "vendor/ab"} {
		if got, _ := CheckoutRoot(filepath.Join(root, dir)); got != filepath.Join(root, want) {
			t.Errorf("%s: got %s", dir, got)
		}
	}
}
