package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// move is something that people do, or that happens to them. It has one of commit and act.
type move struct {
	// text may have a %d for the step's size.
	text string
	when func(*run) bool
	// commit edits git, which the deploy tool then syncs.
	commit func(r *run, c *commit, size int32)
	// act happens in each world.
	act func(w *world, size int32)
	// seamless marks a change of sides, in which standdown promises more than a plain cluster does.
	seamless bool
}

// plots are what a history is drawn from: single moves, and runs of moves that chance would seldom make.
var plots = [][]*move{
	{migrate}, {migrate}, {migrate}, {migrateSmaller}, {migrateToZero}, {migrateWithoutCount},
	{release}, {release}, {release}, {badRelease}, {promote}, {syncAgain}, {recreateDeployment},
	{resizeBoth}, {resizeBoth}, {resizeDeployment}, {resizeRollout}, {shiftToDeployment}, {zeroDeployment}, {zeroBoth},
	{revert}, {revert}, {revertResized}, {zeroRollout}, {retire}, {endDraining}, {optOut}, {drainAgain},
	{rename}, {addRollout}, {addRollout, removeFirstRollout},
	{scaleUp}, {scaleToZero}, {switchOff}, {switchOff, switchOn}, {editInUI}, {deleteByHand}, {anHourPasses},
	{scaleUp, switchOff}, {editInUI, deleteByHand}, {release, switchOff}, {release, recreateDeployment},
	{downscale, upscale}, {hold, syncAgain, unhold}, {hold, release, unhold},
	{changeLoad}, {changeLoad}, {idle, release, changeLoad},
	{starve, resizeDeployment, feed}, {stall, resizeBoth}, {stall, revert},
	{uninstall, retire, reinstall}, {goAway, deleteByHand, scaleUp, scaleToZero, comeBack},
	{release, deleteApp},
}

func (m *move) describe(size int32) string {
	if strings.Contains(m.text, "%d") {
		return fmt.Sprintf(m.text, size)
	}
	return m.text
}

// When a move makes sense.

func always(*run) bool         { return true }
func paired(r *run) bool       { return len(r.git.rollouts) > 0 }
func unpaired(r *run) bool     { return !paired(r) }
func autoscaled(r *run) bool   { return r.scaler != "" }
func countsInGit(r *run) bool  { return r.scaler == "" }
func mayBeZero(r *run) bool    { return !r.policy }
func oneRollout(r *run) bool   { return len(r.git.rollouts) == 1 }
func underArgoCD(r *run) bool  { return r.tool.argoCD }
func hasPodsInGit(r *run) bool { return r.git.deployment.count != 0 }

func all(conditions ...func(*run) bool) func(*run) bool {
	return func(r *run) bool {
		return !slices.ContainsFunc(conditions, func(holds func(*run) bool) bool { return !holds(r) })
	}
}

// Edits of git.

func (r *run) newRollout(c *commit, count int32) {
	r.names++
	m := namedManifest{fmt.Sprint("web-", r.names), content{count: count, selector: true, scaleDown: r.scaleDown}}
	if r.scaler != "" {
		m.count, c.autoscaler = absent, m.name
	}
	c.rollouts = append(c.rollouts, m)
}

// addFirstRollout gives the Rollout the Deployment's count, unless another is named.
func (r *run) addFirstRollout(c *commit, count int32) {
	if count == absent {
		count = c.deployment.count
	}
	if count <= 0 {
		count = r.count
	}
	c.deployment.drain = r.drain
	r.newRollout(c, count)
}

func (r *run) setDeployment(c *commit, count int32) {
	if r.policy {
		count = max(count, policyMinimum)
	}
	c.deployment.count = count
}

func (r *run) removeRollouts(c *commit, count int32) {
	c.rollouts, c.deployment.drain = nil, ""
	r.setDeployment(c, count)
	if r.scaler != "" {
		c.deployment.count, c.autoscaler = absent, onDeployment
	}
}

func setRollouts(c *commit, count int32) {
	for i := range c.rollouts {
		c.rollouts[i].count = count
	}
}

