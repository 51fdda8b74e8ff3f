package transform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// The checks in this file are for the command check alone. Most are about the way in and the way back, and
// they parse a pair's objects a second time, which would slow a render.

// dropsCount reports whether applying the manifest takes a live Deployment to 0, or to the default of 1.
// A count that standdown strips is claimed first, and so stays.
func (j *judgement) dropsCount(p *workloadPair) bool {
	d := p.deployment
	if j.isStandIn(p) || j.throughPlugin[p.Object] == pair.ModeStrip {
		return false
	}
	if d.declares {
		return d.declaresZero()
	}
	return !d.transformed
}

// staysDrained reports whether the Deployment stays at 0 through a sync, and so has no pods to fall back on.
func (j *judgement) staysDrained(p *workloadPair) bool {
	d := p.deployment
	switch {
	case j.isStandIn(p):
		return false
	case d.declaresZero():
		return true
	default:
		return p.changesCount() && (!d.declares || d.marked || j.throughPlugin[p.Object] != "" || j.leavesCount(p))
	}
}

func (j *judgement) gaps(p *workloadPair) (all []located) {
	onWayIn, onWayBack := j.dropsCount(p), j.staysDrained(p)
	hasGap := onWayIn || onWayBack
	if !hasGap || !p.rolloutsMayRun() || acceptsGap(p) {
		return nil
	}
	at := p.deployment.replicasAt
	if onWayIn {
		message := fmt.Sprintf("if one commit adds Rollout %s and %s, its pods stop before the Rollout's are ready, and requests fail", p.rolloutName(), dropText(p))
		all = append(all, newFinding(finding.GapOnWayIn, p.object, at, message))
	}
	if onWayBack {
		message := fmt.Sprintf("it has no pods behind Rollout %s, so if a commit removes the Rollout, requests fail until its own have started", p.rolloutName())
		all = append(all, newFinding(finding.GapOnWayBack, p.object, at, message))
	}
	return all
}

func dropText(p *workloadPair) string {
	if p.deployment.declares {
		return "sets the Deployment to 0"
	}
	return "drops the Deployment's count"
}

// acceptsGap reports whether the Deployment asks for old pods not to be kept, so that the guard keeps none.
func acceptsGap(p *workloadPair) bool {
	d := decoded[appsv1.Deployment](p.Object)
	return d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType || d.Annotations[pair.AnnotationRestore] == pair.Never
}

func (j *judgement) rolloutInLaterWave(p *workloadPair) (all []located) {
	if !j.dropsCount(p) || acceptsGap(p) {
		return nil
	}
	for _, r := range p.rollouts {
		// The waves of another application are in another sync.
		if r.isGuest || r.wave <= p.wave || !p.mayRun(r) {
			continue
		}
		message := fmt.Sprintf("it is in sync wave %d and Deployment %s in wave %d, so if one commit adds it and %s, even the guard does not keep the old pods until it comes",
			r.wave, p.Name, p.wave, dropText(p))
		all = append(all, newFinding(finding.RolloutInLaterWave, r, r.rollout.waveAt, message))
	}
	return all
}

func repeatedKey(p *workloadPair) []located {
	d := p.deployment
	if !p.changesCount() || !d.declaresPods() || d.marked {
		return nil
	}
	deployment := decoded[appsv1.Deployment](p.Object)
	repeated := argocd.RepeatedKey(&deployment.Spec.Template.Spec)
	if repeated == "" {
		return nil
	}
	message := repeated + ", so Argo CD passes over an ignore rule by manager, such as the guard's, and stays OutOfSync once it is drained"
	return []located{newFinding(finding.RepeatedKey, p.object, d.podAt, message, "DEPLOYMENT", p.Name)}
}

func (j *judgement) serviceNeedsRollout(p *workloadPair) (all []located) {
	for _, r := range p.rollouts {
		added := stableLabels(r)
		if j.isStandIn(p) || len(added) == 0 {
			continue
		}
		own := labels.Set(decoded[appsv1.Deployment](p.Object).Spec.Template.Labels)
		withAdded := labels.Merge(own, added)
		for _, o := range j.servicesIn[j.app.keyOf(p.object).namespace] {
			selector := o.service.selector()
			if !labels.SelectorFromValidatedSet(selector).Matches(withAdded) {
				continue
			}
			for _, name := range slices.Sorted(maps.Keys(selector)) {
				if own[name] != selector[name] {
					message := fmt.Sprintf("it selects the label %s, which only Rollout %s gives the pods, so those of Deployment %s get none of its requests", name, r.Name, p.Name)
					all = append(all, newFinding(finding.ServiceNeedsRollout, o, o.service.selectorAt, message, "LABEL", name))
				}
			}
		}
	}
	return all
}

// stableLabels are those that a Rollout adds to the pods that serve.
func stableLabels(o *object) map[string]string {
	type metadata struct{ Labels map[string]string }
	type strategy struct {
		Canary    struct{ StableMetadata metadata }
		BlueGreen struct{ ActiveMetadata metadata }
	}
	s := decoded[struct{ Spec struct{ Strategy strategy } }](o.Object).Spec.Strategy
	return labels.Merge(s.Canary.StableMetadata.Labels, s.BlueGreen.ActiveMetadata.Labels)
}

// decoded reads as much of an object as has the right types. The rest is for the API server to refuse.
func decoded[T any](o *manifest.Object) (value T) {
	data, _ := o.JSON()
	_ = json.Unmarshal(data, &value)
	return value
}
