package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// This file has every call into standdown. The core is the real one. What the packages guard and live
// and the webhooks' conditions do around it is repeated here, for the model's objects.

const (
	// ignoredManager is the one that Argo CD's ignore rule names, and shownManager one that it does not.
	ignoredManager = pair.FieldManager
	shownManager   = pair.RestoreFieldManager
	holdManager    = pair.HoldFieldManager
	// longestRestart is the longest absence that is not a new install.
	longestRestart = time.Hour
	renewKeptAfter = 10 * time.Second
)

// product is standdown, with its guard, in one world.
type product struct {
	w      *world
	queue  queue
	memory core.Memory
	policy core.Policy

	stopped, awayUntil time.Duration
	// crashes makes it restart after its next write of a count.
	crashes, crashed bool
	// warned says that it has written a Warning event.
	warned bool
}

// marks are standdown's annotations on a ReplicaSet.
type marks struct {
	kept   core.KeptMark
	handed core.HandOverMark
}

func newProduct(w *world) *product {
	return &product{w: w, policy: core.Policy{Restores: true, Guarded: true}}
}

func (p *product) running() bool  { return p.w.now >= p.awayUntil }
func (p *product) now() time.Time { return clock(p.w.now) }

// stop begins an absence, or gives one its end.
func (p *product) stop(until time.Duration) {
	if p.running() {
		p.stopped = p.w.now
	}
	if until != never && until-p.stopped >= longestRestart {
		p.policy.WatchedSince = clock(until)
	}
	p.awayUntil, p.memory, p.queue = until, core.Memory{}, queue{}
}

// admit is the webhook for Deployments.
func (p *product) admit(old object, r request) object {
	w, to := p.w, r.incoming.count
	write := core.Write{Incoming: w.apiDeployment(r.incoming), Manager: r.manager, DryRun: r.dryRun}
	matches := to > 0
	if old.uid != 0 {
		write.Live = w.apiDeployment(old)
		inPair := slices.ContainsFunc([]string{pair.ConditionPaired, pair.ConditionStandby, pair.ConditionDrained}, func(kind string) bool {
			return core.Condition(write.Live, kind) != nil
		})
		inPair = inPair || (to < old.count && r.incoming.entries.of(manager{name: argoRollouts}).owns.has(countField))
		matches = inPair && (to != old.count || to == 0)
	}
	if !matches {
		return r.incoming
	}
	s := p.snapshot(write.Subject())
	v := core.Admit(s, write, p.policy, p.now())
	if v.Reason == core.Drained {
		s.PolicyRefusal = p.policyRefusal(0, to)
		v = core.Admit(s, write, p.policy, p.now())
	}
	if v.ProtectsOldPods && !r.dryRun {
		for _, rs := range w.ownedBy(old.uid) {
			rs.desired = absent
		}
	}
	return r.incoming.mutated(v.Stored)
}

func (p *product) policyRefusal(low, high int32) string {
	if p.w.policy && low < policyMinimum && high >= policyMinimum {
		return errPolicy.Error()
	}
	return ""
}

// allowsDeletion is the webhook for a ReplicaSet's deletion.
func (p *product) allowsDeletion(rs *replicaSet) bool {
	seen := coreReplicaSet(rs)
	if !rs.active() || rs.ready == 0 || (rs.owner.kind != kindRollout && (!seen.IsHandedOver() || !seen.IsKept())) {
		return true
	}
	return p.rule(rs, func(s core.Snapshot) core.PodsVerdict { return core.JudgeDeletion(s, seen, p.policy, p.now()) })
}

// allowsUpdate is the webhook for a ReplicaSet's count.
func (p *product) allowsUpdate(rs, to *replicaSet) bool {
	seen := coreReplicaSet(rs)
	ownerFalls := to.desired == 0 || (to.desired == 1 && rs.desired != 1)
	if to.count >= rs.count || rs.ready == 0 || (!seen.IsKept() && !ownerFalls) {
		return true
	}
	return p.rule(rs, func(s core.Snapshot) core.PodsVerdict {
		return core.JudgeLowering(s, seen, to.desired, p.policy, p.now())
	})
}

