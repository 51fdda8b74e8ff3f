package rewrite

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// blankLine is the comment that stands in for a blank line: the YAML library keeps comments, but no blank lines.
const blankLine = "#standdown:blank"

// layout is how a person has indented a document.
type layout struct {
	indent int
	// compact is set if a list's dashes stand under its key.
	compact bool
}

// layoutOf also marks the blank lines in the tree.
func layoutOf(tree *yaml.Node, text []byte) layout {
	var l layout
	var sawList bool
	var lastLine int
	lines := strings.Split(string(text), "\n")
	mark := func(n *yaml.Node) {
		// The index of the line above the node and its comment. Line counts from 1.
		above := n.Line - 2 - strings.Count(n.HeadComment, "\n") - min(len(n.HeadComment), 1)
		if n.Line > lastLine && above > 0 && above < len(lines) && strings.TrimSpace(lines[above]) == "" {
			n.HeadComment = joinComments(blankLine, n.HeadComment)
		}
		lastLine = n.Line
	}
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		if n.Style&yaml.FlowStyle != 0 {
			return
		}
		for i, child := range n.Content {
			isBlock := child.Style&yaml.FlowStyle == 0 && child.Anchor == ""
			switch {
			case n.Kind == yaml.DocumentNode:
			case n.Kind == yaml.SequenceNode || i%2 == 0:
				mark(child)
			case isBlock && child.Kind == yaml.MappingNode && l.indent == 0:
				l.indent = child.Column - n.Content[i-1].Column
			case isBlock && child.Kind == yaml.SequenceNode && !sawList:
				l.compact = child.Column == n.Content[i-1].Column
				sawList = true
			}
			visit(child)
		}
	}
	visit(tree)
	return l
}

func (l layout) encode(n *yaml.Node) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(max(l.indent, 2))
	if l.compact {
		encoder.CompactSeqIndent()
	}
	if err := encoder.Encode(n); err != nil {
		return nil, err
	}
	var out []byte
	for line := range bytes.Lines(encoded.Bytes()) {
		if string(bytes.TrimSpace(line)) != blankLine {
			out = append(out, line...)
		} else if len(out) > 0 && !bytes.HasSuffix(out, []byte("\n\n")) {
			out = append(out, '\n')
		}
	}
	return out, nil
}

// withOriginalSpacing gives lines back the spaces before their comment and at their end, which the library tidies.
// That keeps them out of the diff, and yamllint wants two spaces before a comment.
func withOriginalSpacing(encoded, original []byte) (out []byte) {
	spellings := map[string][]string{}
	for line := range strings.Lines(string(original)) {
		tidied := strings.TrimRight(line, " \n")
		code, comment, found := strings.Cut(tidied, " #")
		if found && strings.TrimSpace(code) != "" {
			tidied = strings.TrimRight(code, " ") + " #" + comment
		}
		spellings[tidied+"\n"] = slices.Compact(append(spellings[tidied+"\n"], strings.TrimSuffix(line, "\n")+"\n"))
	}
	for line := range strings.Lines(string(encoded)) {
		// Spaces count in block text, so a line that was spelt in several ways stays as it is.
		if ways := spellings[line]; len(ways) == 1 {
			line = ways[0]
		}
		out = append(out, line...)
	}
	return out
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func mapping(entries ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: entries}
}

func indexOf(n *yaml.Node, key string) int {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// get does not go through aliases, since an edit would spread through them.
func get(n *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		i := indexOf(n, key)
		if i < 0 {
			return nil
		}
		n = n.Content[i+1]
	}
	return n
}

func textOf(n *yaml.Node, key string) string {
	if value := get(n, key); value != nil {
		return withoutAliases(value).Value
	}
	return ""
}

func remove(n *yaml.Node, name string) (key, value *yaml.Node) {
	if i := indexOf(n, name); i >= 0 {
		key, value = n.Content[i], n.Content[i+1]
		n.Content = slices.Delete(n.Content, i, i+2)
	}
	return key, value
}

// withoutAliases returns a copy that can stand alone.
func withoutAliases(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return withoutAliases(n.Alias)
	}
	whole := *n
	whole.Anchor, whole.Content = "", nil
	if whole.Tag == "!!merge" {
		// The library would spell the tag out.
		whole.Tag = ""
	}
	for _, child := range n.Content {
		whole.Content = append(whole.Content, withoutAliases(child))
	}
	return &whole
}

func joinComments(a, b string) string { return strings.Trim(a+"\n"+b, "\n") }
