package core

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// sameSync is how long after a restore a 0 from Argo CD is taken for part of the sync that removed
// the Rollouts. That sync prunes first, and under RespectIgnoreDifferences it then applies the 0
// that it read at its start. Nothing in that write tells it from a 0 in git.
const sameSync = time.Minute

func (s Standby) sameSyncEnds() time.Time { return s.Restored.Add(sameSync) }

// ApplyDate returns an entry of managedFields with only the time of Argo CD's last write, if the
// count is a restored one. No other Deployment needs it.
func ApplyDate(d *appsv1.Deployment) (last metav1.ManagedFieldsEntry, dated bool) {
	for _, e := range d.ManagedFields {
		if isArgoCD(e.Manager) && e.Time != nil && (last.Time == nil || last.Time.Before(e.Time)) {
			last = metav1.ManagedFieldsEntry{Manager: e.Manager, Time: e.Time}
		}
	}
	return last, last.Time != nil && Writer(d) == pair.RestoreFieldManager
}

// expectsOldZero reports whether the sync that removed the Rollouts may still be about to apply its
// 0 to the restored Deployment. Any write by Argo CD ends that, so a 0 in git costs one more sync at most.
func (s Snapshot) expectsOldZero(record Standby, now time.Time) bool {
	if !now.Before(record.sameSyncEnds()) || s.Replicas() == 0 || !s.mayRestore() {
		return false
	}
	last, dated := ApplyDate(s.Deployment)
	return dated && last.Time.Time.Before(record.Left)
}

// isOldZero reports whether the write is taken for the 0 that expectsOldZero waits for.
func (s Snapshot) isOldZero(w Write, now time.Time) bool {
	if w.to() != 0 || !isArgoCD(w.Writer()) {
		return false
	}
	record, _ := StandbyOf(s.Deployment)
	return s.expectsOldZero(record, now)
}
