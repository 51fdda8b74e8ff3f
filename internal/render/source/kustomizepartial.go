package source

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// makePartial rewrites a layer so that an offline build can go on without its remote parts.
func (d *kustomizeDisk) makePartial(dir string, k *types.Kustomization) (changed bool) {
	remote := func(reference string) bool {
		if !remoteReference.MatchString(reference) {
			return false
		}
		d.skipped, changed = cmp.Or(d.skipped, &RemoteError{What: "remote base or file", URL: reference}), true
		return true
	}
	k.Resources, k.Components = slices.DeleteFunc(k.Resources, remote), slices.DeleteFunc(k.Components, remote)
	if d.Lenient {
		d.makeLenient(dir, k)
	}
	// Kustomize refuses a kustomization that says nothing.
	k.MetaData = cmp.Or(k.MetaData, &types.ObjectMeta{})
	return changed || d.Lenient
}

// makeLenient gives each patch and count a target. Only then is it no error that the object is missing.
func (d *kustomizeDisk) makeLenient(dir string, k *types.Kustomization) {
	var patches []types.Patch
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Kustomize still reads it.
		if exists(filepath.Join(dir, string(patch))) {
			patches = append(patches, d.targeted(dir, types.Patch{Path: string(patch)})...)
		} else {
			patches = append(patches, d.targeted(dir, types.Patch{Patch: string(patch)})...)
		}
	}
	for _, patch := range k.Patches {
		patches = append(patches, d.targeted(dir, patch)...)
	}
	for _, replica := range k.Replicas {
		patches = append(patches, types.Patch{
			Target: selector("Deployment|StatefulSet|Rollout", replica.Name),
			Patch:  fmt.Sprintf(`[{"op": "add", "path": "/spec/replicas", "value": %d}]`, replica.Count),
		})
	}
	k.Patches, k.Replicas, k.Replacements = patches, nil, nil
	k.PatchesStrategicMerge, k.Vars = nil, nil //nolint:staticcheck // Kustomize still reads them.
}

// targeted leaves a patch that it cannot read for Kustomize to refuse.
func (d *kustomizeDisk) targeted(dir string, patch types.Patch) []types.Patch {
	text := []byte(patch.Patch)
	if patch.Target == nil && patch.Path != "" {
		text, _ = d.ReadFile(filepath.Join(dir, patch.Path))
	}
	documents, err := kio.FromBytes(text)
	if patch.Target != nil || err != nil || len(documents) == 0 {
		return []types.Patch{patch}
	}
	var patches []types.Patch
	for _, document := range documents {
		patches = append(patches, types.Patch{Target: selector(document.GetKind(), document.GetName()), Patch: document.MustString(), Options: patch.Options})
	}
	return patches
}

func selector(kinds, name string) *types.Selector {
	return &types.Selector{ResId: resid.NewResId(resid.Gvk{Kind: kinds}, regexp.QuoteMeta(name))}
}
