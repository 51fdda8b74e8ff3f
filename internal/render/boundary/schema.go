package boundary

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/standdown/standdown/internal/render/manifest"
)

const (
	schemaFile    = "values.schema.json"
	archiveSuffix = ".tgz"
	// maxArchiveDepth is how many packaged charts may be inside one another.
	maxArchiveDepth = 10
)

// schemasAreSelfContained reports whether Helm can check a chart's values without opening a file or URL
// that a schema names, its dependencies' included. It is false if one cannot be read.
func schemasAreSelfContained(chart string) bool {
	s := schemaSearch{seen: map[string]bool{}, bytesLeft: manifest.MaxBytes}
	return s.directory(chart)
}

// schemaSearch's methods report whether all the schemas in something are self-contained.
type schemaSearch struct {
	seen      map[string]bool
	bytesLeft int64
}

// directory follows links, as Helm does.
func (s *schemaSearch) directory(path string) bool {
	dir, err := RealPath(path)
	if err != nil || s.seen[dir] {
		return err == nil
	}
	s.seen[dir] = true
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !s.entry(filepath.Join(dir, entry.Name())) {
			return false
		}
	}
	return err == nil
}

func (s *schemaSearch) entry(path string) bool {
	info, err := os.Stat(path)
	name := filepath.Base(path)
	switch {
	case err != nil:
		// Helm cannot read it either.
		return true
	case info.IsDir():
		return s.directory(path)
	case !info.Mode().IsRegular() || (name != schemaFile && !strings.HasSuffix(name, archiveSuffix)):
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return s.file(name, file, 0)
}

// file looks anywhere in the name, since Helm cleans the names in an archive before it compares them.
func (s *schemaSearch) file(name string, content io.Reader, depth int) bool {
	isSchema, isArchive := strings.Contains(name, schemaFile), strings.Contains(name, archiveSuffix)
	switch {
	case isSchema && isArchive:
		return false
	case isArchive:
		return depth < maxArchiveDepth && s.archive(content, depth+1)
	case isSchema:
		data, err := manifest.ReadAll(content)
		var schema any
		return err == nil && json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &schema) == nil && !refersOutside(schema)
	default:
		return true
	}
}

func (s *schemaSearch) archive(content io.Reader, depth int) bool {
	unzipped, err := gzip.NewReader(content)
	if err != nil {
		return false
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		const headerBytes = 512
		s.bytesLeft -= headerBytes + min(header.Size, manifest.MaxBytes)
		if s.bytesLeft < 0 || !s.file(header.Name, files, depth) {
			return false
		}
	}
}

// builtInDraft matches the values of $schema that Helm knows without fetching them.
var builtInDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)

func refersOutside(value any) bool {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if refersOutside(item) {
				return true
			}
		}
	case map[string]any:
		for key, inner := range value {
			if namesAnotherDocument(key, inner) || refersOutside(inner) {
				return true
			}
		}
	}
	return false
}

func namesAnotherDocument(key string, value any) bool {
	text, isText := value.(string)
	switch key {
	case "$ref", "$dynamicRef", "$recursiveRef":
		return isText && !strings.HasPrefix(text, "#")
	case "$schema":
		return isText && !builtInDraft.MatchString(text)
	default:
		return false
	}
}
