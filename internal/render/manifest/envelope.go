package manifest

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// Envelope is a List that carries fields of its own beside the items, as a ResourceList does. Those
// can be read before the items are, and set afterwards, and nothing is parsed again for that.
type Envelope struct {
	// Fields is the List. Its items are not to be read here, since they may be left out.
	Fields Node

	file      File
	documents []*document
	list      *document
	watch     func(*Object, Node)
}

// OpenEnvelope returns the List that a file starts with, if it has this kind. It returns false for
// a file that cannot be read, and leaves that for Parse to refuse.
func OpenEnvelope(file File, kind string) (*Envelope, bool) {
	text, err := Text(file.Data)
	if err != nil || !bytes.Contains(text, []byte(kind)) {
		return nil, false
	}
	e := &Envelope{}
	file.envelope = e
	documents, err := splitAll([]File{file})
	if err != nil {
		return nil, false
	}
	for _, d := range documents {
		frame := d
		d.list = cutList(d)
		if d.list != nil {
			frame = d.list.frame
		} else if d.keepTree() != nil {
			return nil, false
		}
		fields := frame.root()
		if fields.Exists() {
			e.Fields, e.file, e.documents, e.list = fields, file, documents, d
			return e, fields.Get("kind").Text() == kind
		}
	}
	return nil, false
}

// File returns the file to Parse, once and on its own. watch sees each object as the view does. The
// stream is the List alone: any other document, also one that is appended, becomes an item.
func (e *Envelope) File(watch func(*Object, Node)) File {
	e.watch = watch
	return e.file
}

// With sets a field to a value given as YAML, after Stream.Bytes, and returns the List again.
func (e *Envelope) With(name string, text []byte) ([]byte, error) {
	value, err := e.valueOf(text)
	if err != nil {
		return nil, err
	}
	frame := e.list
	if frame.list != nil {
		frame = frame.list.frame
	}
	frame.edits = append(frame.edits, edit{object: &Object{document: frame}, action: setValue, path: []string{name}, node: value})
	err = e.list.applyEdits()
	return e.list.body, err
}

// parseWhole is for a List whose items cannot be read one by one. The cuts may have been wrong,
// so it checks that Fields, which was read by them, agrees with the whole.
func (e *Envelope) parseWhole() error {
	if err := e.list.keepTree(); err != nil {
		return err
	}
	whole := e.list.root()
	for _, name := range slices.Concat(whole.Keys(), e.Fields.Keys()) {
		a, b := whole.Get(name).value, e.Fields.Get(name).value
		if name != "items" && (a == nil || b == nil || !sameMeaning(a, b)) {
			return e.list.errorAt(1, errors.New("text in quotes or brackets goes on at the start of a line, where it reads as the field "+name+"; indent it"))
		}
	}
	return nil
}

// absorb makes items of the other documents.
func (e *Envelope) absorb(documents []*document) error {
	list := e.list
	// Kustomize takes the answer for a List only if it has no separator.
	list.start, list.end = nil, nil
	for _, d := range documents {
		if d == list || d.removed || !d.hasContent {
			continue
		}
		if err := d.applyEdits(); err != nil {
			return err
		}
		item, err := e.valueOf(d.asYAML())
		switch {
		case err != nil:
		case item.Tag == tagNull:
		case list.list != nil:
			err = list.list.add(item)
		default:
			list.edits = append(list.edits, edit{object: &Object{document: list}, action: addItem, node: item})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// valueOf parses a YAML document into a value that can be written in the List's own format.
func (e *Envelope) valueOf(text []byte) (*yaml.Node, error) {
	if e.list.isJSON {
		asJSON, err := kubeyaml.YAMLToJSON(withLineFeeds(text))
		if err != nil {
			return nil, err
		}
		text = respellForYAML(asJSON)
	}
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	return tree.Content[0], nil
}
