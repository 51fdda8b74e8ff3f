package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// commit is what git says of the app.
type commit struct {
	// deployment is nothing once the app is deleted.
	deployment content
	rollouts   []namedManifest
	// autoscaler is the target of the app's autoscaler.
	autoscaler string
}

type namedManifest struct {
	name string
	content
}

func (c commit) has(rollout string) bool {
	return slices.ContainsFunc(c.rollouts, func(m namedManifest) bool { return m.name == rollout })
}

type method int

const (
	clientSide method = iota
	serverSide
	replace
	// helmPatch is a client-side apply whose last manifest is in the release, and not on the object.
	helmPatch
)

// tool is a deploy tool with its habits.
type tool struct {
	name, manager string
	method        method
	forces        bool
	argoCD, flux  bool
}

var (
	argoClientSide = tool{name: "Argo CD", manager: "argocd-controller", method: clientSide, argoCD: true}
	argoServerSide = tool{name: "Argo CD (server-side)", manager: "argocd-controller", method: serverSide, forces: true, argoCD: true}
	argoReplace    = tool{name: "Argo CD (replace)", manager: "argocd-application-controller", method: replace, argoCD: true}
	flux           = tool{name: "Flux", manager: "kustomize-controller", method: serverSide, forces: true, flux: true}
	helm3          = tool{name: "Helm 3", manager: "helm", method: helmPatch}
	helm4          = tool{name: "Helm 4", manager: "helm", method: serverSide}
	kubectl        = tool{name: "kubectl apply", manager: "kubectl-client-side-apply", method: clientSide}
	terraform      = tool{name: "Terraform", manager: "Terraform", method: serverSide}
)

const (
	fluxInterval = 5 * time.Minute
	// Argo CD's self-heal backs off between these two.
	firstHeal, slowestHeal = 2 * time.Second, 5 * time.Minute
	// slowPrune is how long a large app takes from its prunes to its applies.
	slowPrune = 20 * time.Second
)

// deployer is the deploy tool at work in one world.
type deployer struct {
	due time.Duration
	// writes are those that the running sync has yet to make, and requested says that another sync follows.
	writes    []syncWrite
	requested bool
	// recreate makes the next sync delete and create the Deployment, as Force=true,Replace=true does.
	recreate bool
	// released are Helm's last manifests.
	released map[string]content
	healWait time.Duration
	synced   time.Duration

	// The rest is for the oracles. sent is the last count of git's that came to the API server.
	sent sentCount
	// overruled is the count that somebody has given the Deployment since, or nil.
	overruled *overruling
	failures  []error
}

type syncWrite struct {
	do func()
	// then is the time until the next write.
	then time.Duration
}

type sentCount struct {
	count int32
	// at is when it last came in a request that was no dry run.
	at time.Duration
	// overZero says that git's 0 has only ever met a Deployment that was at 0.
	overZero bool
	// zeroHeldBack says that it met a restore instead, and besideNoPods that the Rollouts had none of the pods that they want.
	zeroHeldBack, besideNoPods bool
	// despiteRule says that git's last count above 0 came while the ignore rule hid the Deployment's.
	despiteRule bool
}

type overruling struct {
	by    string
	count int32
	at    time.Duration
	// behindRollouts says that the pair has been one to be drained since.
	behindRollouts bool
	// unowned says that it replaced a count above 0 that had no owner.
	unowned bool
}

func (t *deployer) busy() bool { return t.requested || len(t.writes) > 0 }

func (t *deployer) request(now time.Duration) {
	t.requested, t.healWait = true, firstHeal
	if len(t.writes) == 0 {
		t.due = now
	}
}

// watch lets Argo CD's self-heal notice a change.
func (t *deployer) watch(w *world) {
	if w.tool.argoCD && w.heals && len(t.writes) == 0 {
		t.due = min(t.due, max(w.now, t.synced+t.healWait))
	}
}

func (w *world) deploy() {
	t := &w.deployer
	if t.due > w.now {
		return
	}
	if len(t.writes) == 0 {
		w.beginSync()
	}
	if len(t.writes) > 0 {
		write := t.writes[0]
		write.do()
		t.writes, t.due, t.synced = t.writes[1:], w.now+write.then, w.now
	}
	switch {
	case t.busy():
	case w.heals && w.tool.flux:
		t.due = w.now + fluxInterval
	case w.heals && w.outOfSync():
		t.due = w.now + t.healWait
	default:
		t.due = never
	}
}

