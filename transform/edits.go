package transform

import (
	"slices"
	"strconv"
	"strings"

	"github.com/standdown/standdown/internal/pair"
)

// edit touches only the objects' own metadata and counts: a change to the pod template starts a canary.
func (p *workloadPair) edit(takeOver, hooks bool) {
	if p.optedOut {
		return
	}
	if p.managed {
		keeps := p.runsOnDeployment()
		for _, o := range p.copies {
			switch {
			case keeps:
				keepCount(o)
			case p.mode == pair.ModeMark:
				mark(o)
			default:
				strip(o, hooks)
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
			r.Set(withPruneLast(r.rollout.syncOptions), annotation(annotationSyncOptions)...)
		}
		if takeOver && pair.Drains(r.rollout.scaleDown) {
			p.Set(r.rollout.scaleDown, annotation(pair.AnnotationDrain)...)
			r.Set(pair.Never, "spec", "workloadRef", "scaleDown")
		}
	}
}

// keepCount leaves the Deployment unlabelled, or the admission policy would hold it at 0. Its Rollouts
// keep their label: that is how the way back looks, so nothing drains it before they are applied.
func keepCount(o *object) {
	o.Delete(label(pair.LabelManaged)...)
	unmark(o)
}

func strip(o *object, hooks bool) {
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
	if hooks || !d.declaresZero() {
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
