package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const jsonSpace = " \t\r\n"

// splitJSON yields a document as it is, or one document for each object if it is a run of JSON
// objects, which kubectl and Argo CD accept with no separator between them.
func splitJSON(d *document, yield func(*document) bool) bool {
	ends := jsonObjectEnds(d.body)
	if len(ends) == 0 {
		return yield(d)
	}
	at, line := 0, d.line
	for i, end := range ends {
		text := d.body[at:end]
		part := &document{file: d.file, line: line, body: respellForYAML(text), isJSON: true}
		if i == 0 {
			part.start, part.opensFile = d.start, d.opensFile
		}
		if i == len(ends)-1 {
			part.end = d.end
		}
		if !yield(part) {
			return false
		}
		at, line = end, line+countLines(text)
	}
	return true
}

// jsonObjectEnds returns the offset after each value and its white space, or nothing unless all of text is JSON.
func jsonObjectEnds(text []byte) []int {
	if !bytes.HasPrefix(bytes.TrimLeft(text, jsonSpace), []byte("{")) {
		return nil
	}
	var ends []int
	decoder := json.NewDecoder(bytes.NewReader(text))
	for decoder.Decode(&struct{}{}) == nil && len(ends) <= maxDocuments {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], jsonSpace)
		ends = append(ends, len(text)-len(rest))
	}
	n := len(ends)
	// Past the limit the rest was not read, and splitAll refuses the file.
	if n == 0 || (n <= maxDocuments && ends[n-1] < len(text)) {
		return nil
	}
	return ends
}

// notYAML matches what JSON allows in a string and YAML does not. It also matches an escaped
// backslash, so that the second half of one never starts an escape.
var notYAML = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|[\x7f-\x9f\x{2028}\x{2029}]`)

// respellForYAML returns JSON that means the same to a reader of YAML, which is what reads it once
// it is one document of several.
func respellForYAML(text []byte) []byte {
	// The expression takes longer than parsing does, and seldom finds anything.
	hasEscape := bytes.Contains(text, []byte(`\/`)) || bytes.Contains(text, []byte(`\ud`)) || bytes.Contains(text, []byte(`\uD`))
	needsEscape := func(c rune) bool { return (c >= 0x7f && c <= 0x9f) || c == '\u2028' || c == '\u2029' }
	if !hasEscape && !bytes.ContainsFunc(text, needsEscape) {
		return text
	}
	return notYAML.ReplaceAllFunc(text, func(match []byte) []byte {
		var meaning string
		if string(match) == `\\` || json.Unmarshal([]byte(`"`+string(match)+`"`), &meaning) != nil {
			return match
		}
		if match[0] == '\\' {
			return []byte(meaning)
		}
		return fmt.Appendf(nil, `\u%04x`, []rune(meaning)[0])
	})
}

// encodeJSON writes a tree that was read from JSON, keeping the order of its keys.
func encodeJSON(root *yaml.Node) ([]byte, error) {
	var compact, indented bytes.Buffer
	quoter := json.NewEncoder(&compact)
	quoter.SetEscapeHTML(false)
	if err := writeJSON(&compact, quoter, root); err != nil {
		return nil, err
	}
	if err := json.Indent(&indented, compact.Bytes(), "", "  "); err != nil {
		return nil, err
	}
	return append(respellForYAML(indented.Bytes()), '\n'), nil
}

func writeJSON(out *bytes.Buffer, quoter *json.Encoder, n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		if n.Tag == tagString {
			return quoter.Encode(n.Value)
		}
		out.WriteString(n.Value)
		return nil
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out.WriteByte(brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			out.WriteByte(separators[i%2])
		}
		if err := writeJSON(out, quoter, child); err != nil {
			return err
		}
	}
	return out.WriteByte(brackets[1])
}
