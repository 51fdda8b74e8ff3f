package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/standdown/standdown/internal/sample"
)

// kindsAndLines parses files, and returns KIND@LINE for each object with the stream's text.
func kindsAndLines(files ...File) (found []string, out []byte, err error) {
	stream, found, err := Parse(files, func(o *Object, n Node) (string, error) {
		return fmt.Sprintf("%s@%d", o.Kind, o.Position(n.Field("kind")).Line), nil
	})
	if err != nil {
		return nil, nil, err
	}
	out, err = stream.Bytes()
	return found, out, err
}

func TestStreamsAsPeopleSaveThem(t *testing.T) {
	const same = "the input"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("kind: A\r\n---\r\nkind: B\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, in, objects, out string }{
		{"empty", "", "", same},
		{"empty documents", "# a\n---\n\n--- # b\nkind: A\n---\t\nnull\n---\nkind: B\n---", "A@5 B@9", same},
		{"end markers", "kind: A\n...\n# c\n---\nkind: B\n... # end\n# after\n", "A@1 B@5", same},
		{"no separator after an end marker", "kind: A\n...\nkind: B\n", "A@1 B@3", "kind: A\n...\n---\nkind: B\n"},
		{"markers in scalars", "kind: A\na: |\n  ---\n  ...\nb: \"x\n  --- y\"\n", "A@1", same},
		{"comment against the separator", "kind: A\n---# b\nkind: B\n", "A@1 B@3", same},
		{"directives", "%YAML 1.2\n---\nkind: A\n...\n%TAG ! tag:example.com,2000:\n---\nkind: B\n", "A@3 B@7", "---\nkind: A\n...\n---\nkind: B\n"},
		{"CRLF", "kind: A\r\n---\r\nkind: B", "A@1 B@3", same},
		{"byte order marks of joined files", "\uFEFFkind: A\n---\n\uFEFFkind: B\n\uFEFF---\nkind: C\n", "A@1 B@3 C@5", "kind: A\n---\nkind: B\n---\nkind: C\n"},
		{"UTF-16", utf16, "A@1 B@3", "kind: A\r\n---\r\nkind: B\r\n"},
		{"JSON", "{\n\t\"kind\": \"A\"\n}", "A@2", same},
		{"JSON lines", "{\"kind\":\"A\"}\n{\"kind\":\"B\"}\n", "A@1 B@2", "---\n{\"kind\":\"A\"}\n---\n{\"kind\":\"B\"}\n"},
		{"JSON among YAML", "kind: A\n---\n\t{\n\t\"kind\": \"B\", \"a\": \"\\/\"}\n", "A@1 B@4", "kind: A\n---\n  {\n  \"kind\": \"B\", \"a\": \"/\"}\n"},
		{"nested and typed Lists", "kind: List\nitems:\n- kind: A\n- kind: BList\n  items:\n  - metadata: {}\n", "A@3 B@6", same},
		{"the last kind wins", "kind: A\nkind: B\n", "B@2", same},
	} {
		t.Run(c.name, func(t *testing.T) {
			found, out, err := kindsAndLines(File{Data: []byte(c.in)})
			if c.out == same {
				c.out = c.in
			}
			if err != nil || strings.Join(found, " ") != c.objects || string(out) != c.out {
				t.Fatalf("got %v, %q, %v\nwant %s, %q", found, out, err, c.objects, c.out)
			}
			if read := sample.Read(t, out); len(read) != len(found) {
				t.Errorf("Argo CD reads %v, not %v", read.Names(), found)
			}
		})
	}
}

