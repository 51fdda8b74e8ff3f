package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// MaxBytes limits the manifests of one render.
const MaxBytes = 128 << 20

const (
	maxDocumentBytes = 16 << 20
	maxDocuments     = 1_000_000
	maxDepth         = 200
	// maxExpansion limits how many times its own size a document may reach through aliases.
	maxExpansion = 100
)

type limitError string

func (e limitError) Error() string { return string(e) }

// isLimit reports whether an error refuses input for being past a limit.
func isLimit(err error) bool { return errors.As(err, new(limitError)) }

var (
	// ErrTooLarge refuses input past MaxBytes.
	ErrTooLarge error = limitError(fmt.Sprintf("the manifests are over the limit of %d MiB in all; split the application", MaxBytes>>20))

	errDocumentTooLarge = limitError(fmt.Sprintf("the document is over the limit of %d MiB; split it with ---", maxDocumentBytes>>20))
	errTooManyDocuments = limitError(fmt.Sprintf("the manifests are over the limit of %d documents; split the application", maxDocuments))
	errTooDeep          = limitError(fmt.Sprintf("the document is nested past the limit of %d levels", maxDepth))
	errAliasExpansion   = limitError(fmt.Sprintf("aliases expand the document past the limit of %d times its size", maxExpansion))
)

// ReadAll reads to the end, but no further than MaxBytes.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	return data, err
}

// extent is how large a value is with its aliases expanded.
type extent struct{ bytes, depth int }

// inspector measures a tree without expanding it.
type inspector struct {
	budget int
	// anchored has the extent of each anchored value that is complete.
	anchored map[*yaml.Node]extent
	line     int
}

// inspect refuses a tree that is past a limit, or that is YAML but has no meaning as JSON.
func inspect(root *yaml.Node, level, size int) (line int, err error) {
	in := inspector{budget: size * maxExpansion}
	_, err = in.measure(root, level)
	return in.line, err
}

func (in *inspector) measure(n *yaml.Node, level int) (extent, error) {
	in.line = n.Line
	total := extent{bytes: 1 + len(n.Value), depth: 1}
	if n.Kind == yaml.AliasNode {
		var complete bool
		total, complete = in.anchored[n.Alias]
		if !complete {
			return total, limitError(fmt.Sprintf("the anchor &%s contains an alias of itself, so it expands without limit", n.Value))
		}
	}
	if level+total.depth-1 > maxDepth {
		return total, errTooDeep
	}
	for i, child := range n.Content {
		inner, err := in.measure(child, level+1)
		if err != nil {
			return total, err
		}
		total = extent{bytes: total.bytes + inner.bytes, depth: max(total.depth, 1+inner.depth)}
		if total.bytes > in.budget {
			return total, errAliasExpansion
		}
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			if err := checkEntry(n.Content[i-1], child); err != nil {
				return total, err
			}
		}
	}
	if n.Anchor != "" {
		if in.anchored == nil {
			in.anchored = map[*yaml.Node]extent{}
		}
		in.anchored[n] = total
	}
	return total, nil
}

func checkEntry(key, value *yaml.Node) error {
	if key.Tag == tagMerge {
		for _, source := range mergeSources(value) {
			if resolve(source).Kind != yaml.MappingNode {
				return errors.New("a merge key (<<) needs a mapping or a list of mappings")
			}
		}
	}
	key = resolve(key)
	if key.Kind != yaml.ScalarNode {
		return errors.New("a key is a mapping or a list; if this is a template in {{ }}, render it first")
	}
	if key.Tag == tagNull {
		return errors.New("a key is null; quote it")
	}
	return nil
}

// WithinLimits refuses a file that is past a limit, and passes any other, readable or not. It is for
// files that another parser is about to read, so it parses only those that could be past one.
func WithinLimits(file File) error {
	documents, err := splitAll([]File{file})
	if isLimit(err) {
		return err
	}
	for _, d := range documents {
		if !mayExceedLimits(d.body) {
			continue
		}
		if _, err := read(d, func(*Object, Node) (struct{}, error) { return struct{}{}, nil }); isLimit(err) {
			return err
		}
	}
	return nil
}

// mayExceedLimits is a cheap test. An alias needs a & and a *, and each level of nesting needs an indicator.
func mayExceedLimits(text []byte) bool {
	levels := 0
	for _, indicator := range []string{":", "-", "?", "[", "{"} {
		levels += bytes.Count(text, []byte(indicator))
	}
	return levels >= maxDepth || (bytes.Contains(text, []byte("&")) && bytes.Contains(text, []byte("*")))
}
