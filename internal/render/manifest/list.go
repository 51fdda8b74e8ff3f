package manifest

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// list is a List whose items are worked on as the documents of a stream are: side by side, each with
// a tree of its own, and each keeping its bytes unless it is edited.
type list struct {
	head, tail, margin []byte
	items              []*document
	// frame is the List with one empty item in the place of all.
	frame *document
}

// itemLevel is how deep an item is nested: in a sequence, in the List.
const itemLevel = 3

var errNotAnItem = errors.New("the text is not one item")

// cutList returns nil unless the document is a List whose own fields can be read without its items.
func cutList(d *document) *list {
	c, ok := cut(d)
	if !ok {
		return nil
	}
	standIn := []byte("{}")
	if !d.isJSON {
		standIn = slices.Concat(c.margin, []byte("- {}\n"))
	}
	frame := &document{file: d.file, line: d.line, body: slices.Concat(c.head, standIn, c.tail), isJSON: d.isJSON}
	if frame.keepTree() != nil || hasAnchor(frame.tree) {
		return nil
	}
	line := 1 + countLines(c.head)
	items := frame.root().Get("items").Items()
	if len(items) != 1 || items[0].line != line {
		return nil
	}
	l := &list{head: c.head, tail: c.tail, margin: c.margin, frame: frame, items: make([]*document, len(c.items))}
	line += d.line - 1
	for i, item := range c.items {
		line += countLines(item.before)
		l.items[i] = &document{file: d.file, parent: d, line: line, start: item.before, body: item.text, end: item.after, isJSON: d.isJSON}
		line += countLines(item.text) + countLines(item.after)
	}
	return l
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }

// readItems returns what view makes of the objects among the items.
func readItems[T any](l *list, view func(*Object, Node) (T, error)) ([]T, error) {
	outer, err := l.frame.identify(l.frame.root(), Object{})
	if err != nil {
		return nil, err
	}
	views := make([][]T, len(l.items))
	err = forEach(l.items, func(i int, item *document) error {
		root, err := item.value()
		if err != nil {
			return err
		}
		if item.hasDash() {
			if root.Kind != yaml.SequenceNode || len(root.Content) != 1 {
				return errNotAnItem
			}
			root = root.Content[0]
		}
		if _, err := inspect(root, itemLevel, len(item.body)); err != nil || root.Tag == tagNull {
			return err
		}
		return item.visitObjects(Node{value: root, line: root.Line}, outer.itemIn(item), collect(&views[i], view))
	})
	return slices.Concat(views...), err
}

// add puts one more item at the end, written in the manner of the last.
func (l *list) add(value *yaml.Node) error {
	last := l.items[len(l.items)-1]
	item := &document{file: last.file, parent: last.parent, line: last.line, start: last.start, body: last.body, isJSON: last.isJSON}
	if item.hasDash() {
		value = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{value}}
	}
	l.items = append(l.items, item)
	return item.rewrite(documentOf(value))
}

// indent moves the text of an item from the start of the line to the margin.
func (l *list) indent(text []byte) []byte {
	var out []byte
	for line := range bytes.Lines(text) {
		// In JSON the first line's margin is part of the white space before the item.
		if line[0] != '\n' && (out != nil || !l.frame.isJSON) {
			out = append(out, l.margin...)
		}
		out = append(out, line...)
	}
	return out
}

// text applies the edits of the frame and of the items, and returns the List.
func (l *list) text() ([]byte, error) {
	if len(l.frame.edits) > 0 {
		if err := l.frame.applyEdits(); err != nil {
			return nil, err
		}
		c, ok := cut(l.frame)
		if !ok {
			return nil, l.frame.errorAt(1, errCannotWrite)
		}
		l.head, l.tail = c.head, c.tail
	}
	if err := forEach(l.items, func(_ int, item *document) error { return item.applyEdits() }); err != nil {
		return nil, err
	}
	parts := [][]byte{l.head}
	endLine := func() {
		if !bytes.HasSuffix(parts[len(parts)-1], []byte("\n")) {
			parts = append(parts, []byte("\n"))
		}
	}
	for _, item := range l.items {
		switch {
		case item.removed:
		case item.hasDash():
			endLine()
			parts = append(parts, item.body)
		case len(parts) > 1:
			parts = append(parts, []byte(","), item.start, item.body, item.end)
		default:
			parts = append(parts, item.start, item.body, item.end)
		}
	}
	if !l.frame.isJSON && len(parts) == 1 {
		parts = append(parts, []byte("  []\n"))
	} else if !l.frame.isJSON && len(l.tail) > 0 {
		endLine()
	}
	return bytes.Join(append(parts, l.tail), nil), nil
}
