package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// Part is one of several applications that are judged together: see Judge.
type Part struct {
	own *app
	// managedAlone has the Deployments that a render of their own source would transform.
	managedAlone map[*manifest.Object]bool
	// throughPlugin has the Deployments that the plugin will transform, with their mode.
	throughPlugin map[*manifest.Object]string
}

// Setting is what surrounds a Part. With the zero value it is judged alone, as Inspect does.
type Setting struct {
	// Guarded is set if its cluster has the guard.
	Guarded bool
	// Replaces is set if it is synced with Replace=true.
	Replaces bool
	// KeepsCount reports whether a sync leaves a Deployment's count as a field manager has set it.
	KeepsCount func(deployment *manifest.Object, namespace, manager string) bool
	// Nearness ranks the part with that index as a home for what this one refers to and lacks.
	// It is negative for a part in another cluster.
	Nearness func(other int) int
	// Unread names an application that deploys to a namespace of its cluster and could not be read.
	Unread func(namespace string) string
}

// ReadPart reads an application's sources, in order. Plugin marks those that standdown renders.
func ReadPart(options Options, sources []Request) (*Part, error) {
	whole, err := load(Request{Options: options})
	if err != nil {
		return nil, err
	}
	p := &Part{own: whole, managedAlone: map[*manifest.Object]bool{}, throughPlugin: map[*manifest.Object]string{}}
	for _, source := range sources {
		a, err := load(source)
		if err != nil {
			return nil, err
		}
		if err := a.verifyEarlierHooks(); err != nil {
			return nil, err
		}
		whole.objects = append(whole.objects, a.objects...)
		for _, found := range a.pairs {
			if p.managedAlone[found.Object] = found.changesCount(); source.Plugin && found.changesCount() {
				p.throughPlugin[found.Object] = found.mode
			}
		}
	}
	return p, whole.findPairs()
}

// verdict judges the part with these objects in place of its own.
func (p *Part) verdict(objects []*object, standIns map[*object]string, s Setting) (Result, error) {
	a := &app{Request: p.own.Request, objects: objects}
	if err := a.findPairs(); err != nil {
		return Result{}, err
	}
	pairOf := map[*object]*workloadPair{}
	var found []located
	for _, w := range a.pairs {
		pairOf[w.object] = w
		if w.mode = cmp.Or(p.throughPlugin[w.Object], w.mode); standIns[w.object] != "" {
			found = append(found, deploymentNotRead(w, standIns[w.object])...)
		} else if s.Replaces {
			found = append(found, p.replacedByApplication(w)...)
		}
	}
	found = slices.DeleteFunc(append(found, a.findings()...), func(f located) bool {
		return standIns[f.object] != "" || slices.Contains(f.object.ignored, f.kind.Name) || p.isHarmless(f, pairOf[f.object], s)
	})
	for i, f := range found {
		if w := pairOf[f.object]; f.kind == finding.ReplicasDeclared && !p.managedAlone[w.Object] && len(w.rollouts) > 0 {
			found[i].remedy = fmt.Sprintf("annotate it %s: %s, since its Rollout is rendered elsewhere, and %s", pair.AnnotationRollout, w.rollouts[0].Name, f.remedy)
		}
	}
	result := Result{Findings: report(found), Pairs: a.listPairs()}
	for standIn := range standIns {
		for i, listed := range result.Pairs {
			if (key{listed.Namespace, listed.Deployment}) == a.keyOf(standIn) {
				result.Pairs[i].DeploymentRendered, result.Pairs[i].Mode = false, ""
			}
		}
	}
	return result, nil
}

// isHarmless is given the pair if the finding is about its Deployment.
func (p *Part) isHarmless(f located, w *workloadPair, s Setting) bool {
	keepsCount := func() bool {
		manager := pair.RolloutsFieldManager
		if w.drainer != pair.RolloutsThenStanddown {
			manager = pair.FieldManager
		}
		return s.KeepsCount != nil && s.KeepsCount(w.Object, p.own.keyOf(w.object).namespace, manager)
	}
	switch f.kind {
	case finding.IgnoreRuleIncomplete:
		return s.Guarded
	case finding.ReplicasDeclared:
		return s.Guarded || p.throughPlugin[w.Object] != "" || keepsCount()
	case finding.ReplacedOnSync:
		// Force deletes the Deployment and creates it anew, and the guard sees only updates.
		if w.deployment.recreated {
			return false
		}
		// The PreSync hook refuses to strip under a replace, whatever else is installed.
		return p.throughPlugin[w.Object] != pair.ModeStrip && (s.Guarded || keepsCount())
	default:
		return false
	}
}

func (p *Part) replacedByApplication(w *workloadPair) []located {
	d := w.deployment
	staysAtZero := d.declaresZero() && p.throughPlugin[w.Object] != pair.ModeStrip
	if !w.changesCount() || d.replacedBy != "" || staysAtZero || slices.Contains(w.ignored, finding.ReplacedOnSync.Name) {
		return nil
	}
	return []located{{
		finding.ReplacedOnSync, w.object, d.replicasAt,
		"its Application syncs with Replace=true, so each sync restores the count, or resets a missing one to 1",
		"remove Replace=true from the Application's syncPolicy.syncOptions",
	}}
}

func deploymentNotRead(w *workloadPair, application string) []located {
	var found []located
	for _, r := range w.rollouts {
		found = append(found, located{
			finding.DeploymentNotRendered, r, r.rollout.workloadAt,
			fmt.Sprintf("Deployment %s may be in %s, which was not read whole, so its count and annotations were not checked", w.Name, application),
			"check again with that application covered, or correct spec.workloadRef",
		})
	}
	return found
}
