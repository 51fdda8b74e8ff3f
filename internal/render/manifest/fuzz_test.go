package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// describe spells a tree without its comments and positions.
func describe(out *strings.Builder, n *yaml.Node) {
	fmt.Fprintf(out, "(%d %s &%s %q", n.Kind, n.Tag, n.Anchor, n.Value)
	for _, child := range n.Content {
		describe(out, child)
	}
	out.WriteString(")")
}

func describeDocument(out *strings.Builder, tree *yaml.Node) {
	if tree != nil && tree.Content[0].Tag != tagNull {
		describe(out, tree)
	}
}

func parseWhole(text []byte) (string, error) {
	var out strings.Builder
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var tree yaml.Node
		if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
			return out.String(), nil
		} else if err != nil {
			return "", err
		}
		describeDocument(&out, &tree)
	}
}

func parseSplit(text []byte) (string, error) {
	var out strings.Builder
	for d := range split(&File{Data: text}) {
		tree, err := parse(d.asYAML())
		if err != nil {
			return "", err
		}
		describeDocument(&out, tree)
	}
	return out.String(), nil
}

// readsAsArgoCD finds where the split knowingly differs from a parser of the whole stream: anchors
// end with their document, a marker needs no space before a comment, directives and byte order marks
// go, JSON means what JSON says, and only a line feed ends a line.
func readsAsArgoCD(text string) bool {
	return strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "*\r\uFEFF\u0085\u2028\u2029") || !utf8.ValidString(text) ||
		strings.Contains(text, "---#") || strings.Contains(text, "...#") || strings.Contains(text, "%TAG")
}

func FuzzSplitAgreesWithParsingWhole(f *testing.F) {
	for _, seed := range []string{
		"a: 1\n---\nb: 2\n", "--- # c\r\na: 1\r\n...\r\n---\r\nb: |\r\n  ---\r\n", "%YAML 1.1\n---\na: 1\n...\n%YAML 1.1\n# c\n---\nb: 2",
		"--- {a: 1}\n--- !!map\nb: 2\n", "a: \"x\n%YAML 1.1\n y\"\n---\n", "----: 1\n---x: 2\n...y: 3\n", "{\"a\": 1}\n---\n{\"b\": [2]}\n",
		"a: |+\n  x\n\n---\n\n---\nb: >\n  y\n...\n# end\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += "\n"
		got, splitErr := parseSplit([]byte(text))
		want, err := parseWhole([]byte(text))
		if err != nil || readsAsArgoCD(text) {
			return
		}
		// A refusal is safe, but only a document that is a bare scalar can hide a directive from the split.
		if splitErr != nil && strings.Contains(text, "%") || strings.Contains(text, "%YAML") && !strings.Contains(want, "!!map") {
			return
		}
		if splitErr != nil || got != want {
			t.Errorf("%q\nsplit: %s, %v\nwhole: %s", text, got, splitErr, want)
		}
	})
}

// meaning is what Argo CD makes of one document.
func meaning(text string) (object map[string]any, err error) {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	err = kubeyaml.Unmarshal([]byte(text), &object)
	return object, err
}

func FuzzEditChangesNothingElse(f *testing.F) {
	for _, c := range editCases {
		f.Add(c.in)
	}
	f.Add("kind: A\nspec:\n  replicas: 1\n  " + strings.Join(awkwardEntries, "\n  ") + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := meaning(text)
		if err != nil || want["items"] != nil || strings.Contains(text, "---") || strings.Contains(text, "...") {
			return
		}
		if before, err := rewrite(text, leaveAlone); err != nil || before != text || want["kind"] == nil {
			return
		}
		if again, _ := meaning(text); !reflect.DeepEqual(again, want) {
			// Keys such as 1 and "1" collide in JSON, and which of them wins is random.
			return
		}
		out, err := rewrite(text, strip)
		if err != nil {
			if !strings.Contains(err.Error(), "is not a mapping") {
				t.Fatalf("%q: %v", text, err)
			}
			return
		}
		mapping(mapping(want, "metadata"), "labels")["managed"] = "true"
		if spec, ok := want["spec"].(map[string]any); ok {
			delete(spec, "replicas")
		}
		if got, err := meaning(out); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q\nbecame %q\n got %v, %v\nwant %v", text, out, got, err, want)
		}
		if twice := mustRewrite(t, out, strip); twice != out {
			t.Fatalf("%q\n once: %q\ntwice: %q", text, out, twice)
		}
	})
}

func mapping(parent map[string]any, key string) map[string]any {
	child, ok := parent[key].(map[string]any)
	if !ok {
		child = map[string]any{}
		parent[key] = child
	}
	return child
}
