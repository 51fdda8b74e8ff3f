package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type action int

const (
	setField action = iota
	deleteField
	removeItem
	// setValue and addItem put a node into the List of an Envelope.
	setValue
	addItem
)

type edit struct {
	object *Object
	action action
	path   []string
	value  string
	node   *yaml.Node
}

// editor changes a tree by copying each node on the way to a change. Aliases go on pointing at the
// originals, so an edit never spreads through one.
type editor struct {
	// wrapper has the value to edit as its only child.
	wrapper *yaml.Node
	// copies are the nodes that nothing else refers to.
	copies map[*yaml.Node]bool
	// removed has, for each sequence, the items that go once no index is needed any more.
	removed map[*yaml.Node]map[*yaml.Node]bool
}

func (d *document) applyEdits() (err error) {
	if d.list != nil {
		d.body, err = d.list.text()
		return err
	}
	if len(d.edits) == 0 || d.removed {
		return nil
	}
	tree := d.tree
	if tree == nil {
		if tree, err = parse(d.asYAML()); err != nil {
			return d.syntaxError(err)
		}
	}
	e := editor{wrapper: d.wrapper(tree), copies: map[*yaml.Node]bool{}, removed: map[*yaml.Node]map[*yaml.Node]bool{}}
	for _, edit := range d.edits {
		if err := e.apply(edit); err != nil {
			return err
		}
	}
	d.edits = nil
	if len(e.copies) == 0 {
		return nil
	}
	for items, removed := range e.removed {
		items.Content = slices.DeleteFunc(items.Content, func(item *yaml.Node) bool { return removed[item] })
	}
	return d.rewrite(tree)
}

// rewrite replaces the text with that of a tree, in the same format and with the same line ends.
func (d *document) rewrite(tree *yaml.Node) (err error) {
	var text []byte
	if d.isJSON {
		text, err = encodeJSON(tree.Content[0])
	} else {
		text, err = encodeYAML(tree)
	}
	if err != nil {
		return d.errorAt(1, err)
	}
	if d.parent != nil {
		text = d.parent.list.indent(text)
	}
	if !bytes.HasSuffix(d.body, []byte("\n")) && !bytes.HasSuffix(text, []byte("\n\n")) {
		text = bytes.TrimSuffix(text, []byte("\n"))
	}
	if bytes.Contains(d.body, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if isMarker(d.body, "---") {
		d.start = []byte("---\n")
	}
	d.body = text
	return nil
}

func (e *editor) apply(edit edit) error {
	if !e.changes(edit) {
		return nil
	}
	e.wrapper.Content[0] = e.copyOf(e.wrapper.Content[0])
	n := e.wrapper.Content[0]
	var items *yaml.Node
	for _, i := range edit.object.indexes {
		items = e.child(n, "items")
		items.Content[i] = e.copyOf(items.Content[i])
		n = items.Content[i]
	}
	switch edit.action {
	case setValue:
		e.put(n, edit.path[0], edit.node)
		return nil
	case addItem:
		items = e.child(n, "items")
		if len(items.Content) == 0 {
			items.Kind, items.Tag, items.Style = yaml.SequenceNode, "", 0
		}
		items.Content = append(items.Content, edit.node)
		return nil
	case removeItem:
		if e.removed[items] == nil {
			e.removed[items] = map[*yaml.Node]bool{}
		}
		e.removed[items][n] = true
		return nil
	}
	last := len(edit.path) - 1
	for i, name := range edit.path[:last] {
		parent := Node{value: n, line: n.Line}
		n = e.child(n, name)
		if n.Kind != yaml.MappingNode {
			field := Field{path: edit.path[:i+1], line: parent.Get(name).line}
			return edit.object.Errorf(field, "%s is not a mapping", strings.Join(field.path, "."))
		}
	}
	if edit.action == deleteField {
		e.drop(n, edit.path[last], nil)
	} else {
		e.put(n, edit.path[last], stringNode(edit.value))
	}
	return nil
}

func (e *editor) changes(edit edit) bool {
	now := edit.object.within(e.wrapper.Content[0]).Get(edit.path...).value
	if edit.action == setField {
		return now == nil || now.Tag != tagString || now.Value != edit.value
	}
	return now != nil || edit.action == setValue
}

func stringNode(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagString, Value: value}
}

// copyOf returns a node that can be changed, with the same children.
func (e *editor) copyOf(n *yaml.Node) *yaml.Node {
	if e.copies[n] {
		return n
	}
	clone := *resolve(n)
	clone.Anchor, clone.Content = "", slices.Clone(clone.Content)
	clone.HeadComment, clone.LineComment, clone.FootComment = n.HeadComment, n.LineComment, n.FootComment
	e.copies[&clone] = true
	return &clone
}

// child returns the value of a key, ready to be changed. What is absent or null becomes a mapping.
func (e *editor) child(mapping *yaml.Node, name string) *yaml.Node {
	_, value := lookup(mapping, name)
	if e.copies[value] {
		return value
	}
	if value == nil || value.Tag == tagNull {
		value = &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	}
	value = e.copyOf(value)
	e.put(mapping, name, value)
	return value
}

// put makes value the only value of a key, in the place and with the comments of the last one.
func (e *editor) put(mapping *yaml.Node, name string, value *yaml.Node) {
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key, old := mapping.Content[i], mapping.Content[i+1]
		if key.Tag != tagMerge && resolve(key).Value == name {
			value.HeadComment, value.LineComment, value.FootComment = old.HeadComment, old.LineComment, old.FootComment
			mapping.Content[i+1] = value
			e.drop(mapping, name, key)
			return
		}
	}
	e.drop(mapping, name, nil)
	mapping.Content = append(mapping.Content, stringNode(name), value)
}

// drop removes each entry for a key but keep, also from what the mapping merges in. Their comments
// move to the nearest entry that stays.
func (e *editor) drop(mapping *yaml.Node, name string, keep *yaml.Node) {
	var kept []*yaml.Node
	var looseComments []string
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		if key.Tag == tagMerge {
			value = e.withoutKey(value, name)
		} else if resolve(key).Value == name && key != keep {
			looseComments = append(looseComments, key.HeadComment, key.LineComment, value.LineComment, key.FootComment, value.FootComment)
			continue
		}
		comment := joinComments(looseComments...)
		if comment != "" {
			key.HeadComment = joinComments(comment, key.HeadComment)
		}
		kept = append(kept, key, value)
		looseComments = nil
	}
	comment := joinComments(looseComments...)
	if comment != "" && len(kept) > 0 {
		key := kept[len(kept)-2]
		key.FootComment = joinComments(key.FootComment, comment)
	}
	mapping.Content = kept
}

// withoutKey returns the value of a merge key, less one key.
func (e *editor) withoutKey(merged *yaml.Node, name string) *yaml.Node {
	supplies := func(source *yaml.Node) bool {
		key, _ := lookup(resolve(source), name)
		return key != nil
	}
	if !slices.ContainsFunc(mergeSources(merged), supplies) {
		return merged
	}
	merged = e.copyOf(merged)
	if merged.Kind == yaml.MappingNode {
		e.drop(merged, name, nil)
		return merged
	}
	for i, source := range merged.Content {
		merged.Content[i] = e.withoutKey(source, name)
	}
	return merged
}

func joinComments(comments ...string) string {
	var joined strings.Builder
	for _, comment := range comments {
		if comment != "" {
			fmt.Fprintln(&joined, comment)
		}
	}
	return strings.TrimSuffix(joined.String(), "\n")
}
