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
		for _, o := range p.copies {
			o.Set("true", label(pair.LabelManaged)...)
			if p.mode == pair.ModeMark {
				o.Set(pair.ModeMark, label(pair.LabelMode)...)
			} else {
				strip(o, hooks)
			}
		}
	}
	for _, r := range p.rollouts {
		if p.managed {
			r.Set("true", label(pair.LabelManaged)...)
		}
		r.Set(withPruneLast(r.rollout.syncOptions), annotation(annotationSyncOptions)...)
		if takeOver && pair.Drains(r.rollout.scaleDown) {
			p.Set(r.rollout.scaleDown, annotation(pair.AnnotationDrain)...)
			r.Set(pair.Never, "spec", "workloadRef", "scaleDown")
		}
	}
}

func strip(o *object, hooks bool) {
	d := o.deployment
	if d.modeLabel == pair.ModeMark {
		o.Delete(label(pair.LabelMode)...)
	}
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
