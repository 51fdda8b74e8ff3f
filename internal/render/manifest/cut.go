package manifest

import (
	"bytes"
	"encoding/json"
	"slices"
)

// cuts is the text of a List, cut around its items.
type cuts struct {
	head, tail []byte
	items      []span
	// margin is what each line of an item starts with.
	margin []byte
}

// span is the text of an item. JSON has white space between an item and its commas.
type span struct{ before, text, after []byte }

// cut finds the items of what looks like a List, without parsing them. The cuts are right if every
// part then parses: one that falls inside quotes or brackets leaves them open in the part before it.
func cut(d *document) (cuts, bool) {
	var c cuts
	if d.isJSON && bytes.Contains(d.body, []byte(`"items"`)) {
		c = cutJSON(d.body)
	} else if !d.isJSON && bytes.Contains(d.body, []byte("items:")) {
		c = cutYAML(d.body)
	}
	return c, len(c.items) > 0 && len(c.items) <= maxDocuments && !hasOtherLineBreaks(d.body)
}

// hasOtherLineBreaks finds a lone carriage return, a Unicode line break or a byte order mark. For the YAML
// library a line can start after those, and the cuts know only line feeds.
func hasOtherLineBreaks(text []byte) bool {
	return bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) ||
		slices.ContainsFunc([]string{"\u0085", "\u2028", "\u2029", "\uFEFF"}, func(mark string) bool { return bytes.Contains(text, []byte(mark)) })
}

// cutYAML cuts at each dash of the sequence below "items:". The comments above a dash go with it.
func cutYAML(text []byte) cuts {
	var c cuts
	at := 0
	for line := range bytes.Lines(text) {
		at += len(line)
		if rest, isKey := bytes.CutPrefix(line, []byte("items:")); isKey && isBlankOrComment(rest) {
			break
		}
	}
	indent, itemAt, commentAt := -1, -1, -1
	finishItem := func() {
		end := at
		if commentAt >= 0 {
			end = commentAt
		}
		if itemAt < 0 {
			c.head = text[:end]
		} else {
			c.items = append(c.items, span{text: text[itemAt:end]})
		}
		itemAt, commentAt = end, -1
	}
items:
	for line := range bytes.Lines(text[at:]) {
		column := len(line) - len(bytes.TrimLeft(line, " "))
		content := bytes.TrimRight(line[column:], "\r\n")
		isOutside := indent < 0 || column <= indent
		isDash := string(content) == "-" || bytes.HasPrefix(content, []byte("- "))
		switch {
		case len(content) == 0 || content[0] == '#':
			// Further in, this may be a line of a block scalar.
			if len(content) > 0 && isOutside && commentAt < 0 {
				commentAt = at
			}
		case !isOutside:
			commentAt = -1
		case isDash && column >= indent && len(c.items) <= maxDocuments:
			indent, c.margin = column, line[:column]
			finishItem()
		default:
			break items
		}
		at += len(line)
	}
	finishItem()
	c.tail = text[itemAt:]
	return c
}

// cutJSON cuts at the commas of the array "items". text is a valid JSON object.
func cutJSON(text []byte) cuts {
	var c cuts
	decoder := json.NewDecoder(bytes.NewReader(text))
	var value json.RawMessage
	if _, err := decoder.Token(); err != nil {
		return cuts{}
	}
	for decoder.More() {
		if key, err := decoder.Token(); err != nil || key != "items" {
			if decoder.Decode(&value) != nil {
				return cuts{}
			}
			continue
		}
		if bracket, _ := decoder.Token(); bracket != json.Delim('[') || c.head != nil {
			return cuts{}
		}
		at := int(decoder.InputOffset())
		c.head = text[:at]
		for decoder.More() && len(c.items) <= maxDocuments && decoder.Decode(&value) == nil {
			end := int(decoder.InputOffset())
			before := text[at : end-len(value)]
			if after, rest, found := bytes.Cut(before, []byte(",")); found {
				c.items[len(c.items)-1].after, before = after, rest
			}
			c.items = append(c.items, span{before: before, text: text[end-len(value) : end]})
			at = end
			c.margin = before[bytes.LastIndexByte(before, '\n')+1:]
		}
		if bracket, _ := decoder.Token(); bracket != json.Delim(']') {
			return cuts{}
		}
		c.tail = text[at:]
	}
	return c
}
