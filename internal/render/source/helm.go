package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
)

const (
	chartFile   = "Chart.yaml"
	helmCommand = "helm"
	// defaultRelease is what `helm template` calls a release that has no name.
	defaultRelease = "release-name"
)

// helm runs Helm 3 or 4 in a chart's directory, with a home of its own.
type helm struct {
	repo repository
	home string
}

func loadChart(ctx context.Context, r Request, repo repository) ([]manifest.File, error) {
	home, err := os.MkdirTemp("", "standdown-helm-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	file := filepath.Join(r.Path, chartFile)
	data, err := helm{repo: repo, home: home}.template(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	locate := func(o *manifest.Object, path []string) manifest.Position { return locateInChart(r.Path, o, path) }
	return []manifest.File{{Name: file + " (rendered)", Data: data, Locate: locate}}, nil
}

func (h helm) template(ctx context.Context, r Request) ([]byte, error) {
	if err := h.repo.confineLinks(h.repo.app, map[string]bool{}); err != nil {
		return nil, err
	}
	args, err := h.templateArgs(r)
	if err != nil {
		return nil, err
	}
	data, err := h.run(ctx, args...)
	if err == nil || !strings.Contains(err.Error(), "but missing in charts") {
		return data, err
	}
	if err := h.buildDependencies(ctx); err != nil {
		return nil, err
	}
	return h.run(ctx, args...)
}

// templateArgs joins each value to its flag, so that none can be taken for another flag.
func (h helm) templateArgs(r Request) ([]string, error) {
	args := []string{"template"}
	if r.Namespace != "" {
		args = append(args, "--namespace="+r.Namespace)
	}
	if version := r.kubeVersion(); version != "" {
		args = append(args, "--kube-version="+version)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Options.HelmParameters)) {
		args = append(args, "--set="+name+"="+escapeCommas(r.expand(r.Options.HelmParameters[name])))
	}
	files, err := h.valueFiles(r)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		// Helm reads the flag as a line of CSV, so a comma in a name would start a second path.
		args = append(args, `--values="`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}
	for _, version := range r.apiVersions() {
		args = append(args, "--api-versions="+version)
	}
	if !r.Options.HelmSkipCRDs {
		args = append(args, "--include-crds")
	}
	return append(args, "--", cmp.Or(r.Options.HelmReleaseName, defaultRelease), "."), nil
}

func (h helm) valueFiles(r Request) ([]string, error) {
	var files []string
	for _, name := range r.Options.HelmValueFiles {
		if strings.HasPrefix(name, "$") && !strings.HasPrefix(strings.TrimLeft(name, "${"), "ARGOCD_APP_") || strings.Contains(name, "://") {
			return nil, fmt.Errorf("option helm-value-files: %q is a URL or in another source; a value file must be in this repository", name)
		}
		file, err := h.repo.resolve(r.expand(name))
		if err != nil {
			return nil, fmt.Errorf("option helm-value-files: %w", err)
		}
		files = append(files, file)
	}
	if r.Options.HelmValues == "" {
		return files, nil
	}
	inline := filepath.Join(h.home, "helm-values")
	return append(files, inline), os.WriteFile(inline, []byte(r.Options.HelmValues), 0o600)
}

var comma = regexp.MustCompile(`\\?,`)

// escapeCommas keeps a value in one piece, unless it is a list in Helm's braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return comma.ReplaceAllLiteralString(value, `\,`)
}

func (h helm) buildDependencies(ctx context.Context) error {
	repositories, err := h.dependencyRepositories()
	if err != nil {
		return err
	}
	for i, url := range repositories {
		if path, local := strings.CutPrefix(url, "file://"); local {
			err = h.confineDependency(path)
		} else if strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://") {
			_, err = h.run(ctx, "repo", "add", "--", fmt.Sprint("dependency-", i), url)
		}
		if err != nil {
			return err
		}
	}
	_, err = h.run(ctx, "dependency", "build")
	return err
}

func (h helm) confineDependency(path string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.repo.app, path)
	}
	dir, err := h.repo.confine(path)
	if err != nil {
		return err
	}
	return h.repo.confineLinks(dir, map[string]bool{})
}

// dependencyRepositories also reads the lock files, which are what `dependency build` follows.
func (h helm) dependencyRepositories() ([]string, error) {
	var repositories []string
	for _, name := range []string{chartFile, "Chart.lock", "requirements.yaml", "requirements.lock"} {
		data, err := readFile(filepath.Join(h.repo.app, name))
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

func (h helm) run(ctx context.Context, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(ctx, helmCommand, args...)
	cmd.Dir = h.repo.app
	// Helm is short-lived and spends much of its time collecting garbage. The user's GOGC comes later, and wins.
	cmd.Env = append(append([]string{"GOGC=300"}, os.Environ()...),
		"HELM_CACHE_HOME="+filepath.Join(h.home, "cache"),
		"HELM_CONFIG_HOME="+filepath.Join(h.home, "config"),
		"HELM_DATA_HOME="+filepath.Join(h.home, "data"))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("a chart needs Helm 3 or 4 on the PATH: %w", err)
	}
	data, readErr := manifest.ReadAll(stdout)
	if readErr != nil {
		stop()
	}
	if err := cmd.Wait(); err != nil && readErr == nil {
		return nil, fmt.Errorf("helm %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return data, readErr
}
