package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// withDependencies returns a Helm that runs in a copy of the chart, with its dependencies built. A
// build adds and deletes files, and what it left in the checkout would hide a later edit of a dependency.
// Offline, the remote ones are left out of the copy, and the first is returned.
func (h helm) withDependencies(ctx context.Context, repo repository, offline bool) (_ helm, skipped *RemoteError, _ error) {
	repositories, err := dependencyRepositories(repo.App)
	if err != nil {
		return h, nil, err
	}
	// Each copy keeps its whole path, so that a relative one leads where it did.
	copies := filepath.Join(h.home, "copy")
	h.dir = filepath.Join(copies, repo.App)
	if err := copyTree(ctx, repo.App, h.dir); err != nil {
		return h, nil, err
	}
	for i, url := range repositories {
		switch path, local := strings.CutPrefix(url, "file://"); {
		case url == "":
		case local:
			err = copyDependency(ctx, repo, path, copies)
		case strings.HasPrefix(url, "@") || strings.HasPrefix(url, "alias:"):
			err = &UnsupportedError{Feature: fmt.Sprintf("know Argo CD's repository %q", url), Instead: "give its URL, or commit the dependency to charts"}
		case offline:
			skipped = cmp.Or(skipped, &RemoteError{What: "chart repository", URL: url})
		case strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://"):
			_, err = h.run(ctx, "repo", "add", "--", fmt.Sprint("dependency-", i), url)
		}
		if err != nil {
			return h, nil, err
		}
	}
	if skipped != nil {
		if err := dropRemoteDependencies(h.dir); err != nil {
			return h, nil, err
		}
	}
	// Adding a repository has just read its index.
	_, err = h.run(ctx, "dependency", "build", "--skip-refresh")
	return h, skipped, err
}

func dropRemoteDependencies(dir string) error {
	for list, lock := range map[string]string{chartFile: "Chart.lock", "requirements.yaml": "requirements.lock"} {
		data, err := readFile(filepath.Join(dir, list))
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		var chart map[string]any
		if err := cmp.Or(err, yaml.Unmarshal(data, &chart)); err != nil {
			return fmt.Errorf("%s: %w", list, err)
		}
		if dependencies, listed := chart["dependencies"].([]any); listed {
			chart["dependencies"] = slices.DeleteFunc(dependencies, func(entry any) bool {
				dependency, _ := entry.(map[string]any)
				url, _ := dependency["repository"].(string)
				return url != "" && !strings.HasPrefix(url, "file://")
			})
		}
		if data, err = yaml.Marshal(chart); err != nil {
			return err
		}
		if err := errors.Join(os.WriteFile(filepath.Join(dir, list), data, 0o600), os.RemoveAll(filepath.Join(dir, lock))); err != nil {
			return err
		}
	}
	return nil
}

func copyDependency(ctx context.Context, repo repository, path, copies string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(repo.App, path)
	}
	dir, err := repo.confine(path)
	if err != nil {
		return err
	}
	if err := repo.confineLinks(dir, map[string]bool{}); err != nil {
		return err
	}
	return copyTree(ctx, dir, filepath.Join(copies, path))
}

// copyTree follows links, so that no write to the copy can reach the original.
func copyTree(ctx context.Context, from, to string, parents ...os.FileInfo) error {
	info, err := os.Stat(from)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, os.ErrNotExist):
		// Helm passes over a link that leads nowhere only if it ignores it.
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return copyFile(from, to)
	case !info.IsDir() || info.Name() == ".git":
		return nil
	case slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("%s is a link to a directory that holds it", from)
	}
	entries, err := os.ReadDir(from)
	if err := errors.Join(err, os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := copyTree(ctx, filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), append(parents, info)...); err != nil {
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

// dependencyRepositories also reads the lock files, which are what `dependency build` follows.
func dependencyRepositories(dir string) ([]string, error) {
	var repositories []string
	for _, name := range []string{chartFile, "Chart.lock", "requirements.yaml", "requirements.lock"} {
		data, err := readFile(filepath.Join(dir, name))
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		var chart struct {
			Dependencies []struct {
				Repository string `json:"repository"`
			} `json:"dependencies"`
		}
		if err := yaml.Unmarshal(data, &chart); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, dependency := range chart.Dependencies {
			repositories = append(repositories, dependency.Repository)
		}
	}
	slices.Sort(repositories)
	return slices.Compact(repositories), nil
}
