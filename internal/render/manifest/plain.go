package manifest

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// readPlain reads JSON, and the YAML that nearly all manifests are written in, several times faster
// than the library, and returns the same tree without comments or columns. It returns nil for any other
// text, right or wrong: only the library refuses a document, and only its trees are written back.
//
// It knows mappings and sequences, scalars on one line, and literal blocks (| and |-). It does not know
// anchors, tags, merge keys, folded text or tabs. text must end with a line feed.
func readPlain(text string) *yaml.Node {
	if !hasOnlyPlainCharacters(text) {
		return nil
	}
	r := plainReader{text: text, line: 1}
	if r.seekContent(); r.indent < 0 {
		return nil
	}
	if root := r.block(-1); r.indent < 0 {
		return root
	}
	return nil
}

func hasOnlyPlainCharacters(text string) bool {
	for _, c := range text {
		if c >= ' ' && c <= '~' || c == '\n' {
			continue
		}
		if c < 0xA0 || c == '\u2028' || c == '\u2029' || c == '\uFEFF' || c >= utf8.RuneError && c <= 0xFFFF {
			return false
		}
	}
	return true
}

// maxKeyBytes is below the length past which YAML takes nothing for a key.
const maxKeyBytes = 1000

// plainReader's methods return nil, or false, for text that it leaves to the library.
type plainReader struct {
	text             string
	at, line, lineAt int
	// indent is the column at which the current line's content starts, or -1 at the end of the text.
	indent int
	// open holds the children of the collections that are not complete yet.
	open  []*yaml.Node
	depth int
	// spare has the nodes that are left of those allocated together.
	spare []yaml.Node
}

// block reads the value that starts a line or follows a dash, in a collection at the column parent.
func (r *plainReader) block(parent int) *yaml.Node {
	column := r.at - r.lineAt
	if r.atIndicator('-') {
		return r.sequence(column)
	}
	start := r.at
	if key := r.key(); key != nil {
		return r.mapping(column, key)
	}
	r.at = start
	return r.lastOnLine(parent)
}

func (r *plainReader) mapping(column int, key *yaml.Node) *yaml.Node {
	n, first := r.begin(yaml.MappingNode)
	for ; n != nil && key != nil; key = r.key() {
		var value *yaml.Node
		switch {
		case !r.endLine():
			value = r.lastOnLine(column)
		case r.indent > column || r.indent == column && r.atIndicator('-'):
			value = r.block(column)
		default:
			value = r.scalarNode("", 0)
			value.Line = key.Line
		}
		if value == nil || r.indent > column {
			return nil
		}
		if r.open = append(r.open, key, value); r.indent < column {
			return r.finish(n, first)
		}
	}
	return nil
}

func (r *plainReader) sequence(column int) *yaml.Node {
	n, first := r.begin(yaml.SequenceNode)
	for n != nil {
		if r.at++; r.endLine() && r.indent <= column {
			return nil
		}
		item := r.block(column)
		if item == nil || r.indent > column {
			return nil
		}
		if r.open = append(r.open, item); r.indent < column || !r.atIndicator('-') {
			return r.finish(n, first)
		}
	}
	return nil
}

// key reads a key of a block mapping, with its colon.
func (r *plainReader) key() *yaml.Node {
	start := r.at
	key := r.scalar(false)
	if key == nil || !r.atIndicator(':') || r.at-start > maxKeyBytes {
		return nil
	}
	r.at++
	return key
}

// lastOnLine reads a value after which only a comment may follow, and goes on to the next content.
func (r *plainReader) lastOnLine(parent int) *yaml.Node {
	if r.text[r.at] == '|' {
		return r.literal(parent)
	}
	if value := r.flow(false); value != nil && r.endLine() {
		return value
	}
	return nil
}

// flow reads a scalar, or a collection in brackets.
func (r *plainReader) flow(inFlow bool) *yaml.Node {
	kind, closer := yaml.SequenceNode, byte(']')
	if r.text[r.at] == '{' {
		kind, closer = yaml.MappingNode, '}'
	} else if r.text[r.at] != '[' {
		return r.scalar(inFlow)
	}
	n, first := r.begin(kind)
	if r.at++; n == nil {
		return nil
	}
	n.Style = yaml.FlowStyle
	for r.skipSpaceInFlow() != closer {
		if len(r.open) > first {
			if r.text[r.at] != ',' {
				return nil
			}
			r.at++
			r.skipSpaceInFlow()
		}
		if kind == yaml.MappingNode {
			start := r.at
			key := r.scalar(true)
			if key == nil || r.text[r.at] != ':' || r.at-start > maxKeyBytes {
				return nil
			}
			r.at++
			r.skipSpaceInFlow()
			r.open = append(r.open, key)
		}
		value := r.flow(true)
		if value == nil {
			return nil
		}
		r.open = append(r.open, value)
	}
	r.at++
	return r.finish(n, first)
}

