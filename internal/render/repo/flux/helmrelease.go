package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/source"
)

// values have the shape that their chart gives them.
type values = map[string]any

type valuesReference struct {
	Reference
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
}

type chartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                Reference `json:"sourceRef"`
	ValuesFile               string    `json:"valuesFile"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
}

type helmRelease struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Chart struct {
			Spec chartSpec `json:"spec"`
		} `json:"chart"`
		ChartRef        *Reference        `json:"chartRef"`
		ReleaseName     string            `json:"releaseName"`
		TargetNamespace string            `json:"targetNamespace"`
		KubeConfig      kubeConfig        `json:"kubeConfig"`
		Values          values            `json:"values"`
		ValuesFrom      []valuesReference `json:"valuesFrom"`
		CommonMetadata  commonMetadata    `json:"commonMetadata"`
		PostRenderers   []struct {
			Kustomize patches `json:"kustomize"`
		} `json:"postRenderers"`
	} `json:"spec"`
}

func (r *reader) readHelmRelease(data []byte) error {
	var h helmRelease
	if err := decode(KindHelmRelease, data, &h); err != nil {
		return err
	}
	spec, chart := h.Spec, h.Spec.Chart.Spec
	r.plan.Cluster, r.plan.Namespace = spec.KubeConfig.cluster(), cmp.Or(spec.TargetNamespace, r.namespace)
	r.plan.Spec.Helm = &source.Helm{ReleaseName: h.releaseName(), SkipTests: true, IgnoreMissingValueFiles: chart.IgnoreMissingValuesFiles}
	r.readValues(spec.ValuesFrom, spec.Values)
	for _, renderer := range spec.PostRenderers {
		r.plan.PostRenderers = append(r.plan.PostRenderers, source.Kustomize{Patches: renderer.Kustomize.inOrder()})
	}
	if len(spec.CommonMetadata.Annotations) > 0 {
		r.plan.PostRenderers = append(r.plan.PostRenderers, source.Kustomize{CommonAnnotations: spec.CommonMetadata.Annotations})
	}
	switch {
	case spec.ChartRef != nil:
		return finding.Gap(fmt.Sprintf("its chart is the %s, which standdown does not read", spec.ChartRef))
	case chart.Chart == "":
		// It is most likely a patch for one that has.
		return finding.Gap("it names no chart")
	}
	if err := r.readSource(chart.SourceRef, chart.Chart, chart.Version); err != nil {
		return err
	}
	r.readValuesFiles(chart)
	return nil
}

// releaseName is shortened to Helm's limit as helm-controller does it.
func (h helmRelease) releaseName() string {
	const longest, hashLength = 53, 12
	name := cmp.Or(h.Spec.ReleaseName, strings.TrimPrefix(h.Spec.TargetNamespace+"-"+h.Metadata.Name, "-"))
	if len(name) <= longest {
		return name
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	return name[:longest-hashLength-1] + "-" + hash[:hashLength]
}

// readValuesFiles names each from the root of the source, as Flux does.
func (r *reader) readValuesFiles(chart chartSpec) {
	helm := r.plan.Spec.Helm
	for _, name := range append([]string{chart.ValuesFile}, chart.ValuesFiles...) {
		if name != "" {
			helm.ValueFiles = append(helm.ValueFiles, path.Join("/", name))
		}
	}
	own := path.Join("/", r.plan.Source.Path, "values.yaml")
	if len(helm.ValueFiles) > 0 && !slices.Contains(helm.ValueFiles, own) {
		r.lacks("Flux puts its valuesFiles in the place of the chart's values.yaml, and standdown can only lay them over it")
	}
}

// readValues lets a later source override an earlier one, and those in the object itself override all.
func (r *reader) readValues(sources []valuesReference, inline values) {
	merged := values{}
	for _, ref := range sources {
		if err := r.addValues(merged, ref); err != nil {
			r.lacks("some of its values were not read: %v", err)
		}
	}
	merge(merged, inline)
	// It was decoded from JSON, so it can be encoded.
	r.plan.Spec.Helm.ValuesObject, _ = json.Marshal(merged)
}

func (r *reader) addValues(merged values, ref valuesReference) error {
	entries, err := r.readData(ref.Kind, ref.Name)
	if err != nil {
		return err
	}
	key := cmp.Or(ref.ValuesKey, "values.yaml")
	text, found := entries[key]
	if !found {
		return fmt.Errorf("its %s has no key %s", ref, key)
	}
	if ref.TargetPath != "" {
		unquoted := strings.Trim(text, `"'`)
		// A parameter of Argo CD's expands variables, and $$ is a dollar sign.
		parameter := source.HelmParameter{Name: ref.TargetPath, Value: strings.ReplaceAll(unquoted, "$", "$$"), ForceString: unquoted != text}
		r.plan.Spec.Helm.Parameters = append(r.plan.Spec.Helm.Parameters, parameter)
		return nil
	}
	if err := manifest.WithinLimits(manifest.File{Name: ref.String(), Data: []byte(text)}); err != nil {
		return err
	}
	var more values
	// The library's error may quote a Secret.
	if yaml.Unmarshal([]byte(text), &more) != nil {
		return fmt.Errorf("the key %s of its %s is not a YAML mapping", key, ref)
	}
	merge(merged, more)
	return nil
}

// merge joins mappings, and replaces anything else.
func merge(into, from values) {
	for key, value := range from {
		inner, isMapping := value.(values)
		existing, wasMapping := into[key].(values)
		if isMapping && wasMapping {
			merge(existing, inner)
		} else {
			into[key] = value
		}
	}
}
