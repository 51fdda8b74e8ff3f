package core

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// A writer that undoes this many drains within UndoWindow is left to win.
const (
	undoLimit  = 3
	UndoWindow = 10 * time.Minute
)

var rules = []func(input) (Decision, bool){
	unpaired, unmanaged, held, rolloutGoing, drained, scaledByHand, statusStale, contested,
	rolloutTooSmall, steps, shrinksAsRolloutStarts, rolloutNotHealthy, rolloutEmpty,
}

// firstMatch returns the decision of the first rule that matches. If none does, it is time to drain.
func firstMatch(in input) Decision {
	s := in.Snapshot
	for _, rule := range rules {
		if d, ok := rule(in); ok {
			return d
		}
	}
	d := Decision{Reason: Drained, Message: fmt.Sprintf("%s: %d of %d pods available", s.rolloutNames(), s.Available(), s.Desired())}
	if s.Replicas() > 0 {
		d.Message += "; the count was set by " + ownership.Writer(s.Deployment)
		d.Scale = new(int32(0))
	}
	return d
}

func unpaired(in input) (Decision, bool) {
	if len(in.Rollouts) > 0 {
		return Decision{}, false
	}
	c := Condition(in.Deployment, pair.ConditionHandedOver)
	wasDrained := c != nil && c.Status == corev1.ConditionTrue
	// KEDA wakes a Deployment that it has been pointed at.
	_, hasKEDA := in.deploymentAutoscaler(KindScaledObject)
	if wasDrained && in.Replicas() == 0 && !hasKEDA && !in.standby.Asked.isZeroCount() {
		return Decision{
			Reason:  Orphaned,
			Message: "its Rollouts are gone and it is at 0, so nothing serves",
			Next:    "run " + in.Command("handback") + ", or restore the Rollout",
		}, true
	}
	return Decision{Reason: Unpaired, Message: "no Rollout refers to it"}, true
}

func unmanaged(in input) (Decision, bool) {
	drainer := in.Drainer()
	if drainer.Managed() {
		return Decision{}, false
	}
	d := Decision{
		Reason:  Unmanaged,
		Message: "nobody drains it",
		Next:    "set workloadRef.scaleDown to progressively, or annotate the Deployment " + pair.AnnotationDrain + "=progressively",
	}
	drain, set := in.Deployment.Annotations[pair.AnnotationDrain]
	switch {
	case drainer == pair.OptedOut:
		d.Message, d.Next = "it opted out with "+pair.AnnotationDrain+": never", ""
	case set:
		d.Message = fmt.Sprintf("nobody drains it: %s is %q, not progressively, onsuccess or never", pair.AnnotationDrain, drain)
	case labelledManaged(in.Deployment):
		d.Message = "it was rendered as managed, but no live Rollout asks for a drain (an old Rollout CRD drops scaleDown)"
	}
	return d, true
}

func held(in input) (Decision, bool) {
	hold, set := in.Hold()
	if !set {
		return Decision{}, false
	}
	return Decision{
		Reason:  Held,
		Message: fmt.Sprintf("%s is %q", pair.AnnotationHold, hold),
		Next:    "run " + in.Command("unhold") + " to let it drain",
	}, true
}

func rolloutGoing(in input) (Decision, bool) {
	why := in.whyRolloutIsGoing()
	return Decision{Reason: HandingBack, Message: why}, why != ""
}

func drained(in input) (Decision, bool) {
	if in.Replicas() > 0 || !in.pastMigration() {
		return Decision{}, false
	}
	return Decision{Reason: Drained, Message: "drained behind " + in.rolloutNames()}, true
}

func scaledByHand(in input) (Decision, bool) {
	until := in.scaleStandsUntil()
	// Only the controller can date a scale, so another caller goes by its record.
	if until.IsZero() || in.IgnoreContest || in.standby.ByHand.Replicas != in.Replicas() {
		return Decision{}, false
	}
	return Decision{
		Reason:  ScaledByHand,
		Message: "a person scaled it, which stands until " + until.Format(time.RFC3339),
		Next:    in.Command("drain") + " ends that early",
		Due:     until,
	}, true
}

