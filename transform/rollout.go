package transform

import (
	"time"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
)

// longestPauses is the most that a Rollout may pause in all for PostSync to be added unasked.
const longestPauses = 5 * time.Minute

type rollout struct {
	workload    pair.Reference
	workloadAt  manifest.Field
	scaleDown   string
	scaleDownAt manifest.Field
	hasReplicas bool
	replicasAt  manifest.Field
	syncOptions string
	// slow is whether a release can take long, or wait for a person.
	slow bool
}

func readRollout(n manifest.Node) *rollout {
	spec := n.Get("spec")
	return &rollout{
		workload:    readReference(spec.Get("workloadRef")),
		workloadAt:  n.Field("spec", "workloadRef"),
		scaleDown:   spec.Get("workloadRef", "scaleDown").Text(),
		scaleDownAt: n.Field("spec", "workloadRef", "scaleDown"),
		hasReplicas: spec.Get("replicas").Exists(),
		replicasAt:  n.Field("spec", "replicas"),
		syncOptions: n.Get(annotation(annotationSyncOptions)...).Text(),
		slow:        isSlow(spec),
	}
}

func (r *rollout) isMisspelt() bool {
	return r.scaleDown != "" && r.scaleDown != pair.Never && !pair.Drains(r.scaleDown)
}

func isSlow(spec manifest.Node) bool {
	paused, _ := spec.Get("paused").Bool()
	return paused || isSlowCanary(spec.Get("strategy", "canary")) || isSlowBlueGreen(spec.Get("strategy", "blueGreen"))
}

func isSlowCanary(canary manifest.Node) bool {
	var pauses time.Duration
	for _, step := range canary.Get("steps").Items() {
		if step.Get("analysis").Exists() || step.Get("experiment").Exists() {
			return true
		}
		if pause := step.Get("pause"); pause.Exists() {
			length, ends := pauseLength(pause.Get("duration"))
			if pauses += length; !ends || length > longestPauses || pauses > longestPauses {
				return true
			}
		}
	}
	return canary.Get("analysis").Exists()
}

func isSlowBlueGreen(blueGreen manifest.Node) bool {
	if automatic, set := blueGreen.Get("autoPromotionEnabled").Bool(); set && !automatic {
		return true
	}
	wait, _ := pauseLength(blueGreen.Get("autoPromotionSeconds"))
	return wait > longestPauses || blueGreen.Get("prePromotionAnalysis").Exists() || blueGreen.Get("postPromotionAnalysis").Exists()
}

// pauseLength reads a duration as Argo Rollouts does: a number with no unit is seconds.
func pauseLength(duration manifest.Node) (length time.Duration, ends bool) {
	if seconds, ok := duration.Count(); ok {
		return time.Duration(seconds) * time.Second, true
	}
	length, err := time.ParseDuration(duration.Text())
	return length, err == nil
}
