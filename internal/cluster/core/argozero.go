package core

import (
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
)

// Under RespectIgnoreDifferences, Argo CD sends a drained Deployment its live 0, whatever git says. So "both sides
// to 0" and "only the Rollouts to 0" can be the same two writes, and taking the second for the first would leave no pod.

// believesArgoZero reports whether Argo CD's 0 over a 0 is git's. It has to come with the manifest that
// empties the Rollouts, in an app that is known not to have that option.
func (in input) believesArgoZero(zero AskedCount) bool {
	emptied, isEmptied := in.withoutTerminating().emptiedByManifest()
	cameWithRollouts := isEmptied && !zero.At.Before(emptied.Add(-in.longGrace()))
	return cameWithRollouts && (in.standby.Asked.DespiteRule || in.SyncSentGitsCount)
}

// argoSaysZero reports whether Argo CD's last word was a 0 that may be only the live value.
func (in input) argoSaysZero() bool {
	ask, certain := in.askedOnDeployment()
	return ask.isZeroCount() && !certain
}

// DependsOnSyncOptions reports whether the Application could tell that a 0 which is in doubt is git's.
func (s Snapshot) DependsOnSyncOptions(p Policy, now time.Time) bool {
	in := newInput(s, p, now)
	doubted := !in.withAskedUpdated().standby.Asked.isZeroCount()
	in.SyncSentGitsCount = true
	return doubted && in.withAskedUpdated().standby.Asked.isZeroCount()
}

// undidDrain reports whether Argo CD stored this count over a drain's 0. Where there is a guard, its note tells that.
func (in input) undidDrain(ask AskedCount) bool {
	return !in.Guarded && ownership.IsArgoCD(ask.Writer) && in.standby.Phase == Covered && ask.At.After(in.standby.Seen)
}
