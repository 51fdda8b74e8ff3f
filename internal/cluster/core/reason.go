package core

// Reason says why a pair is where it is. It is the reason of conditions and events.
type Reason string

// The reasons.
const (
	Unpaired           Reason = "Unpaired"
	Orphaned           Reason = "Orphaned"
	Unmanaged          Reason = "Unmanaged"
	Held               Reason = "Held"
	HandingBack        Reason = "HandingBack"
	Drained            Reason = "Drained"
	StatusStale        Reason = "StatusStale"
	Unreadable         Reason = "Unreadable"
	Contested          Reason = "Contested"
	RolloutTooSmall    Reason = "RolloutTooSmall"
	HandingOver        Reason = "HandingOver"
	RolloutNotHealthy  Reason = "RolloutNotHealthy"
	RolloutEmpty       Reason = "RolloutEmpty"
	WriteRefused       Reason = "WriteRefused"
	Doubled            Reason = "Doubled"
	Stepping           Reason = "Stepping"
	Restoring          Reason = "Restoring"
	Restored           Reason = "Restored"
	RestoreTimedOut    Reason = "RestoreTimedOut"
	CountStripped      Reason = "CountStripped"
	WriteHeld          Reason = "WriteHeld"
	TrafficNotReleased Reason = "TrafficNotReleased"
	ScaledByHand       Reason = "ScaledByHand"
	PolicyRefuses      Reason = "PolicyRefuses"
	OutOfScope         Reason = "OutOfScope"
	PodsKept           Reason = "Kept"
	PodsHandedOver     Reason = "PodsHandedOver"
	PodsWaiting        Reason = "PodsWaiting"
	KeepEnded          Reason = "KeepEnded"
	RoomMade           Reason = "RoomMade"
	InDoubt            Reason = "InDoubt"
	PutBack            Reason = "PutBack"
	Observed           Reason = "Observed"
)

// Blocks reports whether a person is needed.
func (r Reason) Blocks() bool {
	return r == Contested || r == RolloutTooSmall || r == WriteRefused || r == PolicyRefuses
}

// Final reports whether there is nothing that a hook should wait for. Steps take minutes, and a sync must not.
func (r Reason) Final() bool {
	switch r {
	case Unpaired, Orphaned, Unmanaged, Held, HandingBack, Drained, Stepping, ScaledByHand:
		return true
	default:
		return false
	}
}

// Inconclusive reports whether a reason says nothing about whether a block still stands.
func (r Reason) Inconclusive() bool {
	return r == StatusStale || r == Unreadable || r == RolloutNotHealthy
}
