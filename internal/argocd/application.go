// Package argocd is what standdown knows of Argo CD: its Application, its ignore rules and its globs.
// Both halves use it, so that check and status cannot disagree. It is pure.
package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// The kinds that declare applications.
const (
	KindApplication    = "Application"
	KindApplicationSet = "ApplicationSet"
)

// Annotations that Argo CD reads on the objects that it syncs.
const (
	AnnotationSyncOptions = "argocd.argoproj.io/sync-options"
	AnnotationSyncWave    = "argocd.argoproj.io/sync-wave"
	// AnnotationIgnoreDifferences has JSON pointers. Argo CD reads it from 3.6 on.
	AnnotationIgnoreDifferences = "argocd.argoproj.io/ignore-differences"
)

const annotationSkipReconcile = "argocd.argoproj.io/skip-reconcile"

// Sync options.
const (
	RespectIgnoreDifferences = "RespectIgnoreDifferences=true"
	ApplyOutOfSyncOnly       = "ApplyOutOfSyncOnly=true"
	Replace                  = "Replace=true"
	Force                    = "Force=true"
)

// Application is the part of an Application that standdown reads. One from a repository has no Status.
type Application struct {
	Metadata struct {
		Name         string            `json:"name"`
		GenerateName string            `json:"generateName,omitempty"`
		Namespace    string            `json:"namespace"`
		Annotations  map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Spec says what is deployed, where, and how.
type Spec struct {
	Project        string   `json:"project"`
	Source         *Source  `json:"source,omitempty"`
	Sources        []Source `json:"sources,omitempty"`
	SourceHydrator *struct {
		DrySource Source `json:"drySource"`
	} `json:"sourceHydrator,omitempty"`
	Destination       Destination  `json:"destination"`
	IgnoreDifferences []IgnoreRule `json:"ignoreDifferences,omitempty"`
	SyncPolicy        struct {
		Automated *struct {
			Enabled  *bool `json:"enabled,omitempty"`
			SelfHeal bool  `json:"selfHeal"`
		} `json:"automated,omitempty"`
		SyncOptions []string `json:"syncOptions,omitempty"`
	} `json:"syncPolicy"`
}

// Source is one of an Application's sources.
type Source struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
	// Only a render looks into these blocks, and it has their types.
	Helm      json.RawMessage `json:"helm,omitempty"`
	Kustomize json.RawMessage `json:"kustomize,omitempty"`
	Directory json.RawMessage `json:"directory,omitempty"`
	Plugin    *Plugin         `json:"plugin,omitempty"`
}

// Plugin is a source's choice of a config management plugin.
type Plugin struct {
	Name       string      `json:"name,omitempty"`
	Env        []EnvEntry  `json:"env,omitempty"`
	Parameters []Parameter `json:"parameters,omitempty"`
}

// EnvEntry is an element of plugin.env.
type EnvEntry struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Parameter is an element of plugin.parameters.
type Parameter struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

// Destination is where an Application's objects go.
type Destination struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Status is what Argo CD reports of an Application.
type Status struct {
	ControllerNamespace string           `json:"controllerNamespace"`
	Resources           []ResourceStatus `json:"resources"`
	OperationState      OperationState   `json:"operationState"`
}

// Resource names an object of an Application's.
type Resource struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ResourceStatus says whether a Resource is Synced or OutOfSync.
type ResourceStatus struct {
	Resource
	Status string `json:"status"`
}

// OperationState is the sync that is running, or else the last.
type OperationState struct {
	Phase     string      `json:"phase"`
	StartedAt metav1.Time `json:"startedAt"`
	Operation struct {
		Sync struct {
			Resources    []Resource `json:"resources"`
			SyncOptions  []string   `json:"syncOptions"`
			SyncStrategy struct {
				Apply json.RawMessage `json:"apply"`
			} `json:"syncStrategy"`
		} `json:"sync"`
	} `json:"operation"`
	SyncResult struct {
		Resources []SyncedResource `json:"resources"`
	} `json:"syncResult"`
}

// SyncedResource is an object that a sync has applied, or a hook that it has started.
type SyncedResource struct {
	Resource
	HookType  string `json:"hookType"`
	HookPhase string `json:"hookPhase"`
}

// Decode reads an Application that is yet to be applied, from JSON.
func Decode(data []byte) (*Application, error) {
	// A status in a file is left over from an export, and says nothing of today.
	var declared struct {
		Application
		Status json.RawMessage `json:"status"`
	}
	if err := Unmarshal(data, &declared); err != nil {
		return nil, fmt.Errorf("not a valid Application: %w", err)
	}
	a := &declared.Application
	a.Metadata.Name = cmp.Or(a.Metadata.Name, a.Metadata.GenerateName)
	if a.Metadata.Name == "" {
		return nil, errors.New("not a valid Application: it has no metadata.name")
	}
	return a, nil
}

// Unmarshal reads JSON as the API server does, which drops a field that is spelt in another case.
// A rule under jsonpointers, say, is one that Argo CD never sees.
func Unmarshal(data []byte, into any) error {
	err := kubejson.Unmarshal(data, into)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	if !isWrongType {
		return err
	}
	wanted := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Map: "a mapping", reflect.Struct: "a mapping"}
	// The path has the name of the struct that Decode embeds.
	field := strings.TrimPrefix(wrong.Field, "Application.")
	return fmt.Errorf("%s has to be %s", field, cmp.Or(wanted[wrong.Type.Kind()], "a number"))
}

