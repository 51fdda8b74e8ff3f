package transform

import (
	"math"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
)

// autoscaler is a HorizontalPodAutoscaler, a KEDA ScaledObject or a VerticalPodAutoscaler.
type autoscaler struct {
	target   pair.Reference
	targetAt manifest.Field
	minimum  int
	// wakes is whether it raises a target that is at 0.
	wakes bool
	// vertical is whether it sets the size of pods, and not their number.
	vertical bool
}

func readHPA(n manifest.Node) *autoscaler {
	a := readTarget(n, "scaleTargetRef")
	a.minimum = readMinimum(n.Get("spec", "minReplicas"), 1)
	// An HPA does nothing while its target is at 0, unless it may scale to 0 itself.
	a.wakes = a.minimum == 0
	return a
}

func readScaledObject(n manifest.Node) *autoscaler {
	a := readTarget(n, "scaleTargetRef")
	a.minimum = readMinimum(n.Get("spec", "minReplicaCount"), 0)
	a.wakes = true
	return a
}

func readVPA(n manifest.Node) *autoscaler {
	a := readTarget(n, "targetRef")
	a.vertical = true
	return a
}

func readTarget(n manifest.Node, field string) *autoscaler {
	return &autoscaler{target: readReference(n.Get("spec", field)), targetAt: n.Field("spec", field)}
}

func readMinimum(n manifest.Node, byDefault int) int {
	if minimum, ok := n.Count(); ok {
		return minimum
	}
	if placeholder.MatchString(n.Text()) {
		// A minimum that is not known yet is never reported as too low.
		return math.MaxInt32
	}
	return byDefault
}
