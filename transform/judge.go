package transform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// Verdict is what Judge says of one part. Its Result has no manifests.
type Verdict struct {
	Result
	Err error
}

// Judge returns the findings and pairs of each part, given its setting. A Rollout or an autoscaler
// whose target is in another part is judged there. No part's objects hide another's: two Argo CDs
// may both call their own cluster in-cluster, so one name may well stand for two objects.
func Judge(parts []*Part, settings []Setting) []Verdict {
	w := whole{settings: settings, holders: map[target][]int{}, hosts: map[*object][]int{}}
	for i, p := range parts {
		w.parts = append(w.parts, &joined{Part: p, standIns: map[*object]string{}, held: map[target]*object{}})
		for _, o := range p.own.objects {
			w.hold(i, o)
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

type whole struct {
	parts    []*joined
	settings []Setting
	// holders has the parts that render each target.
	holders map[target][]int
	// hosts has, for an object that was lent, the parts in which it is judged.
	hosts map[*object][]int
}

// joined is a part with what others have lent it.
type joined struct {
	*Part
	held   map[target]*object
	guests []*object
	// standIns are the Deployments that may be in an unread application, with its name.
	standIns map[*object]string
}

func (w *whole) hold(i int, o *object) {
	p := w.parts[i]
	if t := (target{p.own.keyOf(o), isRollout(o)}); isRollout(o) || isDeployment(o) {
		if p.held[t] == nil {
			w.holders[t] = append(w.holders[t], i)
		}
		p.held[t] = o
	}
}

// nearest returns the parts that an object of part i means by a target: all of them, if several are as near.
func (w *whole) nearest(i int, t target) (found []int) {
	if w.parts[i].held[t] != nil {
		return []int{i}
	}
	if w.settings[i].Nearness == nil {
		return nil
	}
	best := 0
	for _, other := range w.holders[t] {
		switch nearness := w.settings[i].Nearness(other); {
		case nearness > best:
			best, found = nearness, []int{other}
		case nearness == best:
			found = append(found, other)
		}
	}
	return found
}

func (w *whole) lend(i int, o *object, hosts []int) {
	if len(hosts) == 0 || hosts[0] == i {
		return
	}
	w.hosts[o] = hosts
	// The host may have another default namespace.
	guest, placed := *o, *o.Object
	placed.Namespace = w.parts[i].own.keyOf(o).namespace
	guest.Object = &placed
	for _, host := range hosts {
		w.parts[host].guests = append(w.parts[host].guests, &guest)
	}
}

func (w *whole) lendRollouts(i int) {
	p, unread := w.parts[i], w.settings[i].Unread
	for _, r := range p.own.unpaired {
		t := target{key: key{p.own.keyOf(r.object).namespace, r.rollout.workload.Name}}
		hosts := w.nearest(i, t)
		w.lend(i, r.object, hosts)
		if len(hosts) > 0 || r.ambiguous || unread == nil {
			continue
		}
		if application := unread(t.namespace); application != "" {
			standIn := &object{Object: &manifest.Object{Namespace: t.namespace, Name: t.name}, deployment: &deployment{}}
			p.standIns[standIn] = application
			w.hold(i, standIn)
		}
	}
}

func (w *whole) lendAutoscalers(i int) {
	p := w.parts[i]
	for _, o := range p.own.where(isAutoscaler) {
		scaled := o.autoscaler.target
		if !scaled.TargetsRollout() && !scaled.TargetsDeployment() {
			continue
		}
		t := target{key{p.own.keyOf(o).namespace, scaled.Name}, scaled.TargetsRollout()}
		var hosts []int
		for _, holder := range w.nearest(i, t) {
			if lentTo := w.hosts[w.parts[holder].held[t]]; len(lentTo) > 0 {
				hosts = append(hosts, lentTo...)
			} else {
				hosts = append(hosts, holder)
			}
		}
		if slices.Contains(hosts, i) {
			continue
		}
		w.lend(i, o, hosts)
	}
}

// judge takes a round for each of several guest Rollouts with one name, since the last would hide the others.
func (w *whole) judge(i int) (v Verdict) {
	p := w.parts[i]
	common := slices.DeleteFunc(slices.Clone(p.own.objects), func(o *object) bool { return len(w.hosts[o]) > 0 })
	common = slices.AppendSeq(common, maps.Keys(p.standIns))
	namesakes, rounds := map[key][]*object{}, 1
	for _, guest := range p.guests {
		if k := p.own.keyOf(guest); isRollout(guest) {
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
		if v.Findings = finding.Sorted(append(v.Findings, result.Findings...)); round == 0 {
			v.Pairs = result.Pairs
		}
	}
	return v
}
