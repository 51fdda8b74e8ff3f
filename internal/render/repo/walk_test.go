package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/sample"
)

func TestApplicationsAreFollowed(t *testing.T) {
	const declared = "[shop/web] [replicas-declared@web/pair.yaml]"
	web := application("web", "path: web")
	runCases(t, []checkCase{
		{name: "a file anywhere", files: sample.Files{".argo/a/web.yml": web, "web/pair.yaml": webPair}, want: "[web] " + declared, says: "(Application web)"},
		{name: "a file that is named", paths: "web.yaml", files: sample.Files{"web.yaml": web, "web/pair.yaml": webPair}, want: "[web web.yaml] " + declared},
		{name: "from a subdirectory", paths: "argo", files: sample.Files{"argo/web.yaml": web, "web/pair.yaml": webPair}, want: "[web] " + declared},
		{
			name:  "as Windows saves it, in a List",
			files: sample.Files{"web.yaml": "\uFEFF" + strings.ReplaceAll("apiVersion: v1\nkind: List\nitems:\n"+sample.Item(web), "\n", "\r\n"), "web/pair.yaml": webPair},
			want:  "[web] " + declared,
		},
		{
			name:  "a root that manages itself",
			files: sample.Files{"argo/a.yaml": web, "argo/root.yaml": application("root", "path: argo"), "web/pair.yaml": webPair},
			want:  "[root web] " + declared,
		},
		{
			name:  "a cycle",
			files: sample.Files{"a/b.yaml": application("b", "path: b"), "b/a.yaml": sample.Join(application("a", "path: a"), web), "web/pair.yaml": webPair},
			want:  "[a b web] " + declared,
		},
		{
			name: "the parent's patch decides, not the file",
			files: sample.Files{
				"argo/kustomization.yaml": "resources: [web.yaml]", "argo/web.yaml": web, "web/pair.yaml": webPair,
				"root.yaml": application("root", `path: argo, kustomize: {patches: [{target: {kind: Application}, patch: '- {op: replace, path: /spec/destination/namespace, value: eu}'}]}`),
			},
			want: "[root web] [eu/web] [replicas-declared@web/pair.yaml]",
		},
		{
			name:  "a kustomization of Applications with no parent",
			files: sample.Files{"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": web, "eu/kustomization.yaml": "resources: [../base]\nnameSuffix: -eu", "web/pair.yaml": webPair},
			want:  "[eu web-eu] " + declared,
		},
		{
			name: "source settings and override files",
			files: sample.Files{
				"a.yaml": sample.Join(application("web", "path: web, directory: {recurse: false}"), application("zero", "path: web")), "web/pair.yaml": webPair,
				"web/kustomization.yaml": "resources: [pair.yaml]", "web/.argocd-source-zero.yaml": "kustomize: {replicas: [{name: web, count: 0}]}",
			},
			want: "[web zero] [shop/web shop/web] [replicas-declared@web/pair.yaml]", says: "(Application web)",
		},
		{
			name:  "a directory block overrules a kustomization",
			files: sample.Files{"a.yaml": application("web", "path: web, directory: {include: pair.yaml}"), "web/pair.yaml": webPair, "web/kustomization.yaml": "resources: []"},
			want:  "[web] " + declared,
		},
		{
			name: "an ApplicationSet, without what git ignores",
			files: sample.Files{
				"set.yaml":         applicationSet("{git: {repoURL: '"+origin+"', directories: [{path: 'apps/*'}]}}", application("'{{path.basename}}'", "path: '{{path}}'")),
				"apps/a/pair.yaml": webPair, "apps/b/service.yaml": sample.Service("b"), "apps/tmp/pair.yaml": webPair, ".gitignore": "tmp/\n", "tmp/web.yaml": web,
			},
			want: "[a b] [shop/web] [replicas-declared@apps/a/pair.yaml]",
		},
		{
			name: "a generator's file with JSON's own escapes",
			files: sample.Files{
				"set.yaml":      applicationSet("{git: {repoURL: '"+origin+"', files: [{path: 'sites/*.json'}]}}", application("'{{name}}'", "path: '{{dir}}'")),
				"sites/eu.json": `{"name": "w\u0065b", "dir": ".\/web", "team": "\ud83d\ude80"}`, "web/pair.yaml": webPair,
			},
			want: "[web] " + declared,
		},
		{
			name:  "another checkout, and a page that quotes an Application",
			files: sample.Files{"web.yaml": web, "web/pair.yaml": webPair, "tool/.git/HEAD": "", "tool/a.yaml": application("tool", "path: x"), "docs/a.yaml": "text: |\n  " + strings.ReplaceAll(web, "\n", "\n  ")},
			want:  "[web] " + declared,
		},
		{
			name:  "files for other tools at the root",
			files: sample.Files{"web.yaml": web, "web/pair.yaml": webPair, "package.json": `{"name": "a"}`, "ci.yaml": "run: |\n  apiVersion: v1\n  kind: Pod\n  metadata: {}\n"},
			want:  "[web] " + declared,
		},
		{name: "--repo-url", options: Options{RepoURLs: []string{"ssh://git@fork.example.com:22/team/gitops/"}}, files: sample.Files{"a.yaml": sample.With(web, "git.example", "fork.example"), "web/pair.yaml": webPair}, want: "[web] " + declared},
	})
}

