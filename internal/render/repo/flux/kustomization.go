package flux

import (
	"encoding/json"
	"maps"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/standdown/standdown/internal/render/source"
)

// patch has no path, unlike Kustomize's own.
type patch struct {
	Patch  string          `json:"patch"`
	Target *types.Selector `json:"target"`
}

// json6902Patch is in the older API versions only, as are strategic merge patches as objects.
type json6902Patch struct {
	Patch  json.RawMessage `json:"patch"`
	Target *types.Selector `json:"target"`
}

type patches struct {
	Patches        []patch           `json:"patches"`
	StrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	JSON6902       []json6902Patch   `json:"patchesJson6902"`
}

// inOrder lists them as Kustomize applies them.
func (p patches) inOrder() (all []types.Patch) {
	for _, object := range p.StrategicMerge {
		all = append(all, types.Patch{Patch: string(object)})
	}
	for _, each := range p.Patches {
		all = append(all, types.Patch{Patch: each.Patch, Target: each.Target})
	}
	for _, each := range p.JSON6902 {
		all = append(all, types.Patch{Patch: string(each.Patch), Target: each.Target})
	}
	return all
}

// commonMetadata is read for its annotations, which may be standdown's.
type commonMetadata struct {
	Annotations map[string]string `json:"annotations"`
}

type kustomization struct {
	Spec struct {
		patches
		SourceRef               Reference      `json:"sourceRef"`
		Path                    string         `json:"path"`
		TargetNamespace         string         `json:"targetNamespace"`
		KubeConfig              kubeConfig     `json:"kubeConfig"`
		NamePrefix              string         `json:"namePrefix"`
		NameSuffix              string         `json:"nameSuffix"`
		Components              []string       `json:"components"`
		IgnoreMissingComponents bool           `json:"ignoreMissingComponents"`
		CommonMetadata          commonMetadata `json:"commonMetadata"`
		PostBuild               struct {
			Substitute     map[string]string `json:"substitute"`
			SubstituteFrom []Reference       `json:"substituteFrom"`
		} `json:"postBuild"`
	} `json:"spec"`
}

func (r *reader) readKustomization(data []byte) error {
	var k kustomization
	if err := decode(KindKustomization, data, &k); err != nil {
		return err
	}
	spec := k.Spec
	r.plan.Cluster, r.plan.Namespace = spec.KubeConfig.cluster(), spec.TargetNamespace
	r.plan.Spec.Kustomize = &source.Kustomize{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix, Patches: spec.inOrder(),
		Components: spec.Components, IgnoreMissingComponents: spec.IgnoreMissingComponents,
		CommonAnnotations: spec.CommonMetadata.Annotations, ForceCommonAnnotations: len(spec.CommonMetadata.Annotations) > 0,
	}
	r.plan.Variables = r.readVariables(spec.PostBuild.SubstituteFrom, spec.PostBuild.Substitute)
	return r.readSource(spec.SourceRef, spec.Path, "")
}

// readVariables lets a later source override an earlier one, and those in the object itself override all.
func (r *reader) readVariables(sources []Reference, inline map[string]string) *Variables {
	v := &Variables{Values: map[string]string{}}
	for _, ref := range sources {
		entries, err := r.readData(ref.Kind, ref.Name)
		if err != nil {
			v.Unread = err.Error()
		}
		maps.Copy(v.Values, entries)
	}
	maps.Copy(v.Values, inline)
	if len(v.Values) == 0 && v.Unread == "" {
		return nil
	}
	return v
}
