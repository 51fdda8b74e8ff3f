package source

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
)

const (
	chartGenerator = "HelmChartInflationGenerator"
	// renderedSuffix follows the kustomization's own name, in the name of a rendered chart.
	renderedSuffix = ".rendered-chart-"
	// endOfNamespace is the empty validator that enterNamespace adds.
	endOfNamespace = ".end-of-namespace"
)

// layerChart is a chart that a kustomization asks for.
type layerChart struct {
	types.HelmGlobals
	types.HelmChart
}

// renderCharts turns a kustomization's charts into resources. Kustomize's own generator would let their
// fields become Helm's flags, name Helm's plugins, and choose where files are written.
func (d *kustomizeDisk) renderCharts(dir string, k *types.Kustomization) error {
	if !d.Flags.Helm {
		return nil
	}
	d.enterNamespace(dir, k)
	charts, err := d.takeCharts(dir, k)
	if err != nil {
		return err
	}
	for i, chart := range charts {
		var data []byte
		err := boundary.WithHelm(func(h boundary.Helm) (err error) {
			data, err = d.renderChart(h, dir, chart)
			return err
		})
		if remote, found := errors.AsType[*RemoteError](err); found {
			d.skip(remote.What, remote.URL)
			continue
		} else if err != nil {
			return fmt.Errorf("chart %s: %w", chart.Name, err)
		}
		name := fmt.Sprint(kustomizationFile(dir), renderedSuffix, i)
		d.virtualFiles[filepath.Join(dir, name)] = data
		k.Resources = append(k.Resources, name)
	}
	return nil
}

// enterNamespace notes a kustomization's namespace, which its own charts and those of its bases get
// unless they name one. Validators are the last that Kustomize reads of a layer, so an empty one tells
// when the namespace ends.
func (d *kustomizeDisk) enterNamespace(dir string, k *types.Kustomization) {
	if k.Namespace != "" {
		d.namespaces = append(d.namespaces, k.Namespace)
		d.virtualFiles[filepath.Join(dir, endOfNamespace)] = nil
		k.Validators = append(k.Validators, endOfNamespace)
	}
}

// takeCharts removes the charts under helmCharts, and those in the text and files under generators.
func (d *kustomizeDisk) takeCharts(dir string, k *types.Kustomization) ([]layerChart, error) {
	var charts []layerChart
	globals := cmp.Or(k.HelmGlobals, &types.HelmGlobals{})
	for _, chart := range k.HelmCharts {
		if chart.Namespace == "" && len(d.namespaces) > 0 {
			chart.Namespace = d.namespaces[len(d.namespaces)-1]
		}
		charts = append(charts, layerChart{*globals, chart})
	}
	k.HelmCharts = nil

	var generators []string
	for _, entry := range k.Generators {
		text, err := d.readLocal(dir, entry)
		if err != nil {
			// It is the configuration itself, or Kustomize says what is wrong with it.
			text = []byte(entry)
		}
		configs, rest := takeConfigs(text, func(config *kyaml.RNode) bool {
			return config.GetApiVersion() == konfig.BuiltinPluginApiVersion && config.GetKind() == chartGenerator
		})
		for _, config := range configs {
			var chart layerChart
			if err := yaml.Unmarshal([]byte(config), &chart); err != nil {
				return nil, fmt.Errorf("%s: %w", chartGenerator, err)
			}
			charts = append(charts, chart)
		}
		if len(configs) == 0 {
			generators = append(generators, entry)
		} else if len(rest) > 0 {
			generators = append(generators, string(rest))
		}
	}
	k.Generators = generators
	return charts, nil
}

func (d *kustomizeDisk) renderChart(h boundary.Helm, dir string, c layerChart) ([]byte, error) {
	if c.Name == "" {
		return nil, errors.New("it has no name")
	}
	home := fromDir(dir, cmp.Or(c.ChartHome, types.HelmDefaultHome))
	if c.Repo != "" && c.Version != "" {
		home = filepath.Join(home, c.Name+"-"+c.Version)
	}
	expected := filepath.Join(home, c.Name)
	chart, tree, err := d.findChart(h, expected, c)
	if err != nil {
		return nil, err
	}
	read := func(name string) ([]byte, error) {
		// Kustomize would have pulled the chart into the checkout, so a value file may be named there.
		inChart, isInChart := strings.CutPrefix(fromDir(dir, name), expected+"/")
		switch {
		case isInChart && !isDir(expected):
			return readFile(filepath.Join(chart, inChart))
		case strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://"):
			return d.download(name)
		default:
			return d.readLocal(dir, name)
		}
	}

	t := boundary.Template{
		ReleaseName: c.ReleaseName, NameTemplate: c.NameTemplate, Namespace: c.Namespace,
		KubeVersion: cmp.Or(c.KubeVersion, d.Flags.KubeVersion), APIVersions: c.ApiVersions,
		IncludeCRDs: c.IncludeCRDs, SkipTests: c.SkipTests, SkipHooks: c.SkipHooks,
	}
	if len(t.APIVersions) == 0 {
		t.APIVersions = d.Flags.APIVersions
	}
	valuesFile := cmp.Or(c.ValuesFile, filepath.Join(expected, "values.yaml"))
	values, err := c.values(func() ([]byte, error) { return read(valuesFile) })
	if err != nil {
		return nil, err
	}
	if err := addValueText(&t, h, "values", values); err != nil {
		return nil, err
	}
	for _, name := range c.AdditionalValuesFiles {
		values, err := read(name)
		if err != nil {
			return nil, err
		}
		if err := addValueText(&t, h, name, values); err != nil {
			return nil, err
		}
	}
	data, err := h.Template(d.ctx, tree, chart, t)
	if err != nil {
		return nil, err
	}
	if err := d.checkLimits(c.Name, data); err != nil {
		return nil, err
	}
	return markAsHelmGenerated(data)
}