func (r *plainReader) scalar(inFlow bool) *yaml.Node {
	rest := r.text[r.at:]
	switch rest[0] {
	case '"', '\'':
		return r.quoted()
	case '-', '.':
		if r.atIndicator('-') || strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "...") {
			return nil
		}
	case '\n', '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '%', '@', '`', '<':
		return nil
	}
	end := 1
	for ; ; end++ {
		c := rest[end]
		if c == '\n' || c == ':' && isSpace(rest[end+1]) || c == '#' && rest[end-1] == ' ' || inFlow && strings.IndexByte(",?[]{}", c) >= 0 {
			break
		}
	}
	value := strings.TrimRight(rest[:end], " ")
	r.at += len(value)
	return r.scalarNode(value, 0)
}

func (r *plainReader) quoted() *yaml.Node {
	rest := r.text[r.at:]
	quote, escaped := rest[0], false
	for end := 1; rest[end] != '\n'; end++ {
		switch c := rest[end]; {
		case c == '\\' && quote == '"':
			// These are the escapes that Go and YAML agree on.
			if end++; strings.IndexByte(`"\bfnrtu`, rest[end]) < 0 {
				return nil
			}
			escaped = true
		case c != quote:
		case quote == '\'' && rest[end+1] == quote:
			end++
		case quote == '\'':
			r.at += end + 1
			return r.scalarNode(strings.ReplaceAll(rest[1:end], "''", "'"), yaml.SingleQuotedStyle)
		default:
			value := rest[1:end]
			if escaped {
				var err error
				if value, err = strconv.Unquote(rest[:end+1]); err != nil {
					return nil
				}
			}
			r.at += end + 1
			return r.scalarNode(value, yaml.DoubleQuotedStyle)
		}
	}
	return nil
}

func (r *plainReader) literal(parent int) *yaml.Node {
	header, rest, _ := strings.Cut(r.text[r.at:], "\n")
	indent := leadingSpaces(rest)
	if header != "|" && header != "|-" || indent <= max(parent, 0) || rest[indent] == '\n' {
		return nil
	}
	n := r.scalarNode("", yaml.LiteralStyle)
	r.nextLine()
	var value strings.Builder
	for line := range strings.Lines(rest) {
		spaces := leadingSpaces(line)
		if spaces < indent && line[spaces] != '\n' {
			break
		}
		value.WriteString(line[min(spaces, indent):])
		r.nextLine()
	}
	if n.Value = strings.TrimRight(value.String(), "\n"); header == "|" {
		n.Value = value.String()[:len(n.Value)+1]
	}
	r.seekContent()
	return n
}

func (r *plainReader) scalarNode(value string, style yaml.Style) *yaml.Node {
	n := r.node(yaml.ScalarNode)
	n.Value, n.Style = value, style
	// No word is anything but a string, save true, false and null. The library knows the rest.
	if style != 0 || value != "" && value[0] >= 'A' && value[0] <= 'z' && len(value) != len("true") && len(value) != len("false") {
		n.Tag = tagString
	} else {
		n.Tag = n.ShortTag()
	}
	return n
}

func (r *plainReader) node(kind yaml.Kind) *yaml.Node {
	if len(r.spare) == 0 {
		r.spare = make([]yaml.Node, 16)
	}
	n := &r.spare[0]
	r.spare = r.spare[1:]
	n.Kind, n.Line = kind, r.line
	return n
}

// begin starts a collection, whose children will be those in r.open from first on.
func (r *plainReader) begin(kind yaml.Kind) (n *yaml.Node, first int) {
	if r.depth++; r.depth > maxDepth {
		return nil, 0
	}
	n = r.node(kind)
	n.Tag = n.ShortTag()
	return n, len(r.open)
}

func (r *plainReader) finish(n *yaml.Node, first int) *yaml.Node {
	n.Content = append(n.Content, r.open[first:]...)
	r.open = r.open[:first]
	r.depth--
	return n
}

func (r *plainReader) atIndicator(c byte) bool { return r.text[r.at] == c && isSpace(r.text[r.at+1]) }

// endLine skips spaces. If only a comment is left on the line, it goes on to the next content.
func (r *plainReader) endLine() bool {
	r.at += leadingSpaces(r.text[r.at:])
	if c := r.text[r.at]; c != '\n' && (c != '#' || r.text[r.at-1] != ' ') {
		return false
	}
	r.nextLine()
	r.seekContent()
	return true
}

// seekContent goes from the start of a line past blank lines and comments.
func (r *plainReader) seekContent() {
	for ; r.at < len(r.text); r.nextLine() {
		r.indent = leadingSpaces(r.text[r.at:])
		if r.at += r.indent; r.text[r.at] != '\n' && r.text[r.at] != '#' {
			return
		}
	}
	r.indent = -1
}

// skipSpaceInFlow returns the character that it stops at, which is the last line feed if there is no other.
func (r *plainReader) skipSpaceInFlow() byte {
	for {
		if r.at += leadingSpaces(r.text[r.at:]); r.text[r.at] != '\n' || r.at == len(r.text)-1 {
			return r.text[r.at]
		}
		r.nextLine()
	}
}

func (r *plainReader) nextLine() {
	r.at += strings.IndexByte(r.text[r.at:], '\n') + 1
	r.line, r.lineAt = r.line+1, r.at
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' }

func leadingSpaces[Text string | []byte](text Text) int {
	n := 0
	for n < len(text) && text[n] == ' ' {
		n++
	}
	return n
}
