package simulation

import "time"

const (
	hpa  = "an HPA"
	keda = "KEDA"

	hpaPeriod = 15 * time.Second
	hpaMax    = 30
	// onDeployment is the target of an autoscaler that is not on a Rollout.
	onDeployment = "the Deployment"
)

// autoscaler is an HPA, or a ScaledObject with its HPA. Its minimum is 1, and KEDA idles at 0.
type autoscaler struct {
	// target is onDeployment, a Rollout's name, or "" if there is no autoscaler.
	target string
	due    time.Duration
}

func (a *autoscaler) wake(now time.Duration) {
	a.due = min(a.due, now.Truncate(hpaPeriod)+hpaPeriod)
}

// pointAutoscaler changes the target, which is checked at once.
func (w *world) pointAutoscaler(target string) {
	if w.autoscaler.target != target {
		w.logf("the autoscaler now targets %q", target)
		w.autoscaler = autoscaler{target: target, due: w.now}
		w.anythingChanged()
	}
}

func (w *world) autoscale() {
	if w.autoscaler.due > w.now {
		return
	}
	w.autoscaler.due = never
	r := w.rollout(w.autoscaler.target)
	switch {
	case w.autoscaler.target == onDeployment && w.deployment != nil:
		name, count := w.autoscaled(w.deployment.count)
		w.scaleDeployment(name, count)
	case r != nil && r.count != absent:
		name, count := w.autoscaled(r.count)
		w.scaleRollout(name, r, count)
	}
}

// autoscaled returns the next count, and who writes it. An HPA sleeps at 0. Both sides' pods share
// the load, so it sees no need to grow while the other side serves.
func (w *world) autoscaled(count int32) (name string, next int32) {
	const kubernetes = "kube-controller-manager"
	switch ready := w.ready(); {
	case w.scaler == keda && (w.load == 0 || count == 0):
		return "keda", min(w.load, 1)
	case count == 0 || ready == 0 || ready == w.load:
		return kubernetes, count
	case ready < w.load:
		return kubernetes, max(count, min(w.load, max(2*count, 4)))
	default:
		return kubernetes, min(count, w.load)
	}
}

// scaleDeployment and scaleRollout are /scale, by a person or an autoscaler.
func (w *world) scaleDeployment(name string, count int32) {
	if d := w.deployment; d != nil && d.count != count {
		unowned := d.count > 0 && len(d.entries.owners(countField)) == 0
		w.scale(name, &d.object, count)
		w.deployer.overruled = &overruling{by: name, count: count, at: w.now, unowned: unowned}
	}
}

func (w *world) scaleRollout(name string, r *rollout, count int32) {
	if r.count != count {
		r.scaledBy = name
		w.scale(name, &r.object, count)
	}
}
