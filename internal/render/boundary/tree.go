package boundary

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Tree is the directory that input may read.
type Tree struct {
	// Root is absolute and free of symlinks.
	Root string
	// Guessed is set outside a checkout, where Root is only the working directory or the application's.
	Guessed bool
}

// Contains reports whether a path is in the tree as it is written, wherever its links lead.
func (t Tree) Contains(path string) bool { return Within(t.Root, path) }

// Confine returns where a path really leads, unless that is outside the tree.
func (t Tree) Confine(path string) (string, error) {
	target, err := RealPath(path)
	if err != nil {
		return "", err
	}
	if !t.Contains(target) {
		return "", t.Outside(path)
	}
	return target, nil
}

// Outside is the refusal of a path that leaves the tree.
func (t Tree) Outside(path string) error {
	if t.Guessed {
		return fmt.Errorf("%s leads outside %s, which counts as the repository because there is no git checkout; run standdown from a directory that contains both", path, t.Root)
	}
	return fmt.Errorf("%s leads outside the repository; copy what it needs into the repository", path)
}

// ConfineLinks refuses a directory from which a symlink leads out of the tree, however indirectly.
func (t Tree) ConfineLinks(dir string) error { return t.confineLinks(dir, map[string]bool{}) }

func (t Tree) confineLinks(dir string, seen map[string]bool) error {
	if seen[dir] {
		return nil
	}
	seen[dir] = true
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := t.Confine(path)
		if errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return t.confineLinks(target, seen)
	})
}

// RealPath returns the absolute path of a file that exists, free of symlinks.
func RealPath(path string) (string, error) {
	// The links come first: $PWD may be spelt through one, and ".." starts from where it leads.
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

// Within reports whether a path is a directory or is below it, without looking at the disk.
func Within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
