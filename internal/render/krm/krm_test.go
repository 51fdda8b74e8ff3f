package krm

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/sample"
	"github.com/standdown/standdown/transform"
)

const (
	head      = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n"
	withHooks = "functionConfig:\n  apiVersion: standdown/v1alpha1\n  kind: Standdown\n  spec:\n    hook-image: a\n    hook-pod-template:\n      spec: {priorityClassName: 'no'}\n"
	// bystander has what a YAML library is apt to change in writing it back.
	bystander = `apiVersion: v1
kind:   ConfigMap
metadata: {name: queries, annotations: {}, labels: }
data:
  folded: >
    sum(
      failed_total
    )
  kept: |+
    text

  leading: |2
      spaces
  merged: {<<: {a: b}}
`
)

func run(t *testing.T, input string) (string, error) {
	t.Helper()
	function, ok := Recognise(transform.Input{Name: "stdin", Data: []byte(input)})
	if !ok {
		t.Fatalf("not recognised:\n%s", input)
	}
	result, err := function.Run(func(string) string { return "" }, nil)
	return string(result.Manifests), err
}

// answer runs the function, and reads what it says as Kustomize does.
func answer(t *testing.T, input string) (sample.Objects, framework.Results) {
	t.Helper()
	out, err := run(t, input)
	if err != nil {
		t.Fatal(err)
	}
	reader := kio.ByteReader{Reader: strings.NewReader(out)}
	if _, err := reader.Read(); err != nil || reader.WrappingKind != kio.ResourceListKind {
		t.Fatalf("Kustomize reads no ResourceList: %v\n%s", err, out)
	}
	var list struct{ Results framework.Results }
	if err := yaml.Unmarshal([]byte(out), &list); err != nil {
		t.Fatal(err)
	}
	return sample.Read(t, []byte(out)), list.Results
}

func items(documents ...string) string {
	text := "items:\n"
	for _, document := range documents {
		text += sample.Item(document)
	}
	return text
}

func TestWhatNeedsNoEditKeepsItsBytes(t *testing.T) {
	for _, input := range []string{head + items(bystander), head + "items: []\n", head + "items:\n", head} {
		if out, err := run(t, input); err != nil || out != input {
			t.Errorf("%s\nbecame:\n%s%v", input, out, err)
		}
	}
	out, err := run(t, head+items(sample.Deployment("web"), bystander, sample.Rollout("web"))+withHooks)
	if err != nil || !strings.Contains(out, sample.Item(bystander)) {
		t.Errorf("beside a pair it became:\n%s%v", out, err)
	}
}

func TestEverySpellingOfAResourceListGetsTheSameAnswer(t *testing.T) {
	warned := sample.With(sample.Rollout("api", "annotations: {internal.config.kubernetes.io/path: api.yaml}"), "progressively", "never")
	list := items(sample.Deployment("web"), sample.Rollout("web"), bystander, sample.Deployment("api"), warned)
	clean := head + list + withHooks
	want, wantResults := answer(t, clean)
	if got := sample.Field(want.OfKind("Job")[0], "spec", "template", "spec", "priorityClassName"); got != "no" {
		t.Errorf("the pod template gave %s", got)
	}
	if got, want := want.Get(t, "ConfigMap", "queries"), sample.Read(t, []byte(bystander))[0]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if len(wantResults) != 2 || wantResults[0].File.Path != "api.yaml" || wantResults[1].Message != HooksNotice {
		t.Errorf("the results are %v", wantResults)
	}
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, input := range map[string]string{
		"the items last":           withHooks + head + strings.TrimSuffix(list, "\n"),
		"the items indented":       head + strings.ReplaceAll(strings.TrimSuffix(list, "\n"), "\n", "\n    ") + "\n" + withHooks,
		"CRLF":                     "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":                   utf16,
		"empty documents":          "# a\n---\n---\n" + clean + "...\n---\nnull\n---\n",
		"earlier results":          head + "results:\n- message: old\n" + list + withHooks,
		"JSON":                     string(asJSON),
		"flow style":               "# flow\n" + string(asJSON),
		"an alias of another item": strings.Replace(sample.With(clean, "kind: Deployment", "kind: &k Deployment"), "\n  kind: Deployment", "\n  kind: *k", 1),
		"an alias in the config":   sample.With(clean, "metadata:", "metadata: &m", "  spec:\n    hook-image: a", "  metadata: *m\n  spec:\n    <<: {hook-image: a}"),
		"an object after the List": strings.Replace(clean, sample.Item(warned), "", 1) + "---\n" + warned,
	} {
		t.Run(name, func(t *testing.T) {
			got, results := answer(t, input)
			if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(results, wantResults) {
				t.Errorf("got %v and %v\nwant %v and %v", got.Names(), results, want.Names(), wantResults)
			}
		})
	}
}

func TestASecondRunReplacesTheHooks(t *testing.T) {
	clean := head + items(sample.Deployment("web"), sample.Rollout("web")) + withHooks
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{clean, string(asJSON)} {
		once, _ := run(t, input)
		if twice, err := run(t, once); err != nil || twice != once {
			t.Errorf("once:\n%s\ntwice:\n%s%v", once, twice, err)
		}
		if isJSON := input[0] == '{'; isJSON != json.Valid([]byte(once)) {
			t.Errorf("the answer is in another format:\n%s", once)
		}
	}
}

func TestObjectsAfterAnEmptyListBecomeItsItems(t *testing.T) {
	for _, list := range []string{"", "items:\n", "items: []\n"} {
		got, _ := answer(t, head+list+"---\n"+sample.Join(sample.Service("a"), sample.Service("b")))
		if !slices.Equal(got.Names(), []string{"Service/a", "Service/b"}) {
			t.Errorf("%q: got %v", list, got.Names())
		}
	}
}

func TestBadResourceListsAreRefused(t *testing.T) {
	for input, want := range map[string]string{
		head + "items:\n  kind: A\n":                                                       "items are not a list",
		head + items(sample.Service("a"), "kind: A\na: b: c\n"):                            "stdin:14: unreadable YAML",
		head + "functionConfig: {apiVersion: v1, kind: ConfigMap, data: [mode]}\n":         "data is not a mapping",
		head + "items:\n- kind: A\n  a: \"one\nfunctionConfig: {}\nb: two\"\n":             "where it reads as the field functionConfig",
		head + "functionConfig: {apiVersion: standdown/v1alpha1, kind: Standdown, a: b}\n": "unknown field a",
	} {
		if out, err := run(t, input); out != "" || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %q, %v; want %s", input, out, err, want)
		}
	}
}

func TestOtherInputIsNoCall(t *testing.T) {
	for _, input := range []string{"", "# ResourceList\n", "kind: List\n" + items(head), sample.Service("ResourceList") + "---\n" + head, head + "items: ["} {
		if _, ok := Recognise(transform.Input{Data: []byte(input)}); ok {
			t.Errorf("recognised:\n%s", input)
		}
	}
}
