package transform

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/standdown/standdown/internal/argocd"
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
	waveAt      manifest.Field
	// slow is whether a release can take long, or wait for a person.
	slow bool
	// declaresZero is whether spec.replicas is 0.
	declaresZero bool
	// namesService is whether the strategy has Argo Rollouts take a Service for itself.
	namesService bool
	// refusal is nil unless Argo Rollouts rejects the workloadRef.
	refusal *refusal
}

// refusal is why Argo Rollouts calls a spec invalid.
type refusal struct {
	at    manifest.Field
	cause string
	// meant is the workloadRef that was probably meant.
	meant pair.Reference
}

func readRollout(n manifest.Node) *rollout {
	spec := n.Get("spec")
	replicas, isCount := spec.Get("replicas").Count()
	return &rollout{
		workload:     readReference(spec.Get("workloadRef")),
		workloadAt:   n.Field("spec", "workloadRef"),
		scaleDown:    spec.Get("workloadRef", "scaleDown").Text(),
		scaleDownAt:  n.Field("spec", "workloadRef", "scaleDown"),
		hasReplicas:  spec.Get("replicas").Exists(),
		replicasAt:   n.Field("spec", "replicas"),
		syncOptions:  n.Get(annotation(argocd.AnnotationSyncOptions)...).Text(),
		slow:         isSlow(spec),
		declaresZero: isCount && replicas == 0,
		namesService: namesService(spec.Get("strategy")),
		refusal:      readRefusal(n),
		waveAt:       n.Field(annotation(argocd.AnnotationSyncWave)...),
	}
}

func readRefusal(n manifest.Node) *refusal {
	workloadRef := n.Get("spec", "workloadRef")
	if !workloadRef.Exists() {
		return nil
	}
	ref, at := readReference(workloadRef), n.Field("spec", "workloadRef")
	meant := pair.Reference{APIVersion: "apps/v1", Kind: "Deployment", Name: ref.Name}
	switch {
	case strings.EqualFold(ref.Kind, "ReplicaSet"):
		meant.Kind = "ReplicaSet"
	case strings.EqualFold(ref.Kind, "PodTemplate"):
		meant.APIVersion, meant.Kind = "v1", "PodTemplate"
	}
	// Argo Rollouts takes a template for empty unless it has labels or annotations.
	template := n.Get("spec", "template", "metadata")
	switch {
	case len(template.Get("labels").Keys())+len(template.Get("annotations").Keys()) > 0:
		return &refusal{n.Field("spec", "template"), "it has both spec.template and spec.workloadRef", meant}
	case ref != meant:
		return &refusal{at, fmt.Sprintf("spec.workloadRef has apiVersion %q and kind %q", ref.APIVersion, ref.Kind), meant}
	case ref.Name == "":
		return &refusal{at, "spec.workloadRef has no name", meant}
	}
	return nil
}

var serviceFields = [][]string{
	{"blueGreen", "activeService"}, {"blueGreen", "previewService"},
	{"canary", "stableService"}, {"canary", "canaryService"},
	{"canary", "pingPong", "pingService"}, {"canary", "pingPong", "pongService"},
}

func namesService(strategy manifest.Node) bool {
	return slices.ContainsFunc(serviceFields, func(path []string) bool { return strategy.Get(path...).Text() != "" })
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
			pauses += length
			// length is compared too, since the sum can overflow.
			if !ends || length > longestPauses || pauses > longestPauses {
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
