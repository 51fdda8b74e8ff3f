package appset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/sample"
)

var repository = sample.Files{
	"apps/shop/a.yaml": "", "apps/My_Blog/a.yaml": "", "apps/old/a.yaml": "", "apps/.hidden/a.yaml": "", "apps/shop/deep/a.yaml": "",
	"envs/eu/config.json":      "\uFEFF{\"cluster\": {\"name\": \"eu\", \"size\": 3}, \"zones\": [\"a\"]}",
	"envs/us/west/config.json": `[{"cluster": {"name": "us1", "size": 1}}, {"cluster": {"name": "us2", "size": 2}}]`,
	"envs/eu/apps.yaml":        "apps:\r\n  - name: shop\r\n  - name: blog\r\n",
}

func expand(t *testing.T, spec string) ([]*argocd.Application, error) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{metadata: {namespace: argocd}, spec: {" + spec + "}}"))
	if err != nil {
		t.Fatal(err)
	}
	apps, problems := Expand(t.Context(), data, func(string, string) (Tree, error) {
		return Tree{repository.Write(t), slices.Sorted(maps.Keys(repository))}, nil
	})
	return apps, errors.Join(problems...)
}

func TestGenerators(t *testing.T) {
	const dirs = "{git: {directories: [{path: apps/old, exclude: true}, {path: 'apps/*'}]}}"
	for _, c := range []struct {
		name, generators, template, want string
		goTemplate                       bool
	}{
		{"list", "{list: {elements: [{a: b, values: {c: d}}], elementsYaml: '[{a: e}]'}}", "{{a}}-{{ values.c }}", "b-d e-{{ values.c }}", false},
		{"list", "{list: {elements: [{a: [b], c: 1}]}}", "{{ first .a | upper }}{{ .c }}{{ .d }}", "B1<no value>", true},
		{"directories", dirs, "{{path}}:{{path[0]}}:{{path.basename}}:{{path.basenameNormalized}}", "apps/My_Blog:apps:My_Blog:my-blog apps/shop:apps:shop:shop", false},
		{"directories", dirs, "{{ .path.path }}:{{ index .path.segments 0 }}:{{ .path.basenameNormalized }}", "apps/My_Blog:apps:my-blog apps/shop:apps:shop", true},
		{"a star crosses slashes", "{git: {files: [{path: 'envs/*.json'}]}}", "{{cluster.name}}{{cluster.size}}:{{path.basename}}:{{path.filename}}", "eu3:eu:config.json us11:west:config.json us22:west:config.json", false},
		{"files", "{git: {pathParamPrefix: p, values: {v: '{{ .p.path.path }}'}, files: [{path: '**/confi[a-z].js?n'}, {path: envs/us, exclude: true}]}}", "{{ .cluster.name }}{{ first .zones }}:{{ .values.v }}", "eua:envs/eu", true},
		{"prefix and values", "{git: {pathParamPrefix: p, values: {v: '{{p.path[1]}}'}, directories: [{path: apps/shop}]}}", "{{values.v}}:{{p.path}}", "shop:apps/shop", false},
		{"matrix", "{matrix: {generators: [{list: {elements: [{e: eu}, {e: us}]}}, {git: {files: [{path: 'envs/{{e}}/*.json'}]}}]}}", "{{e}}-{{cluster.name}}", "eu-eu us-us1 us-us2", false},
		{"the first of a matrix wins", "{matrix: {generators: [{list: {elements: [{m: {a: first}}]}}, {list: {elements: [{m: {a: second, b: both}}]}}]}}", "{{ .m.a }}-{{ .m.b }}", "first-both", true},
		{"a list from a file", "{matrix: {generators: [{git: {files: [{path: envs/eu/apps.yaml}]}}, {list: {elementsYaml: '{{ .apps | toJson }}'}}]}}", "{{ .name }}", "shop blog", true},
		{"merge", "{merge: {mergeKeys: [k], generators: [{list: {elements: [{k: a, v: old}, {k: b, v: old}]}}, {list: {elements: [{k: b, v: new}, {k: c, v: new}]}}]}}", "{{k}}{{v}}", "aold bnew", false},
		{"merge with false", "{merge: {mergeKeys: [k], generators: [{list: {elements: [{k: a, m: {v: true, w: 1}}]}}, {list: {elements: [{k: a, m: {v: false}}]}}]}}", "{{ .m.v }}{{ .m.w }}", "false1", true},
		{"selector", "{git: {files: [{path: '*.json'}]}, selector: {matchLabels: {path.basename: west}, matchExpressions: [{key: cluster.size, operator: NotIn, values: ['1']}, {key: zones.0, operator: DoesNotExist}]}}", "{{ .cluster.name }}", "us2", true},
		{"functions", "{list: {elements: [{b: 'Feat/A_long..name'}]}}", `{{ normalize .b }},{{ slugify 9 .b }},{{ slugify 9 false .b }},{{ (fromYaml "a: b").a }}`, "feat-a-long..name,feat-a,feat-a-lo,b", true},
	} {
		t.Run(fmt.Sprint(c.name, "/", c.goTemplate), func(t *testing.T) {
			apps, err := expand(t, fmt.Sprintf("goTemplate: %t, generators: [%s], template: {metadata: {name: %q}}", c.goTemplate, c.generators, c.template))
			var names []string
			for _, app := range apps {
				names = append(names, app.Metadata.Name)
			}
			if got := strings.Join(names, " "); err != nil || got != c.want {
				t.Errorf("got %s, %v\nwant %s", got, err, c.want)
			}
		})
	}
}

