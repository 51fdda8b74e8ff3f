package transform

import (
	"cmp"
	"slices"

	"github.com/standdown/standdown/internal/pair"
)

// Pair is a Deployment and the Rollouts whose workloadRef names it.
type Pair struct {
	// Namespace is empty if neither the objects nor the options name one.
	Namespace  string
	Deployment string
	// Rollouts are their names, sorted. They include one that standdown/rollout says is rendered elsewhere.
	Rollouts []string
	// Drainer is "nobody", "opted-out", "rollouts-then-standdown" or "standdown", going by the objects in the inputs.
	Drainer string
	// Mode is "strip" or "mark", or empty if a render leaves the Deployment's count alone.
	Mode string
	// DeploymentRendered is false if the inputs have only the Rollouts.
	DeploymentRendered bool
}

func (a *app) listPairs() []Pair {
	var pairs []Pair
	for _, p := range a.pairs {
		listed := Pair{Namespace: a.keyOf(p.object).namespace, Deployment: p.Name, Drainer: p.drainer.String(), DeploymentRendered: true}
		for _, r := range p.rollouts {
			listed.Namespace = cmp.Or(listed.Namespace, r.Namespace)
			listed.Rollouts = append(listed.Rollouts, r.Name)
		}
		if p.rolloutElsewhere {
			listed.Rollouts = append(listed.Rollouts, p.deployment.namedRollout)
		}
		if p.changesCount() {
			listed.Mode = p.mode
		}
		pairs = append(pairs, listed)
	}
	pairs = append(pairs, a.pairsWithoutDeployment()...)
	for _, p := range pairs {
		slices.Sort(p.Rollouts)
	}
	slices.SortStableFunc(pairs, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Deployment, b.Deployment))
	})
	return pairs
}

func (a *app) pairsWithoutDeployment() []Pair {
	names, scaleDowns := map[key][]string{}, map[key][]string{}
	for _, r := range a.unpaired {
		k := key{a.keyOf(r.object).namespace, r.rollout.workload.Name}
		names[k] = append(names[k], r.Name)
		scaleDowns[k] = append(scaleDowns[k], r.rollout.scaleDown)
	}
	var pairs []Pair
	for k, rollouts := range names {
		pairs = append(pairs, Pair{Namespace: k.namespace, Deployment: k.name, Rollouts: rollouts, Drainer: pair.DrainerOf("", scaleDowns[k]).String()})
	}
	return pairs
}
