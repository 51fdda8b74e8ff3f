package manifest

import (
	"reflect"
	"strings"
	"testing"
)

const labelled = "metadata:\n  labels:\n    managed: \"true\"\n"

var editCases = []struct{ name, in, want string }{
	{
		"comments stay, also those of the field that goes",
		"# head\nkind: A # kind\nspec:\n  # above\n  replicas: 3 # beside\n  paused: true\n",
		"# head\nkind: A # kind\nspec:\n  # above\n  # beside\n  paused: true\n" + labelled,
	},
	{
		"a null becomes a mapping",
		"kind: A\nmetadata:\n  labels: # none yet\n  name: a\n",
		"kind: A\nmetadata:\n  labels: # none yet\n    managed: \"true\"\n  name: a\n",
	},
	{
		"a boolean becomes a string",
		"kind: A\nmetadata:\n  labels:\n    managed: true\n",
		"kind: A\n" + labelled,
	},
	{
		"every copy of a key goes, also in a copy of its parent",
		"kind: A\nspec: {replicas: 1}\nspec:\n  replicas: 2\n  a: b\n  \"replicas\": 3\n",
		"kind: A\nspec:\n  a: b\n" + labelled,
	},
	{
		"an anchor that is edited moves to its first alias",
		"kind: A\nmetadata:\n  labels: &l {a: b}\nspec:\n  replicas: &n 3\n  selector: *l\n  again: *l\n  surge: *n\n",
		"kind: A\nmetadata:\n  labels: {a: b, managed: \"true\"}\nspec:\n  selector: &l {a: b}\n  again: *l\n  surge: &n 3\n",
	},
	{
		"an alias that is edited becomes a copy",
		"kind: A\nselector: &l\n  a: b\nmetadata:\n  labels: *l\n",
		"kind: A\nselector: &l\n  a: b\nmetadata:\n  labels:\n    a: b\n    managed: \"true\"\n",
	},
	{
		"a merged field goes, also from behind one that is spelt out",
		"kind: A\nx: &x {replicas: 1, a: 1}\nz: &z {<<: *x, b: 2}\nspec:\n  <<: [*z, {c: 3}]\n  replicas: 4\n",
		"kind: A\nx: &x {replicas: 1, a: 1}\nz: &z {<<: *x, b: 2}\nspec:\n  <<: [{<<: {a: 1}, b: 2}, {c: 3}]\n" + labelled,
	},
	{
		"a merged mapping is copied before it is edited",
		"kind: A\nx: &x\n  name: a\n  labels: {a: b}\nmetadata:\n  <<: *x\n",
		"kind: A\nx: &x\n  name: a\n  labels: {a: b}\nmetadata:\n  <<:\n    name: a\n  labels: {a: b, managed: \"true\"}\n",
	},
	{
		"an anchor that is defined twice keeps both meanings",
		"kind: A\na: &n 1\nspec:\n  replicas: &n 2\nb: *n\n",
		"kind: A\na: &n 1\nspec: {}\nb: &n 2\n" + labelled,
	},
	{"dashes stay below their key", "kind: A\nlist:\n- a\n", "kind: A\nlist:\n- a\n" + labelled},
	{"dashes stay indented", "kind: A\nlist:\n  - a\n", "kind: A\nlist:\n  - a\n" + labelled},
	{"CRLF stays", "kind: A\r\n# c\r\nb: |\r\n  x\r\n", strings.ReplaceAll("kind: A\n# c\nb: |\n  x\n"+labelled, "\n", "\r\n")},
	{"no final newline", "kind: A\nmetadata: {}\nb: |\n  x", "kind: A\nmetadata: {labels: {managed: \"true\"}}\nb: |\n  x"},
	{"content on the separator's line", "--- {kind: A}\n...\n", "---\n{kind: A, metadata: {labels: {managed: \"true\"}}}\n...\n"},
	{
		"JSON stays JSON, in its order",
		`{"kind":"A","spec":{"replicas":1,"z":[1e3,null,"<\/\ud83d\ude00\\/>"]},"metadata":null}` + "\n",
		"{\n  \"kind\": \"A\",\n  \"spec\": {\n    \"z\": [\n      1e3,\n      null,\n      \"</😀\\\\/>\"\n    ]\n  },\n" +
			"  \"metadata\": {\n    \"labels\": {\n      \"managed\": \"true\"\n    }\n  }\n}\n",
	},
	{"nothing to change keeps the bytes", "kind:   A\nmetadata:\n     labels: {managed:   'true'}\n", "kind:   A\nmetadata:\n     labels: {managed:   'true'}\n"},
}

