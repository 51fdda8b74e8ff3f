package core

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// Hold returns the value of the hold, if there is one that counts.
func (s Snapshot) Hold() (value string, held bool) {
	value, held = s.Deployment.Annotations[pair.AnnotationHold]
	_, ofMove := pair.ParseMove(value)
	if ofMove && s.migratedSinceHold() {
		return "", false
	}
	return value, held
}

// Move returns the handover or handback that has set the hold, if one has.
func (s Snapshot) Move() (pair.Move, bool) {
	hold, _ := s.Hold()
	return pair.ParseMove(hold)
}

// holdEntry returns the entry of managedFields that says when standdown last wrote the hold.
func holdEntry(d *appsv1.Deployment) (ownership.Entry, bool) {
	for _, e := range d.ManagedFields {
		if e.Manager == pair.HoldFieldManager && e.Time != nil {
			return e, true
		}
	}
	return ownership.Entry{}, false
}

// migratedSinceHold reports whether the Rollouts that a move was about have given way to others. Its hold
// lapses then, and is not removed, because the controller may not change a Deployment's metadata.
func (s Snapshot) migratedSinceHold() bool {
	hold, dated := holdEntry(s.Deployment)
	if !dated {
		return false
	}
	if len(s.Rollouts) > 0 {
		return s.FirstRollout(func(r *pair.Rollout) bool { return !hold.Time.Before(&r.CreationTimestamp) }) == nil
	}
	// When the later Rollouts go too, the old hold must not keep the Deployment from coming back.
	return slices.ContainsFunc([]string{pair.ConditionHandedOver, pair.ConditionStandby}, func(kind string) bool {
		c := Condition(s.Deployment, kind)
		return c != nil && c.Status == corev1.ConditionTrue && hold.Time.Before(&c.LastTransitionTime)
	})
}