func TestWhatWasNotReadIsSaid(t *testing.T) {
	with := func(more sample.Files) sample.Files {
		more["argo/web.yaml"], more["web/pair.yaml"] = application("web", "path: web"), webPair
		return more
	}
	other := func(text string) sample.Files { return with(sample.Files{"argo/other.yaml": text}) }
	const rest = " web] [shop/web] [replicas-declared@web/pair.yaml]"
	foreign := sample.With(application("other", "path: web"), "https://git.example.com/team", "https://user:secret@git.example.com/others")
	runCases(t, []checkCase{
		{name: "a missing path", files: other(application("other", "path: gone")), want: "[other:failed" + rest, says: "failed: Application other (argo/other.yaml:2): the path gone is not"},
		{name: "a path outside", files: other(application("other", "path: ../..")), want: "[other:failed" + rest, says: "outside the repository"},
		{name: "a path on another branch", files: other(application("other", "path: gone, targetRevision: live")), want: "[other:not-covered" + rest, says: "revision live"},
		{name: "a wrong type", files: other(application("other", "path: [web]")), want: "[other:failed" + rest, says: "spec.source.path has to be a string"},
		{name: "a number for a value", files: other(application("other", "path: web, helm: {parameters: [{name: a, value: 1}]}")), want: "[other:failed" + rest, says: "spec.source.helm.parameters.value has to be a string"},
		{name: "no name", files: other(application("", "path: web")), want: "[:failed" + rest, says: "no metadata.name"},
		{name: "no repository", files: other(sample.With(application("other", "path: web"), origin, "")), want: "[other:not-covered" + rest, says: "repoURL is empty"},
		{name: "another repository", files: other(foreign), want: "[other:not-covered" + rest, says: "https://git.example.com/others/gitops.git is not a remote"},
		{name: "a remote chart", files: other(remoteChart("other")), want: "[other:not-covered" + rest, says: "pass --fetch"},
		{name: "another plugin", files: other(application("other", "path: web, plugin: {name: vault}")), want: "[other:not-covered" + rest, says: "the plugin vault"},
		{name: "Jsonnet", files: with(sample.Files{"a.yaml": application("other", "path: j"), "j/a.jsonnet": "{}"}), want: "[other:not-covered" + rest, says: "Jsonnet"},
		{name: "a generator that needs a cluster", files: other(applicationSet("{clusters: {}}", application("a", "path: web"))), want: "[set:not-covered" + rest, says: "clusters generator"},
		{name: "a set that generates nothing", files: other(applicationSet("{list: {elements: []}}", application("a", "path: web"))), want: "[set:not-covered" + rest},
		{name: "a broken Application", files: other(application("other", "path: [")), want: "[argo/other.yaml:failed" + rest, says: "unreadable YAML"},
		{name: "a broken one in flow style", files: other("{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {"), want: "[argo/other.yaml:failed" + rest},
		{name: "a broken set", files: other(applicationSet("{list: {", application("'{{ name }}'", "path: web"))), want: "[argo/other.yaml:failed" + rest},
		{name: "a kind in lower case", files: other(sample.With(application("other", "path: web"), "Application", "application")), want: "[argo/other.yaml:failed" + rest, says: "no such kind"},
		{name: "a template", files: other(application("{{ name }}", "path: web")), want: "[argo/other.yaml:not-covered" + rest, says: "template"},
		{
			name:  "a broken file beside an Application",
			files: with(sample.Files{"root.yaml": application("root", "path: argo"), "argo/bad.yaml": sample.Service("a") + "  a: ["}),
			want:  "[root:failed" + rest,
		},
		{
			name:  "pairs that nothing leads to",
			files: with(sample.Files{"old/pair.yaml": webPair, "k/kustomization.yaml": "resources: [pair.yaml]", "k/pair.yaml": webPair, "plain/a.yaml": deployment}),
			want:  "[k:not-covered old/pair.yaml:not-covered" + rest, says: "no Application that was read leads to it",
		},
		{
			name: "a kustomization that installs Argo CD too",
			files: with(sample.Files{"argo/kustomization.yaml": "resources: ['https://git.example.com/argo/install.yaml', web.yaml]\npatches: [{path: cm.yaml}]",
				"argo/cm.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {a: b}}"}),
			want: "[argo:partly-rendered" + rest,
		},
		{
			name:  "a kustomization of Applications that does not build",
			files: with(sample.Files{"root.yaml": application("root", "path: argo"), "argo/kustomization.yaml": "resources: [web.yaml, gone.yaml]"}),
			want:  "[root:failed" + rest, says: "gone.yaml",
		},
		{
			name: "a remote base",
			files: sample.Files{
				"a.yaml": application("web", "path: web"), "web/rollout.yaml": undrained,
				"web/kustomization.yaml": "resources: ['https://git.example.com/others/web//base?ref=v1', rollout.yaml]",
			},
			want: "[web:partly-rendered] [shop/web?] [deployment-not-rendered@web/rollout.yaml never-drained@web/rollout.yaml]", says: "pass --fetch",
		},
	})
}

