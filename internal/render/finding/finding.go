// Package finding has the table of what a render can find, and the forms in which that is reported.
package finding

import (
	"cmp"
	"slices"
)

// Severity says whether a finding fails `check` and a strict render.
type Severity string

// The severities.
const (
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Finding is something doubtful in the manifests.
type Finding struct {
	Name     string   `json:"name"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Object   Object   `json:"object"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
}

// Object names what a finding is about.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (o Object) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Sorted orders findings by place and drops repeats, such as those of a base that two overlays share.
func Sorted(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		byPlace := cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Name, b.Name))
		if byPlace != 0 {
			return byPlace
		}
		return cmp.Or(cmp.Compare(a.Object.String(), b.Object.String()), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}

// Warnings counts the findings that are warnings.
func Warnings(findings []Finding) int {
	n := 0
	for _, f := range findings {
		if f.Severity == Warning {
			n++
		}
	}
	return n
}
