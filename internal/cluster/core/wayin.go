package core

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/pair"
)

// The condition HandedOver records how far the way in has come. Its name is a stored format, and has
// nothing to do with the ReplicaSets that are handed over on the way back.

// pastMigration reports whether the way in is over.
func (s Snapshot) pastMigration() bool { return !s.firstRevision() || s.wasDrained() }

// wasDrained reports whether the Deployment has been at 0 behind every one of today's Rollouts.
func (s Snapshot) wasDrained() bool { return s.wayInIs(corev1.ConditionTrue) }

// beingLowered reports whether standdown has lowered the Deployment for today's Rollouts, but not to 0 yet.
func (s Snapshot) beingLowered() bool { return s.wayInIs(corev1.ConditionFalse) }

func (s Snapshot) wayInIs(status corev1.ConditionStatus) bool {
	c := Condition(s.Deployment, pair.ConditionHandedOver)
	if c == nil || c.Status != status {
		return false
	}
	unnamed := s.FirstRollout(func(r *pair.Rollout) bool { return !strings.Contains(c.Message, uidMark(r)) })
	return unnamed == nil
}

// uidMark is how the condition's message names a Rollout: a stored format.
func uidMark(r *pair.Rollout) string { return "(" + string(r.UID) + ")" }