// beginSync plans the writes. Every tool applies the Deployment before the Rollouts. Argo CD prunes
// first, in the foreground, and the others last, in the background.
func (w *world) beginSync() {
	t, git := &w.deployer, w.git
	requested := t.requested
	t.requested = false
	automatic := w.tool.argoCD && !t.recreate && (!requested || !w.manual)
	if automatic && !w.outOfSync() {
		return
	}
	if !requested {
		t.healWait = min(3*t.healWait, slowestHeal)
	}

	var prunes, applies []syncWrite
	add := func(to *[]syncWrite, do func()) { *to = append(*to, syncWrite{do, w.writeGap}) }
	if git.deployment == nothing && w.deployment != nil {
		add(&prunes, w.deleteDeployment)
	}
	for _, r := range w.rollouts {
		if !git.has(r.name) {
			add(&prunes, func() { w.deleteRollout(r, w.tool.argoCD) })
		}
	}
	if git.deployment != nothing && (t.recreate || !w.onlyOutOfSync || w.deploymentOutOfSync()) {
		add(&applies, w.planDeployment(git.deployment))
	}
	add(&applies, func() { w.pointAutoscaler(git.autoscaler) })
	for _, m := range git.rollouts {
		if !w.onlyOutOfSync || w.rolloutOutOfSync(m) {
			add(&applies, func() { w.applyRollout(m) })
		}
	}
	if w.slow && len(prunes) > 0 {
		prunes[len(prunes)-1].then = slowPrune
	}
	t.writes = slices.Concat(applies, prunes)
	if w.tool.argoCD {
		t.writes = slices.Concat(prunes, applies)
	}
}

// countHidden reports whether Argo CD's ignore rule hides the Deployment's count.
func (w *world) countHidden() bool {
	if w.standdown == nil || !w.tool.argoCD || w.deployment == nil {
		return false
	}
	return slices.ContainsFunc(w.deployment.entries.owners(countField), func(e entry) bool { return e.name == ignoredManager })
}

func (w *world) outOfSync() bool {
	return w.deploymentOutOfSync() || w.autoscaler.target != w.git.autoscaler ||
		slices.ContainsFunc(w.git.rollouts, w.rolloutOutOfSync) ||
		slices.ContainsFunc(w.standing(), func(r *rollout) bool { return !w.git.has(r.name) })
}

func (w *world) deploymentOutOfSync() bool {
	manifest := w.git.deployment
	if w.deployment == nil || manifest == nothing {
		return (w.deployment == nil) != (manifest == nothing)
	}
	if manifest.count != absent && w.countHidden() {
		manifest.count = w.deployment.count
	}
	return w.differs(w.deployment.object, manifest)
}

func (w *world) rolloutOutOfSync(m namedManifest) bool {
	r := w.rollout(m.name)
	return r == nil || w.differs(r.object, m.content)
}

// differs is Argo CD's diff, which asks no webhook.
func (w *world) differs(live object, manifest content) bool {
	if w.tool.method == replace {
		return live.differences(manifest).has(manifest.stated() | drainField | scaleDownField)
	}
	r, _, _ := w.requestFor(live, manifest, true)
	return r.incoming.content != live.content
}

// planDeployment returns the write of the Deployment. Under RespectIgnoreDifferences that has the
// count which the sync read at its start.
func (w *world) planDeployment(manifest content) func() {
	t := &w.deployer
	recreate, fromGit := t.recreate, true
	t.recreate = false
	if w.respects && manifest.count != absent && w.countHidden() {
		fromGit = manifest.count == w.deployment.count
		manifest.count = w.deployment.count
	}
	return func() {
		if recreate && w.deployment != nil {
			w.deleteDeployment()
		}
		d := w.deployment
		if d == nil {
			d, t.overruled = &deployment{object: newObject(kindDeployment, "web")}, nil
		}
		before, hidden := d.count, w.countHidden()
		asked, sent := w.applyManifest(&d.object, manifest)
		if d.uid != 0 && w.deployment == nil {
			w.deployment = d
			w.objectChanged(&d.object)
		}
		if asked != before {
			t.overruled = nil
		}
		if fromGit {
			t.sent.note(manifest.count, before, sent, w.now)
			t.sent.zeroHeldBack = manifest.count == 0 && d.count > 0
			t.sent.besideNoPods = w.rolloutsWant() > 0 && sum(w.standing(), (*rollout).available) == 0
			if manifest.count > 0 {
				t.sent.despiteRule = hidden && before == 0
			}
		}
	}
}

