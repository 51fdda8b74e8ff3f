// Package manifest reads Kubernetes manifests as people save them, and writes them back with edits.
// A document, or an item of a List, keeps its bytes unless an edit changes it. No syntax tree outlives
// the work on it, because a tree takes some thirty times the memory of its text.
package manifest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is a stream of YAML or JSON documents.
type File struct {
	// Name is what errors and findings call the file.
	Name string
	Data []byte
	// Optional marks a file that was found in a directory and need not be a manifest. It is skipped
	// if its first document is no Kubernetes object and nothing in it suggests that one was meant.
	Optional bool
	// Locate, for generated text, traces a field of an object back to the file that a person edits.
	Locate func(o *Object, path []string) Position

	envelope *Envelope
}

// Position is a line of a file, counted from 1.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Stream is the documents of some files, in order.
type Stream struct {
	documents []*document
	envelope  *Envelope
}

// Text returns a file's content as UTF-8 without a byte order mark.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if bytes.Equal(text, data) {
		// The caller keeps data, and a second copy would count twice towards the peak.
		return data, err
	}
	return text, err
}

// Parse reads every document, and returns what view makes of each object, in order. The items of a
// List count as objects. view runs concurrently, and may see an object twice; keeping a Node keeps
// its whole tree in memory.
func Parse[T any](files []File, view func(*Object, Node) (T, error)) (*Stream, []T, error) {
	if len(files) == 1 && files[0].envelope != nil {
		e := files[0].envelope
		return readAll(&Stream{documents: e.documents, envelope: e}, func(o *Object, n Node) (T, error) {
			e.watch(o, n)
			return view(o, n)
		})
	}
	documents, err := splitAll(files)
	if err != nil {
		return nil, nil, err
	}
	return readAll(&Stream{documents: documents}, view)
}

func readAll[T any](s *Stream, view func(*Object, Node) (T, error)) (*Stream, []T, error) {
	views := make([][]T, len(s.documents))
	err := forEach(s.documents, func(i int, d *document) error {
		views[i], d.unreadable = read(d, view)
		d.hasObject = len(views[i]) > 0
		if d.file.Optional && !isLimit(d.unreadable) {
			return nil
		}
		return d.unreadable
	})
	if err != nil {
		return nil, nil, err
	}
	skipped, err := unrelatedFiles(s.documents)
	if err != nil {
		return nil, nil, err
	}
	var all []T
	for i, d := range s.documents {
		if !skipped[d.file] {
			all = append(all, views[i]...)
		}
	}
	s.documents = slices.DeleteFunc(s.documents, func(d *document) bool { return skipped[d.file] })
	return s, all, nil
}

func splitAll(files []File) ([]*document, error) {
	var documents []*document
	size := 0
	for _, file := range files {
		size += len(file.Data)
		if size > MaxBytes {
			return nil, fmt.Errorf("%s: %w", file.Name, ErrTooLarge)
		}
		var err error
		if file.Data, err = Text(file.Data); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		for d := range split(&file) {
			documents = append(documents, d)
			if len(documents) > maxDocuments {
				return nil, fmt.Errorf("%s: %w", file.Name, errTooManyDocuments)
			}
			if len(d.body) > maxDocumentBytes {
				return nil, d.errorAt(1, errDocumentTooLarge)
			}
		}
	}
	return documents, nil
}

// Append adds a YAML document to the end of the stream.
func (s *Stream) Append(text []byte) {
	s.documents = append(s.documents, &document{body: text, opensFile: true, hasContent: true})
}

// Bytes applies the edits and returns the stream as one text.
func (s *Stream) Bytes() ([]byte, error) {
	e := s.envelope
	if e != nil {
		if err := e.absorb(s.documents); err != nil {
			return nil, err
		}
		s.documents = []*document{e.list}
	}
	if err := forEach(s.documents, func(_ int, d *document) error { return d.applyEdits() }); err != nil {
		return nil, err
	}
	const separator = "---\n"
	documents := slices.DeleteFunc(s.documents, func(d *document) bool { return d.removed })
	size := 0
	for _, d := range documents {
		size += len(separator) + len(d.start) + len(d.body) + len(d.end) + 1
	}
	out := make([]byte, 0, size)
	for i, d := range documents {
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, '\n')
		}
		// YAML lets a document follow "..." with no separator, but Argo CD would drop it in silence.
		follows := len(out) > 0 && !isMarker(d.body, "---") && (d.opensFile || d.hasContent)
		// Argo CD 2.14 and kubectl 1.31 read a stream that starts with a brace as JSON, and fail at its first separator.
		opensAsJSON := i == 0 && d.isJSON && len(documents) > 1
		if len(d.start) == 0 && (follows || opensAsJSON) {
			out = append(out, separator...)
		}
		body := d.body
		if len(documents) > 1 {
			body = d.asYAML()
		}
		out = append(append(append(out, d.start...), body...), d.end...)
	}
	s.documents = documents
	return out, nil
}

// forEach works on the documents in parallel, and returns the error of the earliest document that fails.
func forEach(documents []*document, work func(int, *document) error) error {
	var next atomic.Int64
	errs := make([]error, len(documents))
	workers, failed := errgroup.WithContext(context.Background())
	for range min(runtime.GOMAXPROCS(0), len(documents)) {
		workers.Go(func() error {
			for failed.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(documents) {
					break
				}
				errs[i] = work(i, documents[i])
				if errs[i] != nil {
					return errs[i]
				}
			}
			return nil
		})
	}
	if workers.Wait() == nil {
		return nil
	}
	// The group has the error that came first in time, which differs from run to run.
	return cmp.Or(errs...)
}
