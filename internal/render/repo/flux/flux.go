// Package flux reads a Flux Kustomization or HelmRelease, and says how its controller would render it.
// It goes by kustomize-controller 1.9 and helm-controller 1.6, and touches no disk.
package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/source"
)

// The kinds that deploy something.
const (
	KindKustomization = "Kustomization"
	KindHelmRelease   = "HelmRelease"
)

// KindOfGroup has those two kinds by their API groups, each of which has no other kind. Kustomize's own Kustomization is in a third.
var KindOfGroup = map[string]string{"kustomize.toolkit.fluxcd.io": KindKustomization, "helm.toolkit.fluxcd.io": KindHelmRelease}

// Deploys reports whether a type is Flux's Kustomization or HelmRelease.
func Deploys(apiVersion, kind string) bool {
	wanted, found := KindOfGroup[pair.Group(apiVersion)]
	return found && kind == wanted
}

// Plan is how to render a Kustomization or a HelmRelease, with all that it refers to filled in.
type Plan struct {
	// Source is where the manifests are. Its RepoURL is empty for the repository that Flux was bootstrapped from.
	Source argocd.Source
	// Spec has the values of a chart, or the edits of a kustomization.
	Spec source.Spec
	// PostRenderers are applied in turn to a chart's manifests.
	PostRenderers []source.Kustomize
	// Variables is nil if nothing is substituted.
	Variables *Variables
	// Cluster is empty for Flux's own.
	Cluster, Namespace string
	// Gaps say what the plan lacks.
	Gaps []finding.Gap
}

// Read makes the plan for an object, given as JSON, that is in a namespace. With an error the plan still has its destination.
func Read(kind string, data []byte, namespace string, find Finder) (*Plan, error) {
	r := &reader{namespace: namespace, find: find}
	var err error
	if kind == KindHelmRelease {
		err = r.readHelmRelease(data)
	} else {
		err = r.readKustomization(data)
	}
	return &r.plan, err
}

type reader struct {
	plan      Plan
	namespace string
	find      Finder
}

func (r *reader) lacks(format string, args ...any) {
	r.plan.Gaps = append(r.plan.Gaps, finding.Gap(fmt.Sprintf(format, args...)))
}

func decode(kind string, data []byte, into any) error {
	if err := argocd.Unmarshal(data, into); err != nil {
		return fmt.Errorf("not a valid %s: %w", kind, err)
	}
	return nil
}

// kubeConfig sends the objects to another cluster, which is known only by the name of its credentials.
type kubeConfig struct {
	SecretRef    Reference `json:"secretRef"`
	ConfigMapRef Reference `json:"configMapRef"`
}

func (k kubeConfig) cluster() string { return cmp.Or(k.SecretRef.Name, k.ConfigMapRef.Name) }

// bootstrapSource is the GitRepository that `flux bootstrap` and the operator make for the repository itself.
const bootstrapSource = "flux-system"

// readSource finds the repository, in which name is a directory or a chart.
func (r *reader) readSource(ref Reference, name, version string) error {
	if ref.Kind != "GitRepository" && ref.Kind != "HelmRepository" {
		return finding.Gap(fmt.Sprintf("its source is the %s %s, which standdown does not read", ref.Kind, ref.Name))
	}
	ref.Namespace = cmp.Or(ref.Namespace, r.namespace)
	data, err := r.lookUp(ref)
	// Flux keeps a path inside the repository, whatever it starts with.
	dir := strings.TrimPrefix(path.Clean("/"+name), "/")
	if err != nil && ref.Kind == "GitRepository" && ref.Name == bootstrapSource {
		r.plan.Source = argocd.Source{Path: dir}
		return nil
	}
	if err != nil {
		return err
	}
	var repository struct {
		Spec struct {
			URL string `json:"url"`
			Ref struct {
				Branch string `json:"branch"`
				Tag    string `json:"tag"`
				Semver string `json:"semver"`
				Name   string `json:"name"`
				Commit string `json:"commit"`
			} `json:"ref"`
			Include []json.RawMessage `json:"include"`
		} `json:"spec"`
	}
	if err := decode(ref.Kind, data, &repository); err != nil {
		return err
	}
	spec := repository.Spec
	switch {
	case spec.URL == "":
		return fmt.Errorf("its %s has no url", ref)
	case ref.Kind == "HelmRepository":
		r.plan.Source = argocd.Source{RepoURL: spec.URL, Chart: name, TargetRevision: version}
	case len(spec.Include) > 0:
		return finding.Gap(fmt.Sprintf("its %s includes other repositories, which standdown does not join", ref))
	case strings.HasSuffix(dir, ".tgz"):
		return finding.Gap(fmt.Sprintf("its chart %s is packaged, and standdown reads only a directory", dir))
	default:
		revision := cmp.Or(spec.Ref.Commit, spec.Ref.Name, spec.Ref.Semver, spec.Ref.Tag, spec.Ref.Branch)
		r.plan.Source = argocd.Source{RepoURL: spec.URL, Path: dir, TargetRevision: revision}
	}
	return nil
}
