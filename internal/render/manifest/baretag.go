package manifest

import (
	"bytes"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var (
	// lineBreak matches what the library counts lines by.
	lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")
	// bareTag matches the start of a value that has the tag "!", perhaps after an anchor.
	bareTag = regexp.MustCompile(`^(&\S+\s+)?!(\s|$)`)
)

// longestStart is enough of a value for an anchor and a tag.
const longestStart = 256

// keepBareTags quotes each plain value behind a bare "!". That tag makes it a string, also to Argo CD, but the
// library drops it, and would take "! 8080" for a number and write it as one.
func keepBareTags(tree *yaml.Node, text []byte) {
	if !bytes.Contains(text, []byte("! ")) && !bytes.Contains(text, []byte("!\t")) && !bytes.Contains(text, []byte("!\n")) {
		return
	}
	var lines [][]rune
	for _, line := range lineBreak.Split(string(text), -1) {
		lines = append(lines, []rune(line))
	}
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for _, child := range n.Content {
			visit(child)
		}
		if n.Kind != yaml.ScalarNode || n.Style != 0 || n.Line > len(lines) || n.Column > len(lines[n.Line-1]) {
			return
		}
		start := lines[n.Line-1][n.Column-1:]
		if bareTag.MatchString(string(start[:min(len(start), longestStart)])) {
			n.Tag, n.Style = tagString, yaml.DoubleQuotedStyle
		}
	}
	visit(tree)
}
