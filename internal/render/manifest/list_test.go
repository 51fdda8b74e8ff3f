package manifest

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/sample"
)

// editByKind strips each A, and removes each Gone.
func editByKind(o *Object) {
	switch o.Kind {
	case "A":
		strip(o)
	case "Gone":
		o.Remove()
	}
}

const strippedJSON = "{\n  \"kind\": \"A\",\n  \"metadata\": {\n    \"labels\": {\n      \"managed\": \"true\"\n    }\n  }\n}"

var strippedItem = sample.Item("kind: A\n" + labelled)

func indentedBy(margin, text string) string {
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin) + "\n"
}

var listCases = []struct{ name, in, want string }{
	{
		"the other items and the List's own fields keep their bytes",
		"kind:   List\nitems: # all\n\n- kind:   B\n  a: >\n      b\n       c\n- kind:   A\n-   {kind:   B}\n- null\nmetadata:   {}\n",
		"kind:   List\nitems: # all\n\n- kind:   B\n  a: >\n      b\n       c\n" + strippedItem + "-   {kind:   B}\n- null\nmetadata:   {}\n",
	},
	{
		"an item keeps its margin, and the kind may come last",
		"items:\n    - kind: A\n    - kind: B\nkind: List\n",
		"items:\n" + indentedBy("    ", strippedItem) + "    - kind: B\nkind: List\n",
	},
	{
		"comments go with the item below, and blank lines with the text above",
		"kind: List\nitems:\n- kind: B\n  a: |+\n    # text\n\n# gone\n- kind: Gone\n# stays\n- kind: A\n# end\n",
		"kind: List\nitems:\n- kind: B\n  a: |+\n    # text\n\n# stays\n" + strippedItem + "# end\n",
	},
	{"a List with no item left is still one", "items:\n- kind: Gone\nkind: List\n", "items:\n  []\nkind: List\n"},
	{
		"CRLF and no final newline",
		"kind: List\r\nitems:\r\n- kind: A\r\n- kind: B",
		"kind: List\r\nitems:\r\n" + strings.ReplaceAll(strippedItem, "\n", "\r\n") + "- kind: B",
	},
	{
		"a typed List, with an anchor inside an item and a nested List",
		"kind: AList\nitems:\n- spec: {replicas: &n 1, surge: *n}\n- kind: List\n  items:\n  - kind: Gone\n  - kind: B\n",
		"kind: AList\nitems:\n" + sample.Item("spec: {surge: &n 1}\n"+labelled) + "- kind: List\n  items:\n  - kind: B\n",
	},
	{
		"JSON",
		"{\n\t\"items\": [\n\t\t{\"kind\": \"Gone\"},\n\t\t{\"kind\":  \"B\", \"a\": \"],\"} ,\n\t\t{\"kind\": \"A\"}\n\t],\n\t\"kind\": \"List\"\n}\n",
		"{\n\t\"items\": [\n\t\t{\"kind\":  \"B\", \"a\": \"],\"} ,\n" + indentedBy("\t\t", strippedJSON) + "\t],\n\t\"kind\": \"List\"\n}\n",
	},
	{"JSON with no item left", `{"kind":"List","items":[{"kind":"Gone"},{"kind":"Gone"}]}`, `{"kind":"List","items":[]}`},
}

// uncuttableLists look as if they could be cut at each dash or comma.
var uncuttableLists = []string{
	"kind: List\nitems:\n- &a {kind: A, spec: {replicas: 1}}\n- {<<: *a, kind: B}\n",
	"x: &k List\nitems:\n- kind: &k A\nkind: *k\n",
	"kind: List\nitems:\n- kind: B\n  a: \"one\n- kind: A\n  b: two\"\n",
	"kind: List\nitems:\n- kind: B\n  a: \"one\nkind: AList\nb: two\"\n",
	"kind: A\na: 'one\nitems:\n- kind: Gone\nb: two'\n",
	"kind: List\nitems:\n- kind: Gone\nitems:\n- kind: A\n",
	"kind: List\nitems:\n- kind: Gone\n<<: {items: [{kind: A}]}\n",
	"kind: List\nitems:\n- kind: Gone\r- kind: A\n",
	`{"kind": "List", "items": [{"kind": "Gone"}], "it\u0065ms": [{"kind": "A"}]}`,
}