func TestFilesAreSeparated(t *testing.T) {
	_, out, err := kindsAndLines(File{Data: []byte("kind: A")}, File{Data: []byte("# b\n")}, File{Data: []byte("---\nkind: C\n")}, File{Data: []byte(`{"kind":"D"}`)})
	if want := "kind: A\n---\n# b\n---\nkind: C\n---\n{\"kind\":\"D\"}"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestJoinedFilesDoNotStartAsJSON(t *testing.T) {
	for _, first := range []string{`{"kind":"A"}`, "\n {\"kind\":\"A\"}\n"} {
		_, out, err := kindsAndLines(File{}, File{Data: []byte(first)}, File{Data: []byte("---\nkind: B\n")})
		if err != nil || yaml.IsJSONBuffer(out) || len(sample.Read(t, out)) != 2 {
			t.Errorf("got %q, %v", out, err)
		}
		if again := mustRewrite(t, string(out), leaveAlone); again != string(out) {
			t.Errorf("%q became %q", out, again)
		}
	}
}

func TestBadInputNamesItsPlaceAndCause(t *testing.T) {
	bomb := "kind: A\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	nested := func(levels int) string { return strings.Repeat("[", levels) + "x" + strings.Repeat("]", levels) }
	for _, c := range []struct{ name, in, want string }{
		{"syntax", "kind: A\n---\nkind: B\nmetadata:\n  name: b\nspec:\n\ta: 1\n", "in.yaml:7: B b: unreadable YAML: found character"},
		{"tabs", "kind: A\na:\n\tb: c\n", "indent with spaces"},
		{"a no-break space", "kind:\u00a0A\na: b\n", "no-break space"},
		{"a fence", "```yaml\nkind: A\n```\n", "Markdown fence"},
		{"the first of two", "kind: A\na: b: c\n---\nkind: B\nd: e: f\n", "in.yaml:2: unreadable YAML"},
		{"text after the end", "{kind: A}\nb: c\n", "unreadable YAML"},
		{"truncated JSON", `{"kind": "A", "b": [`, "unreadable YAML"},
		{"not UTF-8", "kind: A\nb: caf\xe9 au lait\n", "UTF-8"},
		{"an anchor of another document", "kind: A\na: &a 1\n---\nkind: B\nb: *a\n", "in.yaml:4: unreadable YAML: unknown anchor"},
		{"carriage returns alone", "kind: A\r---\rkind: B\r", "LF or CRLF"},
		{"no kind", "kind: A\n---\nreplicas: 3\n", "in.yaml:3: not a Kubernetes object: it has no kind"},
		{"a sequence", "- kind: A\n", "expected a mapping"},
		{"a scalar in a List", "kind: List\nitems:\n- a\n", "in.yaml:3: not a Kubernetes object"},
		{"a template", "kind: A\nreplicas: {{ .Values.count }}\n", "in.yaml:2: a key is a mapping"},
		{"a merge of a scalar", "kind: A\n<<: 1\n", "in.yaml:2: a merge key"},
		{"an alias of itself", "kind: A\na: &a [*a]\n", "&a contains an alias of itself"},
		{"alias expansion", bomb, errAliasExpansion.Error()},
		{"nesting", "kind: A\na: " + nested(maxDepth), errTooDeep.Error()},
		{"nesting past the library's limit", "kind: A\na: " + nested(20_000), errTooDeep.Error()},
		{"nesting through an alias", "kind: A\na: &a " + nested(150) + "\nb: " + strings.Replace(nested(150), "x", "*a", 1), errTooDeep.Error()},
		{"document size", "kind: A\na: " + strings.Repeat("x", maxDocumentBytes), errDocumentTooLarge.Error()},
		{"documents", strings.Repeat("---\n", maxDocuments+1), errTooManyDocuments.Error()},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := rewrite(c.in, leaveAlone); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
	mustRewrite(t, "kind: A\na: "+nested(maxDepth-2), leaveAlone)
}

func TestOptionalFilesFollowArgoCDsRule(t *testing.T) {
	for text, skipped := range map[string]bool{
		"replicas: 3\n":                          true,
		"a: {{ broken\n":                         true,
		"- a\n---\nkind: B\n":                    true,
		"kind: B\n---\nreplicas: 3\n":            false,
		"apiVersion: v1\nkind: B\nmetadata: {\n": false,
		"{\"kind\": \"B\"}\n]\n":                 false,
		"kind: B\r---\rkind: C\r":                false,
	} {
		found, out, err := kindsAndLines(File{Data: []byte("kind: A\n")}, File{Name: "x.yaml", Data: []byte(text), Optional: true})
		if skipped && (err != nil || !slices.Equal(found, []string{"A@1"}) || string(out) != "kind: A\n") {
			t.Errorf("%q: got %v, %q, %v; want it skipped", text, found, out, err)
		}
		if !skipped && (err == nil || !strings.HasPrefix(err.Error(), "x.yaml:")) {
			t.Errorf("%q: got %v; want it refused", text, err)
		}
	}
}

func TestAnOptionalFileIsNotSkippedForWhatTheViewRefuses(t *testing.T) {
	refusal := errors.New("refused")
	for _, text := range []string{`{"kind": "A"}`, "kind: A\n", "%YAML 1.1\n---\nkind: A\n", "kind: List\nitems:\n- kind: A\n"} {
		_, _, err := Parse([]File{{Data: []byte(text), Optional: true}}, func(*Object, Node) (bool, error) { return false, refusal })
		if !errors.Is(err, refusal) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestLookupAgreesWithArgoCD(t *testing.T) {
	for _, spec := range []string{
		"{<<: {v: 1}, v: 2}", "{v: 1, <<: {v: 2}}", "{<<: [{v: 1}, {v: 2}]}", "{<<: {v: 1}, <<: {v: 2}}", "{<<: {<<: {v: 3}}}", `{v: 1, "<<": {v: 2}}`,
		"{v: 010}", "{v: 0x10}", "{v: 1_0}", "{v: 3.0}", "{v: +3}", "{v: 1e2}",
	} {
		text := []byte("kind: A\nspec: " + spec)
		_, got, err := Parse([]File{{Data: text}}, func(_ *Object, n Node) (string, error) {
			count, _ := n.Get("spec", "v").Count()
			return fmt.Sprint(count), nil
		})
		if want := sample.Field(sample.Read(t, text)[0], "spec", "v"); err != nil || got[0] != want {
			t.Errorf("%s: got %v, %v; Argo CD reads %s", spec, got, err, want)
		}
	}
}