func statusStale(in input) (Decision, bool) {
	r := in.Stale()
	if r == nil {
		return Decision{}, false
	}
	d := Decision{
		Reason:  StatusStale,
		Message: "the status of Rollout " + r.Name + " is not up to date",
		Next:    "if this lasts, check that Argo Rollouts is running",
	}
	// An invalid spec freezes the status for good.
	if r.Status.Phase == "Degraded" {
		d.Next = "it was last " + phase(r)
	}
	return d, true
}

func contested(in input) (Decision, bool) {
	if in.Unread != nil {
		return Decision{Reason: Unreadable, Message: in.Unread.Error(), Next: "an autoscaler cannot be ruled out until that can be read"}, true
	}
	if in.IgnoreContest {
		return Decision{}, false
	}
	if keda, ok := in.deploymentAutoscaler(KindScaledObject); ok {
		return Decision{
			Reason:  Contested,
			Message: "KEDA " + keda.String() + " targets the Deployment and would wake it from 0",
			Next:    "point its scaleTargetRef at the Rollout",
		}, true
	}
	counts := map[string]int{}
	for _, undo := range in.Undone {
		if in.now.Sub(undo.At) >= UndoWindow {
			continue
		}
		counts[undo.Writer]++
		if counts[undo.Writer] == undoLimit {
			return Decision{
				Reason:  Contested,
				Message: fmt.Sprintf("%s has undone %d drains in ten minutes", undo.Writer, undoLimit),
				Next:    contestRemedy(undo.Writer) + ", then run " + in.Command("drain"),
			}, true
		}
	}
	return Decision{}, false
}

func contestRemedy(writer string) string {
	if ownership.IsArgoCD(writer) {
		return "install the guard, or take spec.replicas out of git by rendering through standdown, or ignore it with RespectIgnoreDifferences=true"
	}
	return "stop it from setting the Deployment's spec.replicas"
}

// shrinksAsRolloutStarts does what `scaleDown: progressively` would, where standdown alone drains.
func shrinksAsRolloutStarts(in input) (Decision, bool) {
	if len(in.Rollouts) != 1 || in.Drainer() != pair.StanddownAlone ||
		in.Deployment.Annotations[pair.AnnotationDrain] != pair.Progressively {
		return Decision{}, false
	}
	r := &in.Rollouts[0]
	_, autoscaled := in.deploymentAutoscaler(KindHPA)
	if !r.OnFirstRevision() || r.Healthy() || in.wasDrained() || r.Status.ReadyReplicas == 0 || autoscaled {
		return Decision{}, false
	}
	d := Decision{Reason: HandingOver, Message: fmt.Sprintf("Rollout %s has %d of %d pods ready", r.Name, r.Status.ReadyReplicas, r.Desired())}
	want := max(0, r.Desired()-r.Status.ReadyReplicas)
	if want < in.Replicas() || (want > in.Replicas() && in.beingLowered()) {
		d.Scale = &want
	}
	return d, true
}

func rolloutNotHealthy(in input) (Decision, bool) {
	lenient := in.WhenServing && !in.firstRevision()
	r := in.FirstRollout(func(r *pair.Rollout) bool {
		return !r.Healthy() && (!lenient || r.Status.AvailableReplicas < r.Desired())
	})
	if r == nil {
		return Decision{}, false
	}
	return waitForHealth(r), true
}

func waitForHealth(r *pair.Rollout) Decision {
	return Decision{Reason: RolloutNotHealthy, Message: "Rollout " + r.Name + " is " + phase(r), Next: "it can drain once the Rollout is Healthy"}
}

func rolloutEmpty(in input) (Decision, bool) {
	// The status of a Rollout that was just scaled to 0 can still count its pods.
	if in.Available() > 0 && in.Desired() > 0 {
		return Decision{}, false
	}
	return Decision{Reason: RolloutEmpty, Message: "no pod is available in " + in.rolloutNames(), Next: "give a Rollout a count above 0"}, true
}

func phase(r *pair.Rollout) string {
	switch {
	case r.Status.Phase == "":
		return "not Healthy"
	case r.Status.Message == "":
		return r.Status.Phase
	default:
		return fmt.Sprintf("%s (%q)", r.Status.Phase, r.Status.Message)
	}
}
