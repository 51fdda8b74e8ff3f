package manifest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/standdown/standdown/internal/sample"
)

// plainTexts are what the plain reader must take on, or renders are slow.
var plainTexts = []string{
	sample.Deployment("web", "labels: {app.kubernetes.io/name: web, tier: 'a''b'}"), sample.Rollout("web"), sample.Item(sample.Service("web")),
	"# Source: a/b.yaml\n\nkind: A # why\nlist:\n- a\n-   b: c\n    d:\n    - - e\n  # between\n-\n  f: g\nnone:\nlast: # nothing\n",
	"a: |\n  one\n\n    # two\n   \n \n# after\nb:\n- |-\n  é😀\n\n- --flag=a:b#c\n",
	"{\n  \"a\": [1, -2.5e3, true, null, {}, []],\"b\":{\"c\":\n\"\\\"\\\\\\n\\u00e9\"}\n}\n",
	"a: [True, FALSE, Null, ~, yes, 0x1F, 1_000, .5, .inf, 2024-01-02, 12:30, _, two words, http://a/b]\n\"b c\": \"\"\n5: -1\n",
}

// describeWithLines spells all that reading can see of a tree.
func describeWithLines(out *strings.Builder, n *yaml.Node) {
	fmt.Fprintf(out, "(%d %d %s %d &%s %q", n.Line, n.Kind, n.Tag, n.Style, n.Anchor, n.Value)
	for _, child := range n.Content {
		describeWithLines(out, child)
	}
	out.WriteString(")")
}

// comparePlain reports whether the plain reader took the text on.
func comparePlain(t *testing.T, text string) bool {
	t.Helper()
	root := readPlain(string(withLineFeeds([]byte(text))))
	if root == nil {
		return false
	}
	tree, err := parse([]byte(text))
	if err != nil || tree == nil {
		t.Fatalf("%q is read, but the library gives %v, %v", text, tree, err)
	}
	var got, want strings.Builder
	describeWithLines(&got, root)
	if describeWithLines(&want, tree.Content[0]); got.String() != want.String() {
		t.Fatalf("%q\n  plain: %s\nlibrary: %s", text, &got, &want)
	}
	return true
}

var fragments = []string{
	"\n", "\n", " ", "  ", "\n  ", "\n ", "- ", "-", "\n- ", ":", ": ", ":\n", "a", "a: ", "k: v\n", "#", " #", "# c\n", "\"", "'", "''", "\\", "\\u", "\\x41", "\\ud800",
	"[", "]", "{", "}", ",", "?", "? ", "|", "|-", "|+", "|2", " |\n", ">", "&a ", "*a", "!", "!!str ", "<<", "<<: ", "%", "@", "`", "---", "...", "\n...\n", "~", "null", "0",
	"\t", "\r", "\r\n", "\x00", "\x7f", "\xff", "é", "\u0085", "\u00a0", "\u2028", "\uFEFF", "\uFFFE", "items:\n", "kind: B\n", strings.Repeat("k", 1020),
}

// mutate makes a few of the slips that matter to YAML.
func mutate(random *rand.Rand, text string) string {
	for range 1 + random.IntN(3) {
		at := random.IntN(len(text) + 1)
		if random.IntN(3) == 0 {
			at = strings.LastIndexByte(text[:at], '\n') + 1
		}
		gone, added := 0, fragments[random.IntN(len(fragments))]
		if random.IntN(3) == 0 {
			gone = min(1+random.IntN(4), len(text)-at)
			added = added[:random.IntN(2)*len(added)]
		}
		text = text[:at] + added + text[at+gone:]
	}
	return text
}

// compareMutants makes sure that a fair share of them take the path under test, which compare reports.
func compareMutants(t *testing.T, texts []string, tries int, compare func(*testing.T, string) bool) {
	t.Helper()
	random, taken := rand.New(rand.NewPCG(1, 0)), 0
	for _, text := range texts {
		for range tries {
			if compare(t, mutate(random, text)) {
				taken++
			}
		}
	}
	if taken < tries {
		t.Errorf("only %d texts took the path under test", taken)
	}
}

func TestPlainReaderAgreesWithTheLibrary(t *testing.T) {
	for _, text := range plainTexts {
		if !comparePlain(t, text) {
			t.Errorf("left to the library:\n%s", text)
		}
	}
	compareMutants(t, plainTexts, 3000, comparePlain)
}

func FuzzPlainReaderAgreesWithTheLibrary(f *testing.F) {
	for _, text := range plainTexts {
		f.Add(text)
	}
	for _, entry := range awkwardEntries {
		f.Add("spec:\n  " + entry + "\n")
	}
	f.Fuzz(func(t *testing.T, text string) { comparePlain(t, text) })
}
