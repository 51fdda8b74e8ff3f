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
}

var pairChecks = []func(*workloadPair) []located{
	replicasDeclared, neverDrained, misspeltInPair, rolloutWithoutReplicas, autoscalerOnDeployment, replacedOnSync,
}

// findings returns what is not silenced, on its own object or on the Deployment of its pair.
func (a *app) findings() []located {
	var all []located
	keep := func(found []located, silenced ...string) {
		for _, f := range found {
			if !slices.Contains(f.object.ignored, f.kind.Name) && !slices.Contains(silenced, f.kind.Name) {
				all = append(all, f)
			}
		}
	}
	for _, p := range a.pairs {
		if p.optedOut {
			continue
		}
		for _, check := range pairChecks {
			keep(check(p), p.ignored...)
		}
		// With take-over, no scaleDown reaches Argo Rollouts.
		if !a.Options.TakeOver {
			keep(rolloutAtZero(p), p.ignored...)
		}
	}
	for _, r := range a.unpaired {
		keep(scaleDownMisspelt(r.object))
		keep(deploymentNotRendered(r))
	}
	for _, r := range a.refused {
		keep(workloadRefInvalid(r))
	}
	for _, o := range a.objects {
		keep(ignoreRuleIncomplete(o))
	}
	return all
}

func report(found []located) []Finding {
	var findings []Finding
	for _, f := range found {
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
func (a *app) annotateWarnings(found []located) {
	warnings := map[*object][]string{}
	for _, f := range found {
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

func replicasDeclared(p *workloadPair) []located {
	d := p.deployment
	if !p.changesCount() || !d.declaresPods() || d.marked {
		return nil
	}
	return []located{{
		finding.ReplicasDeclared, p.object, d.replicasAt,
		fmt.Sprintf("every sync sets it back to %s beside its Rollout, which drains it only on revision 1", d.countText()),
		"render this application through standdown; do not just delete spec.replicas, which drops a live Deployment to 1 pod",
	}}
}

func neverDrained(p *workloadPair) []located {
	i := slices.IndexFunc(p.rollouts, func(r *object) bool { return !r.rollout.isMisspelt() })
	if p.managed || p.deployment.declaresZero() || i < 0 {
		return nil
	}
	return []located{{
		finding.NeverDrained, p.rollouts[i], p.rollouts[i].rollout.scaleDownAt,
		fmt.Sprintf("nothing scales Deployment %s down, so its pods run beside the Rollout's", p.Name),
		"set spec.workloadRef.scaleDown to progressively, or annotate the Deployment standdown/drain: never if both are meant to run",
	}}
}

func misspeltInPair(p *workloadPair) []located {
	var found []located
	for _, r := range p.rollouts {
		found = append(found, scaleDownMisspelt(r)...)
	}
	return found
}

func scaleDownMisspelt(o *object) []located {
	r := o.rollout
	if !r.isMisspelt() {
		return nil
	}
	meant := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(r.scaleDown))
	if meant != pair.Never && !pair.Drains(meant) {
		meant = "progressively, onsuccess or never"
	}
	return []located{{
		finding.ScaleDownMisspelt, o, r.scaleDownAt,
		fmt.Sprintf("Argo Rollouts does not know scaleDown %q, and does nothing", r.scaleDown),
		"set spec.workloadRef.scaleDown to " + meant,
	}}
}

func rolloutWithoutReplicas(p *workloadPair) []located {
	var found []located
	size := p.deployment.size()
	for _, r := range p.rollouts {
		if size > 1 && !r.rollout.hasReplicas && p.scalingOf[r].minimum < size {
			found = append(found, located{
				finding.RolloutWithoutReplicas, r, r.rollout.replicasAt,
				fmt.Sprintf("it has no count and does not inherit one, so it would take over from the %d pods of Deployment %s with %d", size, p.Name, max(1, p.scalingOf[r].minimum)),
				fmt.Sprintf("set spec.replicas to %d, or give the Rollout an autoscaler with that minimum", size),
			})
		}
	}
	return found
}

func autoscalerOnDeployment(p *workloadPair) []located {
	rollout := p.deployment.rolloutElsewhere
	if len(p.rollouts) > 0 {
		rollout = p.rollouts[0].Name
	}
	var found []located
	for _, o := range p.autoscalers {
		found = append(found, located{
			finding.AutoscalerOnDeployment, o, o.autoscaler.targetAt,
			fmt.Sprintf("it scales Deployment %s, which only lends its template to Rollout %s", p.Name, rollout),
			fmt.Sprintf("set spec.scaleTargetRef to apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: %s", rollout),
		})
	}
	return found
}

func replacedOnSync(p *workloadPair) []located {
	d := p.deployment
	if !p.changesCount() || d.replacedBy == "" {
		return nil
	}
	return []located{{
		finding.ReplacedOnSync, p.object, d.syncOptionsAt,
		fmt.Sprintf("with %s a sync would reset a missing count to 1, so the count stays and each sync restores it", d.replacedBy),
		fmt.Sprintf("remove %s from the annotation %s", d.replacedBy, annotationSyncOptions),
	}}
}

func rolloutAtZero(p *workloadPair) []located {
	if !p.runsOnDeployment() {
		return nil
	}
	var found []located
	for _, r := range p.rollouts {
		if pair.Drains(r.rollout.scaleDown) {
			found = append(found, located{
				finding.RolloutAtZero, r, r.rollout.scaleDownAt,
				fmt.Sprintf("it runs no pod, but if it is on revision 1 Argo Rollouts still scales Deployment %s to 0", p.Name),
				"set spec.workloadRef.scaleDown to never while spec.replicas is 0",
			})
		}
	}
	return found
}

// strippedWithoutClaim is about what a render does, so a check of the same manifests does not report it.
func (a *app) strippedWithoutClaim() []located {
	if !a.Function && !a.PostRenderer || a.addsHooks() {
		return nil
	}
	claimed := map[key]bool{}
	for _, o := range a.where(isEarlierHook) {
		for _, name := range o.earlierHook.deployments {
			claimed[key{a.keyOf(o).namespace, name}] = true
		}
	}
	var found []located
	for _, p := range a.pairs {
		strips := p.changesCount() && p.mode == pair.ModeStrip && p.deployment.declaresPods()
		if strips && !claimed[a.keyOf(p.object)] && !slices.Contains(p.ignored, finding.StrippedWithoutClaim.Name) {
			found = append(found, located{
				finding.StrippedWithoutClaim, p.object, p.deployment.replicasAt,
				"its count is removed and no hook claims it, so the first apply can drop a live Deployment to 1 pod",
				"run `standdown preflight` before that apply and follow its advice, or set hook-image if Argo CD syncs the output",
			})
		}
	}
	return found
}

func workloadRefInvalid(o *object) []located {
	r := o.rollout.refusal
	return []located{{finding.WorkloadRefInvalid, o, r.at, "Argo Rollouts refuses it, because " + r.cause, r.remedy}}
}

func deploymentNotRendered(r unpairedRollout) []located {
	name := r.rollout.workload.Name
	f := located{
		finding.DeploymentNotRendered, r.object, r.rollout.workloadAt,
		fmt.Sprintf("Deployment %s is not in this render", name),
		fmt.Sprintf("annotate it standdown/rollout: %s where it is rendered, or correct spec.workloadRef", r.Name),
	}
	if r.ambiguous {
		f.message = fmt.Sprintf("it is not paired, because a missing namespace leaves Deployment %s with several candidates", name)
		f.remedy = "set metadata.namespace on both, or the namespace option"
	}
	return []located{f}
}

func ignoreRuleIncomplete(o *object) []located {
	a := o.application
	if a == nil {
		return nil
	}
	var effects, remedies []string
	if a.lacksGroup {
		effects, remedies = append(effects, "matches nothing outside its group"), append(remedies, "set group: apps in the rule")
	}
	if a.lacksRespect {
		effects = append(effects, "does not keep a sync from writing the count")
		remedies = append(remedies, "add "+respectIgnoreDifferences+" to syncPolicy.syncOptions")
	}
	if len(effects) == 0 {
		return nil
	}
	return []located{{
		finding.IgnoreRuleIncomplete, o, a.rulesAt,
		"its rule for a Deployment's replicas " + strings.Join(effects, ", and "), strings.Join(remedies, ", and "),
	}}
}
