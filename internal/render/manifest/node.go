package manifest

import (
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

const (
	tagString = "!!str"
	tagNull   = "!!null"
	tagMerge  = "!!merge"
)

// Node is a value in an object, seen as Argo CD sees it: through aliases and merge keys, with the
// last of repeated keys. Reading what is absent gives a zero value.
type Node struct {
	value *yaml.Node
	// line is that of the value's key or, if the value is absent, of the nearest key above.
	line int
}

// Get follows a path of keys.
func (n Node) Get(path ...string) Node {
	for _, name := range path {
		key, value := lookup(n.value, name)
		if key == nil {
			return Node{line: n.line}
		}
		n = Node{value: value, line: key.Line}
	}
	return n
}

// Field returns the place of the value at a path.
func (n Node) Field(path ...string) Field {
	return Field{path: path, line: n.Get(path...).line}
}

// Exists reports whether there is a value other than null.
func (n Node) Exists() bool { return n.value != nil && n.value.Tag != tagNull }

// IsMapping reports whether the value is a mapping.
func (n Node) IsMapping() bool { return n.value != nil && n.value.Kind == yaml.MappingNode }

// IsScalar reports whether the value is a string, number or boolean.
func (n Node) IsScalar() bool { return n.Exists() && n.value.Kind == yaml.ScalarNode }

// IsSequence reports whether the value is a sequence.
func (n Node) IsSequence() bool { return n.value != nil && n.value.Kind == yaml.SequenceNode }

// Text returns a scalar as it is spelt.
func (n Node) Text() string {
	if !n.IsScalar() {
		return ""
	}
	return n.value.Value
}

// YAML returns the value as a document of its own.
func (n Node) YAML() ([]byte, error) { return encodeYAML(documentOf(n.value)) }

// Bool returns a boolean, in any of the spellings of YAML 1.1.
func (n Node) Bool() (value, ok bool) {
	ok = n.IsScalar() && n.value.Decode(&value) == nil
	return value, ok
}

// Count returns a whole number from 0 that fits a replica count, quoted or not.
func (n Node) Count() (int, bool) {
	if !n.IsScalar() {
		return 0, false
	}
	if n.value.Tag == tagString {
		count, err := strconv.ParseInt(n.value.Value, 10, 32)
		return int(count), err == nil && count >= 0
	}
	var number float64
	if n.value.Decode(&number) != nil || number < 0 || number > math.MaxInt32 || number != math.Trunc(number) {
		return 0, false
	}
	return int(number), true
}

// Items returns the elements of a sequence.
func (n Node) Items() []Node {
	if !n.IsSequence() {
		return nil
	}
	items := make([]Node, len(n.value.Content))
	for i, item := range n.value.Content {
		items[i] = Node{value: resolve(item), line: item.Line}
	}
	return items
}

// Texts returns the elements of a sequence of scalars.
func (n Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Keys returns the keys of a mapping. One that is repeated comes more than once.
func (n Node) Keys() []string {
	if !n.IsMapping() {
		return nil
	}
	var keys []string
	for entry := range slices.Chunk(n.value.Content, 2) {
		if entry[0].Tag != tagMerge {
			keys = append(keys, resolve(entry[0]).Value)
			continue
		}
		for _, source := range mergeSources(entry[1]) {
			keys = append(keys, Node{value: resolve(source)}.Keys()...)
		}
	}
	return keys
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// lookup finds a key as the YAML library of Argo CD and kubectl does: the later entry wins, even a
// merge over a key that is spelt out, and among the sources of one merge the first.
func lookup(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if key.Tag != tagMerge {
			if resolve(key).Value == name {
				return key, resolve(value)
			}
			continue
		}
		for _, source := range mergeSources(value) {
			if key, value := lookup(resolve(source), name); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}
