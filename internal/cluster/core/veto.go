package core

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/standdown/standdown/internal/pair"
)

// Veto is something that forbids a restore.
type Veto struct {
	Name string
	// Because completes "it is not restored, because".
	Because string

	applies func(input) bool
}

// The vetoes that a person or a teardown sets on purpose, whatever the count is.
var (
	beingDeleted = Veto{"BeingDeleted", "it or its namespace is being deleted", func(in input) bool { return in.Deployment.DeletionTimestamp != nil || in.NamespaceEnding }}
	restoreNever = Veto{"RestoreNever", "it has " + pair.AnnotationRestore + ": never", func(in input) bool { return in.Deployment.Annotations[pair.AnnotationRestore] == pair.Never }}
	holdIsSet    = Veto{"OnHold", "it has " + pair.AnnotationHold, func(in input) bool { return in.onHold() }}
)

// Vetoes lists what forbids a restore.
var Vetoes = []Veto{
	beingDeleted, restoreNever, holdIsSet,
	{"GitSaysZero", "git asks for 0", func(in input) bool { return in.standby.Asked.isZeroCount() }},
	{"ScaledByHand", "a person has given it a count", input.scaledByHand},
	{"ZeroByHand", "a person has scaled it to 0", input.zeroByHand},
}

// RestoreVeto returns what would forbid a restore of the Deployment, if anything.
func RestoreVeto(s Snapshot, now time.Time) (Veto, bool) {
	return newInput(s, Policy{}, now).withAskedUpdated().restoreVeto()
}

func (in input) restoreVeto() (Veto, bool) {
	i := slices.IndexFunc(Vetoes, func(v Veto) bool { return v.applies(in) })
	if i < 0 {
		return Veto{}, false
	}
	return Vetoes[i], true
}

func (in input) mayRestore() bool {
	return !beingDeleted.applies(in) && !restoreNever.applies(in) && !holdIsSet.applies(in)
}

// leavesPodsAlone reports whether a ReplicaSet is neither handed over nor kept, whatever happens to the pair.
func (in input) leavesPodsAlone(rs ReplicaSet) bool {
	// Recreate asks for a gap in every release.
	recreates := in.Deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	return rs.Available == 0 || rs.Replicas == 0 || rs.Deleting || recreates || beingDeleted.applies(in) || restoreNever.applies(in)
}
