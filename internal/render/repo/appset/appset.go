// Package appset expands an ApplicationSet into Applications, as Argo CD's controller would.
package appset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dario.cat/mergo"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
)

// MaxApplications limits the Applications of one run, and so those of one set.
const MaxApplications = 10_000

// ErrTooMany refuses what is past MaxApplications.
var ErrTooMany = fmt.Errorf("there are more Applications than the limit of %d; check a part of the repository at a time", MaxApplications)

// object is decoded JSON. Templates apply to every string in one, whatever its place, so it has no type.
type object = map[string]any

// Tree is a git repository at one revision.
type Tree struct {
	Root string
	// Files are relative to Root, with slashes, and sorted.
	Files []string
}

// Trees finds the repository that a git generator names.
type Trees func(url, revision string) (Tree, error)

type set struct {
	Metadata struct {
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		GoTemplate        bool     `json:"goTemplate"`
		GoTemplateOptions []string `json:"goTemplateOptions"`
		Generators        []object `json:"generators"`
		Template          object   `json:"template"`
		TemplatePatch     *string  `json:"templatePatch"`
	} `json:"spec"`
}

// expansion is the work on one set.
type expansion struct {
	set
	*templater
	trees Trees
	// generated counts every set of parameters, also those that a selector or a merge drops.
	generated int
}

// Expand returns the Applications of a set, given as JSON, and what kept it from finding others.
// A problem that is a finding.Gap is no fault of the set.
func Expand(ctx context.Context, data []byte, trees Trees) (apps []*argocd.Application, problems []error) {
	e := &expansion{trees: trees}
	err := argocd.Unmarshal(data, &e.set)
	if err == nil {
		e.templater, err = newTemplater(ctx, e.Spec.GoTemplate, e.Spec.GoTemplateOptions)
	}
	if err != nil {
		return nil, []error{fmt.Errorf("not a valid ApplicationSet: %w", err)}
	}
	names := map[string]bool{}
	for i, generator := range e.Spec.Generators {
		found, err := e.applications(generator)
		if errors.Is(err, ErrTooMany) || len(apps)+len(found) > MaxApplications {
			return nil, []error{ErrTooMany}
		}
		for _, app := range found {
			if names[app.Metadata.Name] && err == nil {
				err = fmt.Errorf("two Applications are named %q", app.Metadata.Name)
			}
			names[app.Metadata.Name] = true
		}
		apps = append(apps, found...)
		if err != nil {
			problems = append(problems, fmt.Errorf("generator %d: %w", i+1, err))
		}
	}
	return apps, problems
}

// applications goes on after a set of parameters that fails, and returns the first such error.
func (e *expansion) applications(generator object) (apps []*argocd.Application, firstErr error) {
	all, err := e.generate(generator, 0)
	if err != nil {
		return nil, err
	}
	if len(all) > MaxApplications {
		return nil, ErrTooMany
	}
	template, err := e.templateOf(generator)
	if err != nil {
		return nil, err
	}
	for _, params := range all {
		app, err := e.application(template, params)
		if err == nil {
			apps = append(apps, app)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return apps, firstErr
}

// templateOf fills in what a generator's own template leaves empty from the set's.
func (e *expansion) templateOf(generator object) (object, error) {
	for _, kind := range slices.Sorted(maps.Keys(generator)) {
		settings, _ := generator[kind].(object)
		if own, found := settings["template"].(object); found {
			err := mergo.Merge(&own, runtime.DeepCopyJSON(e.Spec.Template))
			return own, err
		}
	}
	return e.Spec.Template, nil
}

func (e *expansion) application(template, params object) (*argocd.Application, error) {
	filled, err := e.fillObject(template, params)
	if err != nil {
		return nil, err
	}
	app, err := decode(filled)
	if err != nil {
		return nil, err
	}
	if e.Spec.TemplatePatch != nil {
		project := app.Spec.Project
		if app, err = e.patched(filled, params); err != nil {
			return nil, fmt.Errorf("templatePatch: %w", err)
		}
		app.Spec.Project = project
	}
	app.Metadata.Namespace = e.Metadata.Namespace
	return app, nil
}

func (e *expansion) patched(app, params object) (*argocd.Application, error) {
	text, err := e.fill(*e.Spec.TemplatePatch, params)
	if err != nil {
		return nil, err
	}
	var patch object
	if err := yaml.Unmarshal([]byte(text), &patch); err != nil {
		return nil, err
	}
	return decode(withPatch(app, patch))
}

// withPatch is a strategic merge for an Application, in whose spec every list is replaced whole.
func withPatch(original, patch object) object {
	result := object{}
	maps.Copy(result, original)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, key)
		case object:
			inner, _ := result[key].(object)
			result[key] = withPatch(inner, value)
		default:
			result[key] = value
		}
	}
	return result
}

func decode(app object) (*argocd.Application, error) {
	data, err := json.Marshal(app)
	if err != nil {
		return nil, err
	}
	return argocd.Decode(data)
}