// deploymentCount is the count that a revert gives the Deployment.
func (r *run) deploymentCount(c *commit) int32 {
	if c.deployment.count > 0 {
		return c.deployment.count
	}
	return r.count
}

// The way in.
var (
	migrate = &move{text: "a commit adds a Rollout", when: unpaired, seamless: true,
		commit: func(r *run, c *commit, _ int32) { r.addFirstRollout(c, absent) }}
	migrateSmaller = &move{text: "a commit adds a Rollout of %d", when: all(unpaired, countsInGit), seamless: true,
		commit: func(r *run, c *commit, size int32) { r.addFirstRollout(c, size) }}
	migrateToZero = &move{text: "a commit adds a Rollout and sets the Deployment to 0", when: all(unpaired, mayBeZero, countsInGit), seamless: true,
		commit: func(r *run, c *commit, _ int32) {
			r.addFirstRollout(c, absent)
			c.deployment.count = 0
		}}
	migrateWithoutCount = &move{text: "a commit adds a Rollout and drops the Deployment's count", when: all(unpaired, mayBeZero), seamless: true,
		commit: func(r *run, c *commit, _ int32) {
			r.addFirstRollout(c, absent)
			c.deployment.count = absent
		}}
)

// Life as a pair.
var (
	release = &move{text: "a release", when: always,
		commit: func(_ *run, c *commit, _ int32) { c.deployment.template++ }}
	badRelease = &move{text: "a release whose pods never turn ready", when: always,
		commit: func(r *run, c *commit, _ int32) {
			c.deployment.template++
			r.broken[c.deployment.template] = true
		}}
	promote = &move{text: "a person promotes the canary", when: all(paired, func(r *run) bool { return r.pauses }),
		act: func(w *world, _ int32) {
			for _, r := range w.rollouts {
				r.promoted = r.status.current
				w.objectChanged(&r.object)
			}
		}}
	syncAgain = &move{text: "a sync with no change", when: always,
		commit: func(*run, *commit, int32) {}}
	recreateDeployment = &move{text: "a sync with Force=true,Replace=true creates the Deployment anew",
		when: all(paired, underArgoCD, func(r *run) bool { return !r.held }),
		act: func(w *world, _ int32) {
			w.deployer.recreate = true
			w.deployer.request(w.now)
		}}
	resizeBoth = &move{text: "a commit sets both sides to %d", when: all(paired, countsInGit),
		commit: func(r *run, c *commit, size int32) {
			r.setDeployment(c, size)
			setRollouts(c, size)
		}}
	resizeDeployment = &move{text: "a commit sets the Deployment to %d", when: countsInGit,
		commit: func(r *run, c *commit, size int32) { r.setDeployment(c, size) }}
	resizeRollout = &move{text: "a commit sets the Rollouts to %d", when: all(paired, countsInGit),
		commit: func(_ *run, c *commit, size int32) { setRollouts(c, size) }}
	shiftToDeployment = &move{text: "a commit raises the Deployment by 3 and sets the Rollouts to 2", when: all(paired, countsInGit),
		commit: func(_ *run, c *commit, _ int32) {
			c.deployment.count = max(c.deployment.count, 0) + 3
			setRollouts(c, 2)
		}}
	zeroDeployment = &move{text: "a commit sets the Deployment to 0", when: all(paired, mayBeZero, hasPodsInGit),
		commit: func(_ *run, c *commit, _ int32) { c.deployment.count = 0 }}
	zeroBoth = &move{text: "a commit sets both sides to 0", when: all(paired, countsInGit, mayBeZero),
		commit: func(_ *run, c *commit, _ int32) {
			c.deployment.count = 0
			setRollouts(c, 0)
		}}
	rename = &move{text: "a commit renames the Rollout", when: oneRollout, seamless: true,
		commit: func(r *run, c *commit, _ int32) {
			old := c.rollouts[0]
			c.rollouts = nil
			r.newRollout(c, old.count)
			c.rollouts[0].scaleDown = old.scaleDown
		}}
	addRollout = &move{text: "a commit adds a second Rollout of %d", when: all(oneRollout, countsInGit),
		commit: func(r *run, c *commit, size int32) {
			r.newRollout(c, size)
			c.rollouts[1].scaleDown = c.rollouts[0].scaleDown
		}}
	drainAgain = &move{text: "a commit asks for the drain as at first", when: paired,
		commit: func(r *run, c *commit, _ int32) {
			c.deployment.drain = r.drain
			for i := range c.rollouts {
				c.rollouts[i].scaleDown = r.scaleDown
			}
		}}
)

