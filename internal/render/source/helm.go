package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/standdown/standdown/internal/render/manifest"
)

const (
	chartFile   = "Chart.yaml"
	helmCommand = "helm"
	// defaultRelease is what `helm template` calls a release that has no name.
	defaultRelease = "release-name"
	// pipePatience bounds the wait for output once a child has ended, which a process of its own could hold open.
	pipePatience = time.Second
)

// helm runs Helm 3 or 4 in a directory, with a home of its own.
type helm struct{ dir, home string }

func withHelm(dir string, use func(helm) error) error {
	home, err := os.MkdirTemp("", "standdown-helm-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	return use(helm{dir: dir, home: home})
}

func loadChart(ctx context.Context, r Request, repo repository) ([]manifest.File, error) {
	file := filepath.Join(r.Path, chartFile)
	var data []byte
	err := withHelm(repo.App, func(h helm) (err error) {
		data, err = h.template(ctx, r, repo)
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", file, err)
		if len(data) == 0 {
			return nil, err
		}
	}
	locate := func(o *manifest.Object, path []string) manifest.Position { return locateInChart(r.Path, o, path) }
	return []manifest.File{{Name: file + " (rendered)", Data: data, Locate: locate}}, err
}

func (h helm) template(ctx context.Context, r Request, repo repository) ([]byte, error) {
	if err := repo.confineLinks(repo.App, map[string]bool{}); err != nil {
		return nil, err
	}
	args, err := h.templateArgs(r, repo)
	if err != nil {
		return nil, err
	}
	data, err := h.run(ctx, args...)
	if err == nil || !strings.Contains(err.Error(), "but missing in charts") {
		return data, err
	}
	h, skipped, err := h.withDependencies(ctx, repo, r.Offline)
	if err != nil {
		return nil, err
	}
	data, err = h.run(ctx, args...)
	if skipped != nil && ctx.Err() == nil {
		// A template may well fail for want of what was skipped.
		return data, skipped
	}
	return data, err
}

// templateArgs joins each value to its flag, so that none can be taken for another flag.
func (h helm) templateArgs(r Request, repo repository) ([]string, error) {
	settings := r.Spec.Helm
	if settings.Version != "" && settings.Version != "v3" {
		return nil, fmt.Errorf("helm.version is %q, and Argo CD knows only v3; remove it", settings.Version)
	}
	if settings.PassCredentials && r.Plugin {
		return nil, &UnsupportedError{Feature: "take helm.passCredentials, since Argo CD gives a plugin no credentials", Instead: "remove it, and commit a private dependency to charts"}
	}
	destination, err := r.capabilities(settings.KubeVersion, settings.APIVersions)
	if err != nil {
		return nil, err
	}
	values, err := h.valueArgs(r, repo)
	if err != nil {
		return nil, err
	}
	args := append([]string{"template"}, values...)
	add := func(wanted bool, arg string) {
		if wanted {
			args = append(args, arg)
		}
	}
	namespace := cmp.Or(settings.Namespace, r.Namespace)
	add(namespace != "", "--namespace="+namespace)
	add(destination.KubeVersion != "", "--kube-version="+destination.KubeVersion)
	add(!settings.SkipCrds, "--include-crds")
	add(settings.SkipTests, "--skip-tests")
	add(settings.SkipSchemaValidation, "--skip-schema-validation")
	for _, version := range destination.APIVersions {
		args = append(args, "--api-versions="+version)
	}
	application := r.Name[strings.Index(r.Name, "_")+1:]
	return append(args, "--", cmp.Or(settings.ReleaseName, application, defaultRelease), "."), nil
}

// PullChart downloads a chart from a Helm repository or, if the URL has no scheme, from an OCI
// registry, as Argo CD reads spec.source.chart. It returns the chart's directory, which is new and below into.
func PullChart(ctx context.Context, repoURL, chart, version, into string) (string, error) {
	target, err := os.MkdirTemp(into, "chart-")
	if err != nil {
		return "", err
	}
	args := []string{"pull", "--untar", "--version=" + version}
	if strings.HasPrefix(repoURL, "http://") || strings.HasPrefix(repoURL, "https://") {
		args = append(args, "--repo="+repoURL, "--", chart)
	} else {
		args = append(args, "--", "oci://"+strings.TrimSuffix(strings.TrimPrefix(repoURL, "oci://"), "/")+"/"+chart)
	}
	err = withHelm(target, func(h helm) error {
		_, err := h.run(ctx, args...)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("chart %s of %s: %w", chart, repoURL, err)
	}
	// The directory has the name that the chart gives itself.
	entries, err := os.ReadDir(target)
	for _, entry := range entries {
		if dir := filepath.Join(target, entry.Name()); isMarker(filepath.Join(dir, chartFile)) {
			return dir, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("chart %s of %s has no %s", chart, repoURL, chartFile))
}

// run leaves Helm in this process's group. At its time-out Argo CD kills a plugin outright, and signals only that group.
func (h helm) run(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, helmCommand, args...)
	cmd.Dir, cmd.WaitDelay = h.dir, pipePatience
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
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("a chart needs Helm 3 or 4 on the PATH: %w", err))
	}
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	data, readErr := manifest.ReadAll(stdout)
	if readErr != nil {
		_ = cmd.Process.Kill()
	}
	if err = cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, cmp.Or(context.Cause(ctx), readErr, fmt.Errorf("helm %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes())))
	}
	if readErr != nil {
		return nil, cmp.Or(context.Cause(ctx), readErr)
	}
	return data, nil
}
