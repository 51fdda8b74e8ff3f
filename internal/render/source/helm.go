package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
)

const chartFile = "Chart.yaml"

func loadChart(ctx context.Context, r Request, repo repository) ([]manifest.File, error) {
	file := filepath.Join(r.Path, chartFile)
	var data []byte
	err := boundary.WithHelm(func(h boundary.Helm) (err error) {
		data, err = renderChart(ctx, h, r, repo)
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

func renderChart(ctx context.Context, h boundary.Helm, r Request, repo repository) ([]byte, error) {
	t, err := helmTemplate(h, r, repo)
	if err != nil {
		return nil, err
	}
	data, err := h.Template(ctx, repo.Tree, repo.App, t)
	if err == nil || !strings.Contains(err.Error(), "but missing in charts") {
		return data, err
	}
	chart, skipped, err := copyWithDependencies(ctx, h, repo, r.Offline)
	if err != nil {
		return nil, err
	}
	data, err = h.Template(ctx, boundary.Tree{Root: chart}, chart, t)
	if skipped != nil && ctx.Err() == nil {
		// A template may well fail for want of what was skipped.
		return data, skipped
	}
	return data, err
}

// helmTemplate says what Argo CD would say to Helm.
func helmTemplate(h boundary.Helm, r Request, repo repository) (boundary.Template, error) {
	settings := r.Spec.Helm
	if settings.Version != "" && settings.Version != "v3" {
		return boundary.Template{}, fmt.Errorf("helm.version is %q, and Argo CD knows only v3; remove it", settings.Version)
	}
	if settings.PassCredentials && r.Plugin {
		return boundary.Template{}, &UnsupportedError{Feature: "take helm.passCredentials, since Argo CD gives a plugin no credentials", Instead: "remove it, and commit a private dependency to charts"}
	}
	destination, err := r.capabilities(settings.KubeVersion, settings.APIVersions)
	if err != nil {
		return boundary.Template{}, err
	}
	// Argo CD leaves the "<namespace>_" out of the name of the Helm release.
	application := r.Name[strings.Index(r.Name, "_")+1:]
	t := boundary.Template{
		ReleaseName:          cmp.Or(settings.ReleaseName, application),
		Namespace:            cmp.Or(settings.Namespace, r.Namespace),
		KubeVersion:          destination.KubeVersion,
		APIVersions:          destination.APIVersions,
		IncludeCRDs:          !settings.SkipCrds,
		SkipTests:            settings.SkipTests,
		SkipSchemaValidation: settings.SkipSchemaValidation,
	}
	err = addValues(&t, h, r, repo)
	return t, err
}

// PullChart downloads a chart from a Helm repository or, if the URL has no scheme, from an OCI
// registry, as Argo CD reads spec.source.chart. It returns the chart's directory, which is new and below into.
func PullChart(ctx context.Context, repoURL, chart, version, into string) (string, error) {
	target, err := os.MkdirTemp(into, "chart-")
	if err != nil {
		return "", err
	}
	err = boundary.WithHelm(func(h boundary.Helm) error { return h.Pull(ctx, repoURL, chart, version, target) })
	if err != nil {
		return "", fmt.Errorf("chart %s of %s: %w", chart, repoURL, err)
	}
	// The directory has the name that the chart gives itself.
	entries, err := os.ReadDir(target)
	for _, entry := range entries {
		dir := filepath.Join(target, entry.Name())
		if hasFile(filepath.Join(dir, chartFile)) {
			return dir, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("chart %s of %s has no %s", chart, repoURL, chartFile))
}
