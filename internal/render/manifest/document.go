package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is one document of a file, or one item of a List that is cut. start and end are its marker
// lines, where it has them, or the white space around an item of JSON.
type document struct {
	file             *File
	line             int
	start, body, end []byte
	edits            []edit
	// unreadable is the error of reading it, which in an optional file need not fail the render.
	unreadable error
	// list is set if the document is a List that is cut, and parent on each of its items.
	list   *list
	parent *document
	// tree is kept only where it is known to be needed again.
	tree *yaml.Node

	// hasContent is false for a document of only comments, and hasObject also for one that is no manifest.
	hasContent, hasObject bool

	opensFile, isJSON, removed bool
}

// asYAML returns the text for a reader of YAML, which may refuse the tabs that JSON is indented with.
func (d *document) asYAML() []byte {
	if d.isJSON {
		return bytes.ReplaceAll(d.body, []byte("\t"), []byte("  "))
	}
	return d.body
}

// hasDash reports whether the text is that of an item with its dash, which makes it a sequence of one.
func (d *document) hasDash() bool { return d.parent != nil && !d.isJSON }

// wrapper returns the node of the document's tree whose only child is the document's value.
func (d *document) wrapper(tree *yaml.Node) *yaml.Node {
	if d.hasDash() {
		return tree.Content[0]
	}
	return tree
}

// withLineFeeds ends each line with a line feed, the last one too, as Argo CD and kubectl do.
func withLineFeeds(text []byte) []byte {
	if bytes.Contains(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	return text
}

// parse returns the document node, or nil if there are only comments.
func parse(text []byte) (*yaml.Node, error) {
	if len(bytes.Trim(text, " \r\n")) == 0 {
		return nil, nil
	}
	var tree, second yaml.Node
	text = withLineFeeds(text)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&tree)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = decoder.Decode(&second)
	if err == nil {
		return nil, errors.New("a document separator does not follow a line feed; save the file with LF or CRLF line ends")
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	keepBareTags(&tree, text)
	return &tree, nil
}

// value returns the document's value, which is null if there are only comments. It keeps no tree.
func (d *document) value() (*yaml.Node, error) {
	if d.tree != nil {
		return d.tree.Content[0], nil
	}
	tree, err := parse(d.asYAML())
	if err != nil {
		return nil, d.syntaxError(err)
	}
	return cmp.Or(tree, emptyTree).Content[0], nil
}

var emptyTree = documentOf(&yaml.Node{Kind: yaml.ScalarNode, Tag: tagNull})

// keepTree parses the document, checks its limits and keeps the tree.
func (d *document) keepTree() error {
	tree, err := parse(d.asYAML())
	if err != nil {
		return d.syntaxError(err)
	}
	d.tree = cmp.Or(tree, emptyTree)
	if line, err := inspect(d.root().value, 1, len(d.body)); err != nil {
		return d.errorAt(line, err)
	}
	return nil
}

// root returns the value of a document whose tree is kept.
func (d *document) root() Node { return Node{value: d.tree.Content[0], line: d.tree.Content[0].Line} }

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
