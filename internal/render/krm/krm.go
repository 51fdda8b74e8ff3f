// Package krm is standdown as a KRM function: a ResourceList goes in, and one comes out.
package krm

import (
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/standdown/standdown/internal/render/hookspec"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/transform"
)

// HooksNotice is what a function that added hooks has to say, since it cannot see what runs after it.
const HooksNotice = "the hooks name the Deployments as they are called now, and fail the sync if a later prefix or suffix renames them; " + hookspec.RenameRemedy

// Function is one call of the function.
type Function struct {
	// kyaml's framework.Execute is not used for the envelope. It writes every item anew, which changes
	// folded text and drops empty annotations, and it keeps the trees of all items at once.
	list *manifest.Envelope
}

// Recognise returns a call of the function if the input is a ResourceList. It returns false for input
// that cannot be read, which the render then refuses with its line.
func Recognise(input transform.Input) (*Function, bool) {
	list, ok := manifest.OpenEnvelope(input, kio.ResourceListKind)
	if !ok {
		return nil, false
	}
	return &Function{list: list}, true
}

// Run transforms the items, once. The function's config overrides the settings, and they the environment.
// The result's manifests are the ResourceList to answer with.
func (f *Function) Run(getenv func(string) string, settings []option.Setting) (transform.Result, error) {
	items := f.list.Fields.Get("items")
	if items.Exists() && !items.IsSequence() {
		return transform.Result{}, errors.New("the ResourceList's items are not a list; start each with a dash")
	}
	configured, err := readConfig(f.list.Fields.Get("functionConfig"))
	if err != nil {
		return transform.Result{}, fmt.Errorf("functionConfig: %w", err)
	}
	values, err := option.Resolve(getenv, append(settings, configured...))
	if err != nil {
		return transform.Result{}, err
	}
	files := origins{paths: map[yaml.ResourceIdentifier]string{}}
	result, err := transform.Render(transform.Request{Inputs: []transform.Input{f.list.File(files.record)}, Options: values.Transform, Function: true})
	results := files.results(result)
	if err != nil || len(results) == 0 {
		return result, err
	}
	text, err := yaml.Marshal(results)
	if err == nil {
		result.Manifests, err = f.list.With("results", text)
	}
	return result, err
}
