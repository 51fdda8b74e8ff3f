package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/render/boundary"
)

const (
	// maxCopyBytes limits a copy, which links can make far larger than the chart.
	maxCopyBytes = 1 << 30
	// blockBytes is about what a file or directory takes on a disk, however small it is.
	blockBytes = 4096
)

// copier copies a chart and its local dependencies to the same paths below root.
type copier struct {
	root  string
	bytes int64
}

func (c *copier) copyDependency(ctx context.Context, repo repository, written string) error {
	path := written
	if !filepath.IsAbs(written) {
		path = filepath.Join(repo.App, written)
		// More ".." than the path is deep would lead Helm out of the copy.
		if !boundary.Within(c.root, filepath.Join(c.root, repo.App, written)) {
			return repo.Outside(written)
		}
	}
	dir, err := repo.Confine(path)
	if err != nil {
		return err
	}
	if err := repo.ConfineLinks(dir); err != nil {
		return err
	}
	return c.copyTree(ctx, dir, filepath.Join(c.root, path))
}

// copyTree follows links, so that no write to the copy can reach the original.
func (c *copier) copyTree(ctx context.Context, from, to string, parents ...os.FileInfo) error {
	info, err := os.Stat(from)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, os.ErrNotExist):
		// A link that leads nowhere is no error if .helmignore names it.
		return nil
	case err != nil:
		return err
	}
	c.bytes += max(info.Size(), blockBytes)
	switch {
	case c.bytes > maxCopyBytes:
		return fmt.Errorf("the chart and its local dependencies are over the limit of %d GiB", maxCopyBytes>>30)
	case info.Mode().IsRegular():
		return copyFile(from, to)
	case !info.IsDir() || info.Name() == ".git":
		return nil
	case slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("%s is a link to a directory that contains it", from)
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := c.copyTree(ctx, filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), append(parents, info)...); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = file.ReadFrom(original)
	return errors.Join(err, file.Close())
}
