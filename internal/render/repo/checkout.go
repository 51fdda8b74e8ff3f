package repo

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/source"
)

// checkout is a repository on disk. git is asked only when an answer is needed, and only once.
type checkout struct {
	// root is absolute, and free of links.
	root string
	// remotes has the keys of the URLs that mean this repository.
	remotes func() ([]string, error)
	// ignored has the files and directories that git leaves out, by absolute path.
	ignored          func() map[string]bool
	revision, branch func() string
	// files lists all that Argo CD would find in it.
	files func() ([]string, error)
}

func newCheckout(ctx context.Context, root string, isGit bool, urls []string) *checkout {
	ask := func(args ...string) (string, error) {
		if !isGit {
			return "", nil
		}
		return boundary.Git(ctx, root, args...)
	}
	// A checkout with no commit has no revision, and that is no reason not to check it.
	answer := func(args ...string) func() string {
		return sync.OnceValue(func() string {
			out, _ := ask(args...)
			return strings.TrimSuffix(out, "\n")
		})
	}
	c := &checkout{root: root, revision: answer("rev-parse", "--verify", "HEAD"), branch: answer("branch", "--show-current")}
	c.remotes = sync.OnceValues(func() ([]string, error) {
		keys := []string{urlKey(root)}
		for _, given := range urls {
			keys = append(keys, urlKey(given))
		}
		// Asked for the file, git also answers in a checkout that another user owns, as is common in CI.
		from := "--local"
		file := filepath.Join(root, ".git", "config")
		if isFile(file) {
			from = "--file=" + file
		}
		configuration, err := ask("config", from, "--includes", "--null", "--list")
		for entry := range strings.SplitSeq(configuration, "\x00") {
			name, value, _ := strings.Cut(entry, "\n")
			if strings.HasPrefix(name, "remote.") && strings.HasSuffix(name, "url") {
				keys = append(keys, urlKey(value))
			}
		}
		return keys, err
	})
	c.ignored = sync.OnceValue(func() map[string]bool {
		ignored := map[string]bool{}
		for name := range strings.SplitSeq(answer("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")(), "\x00") {
			ignored[filepath.Join(root, name)] = true
		}
		return ignored
	})
	c.files = sync.OnceValues(func() ([]string, error) { return c.list(root) })
	return c
}

// checkoutAround takes a directory outside any checkout for a repository of its own.
func (r *run) checkoutAround(dir string) *checkout {
	root, isGit := source.CheckoutRoot(dir)
	root = realPath(root)
	if !isGit {
		root = realPath(dir)
		if within(r.workingDir, root) {
			root = r.workingDir
		}
	}
	if r.checkouts[root] == nil {
		r.checkouts[root] = newCheckout(r.ctx, root, isGit, r.RepoURLs)
	}
	return r.checkouts[root]
}

// list returns the files under a directory, from there and sorted. It leaves out what git ignores,
// and other checkouts, but not submodules, whose .git is a file.
func (c *checkout) list(dir string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		full := filepath.Join(dir, name)
		leftOut := entry.Name() == ".git" || c.ignored()[full]
		switch {
		case entry.IsDir() && (leftOut || isDir(filepath.Join(full, ".git"))):
			return fs.SkipDir
		case !entry.IsDir() && !leftOut:
			files = append(files, name)
		}
		return nil
	})
	slices.Sort(files)
	return files, err
}

// isAt reports whether a revision can be taken for the one that is checked out.
func (c *checkout) isAt(revision string) bool {
	revision = strings.TrimPrefix(revision, "refs/heads/")
	return slices.Contains([]string{"", "HEAD", "main", "master"}, revision) || revision == c.branch() || revision == c.revision()
}
