package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// repository is the tree that a render may read. Both paths are absolute and free of symlinks.
type repository struct {
	root, app string
	// guessed is set outside a checkout, where root is only the working directory or the application's.
	guessed bool
}

func findRepository(app, root string) (repository, error) {
	app, err := realPath(app)
	if err != nil {
		return repository{}, err
	}
	if root != "" {
		root, err = realPath(root)
		return repository{root: root, app: app}, err
	}
	for dir := app; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return repository{root: dir, app: app}, nil
		}
	}
	if working, err := realPath("."); err == nil && within(working, app) {
		return repository{root: working, app: app, guessed: true}, nil
	}
	return repository{root: app, app: app, guessed: true}, nil
}

// FromRepositoryRoot names a file as its git checkout does. Outside one, the name stays as it is.
func FromRepositoryRoot(file string) string {
	repo, err := findRepository(file, "")
	if err != nil || repo.guessed {
		return file
	}
	relative, err := filepath.Rel(repo.root, repo.app)
	if err != nil {
		return file
	}
	return relative
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// confine returns where a path really leads, unless that is outside the repository.
func (r repository) confine(path string) (string, error) {
	target, err := realPath(path)
	if err != nil {
		return "", err
	}
	if !within(r.root, target) {
		return "", r.outside(path)
	}
	return target, nil
}

func (r repository) outside(path string) error {
	if r.guessed {
		return fmt.Errorf("%s leads outside %s, which counts as the repository because there is no git checkout; run standdown from a directory that holds both", path, r.root)
	}
	return fmt.Errorf("%s leads outside the repository; copy what it needs into the repository", path)
}

// resolve finds a file that an option names: from the application's directory or, after a leading
// slash, from the root.
func (r repository) resolve(name string) (string, error) {
	path := filepath.Join(r.app, name)
	if filepath.IsAbs(name) {
		path = filepath.Join(r.root, name)
	}
	// Checked first, so that the error does not tell whether a file outside exists.
	if !within(r.root, path) {
		return "", r.outside(name)
	}
	return r.confine(path)
}

// confineLinks refuses a tree from which a symlink leads out of the repository, however indirectly.
func (r repository) confineLinks(dir string, seen map[string]bool) error {
	if seen[dir] {
		return nil
	}
	seen[dir] = true
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := r.confine(path)
		if errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return r.confineLinks(target, seen)
	})
}
