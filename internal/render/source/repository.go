package source

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/standdown/standdown/internal/render/boundary"
)

// repository is the tree that a render may read, and the application's place in it.
type repository struct {
	boundary.Tree
	// App is absolute and free of symlinks.
	App string
	// Written is App as it was written, with its links. Argo CD joins value files to that, so their ".." undoes a link.
	Written string
}

func findRepository(path, root string) (repository, error) {
	app, err := boundary.RealPath(path)
	if err != nil {
		return repository{}, err
	}
	r := repository{App: app}
	if root == "" {
		r.Tree = treeAround(app)
	} else {
		if r.Root, err = boundary.RealPath(root); err != nil {
			return r, err
		}
		if !r.Contains(app) {
			return r, r.Outside(path)
		}
	}
	r.Written = r.pathAsWritten(path)
	return r, nil
}

// treeAround returns the git checkout around an application. With none, it guesses.
func treeAround(app string) boundary.Tree {
	if checkout, found := CheckoutRoot(app); found {
		return boundary.Tree{Root: checkout}
	}
	working, err := boundary.RealPath(".")
	if err == nil && boundary.Within(working, app) {
		return boundary.Tree{Root: working, Guessed: true}
	}
	return boundary.Tree{Root: app, Guessed: true}
}

// pathAsWritten returns the application's path from the root with its links kept, if it is written through the root.
func (r repository) pathAsWritten(path string) string {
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

// CheckoutRoot returns the root of the git checkout around a path. A submodule is part of the
// checkout that lists it, since that is what Argo CD clones.
func CheckoutRoot(path string) (root string, found bool) {
	dir, err := boundary.RealPath(path)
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