func TestTemplatesAreLayered(t *testing.T) {
	apps, err := expand(t, `goTemplate: true,
  generators: [{list: {elements: [{name: a}], template: {spec: {project: '', source: {path: 'own/{{ .name }}'}}}}}],
  template: {metadata: {name: '{{ .name }}', namespace: other}, spec: {project: kept, destination: {name: c, namespace: old},
    syncPolicy: {syncOptions: [A]}, source: {repoURL: u, path: shared, helm: {valuesObject: {'{{ .name }}': 1}}}}},
  templatePatch: 'spec: {project: lost, destination: {name: null, namespace: {{ .name }} }, syncPolicy: {syncOptions: [B]}}'`)
	if err != nil {
		t.Fatal(err)
	}
	s := apps[0].Spec
	got := fmt.Sprintln(apps[0].Metadata.Namespace, s.Project, s.Destination, s.SyncPolicy.SyncOptions, s.Source.RepoURL, s.Source.Path, string(s.Source.Helm))
	if want := "argocd kept {  a} [B] u own/a {\"valuesObject\":{\"a\":1}}\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestProblems(t *testing.T) {
	const good = "{list: {elements: [{a: good}]}}"
	many := "{list: {elementsYaml: '[" + strings.Repeat("{},", 101) + "]'}}"
	for _, c := range []struct {
		spec, want string
		apps       int
		notCovered bool
	}{
		{"generators: [{clusters: {}}, " + good + "]", "generator 1: the clusters generator needs", 1, true},
		{"generators: [{matrix: {generators: [" + good + ", {pullRequest: {}}]}}]", "needs a forge", 0, true},
		{"generators: [" + good + ", " + good + "]", "two Applications are named", 2, false},
		{"generators: [{list: {elements: [{a: 1}]}}]", "a is not a string", 0, false},
		{"generators: [{lists: {}}]", "no generator is called [lists]", 0, false},
		{"generators: [{matrix: {generators: [" + good + ", {list: {elements: [{a: other}]}}]}}]", "give a two values", 0, false},
		{"generators: [{merge: {mergeKeys: [b], generators: [{list: {elements: [{a: b}, {a: c}]}}, " + good + "]}}]", "twice", 0, false},
		{"generators: [{matrix: {generators: [" + many + ", " + many + "]}}]", "limit of 10000", 0, false},
		{"generators: [{list: {elements: [{a: b}]}, selector: {matchExpressions: [{key: a, operator: in}]}}]", "not an operator", 0, false},
		{"goTemplate: true, goTemplateOptions: [strict], generators: [" + good + "]", "is not an option", 0, false},
		{"goTemplate: true, goTemplateOptions: [missingkey=error], generators: [" + good + "], templatePatch: '{{ .b }}'", `no entry for key "b"`, 0, false},
		{"goTemplate: true, generators: [" + good + `], templatePatch: '{{ env "HOME" }}'`, `"env" not defined`, 0, false},
		{"goTemplate: true, generators: [" + good + `], templatePatch: '{{ range 1000000000 }}endless text{{ end }}'`, "limit of 2 MiB", 0, false},
	} {
		apps, err := expand(t, c.spec+", template: {metadata: {name: app}}")
		if !strings.Contains(fmt.Sprint(err), c.want) || len(apps) != c.apps || errors.As(err, new(finding.Gap)) != c.notCovered {
			t.Errorf("%.100s: got %d Applications and %v; want %d and %s", c.spec, len(apps), err, c.apps, c.want)
		}
	}
}
