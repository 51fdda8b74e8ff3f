package core

import (
	"fmt"
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
)

// scaledByHand reports whether the count above 0 is one that a person set through /scale.
func (in input) scaledByHand() bool {
	writer, owned := ownership.WriterEntry(in.Deployment)
	_, hpa := in.deploymentAutoscaler(KindHPA)
	_, keda := in.deploymentAutoscaler(KindScaledObject)
	switch {
	case in.Replicas() == 0 || (owned && (writer.Subresource != "scale" || ownership.IsOurs(writer.Manager))):
		return false
	case in.Replicas() == in.standby.ByHand.Replicas:
		return true
	case writer.Manager == ownership.HPA || ((hpa || keda) && writer.Manager != ownership.Kubectl):
		return false
	default:
		// The API server records no owner for a scale from a 0 that had none.
		return owned || in.wasDrained()
	}
}

// scaleStandsUntil is when a person's scale stops standing, or zero if none stands.
func (in input) scaleStandsUntil() time.Time {
	byHand := in.standby.ByHand
	switch {
	case !in.scaledByHand():
		return time.Time{}
	case storedStandby(in.Snapshot) == nil:
		// A scale carries no time, so one from before the first record may be years old.
		return time.Time{}
	case byHand.Replicas != in.Replicas():
		return in.now.Add(in.ScaleStandsFor).Truncate(time.Second)
	case in.now.Before(byHand.Until):
		return byHand.Until
	default:
		return time.Time{}
	}
}

func (t *stepper) updateScaleByHand() {
	if !t.scaledByHand() {
		t.standby.ByHand = ByHand{}
		return
	}
	if t.standby.ByHand.Replicas == t.Replicas() {
		return
	}
	until := t.scaleStandsUntil()
	t.standby.ByHand = ByHand{Replicas: t.Replicas(), Until: until}
	if t.rolloutsAutoscaled() {
		// An autoscaler shrinks the Rollouts by the load that these pods take, so they go in steps.
		t.standby.Needed = t.Replicas()
	}
	wouldDrain := t.enforcing() && !t.onHold() && len(t.Rollouts) > 0
	if wouldDrain && !until.IsZero() {
		message := fmt.Sprintf("standdown leaves it at %d until %s; %s ends that early, and %s makes it last",
			t.Replicas(), until.Format(time.RFC3339), t.Command("drain"), t.Command("hold"))
		t.events = append(t.events, Event{Reason: ScaledByHand, Message: message})
	}
}

// zeroByHand knows a scale to 0 by the owner that it takes away. While Rollouts cover, the controller
// owns the 0 again at once. Under a tool that does not force, a drain leaves no owner either.
func (in input) zeroByHand() bool {
	d := in.Deployment
	return in.Replicas() == 0 && len(ownership.Owners(d)) == 0 && in.standby.OwnedZero && !ownership.AppliedUnforced(d)
}
