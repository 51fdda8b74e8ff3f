// Package argo is standdown's view of Argo CD's own objects: an Application, its ignore rules, and argocd-cm.
package argo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/standdown/standdown/internal/render/source"
)

// The kinds that declare applications.
const (
	KindApplication    = "Application"
	KindApplicationSet = "ApplicationSet"
)

// NotCovered says why something cannot be read from a checkout, although nothing is wrong with it.
type NotCovered string

func (n NotCovered) Error() string { return string(n) }

// Application is the part of an Application that decides what is deployed, where, and how.
type Application struct {
	Metadata struct {
		Name         string            `json:"name"`
		GenerateName string            `json:"generateName,omitempty"`
		Namespace    string            `json:"namespace"`
		Annotations  map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec Spec `json:"spec"`
}

// Spec is an Application's spec.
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
	source.Spec
}

// Destination is where an Application's objects go.
type Destination struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Decode reads an Application from JSON.
func Decode(data []byte) (*Application, error) {
	a := &Application{}
	if err := Unmarshal(data, a); err != nil {
		return nil, fmt.Errorf("not a valid Application: %w", err)
	}
	if a.Metadata.Name = cmp.Or(a.Metadata.Name, a.Metadata.GenerateName); a.Metadata.Name == "" {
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
	// The path has the name of the struct that Source embeds.
	field := strings.Replace(wrong.Field, ".Spec.", ".", 1)
	return fmt.Errorf("%s has to be %s", field, cmp.Or(wanted[wrong.Type.Kind()], "a number"))
}

// AllSources returns the sources that count.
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
	switch server := strings.TrimSuffix(d.Server, "/"); {
	case server == "https://kubernetes.default.svc", server == "" && d.Name == "":
		return InCluster
	case server != "":
		return server
	default:
		return d.Name
	}
}

// MayBeOneCluster also holds for a name and an address, since only Argo CD knows which belong together.
func MayBeOneCluster(a, b string) bool {
	return a == b || a != InCluster && b != InCluster && strings.Contains(a, "://") != strings.Contains(b, "://")
}