// rule marks or hands over a ReplicaSet before it denies.
func (p *product) rule(rs *replicaSet, judge func(core.Snapshot) core.PodsVerdict) (allowed bool) {
	if p.w.deployment == nil {
		return true
	}
	s := p.cached()
	if !p.ofPair(s, rs) || core.NeverKept(s, coreReplicaSet(rs), p.policy, p.now()) {
		return true
	}
	verdict := judge(s)
	switch {
	case !verdict.Denies():
		return true
	case verdict.HandOver.UID != "":
		p.handOver(rs, verdict.HandOver)
	case p.now().Sub(rs.kept.Renewed) >= renewKeptAfter:
		p.w.logf("standdown: the pods of %s stay %s", rs, verdict.Why)
		p.markKept(rs)
	}
	return false
}

func (p *product) markKept(rs *replicaSet) {
	rs.kept = core.KeptMark{Since: cmp.Or(rs.kept.Since, p.now()), Renewed: p.now()}
	p.w.replicaSetChanged(rs)
}

func (p *product) handOver(rs *replicaSet, handed core.HandOverMark) {
	p.w.logf("standdown hands over %s", rs)
	rs.handed, rs.owner, rs.desired = handed, p.w.deployment.reference(), absent
	p.markKept(rs)
}

// reconcile is one pass of the controller.
func (p *product) reconcile() {
	w, d := p.w, p.w.deployment
	if d == nil {
		return
	}
	s := p.cached()
	if !live.Concerns(s) {
		return
	}
	o := p.decide(s)
	if !o.Due.IsZero() {
		p.queue.add(max(sinceBeginning(o.Due), w.now+time.Second))
	}
	if o.Reason == core.Contested {
		p.queue.add(w.now + time.Minute)
	}
	for _, rs := range o.Pods.HandOver {
		p.handOver(p.replicaSet(rs), rs.Handed)
	}
	if o.Writes() {
		p.scale(o)
		o.Scaled = o.Scale != nil
	}
	if o.Writes() && p.crashes {
		w.logf("standdown crashes")
		p.crashes, p.crashed = false, true
		p.stop(w.now + restartTime)
		return
	}
	p.record(o)
	for _, rs := range o.Pods.LetGo {
		w.logf("standdown lets go of %s", p.replicaSet(rs))
		p.replicaSet(rs).kept = core.KeptMark{}
		w.replicaSetChanged(p.replicaSet(rs))
	}
	for _, rs := range o.Pods.Shrink {
		w.logf("standdown shrinks %s to %d", p.replicaSet(rs), rs.Replicas)
		p.replicaSet(rs).count = rs.Replicas
		w.replicaSetChanged(p.replicaSet(rs))
	}
}

// decide begins with what a cache has, and reads more if the decision rests on it.
func (p *product) decide(s core.Snapshot) live.Outcome {
	s.Undone = p.memory.Observe(s.Deployment, p.now())
	decision := core.Decide(s, p.policy, p.now())
	if decision.Urgent {
		s.ReplicaSets, s.ServicesRead = p.replicaSets(s, true), true
	}
	if decision.Urgent || decision.Writes() {
		s.Deployment = p.w.apiDeployment(p.w.deployment.object)
		decision = core.Decide(s, p.policy, p.now())
	}
	if decision.Lowers(s) && p.w.policy {
		s.PolicyRefusal = p.policyRefusal(*decision.Scale, s.Replicas())
		decision = core.Decide(s, p.policy, p.now())
	}
	return live.Outcome{Snapshot: s, Decision: decision}
}

func (p *product) scale(o live.Outcome) {
	w, d := p.w, &p.w.deployment.object
	to, name := *cmp.Or(o.Scale, &d.count), cmp.Or(o.Owner, pair.FieldManager)
	switch {
	case !ownership.IsOurs(name):
		w.releaseScale(pair.FieldManager, d)
	case to > 0 && to == d.count && name != pair.FieldManager:
		w.applyScale(name, d, to)
		w.releaseScale(pair.FieldManager, d)
	case !ownership.AppliedUnforced(o.Deployment):
		w.applyScale(name, d, to)
	case d.count > 0 || len(d.entries.owners(countField)) == 0:
		w.scale(name, d, to)
	default:
		w.applyScale(name, d, 0)
		w.releaseScale(name, d)
		w.scale(name, d, to)
	}
	if o.Scale != nil && (o.Reason == core.Drained || o.Reason == core.Stepping) {
		p.memory.Drained(o.Deployment, to)
	}
}

