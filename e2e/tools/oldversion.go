package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// oldCommit is the version from which an upgrade has to work.
const oldCommit = "1761cf3"

// Version is a standdown that can be installed.
type Version struct {
	// Root is the folder that has its deploy/, and Binary its program.
	Root, Binary string
}

// OldVersion builds oldCommit from the repository's history, unless it is cached. It is
// built with today's go.mod, so that the Kubernetes libraries need not be compiled again.
func OldVersion(ctx context.Context) (Version, error) {
	root, err := Root()
	if err != nil {
		return Version{}, err
	}
	pins, pinsErr := os.ReadFile(filepath.Join(root, "go.mod"))
	sums, sumsErr := os.ReadFile(filepath.Join(root, "go.sum"))
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(pinsErr, sumsErr, cacheErr); err != nil {
		return Version{}, err
	}
	key := sha256.Sum256(fmt.Append(pins, runtime.GOOS, runtime.GOARCH))
	dir := filepath.Join(cache, "standdown", fmt.Sprintf("standdown-%s-%x", oldCommit, key[:6]))
	old := Version{Root: dir, Binary: filepath.Join(dir, "standdown")}
	if _, err := os.Stat(old.Binary); err == nil {
		return old, nil
	}

	partial := fmt.Sprintf("%s.%d", dir, os.Getpid())
	defer func() { _ = os.RemoveAll(partial) }()
	if err := extract(ctx, root, partial); err != nil {
		return Version{}, err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(partial, "go.mod"), pins, 0o600), os.WriteFile(filepath.Join(partial, "go.sum"), sums, 0o600)); err != nil {
		return Version{}, err
	}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "standdown", "./cmd/standdown")
	build.Dir, build.Env = partial, append(os.Environ(), "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		return Version{}, fmt.Errorf("build commit %s with today's go.mod: %w\n%s", oldCommit, err, output)
	}
	// Another checkout may have built the same meanwhile.
	if err := os.Rename(partial, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return Version{}, err
	}
	return old, nil
}

// extract writes oldCommit's files into a new folder.
func extract(ctx context.Context, repository, dir string) error {
	var stderr bytes.Buffer
	git := exec.CommandContext(ctx, "git", "-C", repository, "archive", oldCommit)
	git.Stderr = &stderr
	archive, err := git.Output()
	if err != nil {
		return fmt.Errorf("the upgrade is tested from commit %s, so a shallow clone needs `git fetch --unshallow`: %w: %s", oldCommit, err, &stderr)
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	tar := exec.CommandContext(ctx, "tar", "-x", "-C", dir)
	tar.Stdin = bytes.NewReader(archive)
	if output, err := tar.CombinedOutput(); err != nil {
		return fmt.Errorf("unpack commit %s: %w: %s", oldCommit, err, output)
	}
	return nil
}
