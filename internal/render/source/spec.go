package source

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/standdown/standdown/internal/render/option"
)

// Spec is the part of an Application's spec.source that says how to render it. A block that is not
// empty chooses the kind of source.
type Spec struct {
	Helm      *Helm          `json:"helm,omitempty"`
	Kustomize *Kustomize     `json:"kustomize,omitempty"`
	Directory *Directory     `json:"directory,omitempty"`
	Plugin    *option.Plugin `json:"plugin,omitempty"`
}

// Helm is spec.source.helm.
type Helm struct {
	ReleaseName             string              `json:"releaseName,omitempty"`
	Namespace               string              `json:"namespace,omitempty"`
	ValueFiles              []string            `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool                `json:"ignoreMissingValueFiles,omitempty"`
	Values                  string              `json:"values,omitempty"`
	ValuesObject            json.RawMessage     `json:"valuesObject,omitempty"`
	Parameters              []HelmParameter     `json:"parameters,omitempty"`
	FileParameters          []HelmFileParameter `json:"fileParameters,omitempty"`
	SkipCrds                bool                `json:"skipCrds,omitempty"`
	SkipTests               bool                `json:"skipTests,omitempty"`
	SkipSchemaValidation    bool                `json:"skipSchemaValidation,omitempty"`
	KubeVersion             string              `json:"kubeVersion,omitempty"`
	APIVersions             []string            `json:"apiVersions,omitempty"`
	Version                 string              `json:"version,omitempty"`
	PassCredentials         bool                `json:"passCredentials,omitempty"`
}

// HelmParameter is one value, as for --set or --set-string.
type HelmParameter struct {
	Name        string `json:"name,omitempty"`
	Value       string `json:"value,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// HelmFileParameter is one value that is read from a file, as for --set-file.
type HelmFileParameter struct {
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
}

// Kustomize is spec.source.kustomize.
type Kustomize struct {
	NamePrefix                string             `json:"namePrefix,omitempty"`
	NameSuffix                string             `json:"nameSuffix,omitempty"`
	Namespace                 string             `json:"namespace,omitempty"`
	Images                    []string           `json:"images,omitempty"`
	Replicas                  []KustomizeReplica `json:"replicas,omitempty"`
	CommonLabels              map[string]string  `json:"commonLabels,omitempty"`
	ForceCommonLabels         bool               `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector      bool               `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates     bool               `json:"labelIncludeTemplates,omitempty"`
	CommonAnnotations         map[string]string  `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations    bool               `json:"forceCommonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool               `json:"commonAnnotationsEnvsubst,omitempty"`
	Patches                   []types.Patch      `json:"patches,omitempty"`
	Components                []string           `json:"components,omitempty"`
	IgnoreMissingComponents   bool               `json:"ignoreMissingComponents,omitempty"`
	KubeVersion               string             `json:"kubeVersion,omitempty"`
	APIVersions               []string           `json:"apiVersions,omitempty"`
	Version                   string             `json:"version,omitempty"`
}

// KustomizeReplica is the count of the workloads of one name.
type KustomizeReplica struct {
	Name  string              `json:"name"`
	Count *intstr.IntOrString `json:"count"`
}

// Directory is spec.source.directory.
type Directory struct {
	Recurse bool    `json:"recurse,omitempty"`
	Include string  `json:"include,omitempty"`
	Exclude string  `json:"exclude,omitempty"`
	Jsonnet Jsonnet `json:"jsonnet,omitzero"`
}

// Jsonnet is read only to be refused, unless it is the empty one that Argo CD's UI writes.
type Jsonnet struct {
	ExtVars []json.RawMessage `json:"extVars,omitempty"`
	TLAs    []json.RawMessage `json:"tlas,omitempty"`
	Libs    []string          `json:"libs,omitempty"`
}

func (j Jsonnet) isZero() bool { return len(j.ExtVars)+len(j.TLAs)+len(j.Libs) == 0 }

// withoutEmptyBlocks drops the blocks that say nothing, as Argo CD does before it looks for the kind of source.
func (s Spec) withoutEmptyBlocks() Spec {
	if s.Helm != nil && isEmpty(*s.Helm) {
		s.Helm = nil
	}
	if s.Kustomize != nil {
		k := *s.Kustomize
		// These only qualify other fields.
		k.ForceCommonLabels, k.LabelWithoutSelector, k.LabelIncludeTemplates = false, false, false
		k.ForceCommonAnnotations, k.CommonAnnotationsEnvsubst = false, false
		if isEmpty(k) {
			s.Kustomize = nil
		}
	}
	d := s.Directory
	if d != nil && !d.Recurse && d.Include+d.Exclude == "" && d.Jsonnet.isZero() {
		s.Directory = nil
	}
	return s
}

func isEmpty(block any) bool {
	for _, field := range reflect.ValueOf(block).Fields() {
		isSet := !field.IsZero()
		if field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
			isSet = field.Len() > 0
		}
		if isSet {
			return false
		}
	}
	return true
}

// kinds lists the kinds of source that have a block.
func (s Spec) kinds() []option.Scope {
	var kinds []option.Scope
	if s.Kustomize != nil {
		kinds = append(kinds, option.Kustomize)
	}
	if s.Helm != nil {
		kinds = append(kinds, option.Helm)
	}
	if s.Directory != nil {
		kinds = append(kinds, option.Directory)
	}
	return kinds
}
