package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/manifest"
)

const skipMarker = "+argocd:skip-file-rendering"

var manifestExtensions = []string{".yaml", ".yml", ".json", ".jsonnet"}

func loadDirectory(r Request, repo repository) ([]manifest.File, error) {
	if !r.Spec.Directory.Jsonnet.isZero() {
		return nil, fmt.Errorf("directory.jsonnet: %w", errJsonnet)
	}
	names, err := manifestNames(r, repo)
	if err != nil {
		return nil, err
	}
	var files []manifest.File
	size := 0
	for _, name := range names {
		path := filepath.Join(r.Path, name)
		data, err := readFile(path)
		if err != nil {
			return nil, err
		}
		if data, err = manifest.Text(data); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if bytes.Contains(data, []byte(skipMarker)) {
			continue
		}
		if filepath.Ext(name) == ".jsonnet" {
			return nil, fmt.Errorf("%s: %w", path, errJsonnet)
		}
		size += len(data)
		if size > manifest.MaxBytes {
			return nil, fmt.Errorf("%s: %w", path, manifest.ErrTooLarge)
		}
		files = append(files, manifest.File{Name: path, Data: data, Optional: filepath.Ext(name) != ".json"})
	}
	return files, nil
}

// manifestNames lists the files to read, relative to the directory and in Argo CD's order.
func manifestNames(r Request, repo repository) ([]string, error) {
	included, err := matcher("directory.include", r.Spec.Directory.Include, true)
	if err != nil {
		return nil, err
	}
	excluded, err := matcher("directory.exclude", r.Spec.Directory.Exclude, false)
	if err != nil {
		return nil, err
	}
	var names []string
	err = fs.WalkDir(os.DirFS(repo.App), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", r.Path, err)
		case entry.IsDir() && name != "." && !r.Spec.Directory.Recurse:
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains(manifestExtensions, filepath.Ext(name)):
			return nil
		}
		regular, err := isRegular(repo, filepath.Join(r.Path, name), entry)
		isIncluded, includeErr := included(name)
		isExcluded, excludeErr := excluded(name)
		if regular && isIncluded && !isExcluded {
			names = append(names, name)
		}
		return cmp.Or(err, includeErr, excludeErr)
	})
	return names, err
}

// isRegular follows a symlink. Like Argo CD, it passes over one that leads nowhere.
func isRegular(repo repository, path string, entry fs.DirEntry) (bool, error) {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular(), nil
	}
	target, err := repo.Confine(path)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular(), err
}

// matcher compiles the glob of a setting. With no pattern, every file gives the answer ifUnset.
func matcher(name, pattern string, ifUnset bool) (func(string) (bool, error), error) {
	if pattern == "" {
		return func(string) (bool, error) { return ifUnset, nil }, nil
	}
	glob, err := argocd.CompileGlob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return func(file string) (bool, error) {
		matched, err := glob.Match(file)
		if err != nil {
			return false, fmt.Errorf("%s: %w", name, err)
		}
		return matched, nil
	}, nil
}
