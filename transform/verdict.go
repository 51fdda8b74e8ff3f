package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
)

// judgement is the work on one part in its setting.
type judgement struct {
	*Part
	setting Setting
	// app has the part's own objects, and those that others have lent it.
	app *app
	// standIns are those of partWithGuests.
	standIns   map[*object]string
	servicesIn map[string][]*object
}

// verdict judges the part with these objects in place of its own.
func (p *Part) verdict(objects []*object, standIns map[*object]string, s Setting) (Result, error) {
	a := &app{Request: p.own.Request, objects: objects}
	if err := a.findPairs(); err != nil {
		return Result{}, err
	}
	for _, each := range a.pairs {
		each.mode = cmp.Or(p.throughPlugin[each.Object], each.mode)
	}
	j := &judgement{Part: p, setting: s, app: a, standIns: standIns, servicesIn: map[string][]*object{}}
	for _, o := range a.where(isService) {
		namespace := a.keyOf(o).namespace
		j.servicesIn[namespace] = append(j.servicesIn[namespace], o)
	}
	return Result{Findings: report(j.findings()), Pairs: j.listPairs()}, nil
}

func (j *judgement) findings() []located {
	all := j.app.findings(finding.InCheck, j.deploymentNotRead, j.replacedByApplication, j.gaps, j.rolloutInLaterWave, repeatedKey, j.serviceNeedsRollout)
	all = slices.DeleteFunc(all, func(f located) bool { return j.standIns[f.object] != "" || j.isHarmless(f) })
	for i, f := range all {
		if f.kind == finding.ReplicasDeclared && !j.managedAlone[f.pair.Object] {
			all[i].remedy += fmt.Sprintf("; a render also needs it annotated %s: %s, since its Rollout is rendered elsewhere", pair.AnnotationRollout, f.pair.rolloutName())
		}
	}
	return all
}

func (j *judgement) listPairs() []Pair {
	unread := map[key]bool{}
	for standIn := range j.standIns {
		unread[j.app.keyOf(standIn)] = true
	}
	pairs := j.app.listPairs()
	for i, p := range pairs {
		if unread[key{p.Namespace, p.Deployment}] {
			pairs[i].DeploymentRendered, pairs[i].Mode = false, ""
		}
	}
	return pairs
}

func (j *judgement) isStandIn(p *workloadPair) bool { return j.standIns[p.object] != "" }

func (j *judgement) isHarmless(f located) bool {
	switch {
	case f.unavoidable:
		return false
	case f.kind.IsSilencedBy(finding.Guarded) && j.setting.Guarded:
		return true
	case f.kind.IsSilencedBy(finding.ThroughPlugin) && j.throughPlugin[f.pair.Object] != "":
		return true
	default:
		return f.kind.IsSilencedBy(finding.CountUntouched) && j.leavesCount(f.pair)
	}
}

func (j *judgement) leavesCount(p *workloadPair) bool {
	drainer := pair.FieldManager
	if p.drainer == pair.RolloutsThenStanddown {
		drainer = pair.RolloutsFieldManager
	}
	return j.setting.KeepsCount != nil && j.setting.KeepsCount(p.Object, j.app.keyOf(p.object).namespace, drainer)
}

func (j *judgement) replacedByApplication(p *workloadPair) []located {
	d := p.deployment
	stripped := j.throughPlugin[p.Object] == pair.ModeStrip
	staysAtZero := d.declaresZero() && !stripped
	if !j.setting.Replaces || !p.changesCount() || d.replacedBy != "" || staysAtZero {
		return nil
	}
	const message = "its Application syncs with Replace=true, so each sync sets the count again, or resets a missing one to 1"
	f := newFinding(finding.ReplacedOnSync, p.object, d.replicasAt, message, "OPTION", argocd.Replace)
	// The PreSync hook refuses to strip under a replace, whatever else is installed.
	f.unavoidable = stripped
	return []located{f}
}

func (j *judgement) deploymentNotRead(p *workloadPair) (all []located) {
	if !j.isStandIn(p) {
		return nil
	}
	message := fmt.Sprintf("Deployment %s may be in %s, which was not read whole, so its count and annotations were not checked", p.Name, j.standIns[p.object])
	for _, r := range p.rollouts {
		f := newFinding(finding.DeploymentNotRendered, r, r.rollout.workloadAt, message)
		f.remedy = "check again with that application covered, or correct spec.workloadRef"
		all = append(all, f)
	}
	return all
}