func TestASubmoduleThatIsNotCheckedOutIsNotCovered(t *testing.T) {
	enter(t, sample.Files{"a.yaml": sample.Join(application("a", "path: sub"), application("b", "path: sub/b"), application("c", "path: c")), "c/d.yaml": deployment})
	if err := os.Mkdir("sub", 0o700); err != nil {
		t.Fatal(err)
	}
	report := check(t, Options{}, ".")
	if got := outline(report); got != "[a:not-covered b:not-covered c] [] []" || !strings.Contains(string(report.Coverage()), "git submodule update") {
		t.Errorf("got %s\n%s", got, report.Coverage())
	}
}

func TestReadingNothingFails(t *testing.T) {
	runCases(t, []checkCase{
		{name: "no manifest", files: sample.Files{"values.yaml": "replicas: 3"}, want: "[.:failed] [] []"},
		{name: "no file", files: sample.Files{"README.md": ""}, want: "[.:failed] [] []", says: "has no manifests"},
		{name: "an empty stream", paths: "-", options: Options{Stdin: stdin("")}, files: sample.Files{}, want: "[stdin:failed] [] []"},
		{
			name:  "only Applications, and a file for another tool",
			files: sample.Files{"root.yaml": application("root", "path: argo"), "argo/a.yaml": remoteChart("web"), "kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster"},
			want:  "[root web:not-covered .:failed] [] []", says: "no Application's manifests were read",
		},
	})
}

func stdin(text string) func() (manifest.File, error) {
	return func() (manifest.File, error) { return manifest.File{Name: StdinName, Data: []byte(text)}, nil }
}

