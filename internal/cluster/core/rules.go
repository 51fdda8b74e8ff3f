package core

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/pair"
)

// A writer that undoes this many drains within UndoWindow is left to win.
const (
	undoLimit  = 3
	UndoWindow = 10 * time.Minute
)

// Policy is what a caller may change about the rules.
type Policy struct {
	// WhenServing drains beside a later revision that is not Healthy but has all its pods available.
	WhenServing bool
	// IgnoreContest drains although another writer will undo it.
	IgnoreContest bool
	// IgnoreSize drains although the Rollouts want fewer pods than the Deployment has.
	IgnoreSize bool
	// StepInterval is the least time between two steps. Zero is DefaultStepInterval.
	StepInterval time.Duration
	// Restores keeps the Standby record and acts on it. It is for a caller that watches all the time:
	// one that only looks now and then would wake what was put to rest long ago.
	Restores bool
	// GiveUpAfter is how long a restored Deployment has to serve. Zero is DefaultGiveUpAfter.
	GiveUpAfter time.Duration
}

// Decision is what to do with a pair, and why.
type Decision struct {
	Reason Reason
	// Message gives the cause, and Next what a person can do about it, if anything.
	Message, Next string
	// Scale is the count to write, or nil.
	Scale *int32
	// Owner is the field manager that is to own the count, changed or not. With none, a new count is standdown's.
	Owner string
	// Due is when the decision may change although nothing else has, or zero.
	Due time.Time
	// KeepsPods says that the pods of Rollouts that are going have to stay for now.
	KeepsPods bool
	// Leaving are Rollouts whose Services have to select the Deployment's pods before those are created.
	Leaving []Served

	// standby is the record to keep, if tends says that the decision is about that too.
	standby *Standby
	tends   bool
}

// Writes reports whether the decision changes the count or its owner.
func (d Decision) Writes() bool { return d.Scale != nil || d.Owner != "" }

// Explain joins the cause and the next step.
func (d Decision) Explain() string {
	if d.Next == "" {
		return d.Message
	}
	return d.Message + "; " + d.Next
}

type input struct {
	Snapshot
	Policy
	now time.Time
}

var rules = []func(input) (Decision, bool){
	wayBack, giveBack, unpaired, unmanaged, held, drained, statusStale, contested,
	rolloutTooSmall, steps, handingOver, rolloutNotHealthy, rolloutEmpty,
}

// Decide returns what to do with a pair.
func Decide(s Snapshot, p Policy, now time.Time) Decision {
	d := firstMatch(input{s, p, now})
	if d.tends = p.Restores; d.tends && !d.KeepsPods {
		d.standby = s.nextStandby(d)
		if d.Scale == nil {
			d.Owner = s.nextOwner()
		}
		// Pods can start sooner than a sync ends, and without the record its 0 would stand.
		if old, _ := StandbyOf(s.Deployment); s.expectsOldZero(old, now) && s.departed(old) && d.Reason != RestoreTimedOut {
			d.standby, d.Due = &old, old.sameSyncEnds()
		}
	}
	return d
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
		d.Message += "; the count was set by " + Writer(s.Deployment)
		d.Scale = new(int32(0))
	}
	return d
}

// Refused is the outcome of a decision whose write the API server turned down.
func Refused(s Snapshot, to int32, cause error) Decision {
	return Decision{
		Reason:  WriteRefused,
		Message: fmt.Sprintf("scaling from %d, set by %s, to %d was refused: %v", s.Replicas(), Writer(s.Deployment), to, cause),
		Next:    "let standdown patch deployments/scale, in RBAC and in admission policies",
	}
}

func unpaired(in input) (Decision, bool) {
	if len(in.Rollouts) > 0 {
		return Decision{}, false
	}
	if c := Condition(in.Deployment, pair.ConditionHandedOver); c != nil && c.Status == corev1.ConditionTrue && in.Replicas() == 0 {
		return Decision{
			Reason:  Orphaned,
			Message: "its Rollouts are gone and it is at 0, so nothing serves",
			Next:    "run " + in.command("handback") + ", or restore the Rollout",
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
	switch drain, set := in.Deployment.Annotations[pair.AnnotationDrain]; {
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
	if hold, set := in.Hold(); set {
		return Decision{
			Reason:  Held,
			Message: fmt.Sprintf("%s is %q", pair.AnnotationHold, hold),
			Next:    "remove the annotation to let it drain",
		}, true
	}
	if why := in.handingBack(); why != "" {
		return Decision{Reason: HandingBack, Message: why}, true
	}
	return Decision{}, false
}

func drained(in input) (Decision, bool) {
	if in.Replicas() > 0 || !in.tookOver() {
		return Decision{}, false
	}
	return Decision{Reason: Drained, Message: "drained behind " + in.rolloutNames()}, true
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
		if counts[undo.Writer]++; counts[undo.Writer] == undoLimit {
			return Decision{
				Reason:  Contested,
				Message: fmt.Sprintf("%s has undone %d drains in ten minutes", undo.Writer, undoLimit),
				Next:    contestRemedy(undo.Writer) + ", then run " + in.command("drain"),
			}, true
		}
	}
	return Decision{}, false
}

func contestRemedy(writer string) string {
	if isArgoCD(writer) {
		return "install the guard, or take spec.replicas out of git by rendering through standdown, or ignore it with RespectIgnoreDifferences=true"
	}
	return "stop it from setting the Deployment's spec.replicas"
}

func handingOver(in input) (Decision, bool) {
	if len(in.Rollouts) != 1 || in.Drainer() != pair.StanddownAlone ||
		in.Deployment.Annotations[pair.AnnotationDrain] != pair.Progressively {
		return Decision{}, false
	}
	r := &in.Rollouts[0]
	_, autoscaled := in.deploymentAutoscaler(KindHPA)
	if !r.OnFirstRevision() || r.Healthy() || in.handedOver() || r.Status.ReadyReplicas == 0 || autoscaled {
		return Decision{}, false
	}
	d := Decision{Reason: HandingOver, Message: fmt.Sprintf("Rollout %s has %d of %d pods ready", r.Name, r.Status.ReadyReplicas, r.Desired())}
	if want := max(0, r.Desired()-r.Status.ReadyReplicas); want < in.Replicas() || (want > in.Replicas() && in.lowered()) {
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
