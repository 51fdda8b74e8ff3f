// Package krm is standdown as a KRM function: a ResourceList goes in, and one comes out.
package krm

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/hookspec"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/transform"
)

// HooksNotice is what a function that added hooks has to say, since it cannot see what runs after it.
const HooksNotice = "the hooks name the Deployments as they are called now, and fail the sync if a later prefix or suffix renames them; " + hookspec.RenameRemedy

// Function is one call of the function.
type Function struct {
	input transform.Input
	list  *yaml.RNode
}

// Recognise returns the call that the input is, if it is a ResourceList.
func Recognise(input transform.Input) (*Function, bool) {
	if !bytes.Contains(input.Data, []byte(kio.ResourceListKind)) || manifest.WithinLimits(input) != nil {
		return nil, false
	}
	// What cannot be read is no ResourceList, and is refused with its line as any other stream is.
	list, err := yaml.Parse(string(input.Data))
	if err != nil || list.YNode().Kind != yaml.MappingNode || list.GetKind() != kio.ResourceListKind {
		return nil, false
	}
	return &Function{input: input, list: list}, true
}

// Run transforms the items. The function's config overrides the settings, and they the environment.
// The result's manifests are the ResourceList to answer with.
func (f *Function) Run(getenv func(string) string, settings []option.Setting) (transform.Result, error) {
	configured, err := readConfig(f.list.Field("functionConfig"))
	if err != nil {
		return transform.Result{}, fmt.Errorf("functionConfig: %w", err)
	}
	values, err := option.Resolve(getenv, append(settings, configured...))
	if err != nil {
		return transform.Result{}, err
	}
	// To the transformer a ResourceList is a List like any other, after which it puts the hooks.
	result, err := transform.Render(transform.Request{Inputs: []transform.Input{f.input}, Options: values.Transform, Function: true})
	if err != nil {
		return result, err
	}
	result.Manifests, err = answer(result)
	return result, err
}

func answer(rendered transform.Result) ([]byte, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(rendered.Manifests))
	var document yaml.Node
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	list := yaml.NewRNode(&document)
	items, err := list.Pipe(yaml.LookupCreate(yaml.SequenceNode, "items"))
	if err != nil {
		return nil, err
	}
	for {
		var hook yaml.Node
		if err := decoder.Decode(&hook); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if item := hook.Content[0]; item.Kind == yaml.MappingNode {
			items.YNode().Content = append(items.YNode().Content, item)
		}
	}
	if all := results(rendered, items); len(all) > 0 {
		var node yaml.Node
		if err := node.Encode(all); err != nil {
			return nil, err
		}
		if err := list.PipeE(yaml.SetField("results", yaml.NewRNode(&node))); err != nil {
			return nil, err
		}
	}
	text, err := list.String()
	return []byte(text), err
}

// result is an element of a ResourceList's results.
type result struct {
	Message     string                   `yaml:"message"`
	Severity    string                   `yaml:"severity"`
	ResourceRef *yaml.ResourceIdentifier `yaml:"resourceRef,omitempty"`
	File        struct {
		Path string `yaml:"path"`
	} `yaml:"file,omitempty"`
	Tags map[string]string `yaml:"tags,omitempty"`
}

var severities = map[finding.Severity]string{finding.Warning: "warning", finding.Note: "info"}

func results(rendered transform.Result, items *yaml.RNode) []result {
	paths := map[yaml.ResourceIdentifier]string{}
	for _, item := range items.Content() {
		if meta, err := yaml.NewRNode(item).GetMeta(); err == nil {
			paths[meta.GetIdentifier()] = meta.Annotations[kioutil.PathAnnotation]
		}
	}
	var all []result
	for _, f := range rendered.Findings {
		ref := yaml.ResourceIdentifier{
			TypeMeta: yaml.TypeMeta{APIVersion: f.Object.APIVersion, Kind: f.Object.Kind},
			NameMeta: yaml.NameMeta{Namespace: f.Object.Namespace, Name: f.Object.Name},
		}
		r := result{Message: f.Message + "; " + f.Remedy, Severity: severities[f.Severity], ResourceRef: &ref, Tags: map[string]string{"finding": f.Name}}
		r.File.Path = paths[ref]
		all = append(all, r)
	}
	if rendered.Hooks {
		all = append(all, result{Message: HooksNotice, Severity: severities[finding.Note]})
	}
	return all
}
