package repo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/standdown/standdown/internal/render/manifest"
)

// realPath is absolute, and has its links resolved if it exists.
func realPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

func within(dir, name string) bool {
	relative, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(relative)
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// isInEmptyDir looks at the innermost directory of a path that exists. Git has no empty directory,
// but makes one for a submodule that is not checked out.
func isInEmptyDir(name string) bool {
	entries, err := os.ReadDir(name)
	if errors.Is(err, fs.ErrNotExist) {
		return isInEmptyDir(filepath.Dir(name))
	}
	return err == nil && len(entries) == 0
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// readFile returns a file as UTF-8.
func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := manifest.ReadAll(file)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return manifest.Text(data)
}

// readText gives nothing for a file that cannot be read. A render that needs it says why.
func readText(name string) []byte {
	// Opening a named pipe would wait for a writer.
	if !isFile(name) {
		return nil
	}
	text, _ := readFile(name)
	return text
}

func hasManifestExtension(name string) bool {
	extension := filepath.Ext(name)
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}
