package source

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/standdown/standdown/internal/render/option"
)

// settled returns the request with one block in its Spec, that of its kind, which holds all that
// was said about it: by the Spec, the options and the repository's override files.
func (r Request) settled(repo repository) (Request, error) {
	files := overrideFiles(r.Path, cmp.Or(r.Name, r.Getenv("ARGOCD_APP_NAME")))
	for _, file := range files {
		if _, err := repo.confine(file); err != nil {
			return r, err
		}
	}
	overridden, err := r.Spec.normalised().merged(files)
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
	kind, err := r.choose(overridden, parts)
	if err != nil {
		return r, fmt.Errorf("%s: %w", r.Path, err)
	}
	if r.Spec, err = join(kind, parts); err != nil {
		return r, err
	}
	r.Spec, err = r.Spec.merged(files)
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

// choose returns the kind of source. A block insists on its own. Outside the plugin a single option
// does not, since one command line may name paths of several kinds.
func (r Request) choose(overridden Spec, parts []part) (option.Scope, error) {
	kinds := overridden.kinds()
	for _, p := range parts {
		if p.insists && !slices.Contains(kinds, p.kind) {
			kinds = append(kinds, p.kind)
		}
	}
	if len(kinds) > 1 {
		return "", fmt.Errorf("it has settings for %s and for %s, and Argo CD allows only one", kinds[0], kinds[1])
	}
	kind := append(kinds, r.Kind())[0]
	if !slices.Contains(kindsOf(r.Path), kind) {
		return "", mismatch(kind, r.Kind())
	}
	if i := slices.IndexFunc(r.Options.Asked, func(asked option.Scope) bool { return asked != kind }); i >= 0 && r.Plugin {
		return "", mismatch(r.Options.Asked[i], kind)
	}
	return kind, nil
}

func mismatch(asked, kind option.Scope) error {
	return fmt.Errorf("the application has parameters for %s, but its path is rendered by the rules for %s; remove them, or correct the path", asked, kind)
}