func TestPathsWithNoApplication(t *testing.T) {
	files := sample.Files{
		"base/kustomization.yaml": "resources: [pair.yaml]", "base/pair.yaml": webPair,
		"eu/kustomization.yaml":   "resources: [../base]\nnamespace: eu\nreplicas: [{name: web, count: 0}]",
		"part/kustomization.yaml": "kind: Component\napiVersion: kustomize.config.k8s.io/v1alpha1\npatches: [{path: missing.yaml}]",
		"plain/d.yaml":            deployment, "plain/r.yaml": undrained, "plain/old/r.yaml": rollout, "values/a.yaml": "a: b",
	}
	runCases(t, []checkCase{
		{name: "outermost", files: files, want: "[eu plain plain/old:partly-rendered] [/web /web? eu/web] [deployment-not-rendered@plain/old/r.yaml never-drained@plain/r.yaml]"},
		{
			name: "each by itself", files: files, paths: "base eu plain values",
			want: "[base eu plain plain/old/r.yaml:not-covered values:not-covered] [/web /web eu/web] [replicas-declared@base/pair.yaml never-drained@plain/r.yaml]",
		},
		{
			name: "a Flux HelmRelease may have the Deployment",
			files: sample.Files{
				"web/kustomization.yaml": "resources: [release.yaml, r.yaml]", "web/r.yaml": undrained,
				"web/release.yaml": "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop}}",
			},
			want: "[shop:not-covered web] [/web?] [deployment-not-rendered@web/r.yaml never-drained@web/r.yaml]", says: "may be in HelmRelease shop",
		},
		{
			name:  "a file that its kustomization leaves out",
			files: sample.Files{"web/kustomization.yaml": "resources: [d.yaml]", "web/d.yaml": deployment, "web/r.yaml": rollout},
			want:  "[web web/r.yaml:not-covered] [] []", says: "no part of web/kustomization.yaml",
		},
		{name: "files of one directory", files: files, paths: "plain/d.yaml plain/r.yaml", want: "[plain/d.yaml] [/web] [never-drained@plain/r.yaml]"},
		{
			name: "stdin is not followed", files: files, paths: "-", options: Options{Stdin: stdin(application("a", "path: base", ignoreCount))},
			want: "[stdin:partly-rendered] [] [ignore-rule-incomplete@stdin]", says: "not followed",
		},
	})
}

func TestAChainThatGrowsEnds(t *testing.T) {
	files := sample.Files{"root.yaml": application("root", "path: '0'")}
	for i := range maxDepth + 5 {
		files[fmt.Sprint(i, "/next.txt")] = application(fmt.Sprint("level", i), fmt.Sprintf("path: '%d'", i+1))
		files[fmt.Sprint(i, "/kustomization.yaml")] = "resources: [next.txt]"
	}
	enter(t, files)
	report := check(t, Options{}, "root.yaml")
	if !strings.Contains(string(report.Coverage()), "past the limit of 20 levels") || report.Count(finding.Rendered) != maxDepth {
		t.Errorf("got %s", report.Coverage())
	}
}

func TestFetchGetsAnotherRepository(t *testing.T) {
	other := sample.Files{"web/deployment.yaml": deployment}.Write(t)
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "."}, {"commit", "--quiet", "-m", "a"}, {"tag", "v1"}, {"rm", "-rq", "web"}, {"commit", "--quiet", "-m", "b"}} {
		runGit(t, other, args...)
	}
	root := enter(t, sample.Files{
		"argo/web.yaml":   sample.With(application("web", "path: web, targetRevision: v1"), origin, "file://"+other),
		"argo/extra.yaml": application("extra", "path: extra"), "extra/rollout.yaml": rollout,
	})
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	// As in a pre-commit hook.
	t.Setenv("GIT_DIR", filepath.Join(root, ".git"))
	for fetch, want := range map[bool]string{
		false: "[extra web:not-covered] [shop/web?] [deployment-not-rendered@extra/rollout.yaml]",
		true:  "[extra web] [shop/web] [replicas-declared@argo/web.yaml]",
	} {
		if got := outline(check(t, Options{Fetch: fetch}, ".")); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	left, _ := os.ReadDir(temporary)
	if _, err := os.Stat(".git/FETCH_HEAD"); len(left) > 0 || err == nil {
		t.Errorf("it left %v behind, or fetched into the checkout", left)
	}
}

func TestAnInterruptedCheckGivesNoReport(t *testing.T) {
	enter(t, sample.Files{"a.yaml": application("web", "path: web"), "web/pair.yaml": webPair})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Check(ctx, []string{"."}, Options{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
