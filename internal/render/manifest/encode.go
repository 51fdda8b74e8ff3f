package manifest

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errCannotWrite = errors.New("the document cannot be written back with its meaning intact; simplify its YAML")

// encodeYAML writes an edited tree. The library can put a comment where it breaks the text, so text
// with comments or line breaks in values is read back, and the meaning is kept before the comments.
func encodeYAML(tree *yaml.Node) ([]byte, error) {
	for _, comments := range []bool{true, false} {
		w := writer{comments: comments, anchors: map[string]*yaml.Node{}}
		prepared := w.prepare(tree, false)
		var text bytes.Buffer
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if w.compact {
			encoder.CompactSeqIndent()
		}
		if err := errors.Join(encoder.Encode(prepared), encoder.Close()); err != nil {
			return nil, err
		}
		if !w.needsReadBack {
			return text.Bytes(), nil
		}
		if again, err := parse(text.Bytes()); err == nil && again != nil && sameMeaning(prepared, again) {
			return text.Bytes(), nil
		}
	}
	return nil, errCannotWrite
}

// writer turns an edited tree into one that the library writes faithfully.
type writer struct {
	comments bool
	// anchors has the value that each name stands for at this point of the text.
	anchors map[string]*yaml.Node
	// compact is whether the author puts a sequence's dashes directly below its key.
	compact bool
	// needsReadBack is set if there is anything that the library might get wrong.
	needsReadBack bool
}

func (w *writer) prepare(n *yaml.Node, inFlow bool) *yaml.Node {
	// An edit can remove an anchored value or repeat it. The first use that is left defines it.
	target := resolve(n)
	out := *target
	if target.Anchor != "" {
		w.needsReadBack = true
		if w.anchors[target.Anchor] == target {
			out = yaml.Node{Kind: yaml.AliasNode, Value: target.Anchor}
		}
		w.anchors[target.Anchor] = target
	}
	out.HeadComment, out.LineComment, out.FootComment = "", "", ""
	if w.comments && n.HeadComment+n.LineComment+n.FootComment != "" {
		out.HeadComment, out.LineComment, out.FootComment = n.HeadComment, n.LineComment, n.FootComment
		w.needsReadBack = true
	}
	if out.Kind == yaml.ScalarNode {
		w.prepareScalar(&out, inFlow)
	}
	inFlow = inFlow || out.Style&yaml.FlowStyle != 0
	out.Content = slices.Clone(out.Content)
	for i, child := range out.Content {
		out.Content[i] = w.prepare(child, inFlow)
		if out.Kind == yaml.MappingNode && i%2 == 1 && !inFlow {
			w.prepareEntry(out.Content[i-1], out.Content[i])
		}
	}
	return &out
}

func (w *writer) prepareEntry(key, value *yaml.Node) {
	if len(value.Content) == 0 || value.Style&yaml.FlowStyle != 0 {
		// The library would write the key's comment, and then the value on a line of its own.
		if value.LineComment == "" {
			key.LineComment, value.LineComment = "", key.LineComment
		}
		return
	}
	if key.LineComment == "" {
		key.LineComment, value.LineComment = value.LineComment, ""
	}
	if value.Anchor != "" && key.LineComment != "" {
		// The library would write the anchor after the comment, at the start of a line.
		key.HeadComment, key.LineComment = joinComments(key.HeadComment, key.LineComment), ""
	}
	if value.Kind == yaml.SequenceNode && value.Column == key.Column {
		w.compact = true
	}
}

func (w *writer) prepareScalar(n *yaml.Node, inFlow bool) {
	tagged := n.Style & yaml.TaggedStyle
	switch {
	case n.Tag == tagMerge && tagged == 0:
		// The library would spell the tag out.
		n.Tag = ""
	case n.Tag == tagNull && n.Value == "" && inFlow:
		// The library would write an empty string.
		n.Value = "null"
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.ContainsAny(n.Value, "\n\r\u0085\u2028\u2029"):
		w.needsReadBack = true
		// The library folds some text wrongly, and miscounts the indentation of a block that starts with white space.
		n.Style = tagged | yaml.LiteralStyle
		if strings.TrimLeft(n.Value, " \t\n") != n.Value || strings.HasSuffix(n.Value, "\n\n") ||
			strings.ContainsAny(n.Value, "\u0085\u2028\u2029") || n.Value == "" {
			n.Style = tagged | yaml.DoubleQuotedStyle
		}
	}
}

func sameMeaning(a, b *yaml.Node) bool {
	if a.Kind != b.Kind || a.Value != b.Value || a.Anchor != b.Anchor {
		return false
	}
	// A timestamp may gain quotes, and is a string to Kubernetes either way.
	if a.Kind == yaml.ScalarNode && a.Tag != "" && a.Tag != "!!timestamp" && a.Tag != b.Tag {
		return false
	}
	return slices.EqualFunc(a.Content, b.Content, sameMeaning)
}
