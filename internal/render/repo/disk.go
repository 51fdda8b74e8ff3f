package repo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/source"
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

func within(dir, name string) bool { return boundary.Within(dir, name) }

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

// readText gives nothing for a file that cannot be read, or is outside the checkouts. A render that needs it says why.
func (r *run) readText(name string) []byte {
	// Opening a named pipe would wait for a writer.
	if !isFile(name) || !r.mayRead(realPath(name)) {
		return nil
	}
	text, _ := readFile(name)
	return text
}

func (r *run) mayRead(file string) bool {
	for root := range r.checkouts {
		if within(root, file) {
			return true
		}
	}
	for dir := range r.temporary.Range {
		if within(realPath(dir.(string)), file) {
			return true
		}
	}
	return false
}

// refuseLinksOut refuses a path that is written as a part of the working directory's checkout, and leads
// out of it. A shell's pattern names whatever links a pull request has added.
func refuseLinksOut(paths ...string) error {
	root, isGit := source.CheckoutRoot(".")
	tree := boundary.Tree{Root: root}
	for _, path := range paths {
		written := path
		if !filepath.IsAbs(path) {
			written = filepath.Join(realPath("."), path)
		}
		if isGit && tree.Contains(written) && !tree.Contains(realPath(written)) {
			return tree.Outside(path)
		}
	}
	return nil
}

func hasManifestExtension(name string) bool {
	extension := filepath.Ext(name)
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}

// isYAML leaves out a Chart.yaml, which is never a manifest or values.
func isYAML(name string) bool {
	return hasManifestExtension(name) && filepath.Ext(name) != ".json" && !isChart(name)
}

// display names a path from the working directory, unless the user gave an absolute one.
func (r *run) display(path string) string {
	relative, err := filepath.Rel(r.workingDir, path)
	if err == nil && !r.absolute {
		return relative
	}
	return path
}
