package source

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/standdown/standdown/internal/render/option"
)

// withAllSettings returns the request with one block in its Spec, that of its kind. The block joins the
// settings of the Spec, the options and the repository's override files.
func (r Request) withAllSettings(repo repository) (Request, error) {
	files := overrideFiles(r.Path, cmp.Or(r.Name, r.Getenv("ARGOCD_APP_NAME")))
	overridden, err := r.Spec.withoutEmptyBlocks().merged(repo.Tree, files)
	if err != nil {
		return r, err
	}
	// Argo CD has merged the files' plugin block before it calls a plugin.
	if overridden.Plugin != nil && !r.Plugin {
		if r.Options, err = r.pluginOptions(overridden); err != nil {
			return r, fmt.Errorf("%s: %w", r.Path, err)
		}
	}
	parts, err := r.parts()
	if err != nil {
		return r, err
	}
	kind, err := r.chooseKind(overridden, parts)
	if err != nil {
		return r, fmt.Errorf("%s: %w", r.Path, err)
	}
	if r.Spec, err = join(kind, parts); err != nil {
		return r, err
	}
	r.Spec, err = r.Spec.merged(repo.Tree, files)
	return r, err
}

func (r Request) pluginOptions(s Spec) (option.Source, error) {
	// An override file need not repeat the name. An Application with none leaves the choice to discovery.
	foreign := s.Plugin.Name != option.PluginName && (s.Plugin.Name != "" || r.Spec.Plugin != nil)
	switch {
	case foreign:
		return r.Options, &UnsupportedError{Feature: fmt.Sprintf("run the plugin %q", s.Plugin.Name), Instead: "pipe its output into standdown"}
	case len(s.kinds()) > 0:
		return r.Options, fmt.Errorf("it has settings for a plugin and for %s, and Argo CD allows only one", s.kinds()[0])
	case len(s.Plugin.Parameters)+len(s.Plugin.Env) == 0:
		return r.Options, nil
	}
	values, err := s.Plugin.Resolve(r.Getenv)
	return values.Source, err
}

// chooseKind returns the kind of source. A block chooses it. Outside the plugin a single option for
// another kind is no error, since one command line may name paths of several kinds.
func (r Request) chooseKind(overridden Spec, parts []part) (option.Scope, error) {
	kinds := overridden.kinds()
	for _, p := range parts {
		if p.choosesKind && !slices.Contains(kinds, p.kind) {
			kinds = append(kinds, p.kind)
		}
	}
	if len(kinds) > 1 {
		return "", fmt.Errorf("it has settings for %s and for %s, and Argo CD allows only one", kinds[0], kinds[1])
	}
	kind := r.Kind()
	if len(kinds) == 1 {
		kind = kinds[0]
	}
	if !slices.Contains(kindsOf(r.Path), kind) {
		return "", mismatch(kind, r.Kind())
	}
	i := slices.IndexFunc(r.Options.Asked, func(asked option.Scope) bool { return asked != kind })
	if i >= 0 && r.Plugin {
		return "", mismatch(r.Options.Asked[i], kind)
	}
	return kind, nil
}

func mismatch(asked, kind option.Scope) error {
	return fmt.Errorf("the application has parameters for %s, but its path is rendered by the rules for %s; remove them, or correct the path", asked, kind)
}
