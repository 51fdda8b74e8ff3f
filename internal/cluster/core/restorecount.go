package core

import (
	"fmt"
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// countFor is the count that the Deployment gets back, or 0 if nothing asks for one.
func (in input) countFor(c cause) int32 {
	asked := in.standby.Asked
	switch {
	case c == rolloutGone && in.standby.Replicas == 0:
		// The service was switched off, so only the sync that removes the Rollout switches it on again.
		if in.askedInEarlierSync() {
			return 0
		}
		return asked.Replicas
	case c == rolloutGone:
		return in.restoreCount()
	case c == rolloutsEmptied && in.helmSentNoCount():
		return 0
	case c == rolloutsEmptied && (asked.Replicas > 1 || in.argoSentNoCount()):
		return in.restoreCount()
	default:
		return asked.Replicas
	}
}

// helmSentNoCount reports whether Helm 3 emptied the Rollouts without asking for the Deployment's pods.
// It sends every count that differs from the live one, and none that is the same, so git has none above 0.
func (in input) helmSentNoCount() bool {
	emptied, _ := in.withoutTerminating().emptiedByManifest()
	byHelm := in.FirstRollout(func(r *pair.Rollout) bool { return ownership.Writer(r) == ownership.Helm }) != nil
	asked := in.standby.Asked
	_, stripped := StrippedCount(in.Deployment)
	return byHelm && asked.Writer == ownership.Helm && !stripped && asked.At.Before(emptied.Add(-in.longGrace()))
}

// argoSentNoCount reports whether the ignore rule may have kept a new count out of the sync that emptied the Rollouts.
func (in input) argoSentNoCount() bool {
	asked := in.standby.Asked
	_, stripped := StrippedCount(in.Deployment)
	return ownership.IsArgoCD(asked.Writer) && !stripped && in.zeroIsHidden() && in.askedInEarlierSync()
}

func (in input) askedInEarlierSync() bool {
	return in.standby.Asked.At.Before(in.standby.Left.Add(-in.longGrace()))
}

// RestoreCount is the count that the Deployment needs when its Rollouts are gone, or 0 if nothing tells.
func (s Snapshot) RestoreCount() int32 {
	return newInput(s, Policy{}, time.Time{}).withAskedUpdated().restoreCount()
}

// restoreCount is git's count if that is current, and otherwise at least what was serving.
func (in input) restoreCount() int32 {
	r := in.standby
	// A render puts git's count in an annotation, which every sync brings.
	declared, stripped := StrippedCount(in.Deployment)
	asked := r.Asked.Replicas
	if stripped {
		asked = declared
	}
	recent := stripped || !r.Asked.At.Before(r.Resized.Add(-in.longGrace()))
	// Raising a count that such a tool owns would make its next apply conflict.
	if in.Replicas() > 0 && ownership.AppliedUnforced(in.Deployment) && sharesCount(in.Deployment, r.Asked.Writer) {
		return in.Replicas()
	}
	// A 1 may be only the default, and an autoscaler has known the load better than git.
	if recent && asked > 1 && !r.Autoscaled && len(in.Autoscalers) == 0 {
		return asked
	}
	return max(asked, r.Replicas)
}

const nextSyncSettles = "; the next sync sets the count that git has"

// doubt says why git may want another count than the one that is restored, or is "".
func (in input) doubt(c cause, count int32) string {
	asked := in.standby.Asked
	switch {
	case count == 0 && asked.Replicas > 0 && c == rolloutsEmptied:
		return fmt.Sprintf("standdown leaves it at %d: Helm asked for %d earlier, but not in this upgrade", in.Replicas(), asked.Replicas) + nextSyncSettles
	case count <= in.Replicas():
		return ""
	case in.argoSaysZero():
		return fmt.Sprintf("standdown restores %d pods: Argo CD's last 0 may have been only the live value", count) + nextSyncSettles
	case count > asked.Replicas:
		return fmt.Sprintf("standdown restores the %d pods that were serving: it knows no current count from git", count) + nextSyncSettles
	case in.askedInEarlierSync():
		return fmt.Sprintf("standdown restores the %d pods that git last asked for: this change did not send a count", count) + nextSyncSettles
	case in.appliedUnseen():
		return fmt.Sprintf("standdown restores the %d pods that git last asked for: it missed a later write, which may have said 0", count) + nextSyncSettles
	default:
		return ""
	}
}

// appliedUnseen reports whether a server-side apply has had the Deployment's 0 in it since the last count that the guard saw.
func (in input) appliedUnseen() bool {
	tool, _ := ownership.LastDeploy(in.Deployment)
	return in.Replicas() == 0 && sharesCount(in.Deployment, tool.Manager) && ownership.TimeOf(tool).After(in.standby.Asked.At)
}
