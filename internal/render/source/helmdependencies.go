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

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
)

const localScheme = "file://"

// lockOf has the files that list a chart's dependencies, each with its lock file.
var lockOf = map[string]string{chartFile: "Chart.lock", "requirements.yaml": "requirements.lock"}

// copyWithDependencies returns a copy of the chart with its dependencies built. A build adds and deletes
// files, and what it left in the checkout would hide a later edit of a dependency.
// Offline, the remote dependencies are left out of the copy, and skipped names the first.
func copyWithDependencies(ctx context.Context, h boundary.Helm, repo repository, offline bool) (chart string, skipped *RemoteError, err error) {
	repositories, err := dependencyRepositories(repo.App)
	if err != nil {
		return "", nil, err
	}
	// Each copy keeps its whole path, so that a relative one leads where it did.
	c := &copier{root: filepath.Join(h.Home, "copy")}
	chart = filepath.Join(c.root, repo.App)
	if err := c.copyTree(ctx, repo.App, chart); err != nil {
		return "", nil, err
	}
	for i, url := range repositories {
		switch {
		case url == "":
		case !isRemote(url):
			err = c.copyDependency(ctx, repo, strings.TrimPrefix(url, localScheme))
		case strings.HasPrefix(url, "@") || strings.HasPrefix(url, "alias:"):
			err = &UnsupportedError{Feature: fmt.Sprintf("know Argo CD's repository %q", url), Instead: "give its URL, or commit the dependency to charts"}
		case offline:
			skipped = cmp.Or(skipped, &RemoteError{What: "chart repository", URL: url})
		case strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://"):
			err = h.AddRepository(ctx, fmt.Sprint("dependency-", i), url)
		}
		if err != nil {
			return "", nil, err
		}
	}
	if skipped != nil {
		if err := dropRemoteDependencies(chart); err != nil {
			return "", nil, err
		}
		// Helm reads keys in any letter case, so one may have been missed.
		left, err := dependencyRepositories(chart)
		if err != nil || slices.ContainsFunc(left, isRemote) {
			return "", nil, skipped
		}
	}
	return chart, skipped, h.BuildDependencies(ctx, chart)
}

func isRemote(repository string) bool {
	return repository != "" && !strings.HasPrefix(repository, localScheme)
}

func dropRemoteDependencies(dir string) error {
	for list, lock := range lockOf {
		if err := os.RemoveAll(filepath.Join(dir, lock)); err != nil {
			return err
		}
		var chart map[string]any
		if err := readChartFile(dir, list, &chart); err != nil {
			return err
		}
		dependencies, listed := chart["dependencies"].([]any)
		if !listed {
			continue
		}
		chart["dependencies"] = slices.DeleteFunc(dependencies, func(entry any) bool {
			dependency, _ := entry.(map[string]any)
			url, _ := dependency["repository"].(string)
			return isRemote(url)
		})
		data, err := yaml.Marshal(chart)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, list), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// dependencyRepositories also reads the lock files, which are what `dependency build` follows.
func dependencyRepositories(dir string) ([]string, error) {
	var repositories []string
	for list, lock := range lockOf {
		for _, name := range []string{list, lock} {
			var chart struct {
				Dependencies []struct{ Name, Repository string }
			}
			if err := readChartFile(dir, name, &chart); err != nil {
				return nil, err
			}
			for _, dependency := range chart.Dependencies {
				// Helm joins the name to the directory charts, and reads what is there.
				if strings.Contains(dependency.Name, "..") {
					return nil, fmt.Errorf("%s: the name of the dependency %q is a path", name, dependency.Name)
				}
				repositories = append(repositories, dependency.Repository)
			}
		}
	}
	slices.Sort(repositories)
	return slices.Compact(repositories), nil
}

// readChartFile leaves the value as it is if the chart has no such file.
func readChartFile(dir, name string, value any) error {
	data, err := readFile(filepath.Join(dir, name))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := manifest.WithinLimits(manifest.File{Name: name, Data: data}); err != nil {
		return err
	}
	if err := yaml.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
