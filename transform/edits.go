package transform

import (
	"slices"
	"strconv"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
)

// edit touches only the objects' own metadata and counts: a change to the pod template starts a canary.
func (p *workloadPair) edit(takeOver, hasHooks bool) {
	if p.optedOut {
		return
	}
	if p.managed {
		for _, o := range p.copies {
			switch {
			case p.runsOnDeployment():
				leaveCountToGit(o)
			case p.mode == pair.ModeMark:
				mark(o)
			default:
				strip(o, hasHooks)
			}
		}
	}
	for _, r := range p.rollouts {
		if p.managed {
			r.Set("true", label(pair.LabelManaged)...)
		}
		// A Service belongs to one Rollout at a time. After a rename the new one is invalid until the
		// old one is gone, which PruneLast would put off until the new one is Healthy.
		if !r.rollout.namesService {
			r.Set(withPruneLast(r.rollout.syncOptions), annotation(argocd.AnnotationSyncOptions)...)
		}
		if takeOver && pair.Drains(r.rollout.scaleDown) {
			p.Set(r.rollout.scaleDown, annotation(pair.AnnotationDrain)...)
			r.Set(pair.Never, "spec", "workloadRef", "scaleDown")
		}
	}
}

// leaveCountToGit leaves the Deployment unlabelled, or the admission policy would hold back its count.
// Its Rollouts stay labelled. That difference signals the way back, so nothing drains it before they are applied.
func leaveCountToGit(o *object) {
	o.Delete(label(pair.LabelManaged)...)
	unmark(o)
}

func strip(o *object, hasHooks bool) {
	d := o.deployment
	o.Set("true", label(pair.LabelManaged)...)
	unmark(o)
	switch {
	case d.declaresZero():
		o.Delete(annotation(pair.AnnotationDeclaredReplicas)...)
	case d.valid:
		o.Set(strconv.Itoa(d.replicas), annotation(pair.AnnotationDeclaredReplicas)...)
	}
	// Without the hooks' claim, a 0 that is taken out becomes 1.
	if hasHooks || !d.declaresZero() {
		o.Delete("spec", "replicas")
	}
}

// withPruneLast makes Argo CD remove a Rollout only once the Deployment that takes over is Healthy.
func withPruneLast(syncOptions string) string {
	const pruneLast = "PruneLast=true"
	options := commaList(syncOptions)
	if slices.Contains(options, pruneLast) {
		return syncOptions
	}
	options = slices.DeleteFunc(options, func(o string) bool { return o == "PruneLast=false" })
	return strings.Join(append(options, pruneLast), ",")
}
