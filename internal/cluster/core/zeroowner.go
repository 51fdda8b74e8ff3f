package core

import (
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// ownerOfZero returns the field manager that should own a count of 0 instead of its present one, or
// "". Argo CD ignores the field while standdown owns it, which is right only while the pair drains.
func (t *stepper) ownerOfZero() string {
	d, present := t.Deployment, t.withoutTerminating()
	if t.Replicas() > 0 || storedStandby(t.Snapshot) == nil || !t.enforcing() || t.onHold() {
		return ""
	}
	foreign := ownership.OwnedBy(d, func(e ownership.Entry) bool { return !ownership.FromManifest(d, e) && !ownership.IsClaim(e) })
	drains := t.standby.Phase != Idle && present.managed()
	switch {
	case !drains && t.zeroIsHidden() && (!present.shouldBeAtZero() || t.gitSaysZero()):
		return t.ownerThatGitSees()
	case !drains:
		return ""
	case ownership.AppliedUnforced(d):
		// A write as standdown leaves such a count with no owner, so that the next apply meets no conflict.
		if foreign {
			return pair.FieldManager
		}
		return ""
	case t.argoHasNoCount():
		// There is no difference to hide, and under some sync options a count that git gets later would never be sent.
		if ownership.OwnedBy(d, isRestore) && !t.zeroIsHidden() {
			return ""
		}
		return pair.RestoreFieldManager
	case ownership.OwnedBy(d, isStanddown) || (!foreign && len(ownership.Owners(d)) > 0):
		return ""
	default:
		return pair.FieldManager
	}
}

// argoHasNoCount reports whether Argo CD applies a manifest that, as far as is known, has no count.
func (in input) argoHasNoCount() bool {
	d := in.Deployment
	tool, _ := ownership.LastDeploy(d)
	// The plugin and a claim take the count out of what is applied, while git may have one.
	if tool.Manager != ownership.ArgoCDApply || labelledManaged(d) || ownership.OwnedBy(d, ownership.IsClaim) {
		return false
	}
	if ownership.IsApply(tool) {
		return !in.standby.Asked.known()
	}
	_, hasCount := LastAppliedCount(d)
	return !hasCount
}

// ownerThatGitSees returns a field manager that the ignore rule does not name. Git's own 0 is left to the tool that
// applies it. Under any other owner it would stay when git drops the count, and no autoscaler raises a 0.
func (t *stepper) ownerThatGitSees() string {
	d := t.Deployment
	tool, _ := ownership.LastDeploy(d)
	others := ownership.OwnedBy(d, func(e ownership.Entry) bool { return e.Manager != tool.Manager && !ownership.IsDrain(e) })
	if t.Replicas() == 0 && t.gitSaysZero() && sharesCount(d, tool.Manager) && !others {
		return tool.Manager
	}
	return pair.RestoreFieldManager
}

func isStanddown(e ownership.Entry) bool { return e.Manager == pair.FieldManager }

func (in input) zeroIsHidden() bool {
	return in.Replicas() == 0 && ownership.OwnedBy(in.Deployment, ownership.HidesFromGit)
}

// zeroOrLoweredByDrainer counts a lower count with no owner too: that is what a drain leaves under a tool that does not force.
func (in input) zeroOrLoweredByDrainer() bool {
	unowned := len(ownership.Owners(in.Deployment)) == 0 && in.Replicas() < in.standby.Asked.Replicas && in.standby.Needed == 0
	return in.Replicas() == 0 || in.draining || unowned || ownership.OwnedBy(in.Deployment, ownership.IsDrainer)
}
