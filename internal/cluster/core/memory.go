package core

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// Memory is what a long-running caller knows of one Deployment beyond its snapshot: which of its
// drains were undone. The zero value knows nothing.
type Memory struct {
	// drainedAt is the generation that the last drain produced, until that drain is undone.
	drainedAt int64
	drainedTo int32
	undone    []Undo
}

// Drained notes a drain, or a step of one, of the Deployment as it was seen before the write.
func (m *Memory) Drained(d *appsv1.Deployment, to int32) {
	m.drainedAt, m.drainedTo = d.Generation+1, to
}

// Observe notes whether the last drain has been undone, and returns the recent ones that were.
func (m *Memory) Observe(d *appsv1.Deployment, now time.Time) []Undo {
	m.undone = slices.DeleteFunc(m.undone, func(u Undo) bool { return now.Sub(u.At) >= UndoWindow })
	// An older generation is a cache that has not seen the drain yet.
	if m.drainedAt > 0 && d.Generation > m.drainedAt && *d.Spec.Replicas > m.drainedTo {
		m.drainedAt = 0
		// On revision 1 Argo Rollouts covers lost pods with the Deployment, and drains it again itself.
		writer := ownership.Writer(d)
		if writer != pair.RolloutsFieldManager && !ownership.IsOurs(writer) {
			m.undone = append(m.undone, Undo{Writer: writer, At: now})
		}
	}
	return slices.Clone(m.undone)
}