// The way back.
var (
	revert = &move{text: "a commit reverts the migration", when: paired, seamless: true,
		commit: func(r *run, c *commit, _ int32) { r.removeRollouts(c, r.deploymentCount(c)) }}
	revertResized = &move{text: "a commit removes the Rollouts and sets the Deployment to %d", when: all(paired, countsInGit), seamless: true,
		commit: func(r *run, c *commit, size int32) { r.removeRollouts(c, size) }}
	zeroRollout = &move{text: "a commit sets the Rollout to 0 and gives the Deployment the pods", when: all(paired, countsInGit), seamless: true,
		commit: func(r *run, c *commit, _ int32) {
			c.deployment.count = r.deploymentCount(c)
			setRollouts(c, 0)
		}}
	removeFirstRollout = &move{text: "a commit removes the first of two Rollouts", when: func(r *run) bool { return len(r.git.rollouts) == 2 }, seamless: true,
		commit: func(_ *run, c *commit, _ int32) { c.rollouts = c.rollouts[1:] }}
	retire = &move{text: "a commit retires the service: no Rollout, and the Deployment at 0", when: all(paired, countsInGit, mayBeZero),
		commit: func(r *run, c *commit, _ int32) { r.removeRollouts(c, 0) }}
	endDraining = &move{text: "a commit ends the draining", when: paired,
		commit: func(_ *run, c *commit, _ int32) {
			c.deployment.drain = ""
			for i := range c.rollouts {
				c.rollouts[i].scaleDown = "never"
			}
		}}
	optOut = &move{text: "a commit opts out with standdown/drain: never", when: all(paired, func(r *run) bool { return r.drain != "" }),
		commit: func(_ *run, c *commit, _ int32) { c.deployment.drain = "never" }}
	deleteApp = &move{text: "a commit deletes the app", when: func(r *run) bool { return r.played > 6 },
		commit: func(_ *run, c *commit, _ int32) { *c = commit{deployment: nothing} }}
)

const (
	person     = "kubectl"
	downscaler = "kube-downscaler"
	argoCDUI   = "argocd-server"
)

func scaleRollouts(w *world, name string, count int32) {
	for _, r := range w.standing() {
		w.scaleRollout(name, r, count)
	}
}

func editDeployment(w *world, name string, change func(*content)) {
	if err := w.edit(name, &w.deployment.object, change); err != nil {
		w.logf("%s cannot edit the Deployment: %v", name, err)
	}
}