func TestEdits(t *testing.T) {
	for _, c := range editCases {
		t.Run(c.name, func(t *testing.T) {
			if got := mustRewrite(t, c.in, strip); got != c.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.want)
			}
		})
	}
}

// awkwardEntries are indented by two, and mean different things in YAML 1.1 and 1.2 or trip the encoder.
var awkwardEntries = []string{
	"a: yes", `b: "yes"`, "c: 'off'", "on: n", "d: 0644", `e: "0644"`, "f: 0o17", "g: 1_000", "h: 12:30:45", "i: 1e3", `j: "1e3"`,
	"k: 2024-01-02", "l: ~", "m:", "o: {p: , q: [r, ~]}", "s: !!str 5", "t: 12345678901234567890", "u: =", "v: 1.10", "w: 😀",
	"x: >\n    folded\n      indented\n    text\n\n    again", "z: |+\n    kept\n", "aa: |2\n      leading", "ab: |2-\n    \ttab",
	"ac:\n    - |2\n        leading in a list", "ad: |\n    trailing \n    space", "ae: plain\n    over two lines", "af: 'one\n\n    two'",
	"ag: [a, # comment\n    b]", "ah: # comment\n    {a: b}", "ai: &anchor # comment\n    a: b", "aj: !!binary aGk=", "ak: >-\n    one\n    line",
	"al: {at: 2024-01-02T03:04:05Z, url: https://example.com/a}", "am:\n    - # comment\n      a: b\n    # between\n    - c # beside", "an: | # comment\n    text",
	"ao: &a # comment\n    - b", "ap: {a: b} # comment", "aq: [\n    a, # one\n    b # two\n  ] # three", "ar: # comment", "as:\n    # only a comment",
}

func TestEditedDocumentKeepsTheMeaningOfItsValues(t *testing.T) {
	for _, entry := range awkwardEntries {
		kept := "kind: A\n# stays\nspec:\n  " + entry + "\n"
		out := mustRewrite(t, kept+"  replicas: 1\n", strip)
		got, err := meaning(out)
		want, wantErr := meaning(kept + labelled)
		if err != nil || wantErr != nil || !reflect.DeepEqual(got, want) || strings.Count(out, "#") != strings.Count(kept, "#") {
			t.Errorf("%s\nbecame:\n%s\n got %v, %v\nwant %v, %v", entry, out, got, err, want, wantErr)
		}
	}
}

func TestEditsInAListReachOnlyTheirItem(t *testing.T) {
	in := "kind: List\nitems:\n  - {kind: Gone}\n  - &a {kind: A, spec: {replicas: 1}}\n  - kind: BList\n    items:\n      - {<<: *a, kind: B}\n      - {spec: {replicas: 2}}\n"
	got := mustRewrite(t, in, func(o *Object) {
		switch o.Kind {
		case "Gone":
			o.Remove()
		case "B":
			o.Delete("spec", "replicas")
		}
	})
	want := "kind: List\nitems:\n  - &a {kind: A, spec: {replicas: 1}}\n  - kind: BList\n    items:\n      - {<<: {kind: A}, kind: B, spec: {}}\n      - {spec: {}}\n"
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestEditBelowAScalarIsRefused(t *testing.T) {
	_, err := rewrite("---\nkind: A\nmetadata:\n  name: a\n  labels: [x]\n", strip)
	if want := "in.yaml:5: A a: metadata.labels is not a mapping"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
