package transform

import (
	"cmp"
	"slices"

	"github.com/standdown/standdown/internal/pair"
)

// workloadPair is a Deployment and the Rollouts that borrow its template.
type workloadPair struct {
	*object
	// copies has each document of the Deployment. The last decides, as in Argo CD, but kubectl applies all.
	copies []*object
	// rollouts is empty if they are all rendered elsewhere.
	rollouts []*object
	// autoscalers are those that target the Deployment.
	autoscalers []*object
	// minimums has the highest minimum among each Rollout's own autoscalers.
	minimums map[*object]int

	drainer           pair.Drainer
	optedOut, managed bool
	mode              string
}

// hasRolloutElsewhere reports whether standdown/rollout names a Rollout that is not in this render.
func (p *workloadPair) hasRolloutElsewhere() bool {
	name := p.deployment.rolloutElsewhere
	return name != "" && !slices.ContainsFunc(p.rollouts, func(r *object) bool { return r.Name == name || slices.Contains(r.previousNames, name) })
}

type unpairedRollout struct {
	*object
	// ambiguous is whether a missing namespace left several candidates.
	ambiguous bool
}

func (a *app) findPairs() error {
	deployments := a.indexOf(isDeployment)
	rolloutsOf := a.rolloutsByDeployment(deployments)
	autoscalersOf, minimums := a.autoscalersByTarget(deployments)
	copiesOf := a.copiesOf(isDeployment)
	for _, o := range a.where(isDeployment) {
		k, d := a.keyOf(o), o.deployment
		if !isLast(o, copiesOf[k]) || len(rolloutsOf[k]) == 0 && d.rolloutElsewhere == "" {
			continue
		}
		p := &workloadPair{object: o, copies: copiesOf[k], rollouts: rolloutsOf[k], autoscalers: autoscalersOf[k], minimums: map[*object]int{}}
		var scaleDowns []string
		for _, r := range p.rollouts {
			scaleDowns = append(scaleDowns, r.rollout.scaleDown)
			p.minimums[r] = minimums[a.keyOf(r)]
		}
		p.drainer = pair.DrainerOf(d.drain, scaleDowns)
		p.optedOut = p.drainer == pair.OptedOut
		p.managed = p.drainer.Managed() || p.hasRolloutElsewhere() && !p.optedOut
		p.mode = cmp.Or(d.mode, a.Options.Mode)
		if d.replacedBy != "" {
			// Every replace resets a missing count to 1.
			p.mode = pair.ModeMark
		}
		if p.managed && d.declares && !d.valid {
			return o.Errorf(d.replicasAt, "spec.replicas is %q; it must be a whole number from 0", d.replicasText)
		}
		a.pairs = append(a.pairs, p)
	}
	return nil
}

func (a *app) rolloutsByDeployment(deployments index) map[key][]*object {
	copiesOf := a.copiesOf(isRollout)
	byDeployment := map[key][]*object{}
	for _, r := range a.where(isRollout) {
		if !r.rollout.workload.IsWorkloadDeployment() || r.rollout.workload.Name == "" || !isLast(r, copiesOf[a.keyOf(r)]) {
			continue
		}
		target, found, ambiguous := deployments.resolve(key{a.keyOf(r).namespace, r.rollout.workload.Name})
		if found {
			byDeployment[target] = append(byDeployment[target], r)
		} else {
			a.unpaired = append(a.unpaired, unpairedRollout{r, ambiguous})
		}
	}
	for target, candidates := range byDeployment {
		if target.namespace == "" {
			byDeployment[target] = a.inOneNamespace(candidates)
		}
	}
	return byDeployment
}

// inOneNamespace narrows the Rollouts that want a Deployment with no namespace. If they name several,
// nobody can tell which it will be in, and only those that also name none are sure to join it.
func (a *app) inOneNamespace(rollouts []*object) []*object {
	namespaces := map[string]bool{}
	for _, r := range rollouts {
		if r.Namespace != "" {
			namespaces[r.Namespace] = true
		}
	}
	if len(namespaces) <= 1 {
		return rollouts
	}
	var sure []*object
	for _, r := range rollouts {
		if r.Namespace == "" {
			sure = append(sure, r)
		} else {
			a.unpaired = append(a.unpaired, unpairedRollout{r, true})
		}
	}
	return sure
}

func (a *app) autoscalersByTarget(deployments index) (onDeployment map[key][]*object, rolloutMinimums map[key]int) {
	rollouts := a.indexOf(isRollout)
	onDeployment, rolloutMinimums = map[key][]*object{}, map[key]int{}
	for _, o := range a.where(isAutoscaler) {
		target := o.autoscaler.target
		reference := key{a.keyOf(o).namespace, target.Name}
		if k, found, _ := deployments.resolve(reference); found && target.TargetsDeployment() {
			onDeployment[k] = append(onDeployment[k], o)
		}
		if k, found, _ := rollouts.resolve(reference); found && target.TargetsRollout() {
			rolloutMinimums[k] = max(rolloutMinimums[k], o.autoscaler.minimum)
		}
	}
	return onDeployment, rolloutMinimums
}
