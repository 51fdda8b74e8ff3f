package transform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// Verdict is what Judge says of one part. Its Result has no manifests.
//
// Deprecated: It serves only standdown's own check. Use Check or Inspect, or `standdown check -o json`.
type Verdict struct {
	Result
	Err error
}

// Judge returns the findings and pairs of each part, given its setting. A Rollout or an autoscaler
// whose target is in another part is judged there. No part's objects hide another's: two Argo CDs
// may both call their own cluster in-cluster, so one name may well stand for two objects.
//
// Deprecated: It serves only standdown's own check. Use Check or Inspect, or `standdown check -o json`.
func Judge(parts []*Part, settings []Setting) []Verdict {
	w := partSet{settings: settings, renderedIn: map[target][]int{}, hosts: map[*object][]int{}}
	for i, p := range parts {
		w.parts = append(w.parts, &partWithGuests{Part: p, standIns: map[*object]string{}, targets: map[target]*object{}})
		for _, o := range p.own.objects {
			w.register(i, o)
		}
	}
	for i := range parts {
		w.lendRollouts(i)
	}
	for i := range parts {
		w.lendAutoscalers(i)
	}
	verdicts := make([]Verdict, len(parts))
	for i := range parts {
		verdicts[i] = w.judge(i)
	}
	return verdicts
}

// target is a Deployment or a Rollout.
type target struct {
	key
	isRollout bool
}

// partSet is the parts that are judged together. A Rollout or an autoscaler whose target is in another
// part is lent to that part, its host, and is judged there as a guest.
type partSet struct {
	parts    []*partWithGuests
	settings []Setting
	// renderedIn has the parts that render each target.
	renderedIn map[target][]int
	// hosts has, for an object that was lent, the parts in which it is judged.
	hosts map[*object][]int
}

// partWithGuests is a part with what others have lent it.
type partWithGuests struct {
	*Part
	targets map[target]*object
	guests  []*object
	// standIns take the place of Deployments that may be in an unread application. The value names that application.
	standIns map[*object]string
}

func (w *partSet) register(i int, o *object) {
	p := w.parts[i]
	if !isRollout(o) && !isDeployment(o) {
		return
	}
	t := target{p.own.keyOf(o), isRollout(o)}
	if p.targets[t] == nil {
		w.renderedIn[t] = append(w.renderedIn[t], i)
	}
	p.targets[t] = o
}

// nearest returns the part that renders a target and is nearest to part i, or all that are equally near.
func (w *partSet) nearest(i int, t target) (found []int) {
	if w.parts[i].targets[t] != nil {
		return []int{i}
	}
	if w.settings[i].Nearness == nil {
		return nil
	}
	best := 0
	for _, other := range w.renderedIn[t] {
		nearness := w.settings[i].Nearness(other)
		switch {
		case nearness > best:
			best, found = nearness, []int{other}
		case nearness == best:
			found = append(found, other)
		}
	}
	return found
}

func (w *partSet) lend(i int, o *object, hosts []int) {
	if len(hosts) == 0 || hosts[0] == i {
		return
	}
	w.hosts[o] = hosts
	// The host may have another default namespace.
	withNamespace := *o.Object
	withNamespace.Namespace = w.parts[i].own.keyOf(o).namespace
	guest := *o
	guest.Object = &withNamespace
	guest.isGuest = true
	for _, host := range hosts {
		w.parts[host].guests = append(w.parts[host].guests, &guest)
	}
}

func (w *partSet) lendRollouts(i int) {
	p, unread := w.parts[i], w.settings[i].Unread
	for _, r := range p.own.unpaired {
		t := target{key: key{p.own.keyOf(r.object).namespace, r.rollout.workload.Name}}
		hosts := w.nearest(i, t)
		w.lend(i, r.object, hosts)
		if len(hosts) > 0 || r.ambiguous || unread == nil {
			continue
		}
		application := unread(t.namespace)
		if application != "" {
			standIn := &object{Object: &manifest.Object{Namespace: t.namespace, Name: t.name}, deployment: &deployment{}}
			p.standIns[standIn] = application
			w.register(i, standIn)
		}
	}
}

func (w *partSet) lendAutoscalers(i int) {
	p := w.parts[i]
	for _, o := range p.own.where(isAutoscaler) {
		scaled := o.autoscaler.target
		if !scaled.TargetsRollout() && !scaled.TargetsDeployment() {
			continue
		}
		t := target{key{p.own.keyOf(o).namespace, scaled.Name}, scaled.TargetsRollout()}
		var hosts []int
		for _, part := range w.nearest(i, t) {
			// An autoscaler goes along with a Rollout that was lent.
			lentTo := w.hosts[w.parts[part].targets[t]]
			if len(lentTo) > 0 {
				hosts = append(hosts, lentTo...)
			} else {
				hosts = append(hosts, part)
			}
		}
		if slices.Contains(hosts, i) {
			continue
		}
		w.lend(i, o, hosts)
	}
}

// judge gives the verdict on part i. Guest Rollouts that share a name get a round each, since in one
// round the last would hide the others.
func (w *partSet) judge(i int) (v Verdict) {
	p := w.parts[i]
	common := slices.DeleteFunc(slices.Clone(p.own.objects), func(o *object) bool { return len(w.hosts[o]) > 0 })
	common = slices.AppendSeq(common, maps.Keys(p.standIns))
	namesakes := map[key][]*object{}
	rounds := 1
	for _, guest := range p.guests {
		if isRollout(guest) {
			k := p.own.keyOf(guest)
			namesakes[k] = append(namesakes[k], guest)
			rounds = max(rounds, len(namesakes[k]))
		} else {
			common = append(common, guest)
		}
	}
	for round := range rounds {
		var objects []*object
		for _, rollouts := range namesakes {
			objects = append(objects, rollouts[round%len(rollouts)])
		}
		slices.SortFunc(objects, func(a, b *object) int { return cmp.Compare(a.String(), b.String()) })
		result, err := p.verdict(slices.Concat(common, objects), p.standIns, w.settings[i])
		if err != nil {
			return Verdict{Err: err}
		}
		v.Findings = finding.Sorted(append(v.Findings, result.Findings...))
		if round == 0 {
			v.Pairs = result.Pairs
		}
	}
	return v
}
