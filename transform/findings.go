package transform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// located is a finding, still attached to its object.
type located struct {
	kind            *finding.Kind
	object          *object
	field           manifest.Field
	message, remedy string
	// pair is nil unless the finding is about a pair.
	pair *workloadPair
	// unavoidable is set if neither the guard, the plugin nor an ignore rule silences it, whatever its kind says.
	unavoidable bool
}

// newFinding takes its remedy from the kind. fills are pairs of a placeholder in that remedy and its value.
func newFinding(kind *finding.Kind, o *object, field manifest.Field, message string, fills ...string) located {
	return located{kind: kind, object: o, field: field, message: message, remedy: kind.Advice(fills...)}
}

type pairCheck func(*workloadPair) []located

var pairChecks = []pairCheck{
	replicasDeclared, neverDrained, scaleDownMisspeltInPair, rolloutWithoutReplicas, autoscalerOnDeployment, replacedOnSync,
}

// findings returns what a scope reports and no annotation silences. extraChecks run after pairChecks.
func (a *app) findings(scope finding.Scope, extraChecks ...pairCheck) []located {
	checks := slices.Concat(pairChecks, extraChecks)
	// With take-over, no scaleDown reaches Argo Rollouts.
	if !a.Options.TakeOver {
		checks = append(checks, rolloutAtZero)
	}
	var all []located
	for _, p := range a.pairs {
		if p.optedOut {
			continue
		}
		for _, check := range checks {
			for _, f := range check(p) {
				f.pair = p
				all = append(all, f)
			}
		}
	}
	for _, r := range a.unpaired {
		all = append(all, scaleDownMisspelt(r.object)...)
		all = append(all, deploymentNotRendered(r))
	}
	for _, r := range a.refused {
		all = append(all, workloadRefInvalid(r))
	}
	for _, o := range a.objects {
		all = append(all, ignoreRuleIncomplete(o)...)
	}
	return slices.DeleteFunc(all, func(f located) bool { return !f.kind.IsIn(scope) || f.isIgnored() })
}

// isIgnored looks for standdown/ignore on the finding's own object, and on the Deployment of its pair.
func (f located) isIgnored() bool {
	if slices.Contains(f.object.ignored, f.kind.Name) {
		return true
	}
	return f.pair != nil && slices.Contains(f.pair.ignored, f.kind.Name)
}

func report(all []located) []Finding {
	var findings []Finding
	for _, f := range all {
		o, at := f.object, f.object.Position(f.field)
		findings = append(findings, Finding{
			Name: f.kind.Name, Severity: f.kind.Severity, File: at.File, Line: at.Line,
			Object:  finding.Object{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name},
			Message: f.message, Remedy: f.remedy,
		})
	}
	return finding.Sorted(findings)
}

// annotateWarnings leaves out file and line, which would change the object whenever a line moves.
func (a *app) annotateWarnings(all []located) {
	warnings := map[*object][]string{}
	for _, f := range all {
		if f.kind.Severity == finding.Warning {
			warnings[f.object] = append(warnings[f.object], fmt.Sprintf("%s: %s; %s", f.kind.Name, f.message, f.remedy))
		}
	}
	for _, o := range a.objects {
		if lines := warnings[o]; len(lines) > 0 {
			o.Set(strings.Join(slices.Compact(lines), "\n"), annotation(pair.AnnotationWarning)...)
		} else if o.hasWarning {
			o.Delete(annotation(pair.AnnotationWarning)...)
		}
	}
}
