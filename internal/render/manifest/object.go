package manifest

import (
	"cmp"
	"fmt"
)

// Object is a Kubernetes object of a stream. Its edits take effect in Stream.Bytes.
type Object struct {
	APIVersion, Kind, Namespace, Name string

	document *document
	// indexes leads through the items of the Lists around the object.
	indexes []int
}

// String names the object as messages do.
func (o *Object) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Text returns the document that the object is in.
func (o *Object) Text() []byte { return cmp.Or(o.document.parent, o.document).body }

// Field is where a value is in an object, or where it would be.
type Field struct {
	path []string
	line int
}

// Position returns the place that a person would edit to change a field.
func (o *Object) Position(f Field) Position {
	file := o.document.file
	if file.Locate != nil {
		return file.Locate(o, f.path)
	}
	return Position{file.Name, o.document.line + f.line - 1}
}

// Errorf returns an error that names file, line and object.
func (o *Object) Errorf(f Field, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", o.Position(f), o, fmt.Errorf(format, args...))
}

// Set gives a field a string value, and creates the mappings above it.
func (o *Object) Set(value string, path ...string) {
	o.document.edits = append(o.document.edits, edit{object: o, action: setField, path: path, value: value})
}

// Delete removes every copy of a field.
func (o *Object) Delete(path ...string) {
	o.document.edits = append(o.document.edits, edit{object: o, action: deleteField, path: path})
}

// Remove takes the object out of the stream.
func (o *Object) Remove() {
	if len(o.indexes) == 0 {
		o.document.removed = true
		return
	}
	o.document.edits = append(o.document.edits, edit{object: o, action: removeItem})
}
