package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/flux"
	"github.com/standdown/standdown/internal/render/repo/rewrite"
	"github.com/standdown/standdown/transform"
)

// Adoption is a file rewritten for the plugin.
type Adoption struct {
	Text []byte
	// Notes say what was proved, what was dropped, and what is left to do.
	Notes []string
}

// CannotSwitch says why an application has to stay as it is.
type CannotSwitch struct{ error }

// Adopt rewrites the Applications and ApplicationSets in a file for the plugin, once it has rendered
// both forms and found the same objects. It rewrites all of them or none, and writes nothing.
func Adopt(ctx context.Context, file string, options Options) (Adoption, error) {
	if err := refuseLinksOut(file); err != nil {
		return Adoption{}, err
	}
	r := newRun(ctx, []string{file}, options)
	r.adopting = true
	defer r.removeFetched()
	rest, err := readFile(file)
	if err != nil {
		return Adoption{}, err
	}
	inFile := r.pathUnit(r.checkoutAround(filepath.Dir(file)), file)
	if err := inFile.scan([]manifest.File{{Name: file, Data: rest}}); err != nil {
		if mayBeTemplate(rest) {
			err = CannotSwitch{fmt.Errorf("%s is a template, which adopt does not edit; render it into a file of this checkout, adopt that, and copy the change", file)}
		}
		return Adoption{}, err
	}
	inFile.declared = slices.DeleteFunc(inFile.declared, func(d declared) bool { return flux.Deploys(d.APIVersion, d.Kind) })
	if len(inFile.declared) == 0 {
		return Adoption{}, fmt.Errorf("%s has no Application or ApplicationSet", file)
	}
	var result Adoption
	for _, d := range inFile.declared {
		a := &adoption{run: r, inFile: inFile, declared: d}
		text, err := a.rewritten()
		if ctx.Err() != nil {
			return Adoption{}, context.Cause(ctx)
		}
		before, after, found := bytes.Cut(rest, d.Text())
		if err == nil && !found {
			err = errors.New("it is JSON or an item of a List, which adopt does not edit")
		}
		if err != nil {
			return Adoption{}, fmt.Errorf("%s: %s: %w", d.at, d.Object, err)
		}
		result.Text = slices.Concat(result.Text, before, text)
		rest = after
		for _, note := range a.notes {
			result.Notes = append(result.Notes, d.String()+": "+note)
		}
	}
	result.Text = append(result.Text, rest...)
	return result, nil
}

// adoption is the work on one Application or ApplicationSet.
type adoption struct {
	*run
	// inFile is the file, as the parent of what it declares.
	inFile   *unit
	declared declared
	notes    []string
}

func (a *adoption) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(a.notes, note) {
		a.notes = append(a.notes, note)
	}
}

func (a *adoption) rewritten() ([]byte, error) {
	native, err := a.applications(a.declared)
	if err != nil {
		return nil, err
	}
	var change rewrite.Change
	if change.Sources, err = a.sourcesToSwitch(native); err != nil {
		return nil, CannotSwitch{err}
	}
	if change.Drop, change.Add, err = a.needlessRules(native); err != nil {
		return nil, err
	}
	if len(change.Sources)+len(change.Drop) == 0 {
		a.notef("it uses the plugin already")
		return a.declared.Text(), nil
	}
	// The plugin does not get argocd-cm's build options, so it is given the fewest that do.
	var firstErr error
	for _, buildOptions := range []string{"", enableHelm, loadAnywhere, allBuildOptions} {
		change.BuildOptions = buildOptions
		text, err := rewrite.Document(a.declared.Text(), a.declared.Kind, change)
		if err != nil {
			return nil, err
		}
		err = a.prove(native, text)
		if err == nil {
			return text, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, CannotSwitch{firstErr}
}

// applications renders all that an object stands for, whole or not at all.
func (a *adoption) applications(d declared) ([]*unit, error) {
	a.inFile.declared = []declared{d}
	units := []*unit{a.childrenOf(a.inFile)[0].unit}
	all := slices.Clone(units)
	a.readAll(units)
	if d.Kind == argocd.KindApplicationSet {
		units = nil
		for _, child := range a.childrenOf(all[0]) {
			units = append(units, child.unit)
		}
		a.readAll(units)
		all = append(all, units...)
	}
	for _, u := range all {
		if u.isWhole() {
			continue
		}
		err := errors.New(u.reason())
		if u != all[0] {
			err = fmt.Errorf("%s: %w", u.name, err)
		}
		if len(u.failures) == 0 {
			err = CannotSwitch{fmt.Errorf("it cannot be rendered here, so the switch cannot be proved: %w", err)}
		}
		return nil, err
	}
	return units, nil
}

// renderedSources has, for each of u.sources, its index among all the Application's sources.
func renderedSources(u *unit) (indexes []int) {
	for i, s := range u.app.Spec.AllSources() {
		if !s.OnlyLendsFiles() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// sourcesToSwitch returns the indexes of the sources that render a managed pair, or else of the only source.
// It leaves out those that use the plugin already.
func (a *adoption) sourcesToSwitch(native []*unit) ([]int, error) {
	var withPair, others []int
	hasPair := false
	for _, u := range native {
		if err := obstacle(u); err != nil {
			return nil, err
		}
		for n, i := range renderedSources(u) {
			result, err := transform.Inspect(u.sources[n])
			if err != nil {
				return nil, err
			}
			managed := slices.ContainsFunc(result.Pairs, func(p transform.Pair) bool { return p.Mode != "" })
			j := slices.IndexFunc(result.Pairs, func(p transform.Pair) bool { return !p.DeploymentRendered })
			if j >= 0 && !managed && len(u.sources) == 1 {
				return nil, fmt.Errorf("Deployment %s is rendered elsewhere, and the plugin has to run there", result.Pairs[j].Deployment) //nolint:staticcheck // A kind.
			}
			hasPair = hasPair || managed
			switch {
			case u.sources[n].Plugin:
			case managed:
				withPair = append(withPair, i)
			default:
				others = append(others, i)
			}
		}
	}
	if hasPair {
		return slices.Compact(slices.Sorted(slices.Values(withPair))), nil
	}
	others = slices.Compact(slices.Sorted(slices.Values(others)))
	if len(others) > 1 {
		return nil, errors.New("none of its sources renders a Deployment together with a Rollout that drains it, and the plugin sees one source at a time")
	}
	a.notef("it has no Deployment that a Rollout in the same source drains, so the plugin takes no count out yet")
	return others, nil
}

// obstacle finds a reason against the plugin that comparing the renders would not show.
func obstacle(u *unit) error {
	switch {
	case u.app.Spec.HasSyncOption(argocd.Replace):
		return errors.New("it syncs with Replace=true, which would reset a missing count to 1")
	case u.app.Metadata.Annotations["argocd-image-updater.argoproj.io/image-list"] != "":
		return errors.New("it is managed by Image Updater, whose helm and kustomize settings Argo CD refuses beside a plugin")
	default:
		return nil
	}
}