// People and programs that go round git.
var (
	scaleUp = &move{text: "kubectl scale sets the Deployment to %d", when: always,
		act: func(w *world, size int32) { w.scaleDeployment(person, max(size, policyMinimum)) }}
	scaleToZero = &move{text: "kubectl scale sets the Deployment to 0", when: mayBeZero,
		act: func(w *world, _ int32) { w.scaleDeployment(person, 0) }}
	switchOff = &move{text: "kubectl scale sets the Rollouts to 0", when: paired,
		act: func(w *world, _ int32) { scaleRollouts(w, person, 0) }}
	switchOn = &move{text: "kubectl scale sets the Rollouts to %d", when: paired,
		act: func(w *world, size int32) { scaleRollouts(w, person, size) }}
	downscale = &move{text: "a downscaler sets the Rollouts to 0", when: all(paired, countsInGit),
		act: func(w *world, _ int32) { patchRollouts(w, func(namedManifest) int32 { return 0 }) }}
	upscale = &move{text: "the downscaler puts the Rollouts back", when: all(paired, countsInGit),
		act: func(w *world, _ int32) { patchRollouts(w, func(m namedManifest) int32 { return m.count }) }}
	editInUI = &move{text: "somebody types %d into Argo CD's UI as the Deployment's count", when: all(underArgoCD, countsInGit, mayBeZero),
		act: func(w *world, size int32) {
			before := w.deployment.count
			editDeployment(w, argoCDUI, func(c *content) { c.count = size })
			if w.deployment.count != before {
				w.deployer.overruled = &overruling{by: argoCDUI, count: size, at: w.now}
			}
		}}
	deleteByHand = &move{text: "kubectl delete removes the Rollouts", when: paired, seamless: true,
		act: func(w *world, _ int32) {
			for _, r := range w.standing() {
				w.deleteRollout(r, false)
			}
		}}
	// A replace would wipe the annotation, whoever wrote it.
	hold = &move{text: "a person holds the Deployment, and scales it to %d", when: all(paired, func(r *run) bool { return r.tool.method != replace }),
		act: func(w *world, size int32) {
			editDeployment(w, holdManager, func(c *content) { c.hold = "true" })
			w.scaleDeployment(person, max(size, policyMinimum))
		}}
	unhold = &move{text: "the person ends the hold", when: func(r *run) bool { return r.held },
		act: func(w *world, _ int32) { editDeployment(w, holdManager, func(c *content) { c.hold = "" }) }}
)

// patchRollouts is a downscaler, which patches the object and does not go through /scale.
func patchRollouts(w *world, count func(namedManifest) int32) {
	for _, m := range w.git.rollouts {
		if r := w.rollout(m.name); r != nil && r.count != count(m) {
			r.scaledBy = downscaler
			// Only a Deployment can be refused.
			_ = w.edit(downscaler, &r.object, func(c *content) { c.count = count(m) })
		}
	}
}

func awayUntil(w *world, end time.Duration) {
	if w.standdown == nil {
		return
	}
	w.standdown.stop(end)
	// Argo Rollouts looks at every Rollout now and then, and at worst just now.
	for _, r := range w.rollouts {
		r.queue.add(w.now)
	}
}

// What nobody chose, and standdown's own absences.
var (
	changeLoad = &move{text: "the load now needs %d pods", when: autoscaled,
		act: func(w *world, size int32) { w.load, w.autoscaler.due = size, w.now }}
	idle = &move{text: "the load falls to nothing", when: func(r *run) bool { return r.scaler == keda },
		act: func(w *world, _ int32) { w.load, w.autoscaler.due = 0, w.now }}
	starve = &move{text: "all but one pod of each Rollout stop being ready", when: all(paired, countsInGit),
		act: func(w *world, _ int32) {
			w.starved = true
			w.runPods()
		}}
	feed = &move{text: "the Rollouts' pods recover", when: func(r *run) bool { return r.starved },
		act: func(w *world, _ int32) { w.starved = false }}
	stall = &move{text: "Argo Rollouts stalls for two minutes", when: paired,
		act: func(w *world, _ int32) { w.stalledUntil = w.now + 2*time.Minute }}
	anHourPasses = &move{text: "an hour passes", when: always,
		act: func(*world, int32) {}}
	goAway = &move{text: "standdown goes away", when: paired,
		act: func(w *world, _ int32) { awayUntil(w, never) }}
	comeBack = &move{text: "standdown comes back", when: func(r *run) bool { return !r.guarded.guarding() },
		act: func(w *world, _ int32) { awayUntil(w, w.now) }}
	uninstall = &move{text: "standdown is uninstalled", when: all(paired, countsInGit, mayBeZero), act: goAway.act}
	reinstall = &move{text: "a month later, standdown is installed again", when: comeBack.when, act: comeBack.act}
)

// timeBefore is the time that passes before a move.
var timeBefore = map[*move]time.Duration{anHourPasses: time.Hour, reinstall: 30 * 24 * time.Hour}