func (s *sentCount) note(count, live int32, sent bool, now time.Duration) {
	s.overZero = count == 0 && live == 0 && (s.count != 0 || s.overZero)
	// The API server keeps no trace of a count that is sent over the same one.
	if sent && (count != live || count != s.count) {
		s.at = now
	}
	s.count = count
}

func (w *world) applyRollout(m namedManifest) {
	r := w.rollout(m.name)
	if r == nil {
		r = &rollout{object: newObject(kindRollout, m.name)}
		w.rollouts = append(w.rollouts, r)
	}
	before := r.count
	w.applyManifest(&r.object, m.content)
	// A manifest that only repeats the count leaves a trace of that in a server-side apply alone.
	if r.count != before || (w.tool.method == serverSide && m.count != absent) {
		r.scaledBy = ""
	}
}

// applyManifest returns the count that the tool asked for, and whether it sent a write at all.
// After a conflict a person forces the apply, so that both worlds go on from the same commit.
func (w *world) applyManifest(live *object, manifest content) (asked int32, sent bool) {
	t := &w.deployer
	if w.tool.flux {
		w.takeOverFromKubectl(live)
	}
	r, sent, err := w.requestFor(*live, manifest, w.tool.forces)
	if errors.As(err, &conflictError{}) {
		w.fail(live, err)
		r, sent, _ = w.requestFor(*live, manifest, true)
	}
	t.released[live.String()] = manifest
	if w.tool.flux && live.uid != 0 {
		dryRun := r
		dryRun.dryRun = true
		answer, err := w.admit(*live, dryRun)
		sent = err != nil || !answer.sameBody(*live)
	}
	if sent {
		if err := w.write(w.tool.name, live, r); err != nil {
			w.fail(live, err)
		}
	}
	return r.incoming.count, sent
}

func (w *world) fail(o *object, err error) {
	w.logf("%s cannot write %s: %v", w.tool.name, o, err)
	w.deployer.failures = append(w.deployer.failures, fmt.Errorf("%s cannot write %s: %w", w.tool.name, o, err))
}

// requestFor returns the tool's request, and whether it sends that. An empty patch is not sent.
func (w *world) requestFor(live object, manifest content, force bool) (r request, sends bool, err error) {
	r.manager = w.tool.manager
	to := live
	switch last := w.deployer.released[live.String()]; {
	case w.tool.method == serverSide:
		r.incoming, err = live.applied(r.manager, manifest, force, w.now)
		return r, true, err
	case w.tool.method == replace:
		to.content, to.notes = manifest, nil
		return request{incoming: live.updated(r.manager, to, w.now)}, true, nil
	case w.tool.method == clientSide:
		to.content, to.lastApplied = live.threeWay(live.lastApplied, manifest), manifest
	case live.uid == 0:
		to.content = manifest
	case live.kind == kindRollout:
		// Helm 3 patches a custom resource without looking at the live one.
		to.content = live.with(last.differences(manifest), manifest)
	default:
		to.content = live.threeWay(last, manifest)
	}
	r.incoming = live.updated(r.manager, to, w.now)
	return r, !to.sameBody(live), nil
}

// takeOverFromKubectl gives Flux the fields that kubectl has written, so that its apply drops them.
func (w *world) takeOverFromKubectl(live *object) {
	to := *live
	own := live.entries.of(manager{name: w.tool.manager, applies: true})
	for _, e := range live.entries {
		if strings.HasPrefix(e.name, "kubectl") && !e.scales {
			own.owns |= e.owns
			to.entries = to.entries.put(entry{manager: e.manager}).put(own)
		}
	}
	w.store(w.tool.name, live, to)
}
