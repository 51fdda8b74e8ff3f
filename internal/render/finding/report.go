package finding

import (
	"encoding/json"
	"fmt"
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

// Gap says why something cannot be read from a checkout, although nothing is wrong with it.
type Gap string

func (g Gap) Error() string { return string(g) }

// KindPath is the kind of an application that is a path, with no Application that leads to it.
const KindPath = "path"

// Application is an Application, an ApplicationSet that could not be expanded whole, a Flux Kustomization or
// HelmRelease, or a path.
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

// AllRendered reports whether every application was read whole.
func (r Report) AllRendered() bool { return r.Count(Rendered) == len(r.Applications) }

// JSON returns the report for a program. A list with nothing in it is empty, and never null.
func (r Report) JSON() ([]byte, error) {
	return indented(Report{append([]Finding{}, r.Findings...), append([]Application{}, r.Applications...), append([]Pair{}, r.Pairs...)})
}

func indented(report any) ([]byte, error) {
	out, err := json.MarshalIndent(report, "", "  ")
	return append(out, '\n'), err
}
