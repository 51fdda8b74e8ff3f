package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// repository is the tree that a render may read.
type repository struct {
	// Root and App are absolute and free of symlinks.
	Root, App string
	// Named is App as it was written, from Root. Argo CD joins value files to that, so their ".." undoes a link.
	Named string
	// Guessed is set outside a checkout, where Root is only the working directory or the application's.
	Guessed bool
}

func findRepository(path, root string) (repository, error) {
	app, err := realPath(path)
	if err != nil {
		return repository{}, err
	}
	r := repository{App: app}
	if root != "" {
		if r.Root, err = realPath(root); err != nil {
			return r, err
		}
		if !within(r.Root, app) {
			return r, r.outside(path)
		}
	} else if checkout, found := CheckoutRoot(app); found {
		r.Root = checkout
	} else if working, err := realPath("."); err == nil && within(working, app) {
		r.Root, r.Guessed = working, true
	} else {
		r.Root, r.Guessed = app, true
	}
	r.Named = r.spell(path)
	return r, nil
}

// spell returns the application's path from the root with its links kept, if it is written through the root.
func (r repository) spell(path string) string {
	written, err := filepath.Abs(path)
	if err != nil || written == r.App || !sameFile(written, r.App) {
		return r.App
	}
	for dir := written; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if sameFile(dir, r.Root) {
			return filepath.Join(r.Root, strings.TrimPrefix(written, dir))
		}
	}
	return r.App
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// CheckoutRoot returns the root of the git checkout around a path. A submodule is part of the
// checkout that lists it, since that is what Argo CD clones.
func CheckoutRoot(path string) (root string, found bool) {
	dir, err := realPath(path)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if !exists(filepath.Join(dir, ".git")) {
			continue
		}
		if root != "" && !hasSubmodule(dir, root) {
			break
		}
		root = dir
	}
	return root, root != ""
}

func hasSubmodule(checkout, dir string) bool {
	modules, err := readFile(filepath.Join(checkout, ".gitmodules"))
	name := regexp.QuoteMeta(strings.TrimPrefix(dir, checkout+"/"))
	listed, _ := regexp.Match(`(?m)^\s*(?i:path)\s*=\s*"?`+name+`/?"?\s*([#;].*)?$`, modules)
	return err == nil && listed
}

// FromRepositoryRoot names a file as its git checkout does. Outside one, the name stays as it is.
func FromRepositoryRoot(file string) string {
	repo, err := findRepository(file, "")
	if err != nil || repo.Guessed {
		return file
	}
	relative, err := filepath.Rel(repo.Root, repo.App)
	if err != nil {
		return file
	}
	return relative
}

// realPath resolves the links first: $PWD may be spelt through one, and ".." starts from where it leads.
func realPath(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		if !errors.As(err, new(*fs.PathError)) {
			// The error for a loop of links names no file.
			err = fmt.Errorf("%s: %w", path, err)
		}
		return "", err
	}
	if filepath.IsAbs(target) {
		return target, nil
	}
	working, err := os.Getwd()
	if err == nil {
		working, err = filepath.EvalSymlinks(working)
	}
	return filepath.Join(working, target), err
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
	if !within(r.Root, target) {
		return "", r.outside(path)
	}
	return target, nil
}

func (r repository) outside(path string) error {
	if r.Guessed {
		return fmt.Errorf("%s leads outside %s, which counts as the repository because there is no git checkout; run standdown from a directory that holds both", path, r.Root)
	}
	return fmt.Errorf("%s leads outside the repository; copy what it needs into the repository", path)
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
