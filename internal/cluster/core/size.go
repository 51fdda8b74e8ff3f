package core

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/standdown/standdown/internal/pair"
)

// DefaultStepInterval gives an autoscaler time to see the load of one step, and to start pods for it.
const DefaultStepInterval = 2 * time.Minute

// firstFormatBlock is in the message of a RolloutTooSmall block of format 1, and of no later one.
const firstFormatBlock = "available pods would be handed to"

// serving is the number of the Deployment's pods that take traffic. Its status lags behind a count
// that was just lowered.
func (s Snapshot) serving() int32 { return min(s.Deployment.Status.AvailableReplicas, s.Replicas()) }

// tooSmall reports whether a drain would leave the service with fewer pods than it had before the Rollouts came.
func (s Snapshot) tooSmall() bool { return !s.handedOver() && s.Desired() < s.serving() }

// stepping reports whether steps have begun and can go on. They go on to the end, since the pair
// stops being too small while the Deployment still carries half of the load.
func (s Snapshot) stepping() bool {
	c := Condition(s.Deployment, pair.ConditionHandedOver)
	return s.lowered() && c.Reason == string(Stepping) && s.serving() > 0 && s.whyNoSteps() == ""
}

// whyNoSteps says why no autoscaler would make up for a step, or is "" if one would. KEDA scales
// through an HPA of its own, so HPAs tell all.
func (s Snapshot) whyNoSteps() string {
	if a, ok := s.deploymentAutoscaler(KindHPA); ok {
		return a.String() + " still targets the Deployment"
	}
	why, reach, growing := "no autoscaler targets it", int32(0), false
	for i := range s.Rollouts {
		r := &s.Rollouts[i]
		most := r.Desired()
		switch a, ok := s.rolloutAutoscaler(r, KindHPA); {
		case !ok:
		case !a.Active:
			why = a.String() + " is not active"
		case a.Max <= most:
			why = a.String() + " is at its maximum"
		default:
			why, most, growing = fmt.Sprintf("%s stops at %d", a, a.Max), a.Max, true
		}
		reach += most
	}
	if growing && reach >= s.serving() {
		return ""
	}
	return why
}

func rolloutTooSmall(in input) (Decision, bool) {
	// Beside a later revision that wants no pod, the Deployment is the service, and nobody is needed.
	parked := in.Desired() == 0 && !in.firstRevision()
	if in.IgnoreSize || !in.tooSmall() || parked {
		return Decision{}, false
	}
	if why := in.whyNoSteps(); why != "" {
		return Decision{
			Reason:  RolloutTooSmall,
			Message: fmt.Sprintf("%d pods are available, the count of %s is %d, and %s", in.serving(), in.rolloutNames(), in.Desired(), why),
			Next: fmt.Sprintf("raise the Rollout's replicas, or run %s; %s accepts the loss",
				in.command("handover"), in.command("drain --force")),
		}, true
	}
	// An upgrade alone scales nothing, so a block from before there were steps waits for a person.
	if c := Condition(in.Deployment, pair.ConditionDrainBlocked); c != nil && strings.Contains(c.Message, firstFormatBlock) && !in.IgnoreContest {
		return Decision{
			Reason:  RolloutTooSmall,
			Message: fmt.Sprintf("%d %s the %d of %s", in.serving(), firstFormatBlock, in.Desired(), in.rolloutNames()),
			Next:    "run " + in.command("drain") + " to start moving them in steps",
		}, true
	}
	return Decision{}, false
}

func steps(in input) (Decision, bool) {
	if needed := in.stepping() || (in.tooSmall() && in.whyNoSteps() == ""); in.IgnoreSize || !needed {
		return Decision{}, false
	}
	if r := in.FirstRollout(notHealthy); r != nil {
		return waitForHealth(r), true
	}
	interval := cmp.Or(in.StepInterval, DefaultStepInterval)
	d := Decision{Reason: Stepping, Due: in.lastStep().Add(interval)}
	if !in.now.Before(d.Due) {
		to := max(0, in.serving()-max(1, (in.serving()+in.Available())/4))
		if to == 0 {
			return Decision{}, false
		}
		d.Scale, d.Due = &to, in.now.Add(interval)
	}
	d.Message = "its pods move in steps, so that the autoscaler of " + in.rolloutNames() + " can follow"
	d.Next = fmt.Sprintf("the next step is due at %s, from the controller, a sync's hook or %s", d.Due.UTC().Format(time.RFC3339), in.command("drain"))
	return d, true
}

// lastStep is when standdown last lowered the count. The field's owner tells that even if the
// condition was never written, and the condition tells it after another writer has taken the field.
func (s Snapshot) lastStep() (last time.Time) {
	if c := Condition(s.Deployment, pair.ConditionHandedOver); c != nil && c.Reason == string(Stepping) {
		last = c.LastUpdateTime.Time
	}
	for _, e := range Owners(s.Deployment) {
		if isDrain(e) && e.Time != nil && e.Time.After(last) {
			last = e.Time.Time
		}
	}
	return last
}
