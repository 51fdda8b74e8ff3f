package manifest

import (
	"bytes"
	"iter"
	"regexp"
)

var (
	byteOrderMark = []byte("\uFEFF")
	directive     = regexp.MustCompile(`^%(YAML[ \t]+\d+\.\d+|TAG[ \t]+!\S*[ \t]+[^\s"']+)([ \t]+#[^"'\r\n]*)?\s*$`)
)

// split cuts a file into documents without parsing it. YAML forbids a marker at the start of a line
// inside any scalar or collection, so the cuts are those that a parser would make. Directives are
// left out, because Argo CD and kubectl refuse them.
func split(file *File) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		text := file.Data
		d := &document{file: file, line: 1, opensFile: true}
		bodyAt, directivesAt := 0, -1
		finish := func(bodyEnd int) bool {
			d.body = bytes.TrimPrefix(text[bodyAt:bodyEnd], byteOrderMark)
			if len(d.start)+len(d.body)+len(d.end) == 0 {
				return true
			}
			return splitJSON(d, yield)
		}
		at, number := 0, 0
		for line := range bytes.Lines(text) {
			lineAt := at
			at += len(line)
			number++
			// Files that are joined end to end bring their byte order marks along.
			bare := bytes.TrimPrefix(line, byteOrderMark)
			switch {
			case isMarker(bare, "---"):
				bodyEnd := lineAt
				if directivesAt >= 0 {
					bodyEnd = directivesAt
				}
				if !finish(bodyEnd) {
					return
				}
				if isBlankOrComment(bare[3:]) {
					d, bodyAt = &document{file: file, line: number + 1, start: bare}, at
				} else {
					d, bodyAt = &document{file: file, line: number}, lineAt
				}
				directivesAt = -1
			case isMarker(line, "...") && isBlankOrComment(line[3:]):
				d.end = line
				if !finish(lineAt) {
					return
				}
				d, bodyAt, directivesAt = &document{file: file, line: number + 1}, at, -1
			case line[0] == '%' && directive.Match(line):
				if directivesAt < 0 {
					directivesAt = lineAt
				}
			case directivesAt >= 0 && !isBlankOrComment(line):
				directivesAt = -1
			}
		}
		finish(len(text))
	}
}

// isMarker reports whether text starts with a document marker. Like Argo CD, it lets a comment
// follow with no space between.
func isMarker(text []byte, marker string) bool {
	if len(text) < len(marker) || string(text[:len(marker)]) != marker {
		return false
	}
	return len(text) == len(marker) || bytes.IndexByte([]byte(" \t\r\n#"), text[len(marker)]) >= 0
}

// isBlankOrComment is false for a line that has another of YAML's line breaks, which would end a comment.
func isBlankOrComment(line []byte) bool {
	rest := bytes.Trim(line, " \t\r\n")
	return len(rest) == 0 || rest[0] == '#' && !bytes.ContainsAny(rest, "\r\u0085\u2028\u2029")
}