func (p *product) record(o live.Outcome) {
	w, d := p.w, p.w.deployment
	for _, event := range o.AllEvents() {
		p.warned = p.warned || event.Warning
		w.logOnce("event %s: %s", event.Reason, event.Message)
	}
	record := core.Conditions(o.Snapshot, o.Decision, o.Deployment, p.now())
	if record.Empty() {
		return
	}
	for _, c := range record.Set {
		record.Remove = append(record.Remove, string(c.Type))
		if string(c.Type) == pair.ConditionStandby {
			w.logf("record %s", c.Message)
		}
	}
	rest := filter(d.conditions, func(c appsv1.DeploymentCondition) bool { return !slices.Contains(record.Remove, string(c.Type)) })
	d.conditions = slices.Concat(rest, record.Set)
	w.objectChanged(&d.object)
}

func (p *product) cached() core.Snapshot {
	return p.snapshot(live.TrimDeployment(p.w.apiDeployment(p.w.deployment.object)))
}

func (p *product) snapshot(d *appsv1.Deployment) core.Snapshot {
	w := p.w
	s := core.Snapshot{Deployment: d, Mode: scope.Enforce}
	for _, r := range w.rollouts {
		s.Rollouts = append(s.Rollouts, pairRollout(r))
	}
	s.ReplicaSets = p.replicaSets(s, false)

	target, count := deploymentReference, *d.Spec.Replicas
	if r := w.rollout(w.autoscaler.target); r != nil {
		target, count = pair.Reference{APIVersion: "argoproj.io/v1alpha1", Kind: kindRollout, Name: r.name}, r.wanted()
	} else if w.autoscaler.target != onDeployment {
		return s
	}
	s.Autoscalers = []core.Autoscaler{{Kind: core.KindHPA, Name: "web", Target: target, Max: hpaMax, Active: count > 0}}
	if w.scaler == keda {
		s.Autoscalers = append(s.Autoscalers, core.Autoscaler{Kind: core.KindScaledObject, Name: "web", Target: target, ToZero: true})
	}
	return s
}

// replicaSets returns those with pods. A cache lacks the Deployment's own.
func (p *product) replicaSets(s core.Snapshot, fresh bool) (seen []core.ReplicaSet) {
	for _, rs := range p.w.replicaSets {
		one := coreReplicaSet(rs)
		needed := one.IsKept() || (rs.active() && (fresh || rs.maker.kind == kindRollout))
		if needed && p.ofPair(s, rs) {
			seen = append(seen, one)
		}
	}
	return seen
}

func (p *product) ofPair(s core.Snapshot, rs *replicaSet) bool {
	owner := apiUID(rs.owner.uid)
	return owner == s.Deployment.UID || p.w.rolloutByUID(rs.owner.uid) != nil ||
		slices.ContainsFunc(core.RecordedRollouts(s.Deployment), func(r core.RolloutID) bool { return r.UID == owner })
}

func (p *product) replicaSet(seen core.ReplicaSet) *replicaSet {
	return find(p.w.replicaSets, func(rs *replicaSet) bool { return apiUID(rs.uid) == seen.UID })
}

func coreReplicaSet(rs *replicaSet) core.ReplicaSet {
	seen := core.ReplicaSet{
		Name: rs.maker.name + "-" + podHash(rs.template), UID: apiUID(rs.uid), Owner: apiUID(rs.owner.uid), OwnerCount: rs.desired,
		Replicas: rs.count, Available: rs.ready, Kept: rs.kept, Handed: rs.handed,
	}
	if rs.maker.kind == kindRollout {
		seen.Hash = podHash(rs.template)
	}
	return seen
}

var deploymentReference = pair.Reference{APIVersion: "apps/v1", Kind: kindDeployment, Name: "web"}

func pairRollout(r *rollout) pair.Rollout {
	api := pair.Rollout{ObjectMeta: r.meta()}
	if r.deleting() {
		api.DeletionTimestamp = new(timestamp(r.deleted))
	}
	if r.status.revision > 0 {
		metav1.SetMetaDataAnnotation(&api.ObjectMeta, pair.AnnotationRevision, strconv.Itoa(r.status.revision))
	}
	if r.count != absent {
		api.Spec.Replicas = new(r.count)
	}
	api.Spec.WorkloadRef = pair.WorkloadRef{Reference: deploymentReference, ScaleDown: r.scaleDown}
	api.Status = pair.RolloutStatus{
		Phase: r.status.phase, ReadyReplicas: r.available(), AvailableReplicas: r.available(),
		ObservedGeneration:         strconv.FormatInt(r.status.observed, 10),
		WorkloadObservedGeneration: strconv.FormatInt(r.status.observedDeployment, 10),
		StableRS:                   podHash(r.status.stable), CurrentPodHash: podHash(r.status.current),
	}
	return api
}
