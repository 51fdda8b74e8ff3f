package core

import (
	"slices"

	"github.com/standdown/standdown/internal/pair"
)

// Kinds of autoscaler.
const (
	KindHPA          = "HorizontalPodAutoscaler"
	KindScaledObject = "ScaledObject"
)

// Autoscaler is an HPA or a KEDA ScaledObject.
type Autoscaler struct {
	Kind, Name string
	Target     pair.Reference
	// Max is an HPA's largest count, and Active says that it gets its metrics.
	Max    int32
	Active bool
	// ToZero says that it can scale its target to 0, and back.
	ToZero bool
}

func (a Autoscaler) String() string { return a.Kind + " " + a.Name }

func (s Snapshot) deploymentAutoscaler(kind string) (Autoscaler, bool) {
	i := slices.IndexFunc(s.Autoscalers, func(a Autoscaler) bool { return a.Kind == kind && a.Target.TargetsDeployment() })
	if i < 0 {
		return Autoscaler{}, false
	}
	return s.Autoscalers[i], true
}

func (s Snapshot) rolloutAutoscaler(r *pair.Rollout, kind string) (Autoscaler, bool) {
	i := slices.IndexFunc(s.Autoscalers, func(a Autoscaler) bool {
		return a.Kind == kind && a.Target.TargetsRollout() && a.Target.Name == r.Name
	})
	if i < 0 {
		return Autoscaler{}, false
	}
	return s.Autoscalers[i], true
}

func (s Snapshot) rolloutsAutoscaled() bool {
	return s.FirstRollout(func(r *pair.Rollout) bool {
		_, hpa := s.rolloutAutoscaler(r, KindHPA)
		_, keda := s.rolloutAutoscaler(r, KindScaledObject)
		return hpa || keda
	}) != nil
}

// autoscaledToZero reports whether the Rollouts are at 0, with an autoscaler that will raise them again.
func (s Snapshot) autoscaledToZero() bool {
	return s.Desired() == 0 && slices.ContainsFunc(s.Autoscalers, func(a Autoscaler) bool { return a.ToZero && a.Target.TargetsRollout() })
}
