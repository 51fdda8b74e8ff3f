package repo

import (
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/flux"
	"github.com/standdown/standdown/transform"
)

// contents is what a unit renders.
type contents struct {
	sources []transform.Request
	// part is the sources, ready to be judged.
	part    *transform.Part
	objects []*manifest.Object
	// declared are the objects that lead to further units, and referred those that Flux's may read.
	declared []declared
	referred referred
	// hasContent is set if there is more than such declarations, and hasWorkload for a Deployment or a Rollout.
	hasContent, hasWorkload, hasWorkloadRef bool
	// hasPair is known once it is judged, since the Rollout may be in another unit.
	hasPair bool
	// hasUnfilledVariables is set if Flux would fill in a variable whose value is not in the checkout.
	hasUnfilledVariables bool
}

// declared is an Application, an ApplicationSet, or Flux's Kustomization or HelmRelease.
type declared struct {
	*manifest.Object
	at   manifest.Position
	data []byte
}

// scanned is what scan needs of an object's fields.
type scanned struct {
	*manifest.Object
	kindAt         manifest.Field
	hasWorkloadRef bool
}

// scan records what the walk needs of a render's objects.
func (c *contents) scan(files []manifest.File) error {
	_, objects, err := manifest.Parse(files, func(o *manifest.Object, n manifest.Node) (scanned, error) {
		return scanned{o, n.Field("kind"), n.Get("spec", "workloadRef").Exists()}, nil
	})
	if err != nil {
		return err
	}
	for _, o := range objects {
		if err := c.take(o); err != nil {
			return err
		}
	}
	return nil
}

func (c *contents) take(o scanned) error {
	c.objects = append(c.objects, o.Object)
	group := pair.Group(o.APIVersion)
	isArgo := group == pair.GroupArgo
	switch {
	case isArgo && (o.Kind == argocd.KindApplication || o.Kind == argocd.KindApplicationSet), flux.Deploys(o.APIVersion, o.Kind):
		data, err := o.JSON()
		if err != nil {
			return err
		}
		c.declared = append(c.declared, declared{o.Object, o.Position(o.kindAt), data})
	case flux.KindOfGroup[group] != "":
		return o.Errorf(o.kindAt, "Kubernetes knows no such kind; write %s", flux.KindOfGroup[group])
	case isArgo && strings.HasPrefix(strings.ToLower(o.Kind), "application"):
		return o.Errorf(o.kindAt, "Kubernetes knows no such kind; write %s or %s", argocd.KindApplication, argocd.KindApplicationSet)
	case isArgo && o.Kind == "AppProject":
	case isArgo && o.Kind == "Rollout", group == pair.GroupApps && o.Kind == "Deployment":
		c.hasContent, c.hasWorkload = true, true
		c.hasWorkloadRef = c.hasWorkloadRef || o.hasWorkloadRef
	case slices.Contains(flux.ReferredKinds, o.Kind):
		if c.referred == nil {
			c.referred = referred{}
		}
		ref := flux.Reference{Kind: o.Kind, Name: o.Name}
		c.referred[ref] = append(c.referred[ref], o.Object)
		c.hasContent = true
	default:
		c.hasContent = true
	}
	return nil
}

// isReadable reports whether a file is sound manifests.
func isReadable(file manifest.File) bool { return new(contents).scan([]manifest.File{file}) == nil }