// Home is the namespace of the Argo CD that runs the Application, where argocd-cm is.
func (a *Application) Home() string {
	return cmp.Or(a.Status.ControllerNamespace, a.Metadata.Namespace)
}

// StatusOf returns nil for an object that is not the Application's.
func (a *Application) StatusOf(object Resource) *ResourceStatus {
	i := slices.IndexFunc(a.Status.Resources, func(r ResourceStatus) bool { return r.Resource == object })
	if i < 0 {
		return nil
	}
	return &a.Status.Resources[i]
}

// SelfHeals reports whether Argo CD undoes, unasked, a change that it sees in the cluster.
func (a *Application) SelfHeals() bool {
	automated := a.Spec.SyncPolicy.Automated
	if automated == nil || a.Metadata.Annotations[annotationSkipReconcile] == "true" {
		return false
	}
	return automated.SelfHeal && (automated.Enabled == nil || *automated.Enabled)
}

// AllSources returns the sources that Argo CD renders, from whichever field has them.
func (s Spec) AllSources() []Source {
	switch {
	case s.SourceHydrator != nil:
		// What is synced is this source's output, committed to another branch.
		return []Source{s.SourceHydrator.DrySource}
	case len(s.Sources) == 0 && s.Source != nil:
		return []Source{*s.Source}
	default:
		return s.Sources
	}
}

// HasSyncOption compares as Argo CD does: exactly.
func (s Spec) HasSyncOption(option string) bool {
	return slices.Contains(s.SyncPolicy.SyncOptions, option)
}

// OnlyLendsFiles reports whether a source is there for others to take value files from.
func (s Source) OnlyLendsFiles() bool { return s.Ref != "" && s.Path == "" && s.Chart == "" }

// InCluster is the cluster in which an Application itself lives.
const InCluster = "in-cluster"

// Cluster names the destination's cluster by its address or its name, whichever is given.
func (d Destination) Cluster() string {
	server := strings.TrimSuffix(d.Server, "/")
	switch {
	case server == "https://kubernetes.default.svc", server == "" && d.Name == "":
		return InCluster
	case server != "":
		return server
	default:
		return d.Name
	}
}

// MayBeOneCluster is also true of a name and an address, since only Argo CD knows which belong together.
func MayBeOneCluster(a, b string) bool {
	return a == b || a != InCluster && b != InCluster && strings.Contains(a, "://") != strings.Contains(b, "://")
}
