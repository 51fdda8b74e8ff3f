package source

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
)

// buildFlags are the flags of `kustomize build` that change what it prints.
type buildFlags struct {
	Helm, LoadAnywhere, ManagedBy bool
	Reorder                       krusty.ReorderOption
	capabilities
}

func (r Request) buildFlags() (buildFlags, error) {
	var f buildFlags
	set := pflag.NewFlagSet("kustomize build", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.BoolVar(&f.Helm, "enable-helm", r.Options.KustomizeEnableHelm, "")
	set.BoolVar(&f.ManagedBy, "enable-managedby-label", false, "")
	set.StringVar(&f.KubeVersion, "helm-kube-version", "", "")
	set.StringArrayVar(&f.APIVersions, "helm-api-versions", nil, "")
	set.StringVar((*string)(&f.Reorder), "reorder", "", "")
	restrictor := set.String("load-restrictor", types.LoadRestrictionsRootOnly.String(), "")
	// These two are often set for a whole Argo CD. Only a kustomization that has a plugin is refused.
	plugins := set.Bool("enable-alpha-plugins", false, "")
	set.Bool("enable-exec", false, "")

	err := set.Parse(strings.Fields(r.BuildOptions + " " + r.Options.KustomizeBuildOptions))
	f.LoadAnywhere = *restrictor == types.LoadRestrictionsNone.String()
	switch {
	case err != nil:
		return f, &UnsupportedError{Feature: fmt.Sprintf("take these Kustomize build options (%s)", err), Instead: pipeKustomizeBuild}
	case set.NArg() > 0:
		return f, fmt.Errorf("build options: %q is not a flag", set.Arg(0))
	case !f.LoadAnywhere && *restrictor != types.LoadRestrictionsRootOnly.String():
		return f, fmt.Errorf("build options: --load-restrictor is %s or %s, not %q", types.LoadRestrictionsRootOnly, types.LoadRestrictionsNone, *restrictor)
	case !slices.Contains([]krusty.ReorderOption{"", krusty.ReorderOptionLegacy, krusty.ReorderOptionNone}, f.Reorder):
		return f, fmt.Errorf("build options: --reorder is legacy or none, not %q", f.Reorder)
	}
	if !f.Helm {
		// With plugins Kustomize inflates charts too, but Argo CD then tells it nothing of the destination.
		f.Helm = *plugins
		return f, nil
	}
	destination, err := r.capabilities(r.Spec.Kustomize.KubeVersion, r.Spec.Kustomize.APIVersions)
	if destination.KubeVersion != "" {
		f.KubeVersion = destination.KubeVersion
	}
	f.APIVersions = append(f.APIVersions, destination.APIVersions...)
	return f, err
}
