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
	// scalingOf sums up each Rollout's own autoscalers.
	scalingOf map[*object]scaling
	// rolloutElsewhere is whether standdown/rollout names a Rollout that is not in this render.
	rolloutElsewhere bool

	drainer           pair.Drainer
	optedOut, managed bool
	mode              string
}

// scaling is the highest minimum among some autoscalers, and whether one wakes its target from 0.
type scaling struct {
	minimum int
	wakes   bool
}

// runsOnDeployment reports whether git gives the Deployment pods and the Rollouts none. Without its
// count, such a Deployment would stay drained with nothing to serve in its place.
func (p *workloadPair) runsOnDeployment() bool {
	return p.deployment.declaresPods() && !p.rolloutsMayRun()
}

func (p *workloadPair) rolloutsMayRun() bool {
	return p.rolloutElsewhere || slices.ContainsFunc(p.rollouts, p.mayRun)
}

func (p *workloadPair) mayRun(r *object) bool { return !r.rollout.declaresZero || p.scalingOf[r].wakes }

// rolloutName names one of the Rollouts, for a message.
func (p *workloadPair) rolloutName() string {
	if len(p.rollouts) == 0 {
		return p.deployment.namedRollout
	}
	return p.rollouts[0].Name
}

// changesCount reports whether a render strips or marks the Deployment.
func (p *workloadPair) changesCount() bool { return p.managed && !p.runsOnDeployment() }

type unpairedRollout struct {
	*object
	// ambiguous is whether a missing namespace left several candidates.
	ambiguous bool
}

func (a *app) findPairs() error {
	deployments := a.indexOf(isDeployment)
	rolloutsOf := a.rolloutsByDeployment(deployments)
	autoscalersOf, scalingOf := a.autoscalersByTarget(deployments)
	copiesOf := a.copiesOf(isDeployment)
	refused := a.indexOf(func(o *object) bool { return isRollout(o) && o.rollout.refusal != nil })
	for _, o := range a.where(isDeployment) {
		k, d := a.keyOf(o), o.deployment
		_, namesRefused, _ := refused.resolve(key{k.namespace, d.namedRollout})
		elsewhere := d.namedRollout != "" && !namesRefused && !anyIsCalled(rolloutsOf[k], d.namedRollout)
		hasRollout := len(rolloutsOf[k]) > 0 || elsewhere
		if !hasRollout || !isLast(o, copiesOf[k]) {
			continue
		}
		p := &workloadPair{object: o, copies: copiesOf[k], rollouts: rolloutsOf[k], autoscalers: autoscalersOf[k], scalingOf: map[*object]scaling{}, rolloutElsewhere: elsewhere}
		var scaleDowns []string
		for _, r := range p.rollouts {
			scaleDowns = append(scaleDowns, r.rollout.scaleDown)
			p.scalingOf[r] = scalingOf[a.keyOf(r)]
		}
		p.drainer = pair.DrainerOf(d.drain, scaleDowns)
		p.optedOut = p.drainer == pair.OptedOut
		p.managed = p.drainer.Managed() || (elsewhere && !p.optedOut)
		p.mode = cmp.Or(d.mode, a.Options.Mode)
		if d.replacedBy != "" {
			// Every replace resets a missing count to 1.
			p.mode = pair.ModeMark
		}
		if p.managed && d.declares && !d.valid && !placeholder.MatchString(d.replicasText) {
			return o.Errorf(d.replicasAt, "spec.replicas is %q; it must be a whole number from 0", d.replicasText)
		}
		a.pairs = append(a.pairs, p)
	}
	return nil
}

// anyIsCalled reports whether one of the objects has a name, or had it before Kustomize renamed it.
func anyIsCalled(objects []*object, name string) bool {
	return slices.ContainsFunc(objects, func(o *object) bool { return o.Name == name || slices.Contains(o.previousNames, name) })
}

// rolloutsByDeployment also fills a.refused and a.unpaired, with the Rollouts that join no pair.
func (a *app) rolloutsByDeployment(deployments index) map[key][]*object {
	copiesOf := a.copiesOf(isRollout)
	byDeployment := map[key][]*object{}
	for _, r := range a.where(isRollout) {
		if !isLast(r, copiesOf[a.keyOf(r)]) {
			continue
		}
		if r.rollout.refusal != nil {
			a.refused = append(a.refused, r)
			continue
		}
		if !r.rollout.workload.IsWorkloadDeployment() {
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

func (a *app) autoscalersByTarget(deployments index) (onDeployment map[key][]*object, onRollout map[key]scaling) {
	rollouts := a.indexOf(isRollout)
	onDeployment, onRollout = map[key][]*object{}, map[key]scaling{}
	for _, o := range a.where(isAutoscaler) {
		target := o.autoscaler.target
		reference := key{a.keyOf(o).namespace, target.Name}
		if k, found, _ := deployments.resolve(reference); found && target.TargetsDeployment() {
			onDeployment[k] = append(onDeployment[k], o)
		}
		if k, found, _ := rollouts.resolve(reference); found && target.TargetsRollout() {
			others := onRollout[k]
			onRollout[k] = scaling{minimum: max(others.minimum, o.autoscaler.minimum), wakes: others.wakes || o.autoscaler.wakes}
		}
	}
	return onDeployment, onRollout
}
