package core

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// HoldManager writes a move's hold. After a server-side apply, kubectl drops every field of a manager that
// has updated last-applied, as the claim does, so the hold cannot share the claim's manager.
const HoldManager = pair.FieldManager + "-hold"

// Hold returns the value of the hold, if there is one that counts.
func (s Snapshot) Hold() (value string, held bool) {
	value, held = s.Deployment.Annotations[pair.AnnotationHold]
	if _, ofMove := pair.ParseMove(value); ofMove && s.migratedSinceHold() {
		return "", false
	}
	return value, held
}

// Move returns the handover or handback that holds the pair, if one does.
func (s Snapshot) Move() (pair.Move, bool) {
	hold, _ := s.Hold()
	return pair.ParseMove(hold)
}

// HoldDate returns an entry of managedFields with only the time at which a move last wrote its hold, if one has.
func HoldDate(d *appsv1.Deployment) (metav1.ManagedFieldsEntry, bool) {
	for _, e := range d.ManagedFields {
		if e.Manager == HoldManager && e.Time != nil {
			return metav1.ManagedFieldsEntry{Manager: e.Manager, Time: e.Time}, true
		}
	}
	return metav1.ManagedFieldsEntry{}, false
}

// migratedSinceHold reports whether the Rollouts that a move was about have given way to others. Its hold
// lapses then, and is not removed, because the controller may not change a Deployment's metadata.
func (s Snapshot) migratedSinceHold() bool {
	hold, dated := HoldDate(s.Deployment)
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
