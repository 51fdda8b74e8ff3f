// Package finding holds the table of what a render can find, and the forms in which that is reported.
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

// Kind is a row of the table. When and Remedy are Markdown.
type Kind struct {
	Name         string
	Severity     Severity
	When, Remedy string
}

// The kinds.
var (
	ReplicasDeclared = &Kind{
		"replicas-declared", Warning,
		"A managed Deployment declares a count above 0 and is not yet transformed. Only `check` reports it.",
		"Render the application through standdown. Deleting the field by hand drops a live Deployment to 1 pod.",
	}
	NeverDrained = &Kind{
		"never-drained", Warning,
		"Nobody drains the pair: `scaleDown` is unset or `never`, and the Deployment does not declare 0.",
		"Set `workloadRef.scaleDown` to `progressively`, or annotate the Deployment `standdown/drain: never` if both are meant to run.",
	}
	ScaleDownMisspelt = &Kind{
		"scale-down-misspelt", Warning,
		"`scaleDown` is none of the three values that Argo Rollouts knows, so it does nothing.",
		"Write `never`, `onsuccess` or `progressively`, in lower case.",
	}
	RolloutWithoutReplicas = &Kind{
		"rollout-without-replicas", Warning,
		"The Deployment declares more than 1; the Rollout has no count, and no autoscaler whose minimum reaches it.",
		"Give the Rollout the Deployment's count, or an autoscaler with that minimum.",
	}
	AutoscalerOnDeployment = &Kind{
		"autoscaler-on-deployment", Warning,
		"A HorizontalPodAutoscaler or KEDA ScaledObject targets the Deployment of a pair.",
		"Point `scaleTargetRef` at the Rollout.",
	}
	ReplacedOnSync = &Kind{
		"replaced-on-sync", Warning,
		"A managed Deployment is annotated `Replace=true` or `Force=true`, so it is marked and keeps its count.",
		"Remove that sync option.",
	}
	IgnoreRuleIncomplete = &Kind{
		"ignore-rule-incomplete", Warning,
		"An Application or ApplicationSet ignores a Deployment's replicas without `RespectIgnoreDifferences=true`, or without `group: apps`.",
		"Add the sync option and the group.",
	}
	DeploymentNotRendered = &Kind{
		"deployment-not-rendered", Note,
		"A `workloadRef` names a Deployment that is not in this render.",
		"Annotate the Deployment `standdown/rollout: NAME` where it is rendered, or correct the reference.",
	}
	WorkloadRefInvalid = &Kind{
		"workload-ref-invalid", Note,
		"Argo Rollouts refuses the Rollout: its `workloadRef` is incomplete or misspelt, or it has a `template` too. It is not paired, so the Deployment keeps its count.",
		"Write `apiVersion: apps/v1`, `kind: Deployment` and the name, and remove the Rollout's own `template`.",
	}
	RolloutAtZero = &Kind{
		"rollout-at-zero", Note,
		"Git gives the Deployment pods and its Rollouts none, but a Rollout has a `scaleDown`. On revision 1 Argo Rollouts then scales the Deployment to 0, and nothing serves.",
		"Set `workloadRef.scaleDown` to `never` while the Rollout is at 0.",
	}
	StrippedWithoutClaim = &Kind{
		"stripped-without-claim", Note,
		"The post-renderer or KRM function removes a count and adds no hook, so the first apply can drop a live Deployment to 1 pod.",
		"Run `standdown preflight` before that apply and follow its advice, or set `hook-image` if Argo CD syncs the output.",
	}
)

// Table lists every kind.
var Table = []*Kind{
	ReplicasDeclared, NeverDrained, ScaleDownMisspelt, RolloutWithoutReplicas,
	AutoscalerOnDeployment, ReplacedOnSync, IgnoreRuleIncomplete, DeploymentNotRendered,
	WorkloadRefInvalid, RolloutAtZero, StrippedWithoutClaim,
}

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
		if byPlace := cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Name, b.Name)); byPlace != 0 {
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
