package pair

import "slices"

// Values of a Rollout's workloadRef.scaleDown and of AnnotationDrain. Argo Rollouts compares them
// case-sensitively and ignores any other.
const (
	Never         = "never"
	OnSuccess     = "onsuccess"
	Progressively = "progressively"
)

// Drainer says who scales a pair's Deployment to zero.
type Drainer int

const (
	// Nobody drains the pair: it is reported and never scaled.
	Nobody Drainer = iota
	// OptedOut is Nobody on purpose, so nothing is reported either.
	OptedOut
	// RolloutsThenStanddown is Argo Rollouts on revision 1 and standdown afterwards.
	RolloutsThenStanddown
	// StanddownAlone drains on every revision.
	StanddownAlone
)

// String is the drainer's name in metrics and JSON.
func (d Drainer) String() string {
	return [...]string{"nobody", "opted-out", "rollouts-then-standdown", "standdown"}[d]
}

// Managed reports whether anyone drains the pair.
func (d Drainer) Managed() bool {
	return d == RolloutsThenStanddown || d == StanddownAlone
}

// Drains reports whether a scaleDown or AnnotationDrain value asks for a drain.
func Drains(value string) bool {
	return value == Progressively || value == OnSuccess
}

// DrainerOf applies the drainer rule to a Deployment's AnnotationDrain and its Rollouts' scaleDown values.
func DrainerOf(drain string, scaleDowns []string) Drainer {
	switch {
	case drain == Never:
		return OptedOut
	case slices.ContainsFunc(scaleDowns, Drains):
		return RolloutsThenStanddown
	case Drains(drain):
		return StanddownAlone
	default:
		return Nobody
	}
}
