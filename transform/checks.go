package transform

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
)

func replicasDeclared(p *workloadPair) []located {
	d := p.deployment
	if !p.changesCount() || !d.declaresPods() || d.marked {
		return nil
	}
	message := fmt.Sprintf("every sync sets it back to %s beside its Rollout, which drains it only on revision 1", d.countText())
	return []located{newFinding(finding.ReplicasDeclared, p.object, d.replicasAt, message)}
}

func neverDrained(p *workloadPair) []located {
	i := slices.IndexFunc(p.rollouts, func(r *object) bool { return !r.rollout.isMisspelt() })
	if p.managed || p.deployment.declaresZero() || i < 0 {
		return nil
	}
	r := p.rollouts[i]
	message := fmt.Sprintf("nothing scales Deployment %s down, so its pods run beside the Rollout's", p.Name)
	return []located{newFinding(finding.NeverDrained, r, r.rollout.scaleDownAt, message)}
}

func scaleDownMisspeltInPair(p *workloadPair) (all []located) {
	for _, r := range p.rollouts {
		all = append(all, scaleDownMisspelt(r)...)
	}
	return all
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
	message := fmt.Sprintf("Argo Rollouts does not know scaleDown %q, and does nothing", r.scaleDown)
	return []located{newFinding(finding.ScaleDownMisspelt, o, r.scaleDownAt, message, "VALUE", meant)}
}

func rolloutWithoutReplicas(p *workloadPair) (all []located) {
	size := p.deployment.size()
	for _, r := range p.rollouts {
		minimum := p.scalingOf[r].minimum
		if size <= 1 || r.rollout.hasReplicas || minimum >= size {
			continue
		}
		message := fmt.Sprintf("it has no count and does not inherit one, so it would take over from the %d pods of Deployment %s with %d", size, p.Name, max(1, minimum))
		all = append(all, newFinding(finding.RolloutWithoutReplicas, r, r.rollout.replicasAt, message, "COUNT", strconv.Itoa(size)))
	}
	return all
}

func autoscalerOnDeployment(p *workloadPair) (all []located) {
	rollout := p.rolloutName()
	for _, o := range p.autoscalers {
		kind, verb := finding.AutoscalerOnDeployment, "scales"
		if o.autoscaler.vertical {
			kind, verb = finding.VPAOnDeployment, "sizes the pods of"
		}
		message := fmt.Sprintf("it %s Deployment %s, which only lends its template to Rollout %s", verb, p.Name, rollout)
		all = append(all, newFinding(kind, o, o.autoscaler.targetAt, message, "ROLLOUT", rollout))
	}
	return all
}

func replacedOnSync(p *workloadPair) []located {
	d := p.deployment
	if !p.changesCount() || d.replacedBy == "" {
		return nil
	}
	message := fmt.Sprintf("with %s a sync would reset a missing count to 1, so the count stays and each sync sets it again", d.replacedBy)
	f := newFinding(finding.ReplacedOnSync, p.object, d.syncOptionsAt, message, "OPTION", d.replacedBy)
	// Force deletes the Deployment and creates it anew, with git's count.
	f.unavoidable = d.recreated
	return []located{f}
}

func rolloutAtZero(p *workloadPair) (all []located) {
	if !p.runsOnDeployment() {
		return nil
	}
	for _, r := range p.rollouts {
		if pair.Drains(r.rollout.scaleDown) {
			message := fmt.Sprintf("it runs no pod, but if it is on revision 1 Argo Rollouts still scales Deployment %s to 0", p.Name)
			all = append(all, newFinding(finding.RolloutAtZero, r, r.rollout.scaleDownAt, message))
		}
	}
	return all
}

// strippedWithoutClaim returns a check, since it first has to gather what the hooks of an earlier render claim.
func (a *app) strippedWithoutClaim() pairCheck {
	isFilter := a.Function || a.PostRenderer
	claimed := map[key]bool{}
	for _, o := range a.where(isEarlierHook) {
		for _, name := range o.earlierHook.deployments {
			claimed[key{a.keyOf(o).namespace, name}] = true
		}
	}
	return func(p *workloadPair) []located {
		strips := p.changesCount() && p.mode == pair.ModeStrip && p.deployment.declaresPods()
		if !isFilter || !strips || a.addsHooks() || claimed[a.keyOf(p.object)] {
			return nil
		}
		const message = "its count is removed and no hook claims it, so the first apply can drop a live Deployment to 1 pod"
		return []located{newFinding(finding.StrippedWithoutClaim, p.object, p.deployment.replicasAt, message)}
	}
}

func workloadRefInvalid(o *object) located {
	r := o.rollout.refusal
	message := "Argo Rollouts refuses it, because " + r.cause
	return newFinding(finding.WorkloadRefInvalid, o, r.at, message, "VERSION", r.meant.APIVersion, "KIND", r.meant.Kind)
}

func deploymentNotRendered(r unpairedRollout) located {
	name := r.rollout.workload.Name
	f := newFinding(finding.DeploymentNotRendered, r.object, r.rollout.workloadAt, fmt.Sprintf("Deployment %s is not in this render", name), "ROLLOUT", r.Name)
	if r.ambiguous {
		f.message = fmt.Sprintf("it is not paired, because a missing namespace leaves Deployment %s with several candidates", name)
		f.remedy = "set metadata.namespace on both, or the namespace option"
	}
	return f
}

func ignoreRuleIncomplete(o *object) []located {
	rule := o.replicasRule
	if rule == nil {
		return nil
	}
	var effects []string
	if rule.lacksGroup {
		effects = append(effects, "matches nothing without group: apps")
	}
	if rule.lacksRespect {
		effects = append(effects, "does not keep a sync from writing the count")
	}
	if len(effects) == 0 {
		return nil
	}
	message := "its rule for a Deployment's replicas " + strings.Join(effects, ", and ")
	return []located{newFinding(finding.IgnoreRuleIncomplete, o, rule.rulesAt, message)}
}