// findChart pulls a chart that is not where the kustomization expects it, but not into the checkout.
func (d *kustomizeDisk) findChart(h boundary.Helm, expected string, c layerChart) (string, boundary.Tree, error) {
	switch {
	case isDir(expected):
		return d.confine(expected)
	case c.Repo == "":
		return "", boundary.Tree{}, fmt.Errorf("it is not at %s, and has no repo", expected)
	case d.Offline:
		return "", boundary.Tree{}, &RemoteError{What: "chart " + c.Name + " of", URL: c.Repo}
	}
	version := c.Version
	if version == "" && c.Devel {
		// This is what Helm's --devel stands for.
		version = ">0.0.0-0"
	}
	chart, err := PullChart(d.ctx, c.Repo, c.Name, version, h.Home)
	return chart, boundary.Tree{Root: chart}, err
}

// values joins valuesInline and the value file as Kustomize does.
func (c layerChart) values(readFile func() ([]byte, error)) ([]byte, error) {
	switch {
	case c.ValuesMerge != "" && c.ValuesMerge != "override" && c.ValuesMerge != "merge" && c.ValuesMerge != "replace":
		return nil, fmt.Errorf("valuesMerge is merge, override or replace, not %q", c.ValuesMerge)
	case len(c.ValuesInline) == 0:
		return readFile()
	case c.ValuesMerge == "replace":
		return yaml.Marshal(c.ValuesInline)
	}
	text, err := readFile()
	if err != nil {
		return nil, err
	}
	weaker, err := kyaml.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("its value file: %w", err)
	}
	stronger, err := kyaml.FromMap(c.ValuesInline)
	if err != nil {
		return nil, fmt.Errorf("valuesInline: %w", err)
	}
	if c.ValuesMerge == "merge" {
		stronger, weaker = weaker, stronger
	}
	merged, err := merge2.Merge(stronger, weaker, kyaml.MergeOptions{})
	if err != nil {
		return nil, fmt.Errorf("valuesInline: %w", err)
	}
	values, err := merged.Map()
	if err != nil {
		return nil, fmt.Errorf("valuesInline: %w", err)
	}
	return yaml.Marshal(values)
}

// readLocal reads a file that a kustomization names, under the load restriction.
func (d *kustomizeDisk) readLocal(dir, name string) ([]byte, error) {
	target, _, err := d.confine(fromDir(dir, name))
	if err != nil {
		return nil, err
	}
	if !d.Flags.LoadAnywhere && !boundary.Within(dir, target) {
		return nil, fmt.Errorf("%s is not in or below %s, as the load restriction asks", name, dir)
	}
	return d.readConfined(target)
}

func (d *kustomizeDisk) download(url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(d.ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	data, err := manifest.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return data, d.checkLimits(request.URL.Redacted(), data)
}

func fromDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// markAsHelmGenerated adds the annotation by which Kustomize knows a chart's objects, and which it removes at the end.
func markAsHelmGenerated(data []byte) ([]byte, error) {
	objects, err := provider.NewDefaultDepProvider().GetResourceFactory().RNodesFromBytes(data)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if err := o.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")); err != nil {
			return nil, err
		}
	}
	text, err := kio.StringAll(objects)
	return []byte(text), err
}

// correctChartOrigins says that a chart's objects were generated, where buildMetadata asks for origins.
func correctChartOrigins(objects []*resource.Resource) error {
	for _, o := range objects {
		origin, err := o.GetOrigin()
		if err != nil || origin == nil || !strings.Contains(origin.Path, renderedSuffix) {
			continue
		}
		origin.ConfiguredIn, _, _ = strings.Cut(origin.Path, renderedSuffix)
		origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = konfig.BuiltinPluginApiVersion, chartGenerator
		origin.Path = ""
		if err := o.SetOrigin(origin); err != nil {
			return err
		}
	}
	return nil
}
