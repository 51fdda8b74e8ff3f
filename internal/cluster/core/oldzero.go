package core

import (
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
)

// Under RespectIgnoreDifferences, the sync that removes the Rollouts prunes first, and then applies the 0
// that it read at its start. That can come after the restore, and nothing in the write tells it from a 0 in git.

func (in input) mayGetOldZero() bool {
	return in.now.Before(in.standby.Restored.Add(in.SlowSync))
}

// expectsOldZero reports whether that sync may still be about to write. Any write by Argo CD ends
// that, so a 0 in git costs one more sync at most.
func (in input) expectsOldZero() bool {
	last, _ := ownership.LastDeploy(in.Deployment)
	return in.mayGetOldZero() && ownership.IsArgoCD(last.Manager) && ownership.TimeOf(last).Before(in.standby.Left.Truncate(time.Second))
}

// oldZeroLanded can be true only where the guard did not see the write.
func (t *stepper) oldZeroLanded() bool {
	return t.mayGetOldZero() && t.Replicas() == 0 && ownership.IsArgoCD(ownership.Writer(t.Deployment)) && t.mayRestore()
}

func (t *stepper) trackOldZero() {
	if t.expectsOldZero() && (t.Replicas() > 0 || t.restore > 0) {
		t.dueAt(t.standby.Restored.Add(t.SlowSync))
		return
	}
	t.standby.Rollouts, t.standby.Left, t.standby.Restored = nil, time.Time{}, time.Time{}
}
