package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is one document of a file. start and end are its marker lines, where it has them.
type document struct {
	file             *File
	line             int
	start, body, end []byte
	edits            []edit
	unreadable       error

	opensFile, hasContent, isJSON, removed bool
}

// asYAML returns the text for a reader of YAML, which may refuse the tabs that JSON is indented with.
func (d *document) asYAML() []byte {
	if d.isJSON {
		return bytes.ReplaceAll(d.body, []byte("\t"), []byte("  "))
	}
	return d.body
}

// parse returns the document node, or nil if there are only comments.
func parse(text []byte) (*yaml.Node, error) {
	if len(bytes.Trim(text, " \r\n")) == 0 {
		return nil, nil
	}
	// Argo CD and kubectl read line by line and end each with a line feed, the last one too.
	if bytes.Contains(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if text[len(text)-1] != '\n' {
		text = append(slices.Clip(text), '\n')
	}
	var tree, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); err == nil {
		return nil, errors.New("a document separator does not follow a line feed; save the file with LF or CRLF line ends")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &tree, nil
}

// read parses the document and visits its objects.
func (d *document) read(visit func(*Object, Node) error) error {
	tree, err := parse(d.asYAML())
	if err != nil {
		return d.syntaxError(err)
	}
	if tree == nil {
		return nil
	}
	root := Node{value: tree.Content[0], line: tree.Content[0].Line}
	if d.hasContent = root.Exists() || root.value.Value != ""; !root.Exists() {
		return nil
	}
	if line, err := inspect(root.value, len(d.body)); err != nil {
		return d.errorAt(line, err)
	}
	return d.visitObjects(root, Object{document: d}, visit)
}

// visitObjects takes anything with a sequence of items for a List, as Argo CD does. o has the
// place of n, and the type that it has unless it says otherwise.
func (d *document) visitObjects(n Node, o Object, visit func(*Object, Node) error) error {
	if !n.IsMapping() {
		return d.errorAt(n.line, errors.New("not a Kubernetes object: expected a mapping with apiVersion and kind"))
	}
	if kind := n.Get("kind").Text(); kind != "" {
		o.Kind, o.APIVersion = kind, n.Get("apiVersion").Text()
	}
	if o.Kind == "" {
		return d.errorAt(n.line, errors.New("not a Kubernetes object: it has no kind"))
	}
	items := n.Get("items")
	if !items.isSequence() {
		o.Name, o.Namespace = n.Get("metadata", "name").Text(), n.Get("metadata", "namespace").Text()
		return visit(&o, n)
	}
	for i, item := range items.Items() {
		inner := Object{
			APIVersion: o.APIVersion, Kind: strings.TrimSuffix(o.Kind, "List"),
			document: d, indexes: append(slices.Clip(o.indexes), i),
		}
		if !item.Exists() {
			continue
		}
		if err := d.visitObjects(item, inner, visit); err != nil {
			return err
		}
	}
	return nil
}

var (
	syntaxErrorParts = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	kindLine         = regexp.MustCompile(`(?m)^kind: *["']?(\w+)`)
	nameLine         = regexp.MustCompile(`(?m)^metadata:\s*\n(?: .*\n)*? {1,4}name: *["']?([\w.-]+)`)
)

func (d *document) syntaxError(err error) error {
	parts := syntaxErrorParts.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	if strings.HasPrefix(parts[2], "exceeded max depth") {
		return d.errorAt(max(line, 1), errTooDeep)
	}
	cause := "unreadable YAML: " + parts[2]
	// These come with pasted text, and the library does not name them.
	switch {
	case bytes.Contains(d.body, []byte(":\u00a0")):
		cause += "; a colon is followed by a no-break space"
	case !d.isJSON && bytes.Contains(d.body, []byte("\n\t")):
		cause += "; indent with spaces, not tabs"
	case bytes.Contains(d.body, []byte("```")):
		cause += "; remove the Markdown fence (```)"
	}
	return d.errorAt(max(line, 1), errors.New(cause))
}

// errorAt names the object as far as the text of a broken document gives it away.
func (d *document) errorAt(line int, cause error) error {
	at := Position{d.file.Name, d.line + line - 1}
	head := d.body[:min(len(d.body), 4096)]
	kind, name := kindLine.FindSubmatch(head), nameLine.FindSubmatch(head)
	if kind == nil || name == nil {
		return fmt.Errorf("%s: %w", at, cause)
	}
	return fmt.Errorf("%s: %s %s: %w", at, kind[1], name[1], cause)
}