func TestAListIsEditedItemByItem(t *testing.T) {
	for _, c := range listCases {
		t.Run(c.name, func(t *testing.T) {
			if got := mustRewrite(t, c.in, editByKind); got != c.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.want)
			}
		})
	}
}

func TestABrokenItemIsRefusedWhereverItIs(t *testing.T) {
	for _, broken := range []string{"- a: b: c\n", "- {kind: B, ~: 1}\n", "- {}\n", "- text\n", "\t- kind: B\n"} {
		for before := range 3 {
			text := "kind: List\nitems:\n" + strings.Repeat("- {kind: B}\n", before) + broken + strings.Repeat("- {kind: B}\n", 2-before)
			if _, err := rewrite(text, leaveAlone); err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("in.yaml:%d:", 3+before)) {
				t.Errorf("%q: got %v", text, err)
			}
		}
	}
}

func TestAnItemIsNestedAsDeepAsInItsList(t *testing.T) {
	for levels, refused := range map[int]bool{maxDepth - 3: false, maxDepth - 2: true} {
		nested := strings.Repeat("[", levels) + strings.Repeat("]", levels)
		for _, text := range []string{"kind: AList\nitems:\n- a: " + nested, `{"kind": "AList", "items": [{"a": ` + nested + "}]}"} {
			if _, err := rewrite(text, leaveAlone); isLimit(err) != refused {
				t.Errorf("%d levels in %.20q: got %v", levels, text, err)
			}
		}
	}
}

// outcome is all that can be seen of reading and editing a text.
type outcome struct {
	objects  []string
	meanings []any
	refused  bool
}

// readAndEdit also reports whether a List was cut. With whole, the library parses each document in one piece.
func readAndEdit(text string, whole bool) (result outcome, wasCut bool) {
	refused := outcome{refused: true}
	documents, err := splitAll([]File{{Data: []byte(text)}})
	for _, d := range documents {
		if whole && d.keepTree() != nil {
			return refused, false
		}
	}
	if err != nil {
		return refused, false
	}
	type seen struct {
		object *Object
		as     string
	}
	stream, objects, err := readAll(&Stream{documents: documents}, func(o *Object, n Node) (seen, error) {
		var as strings.Builder
		fmt.Fprint(&as, o.APIVersion, o, o.Position(n.Field()), o.Position(n.Field("spec", "replicas")), len(o.Text()))
		describe(&as, n.value)
		return seen{o, as.String()}, nil
	})
	if err != nil {
		return refused, false
	}
	for _, s := range objects {
		result.objects = append(result.objects, s.as)
		wasCut = wasCut || s.object.document.parent != nil
		editByKind(s.object)
	}
	if _, err := stream.Bytes(); err != nil {
		return refused, wasCut
	}
	for _, d := range stream.documents {
		object, err := meaning(string(d.asYAML()))
		result.meanings = append(result.meanings, object, err == nil)
	}
	return result, wasCut
}

func compareCut(t *testing.T, text string) (wasCut bool) {
	t.Helper()
	got, wasCut := readAndEdit(text, false)
	if want, _ := readAndEdit(text, true); !reflect.DeepEqual(got, want) {
		// Keys such as 1 and "1" collide in JSON, and which of them wins is random.
		for range 20 {
			if again, _ := readAndEdit(text, true); !reflect.DeepEqual(again, want) {
				return false
			}
		}
		t.Fatalf("%q\n  cut: %+v\nwhole: %+v", text, got, want)
	}
	return wasCut
}

func listTexts() []string {
	texts := []string{"kind: List\nitems:\n" + sample.Item("kind: A\nspec:\n  replicas: 1\n  "+strings.Join(awkwardEntries, "\n  ")+"\n") + "- kind: B\n"}
	for _, c := range listCases {
		texts = append(texts, c.in)
	}
	return append(texts, uncuttableLists...)
}

func TestCuttingAgreesWithParsingWhole(t *testing.T) {
	for _, text := range uncuttableLists {
		if got, wasCut := readAndEdit(text, false); wasCut || got.refused {
			t.Errorf("%q: cut is %t, and refused %t", text, wasCut, got.refused)
		}
	}
	compareMutants(t, listTexts(), 250, compareCut)
}

func FuzzCuttingAgreesWithParsingWhole(f *testing.F) {
	for _, text := range listTexts() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { compareCut(t, text) })
}
