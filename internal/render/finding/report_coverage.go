package finding

import (
	"fmt"
	"slices"
	"strings"
)

// Report is all that a check has to say.
type Report struct {
	Findings     []Finding     `json:"findings"`
	Applications []Application `json:"applications"`
	Pairs        []Pair        `json:"pairs"`
}

// Status says how much of an application was read.
type Status string

// The statuses. What is partly rendered is judged as far as it goes, and counts as not covered.
const (
	Rendered       Status = "rendered"
	PartlyRendered Status = "partly-rendered"
	NotCovered     Status = "not-covered"
	Failed         Status = "failed"
)

// KindPath is the kind of an application that is a path, with no Application that leads to it.
const KindPath = "path"

// Application is an Application, an ApplicationSet that could not be expanded whole, or a path.
type Application struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// File and Line are where it is declared.
	File string `json:"file"`
	Line int    `json:"line"`
	// Cluster and Namespace are its destination.
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Status    Status `json:"status"`
	Reason    string `json:"reason,omitempty"`
	// Objects are what it renders.
	Objects []Object `json:"objects"`
}

func (a Application) String() string {
	if a.Kind == KindPath {
		return a.Name
	}
	return fmt.Sprintf("%s %s (%s:%d)", a.Kind, a.Name, a.File, a.Line)
}

// Pair is a Deployment and the Rollouts whose workloadRef names it.
type Pair struct {
	Cluster    string   `json:"cluster,omitempty"`
	Namespace  string   `json:"namespace,omitempty"`
	Deployment string   `json:"deployment"`
	Rollouts   []string `json:"rollouts"`
	Drainer    string   `json:"drainer"`
	// Application renders the Deployment or, if that was not read, the Rollouts.
	Application        string `json:"application"`
	DeploymentRendered bool   `json:"deploymentRendered"`
}

// Count returns how many applications have one of these statuses.
func (r Report) Count(statuses ...Status) int {
	n := 0
	for _, status := range statuses {
		for _, a := range r.Applications {
			if a.Status == status {
				n++
			}
		}
	}
	return n
}

// Coverage tells a person what was not read and why, and ends with the counts.
func (r Report) Coverage() []byte {
	var lines, names []string
	for _, status := range []Status{PartlyRendered, NotCovered, Failed} {
		for _, a := range r.Applications {
			if a.Status == status {
				// Helm and Kustomize explain themselves on several lines.
				reason := strings.Join(strings.Fields(a.Reason), " ")
				lines = append(lines, fmt.Sprintf("%s: %s: %s\n", strings.ReplaceAll(string(status), "-", " "), printable(a.String()), printable(reason)))
			}
		}
	}
	// Several overlays may each make an Application of one file, and several clusters each have one pair.
	out := []byte(strings.Join(slices.Compact(lines), ""))
	for _, p := range r.Pairs {
		names = append(names, strings.TrimPrefix(p.Namespace+"/"+p.Deployment, "/"))
	}
	slices.Sort(names)
	out = fmt.Appendf(out, "applications: %d rendered, %d not covered, %d failed\n", r.Count(Rendered), r.Count(PartlyRendered, NotCovered), r.Count(Failed))
	if out = fmt.Appendf(out, "pairs: %d", len(names)); len(names) > 0 {
		out = fmt.Appendf(out, " (%s)", printable(Some(slices.Compact(names), 10)))
	}
	warnings := Warnings(r.Findings)
	return fmt.Appendf(out, "\nwarnings: %d, notes: %d\n", warnings, len(r.Findings)-warnings)
}

// Some lists the first names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
