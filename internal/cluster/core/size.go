package core

import (
	"fmt"
	"strings"
	"time"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// firstFormatBlock is in the message of a RolloutTooSmall block of format 1, and of no later one.
const firstFormatBlock = "available pods would be handed to"

// availablePods is the number of the Deployment's pods that take traffic. Its status lags behind a count
// that was just lowered.
func (s Snapshot) availablePods() int32 {
	return min(s.Deployment.Status.AvailableReplicas, s.Replicas())
}

// neededPods counts the pods of a restore too, while they start.
func (in input) neededPods() int32 {
	return max(in.availablePods(), min(in.standby.Needed, in.Replicas()))
}

// tooSmall reports whether a drain would leave the service with fewer pods than it had before the
// Rollouts came, or than it was restored to.
func (in input) tooSmall() bool {
	return (!in.wasDrained() || in.standby.Needed > 0) && in.Desired() < in.neededPods()
}

// stepping reports whether steps have begun and can go on. They go on to the end, since the pair
// stops being too small while the Deployment still carries half of the load.
func (s Snapshot) stepping() bool {
	c := Condition(s.Deployment, pair.ConditionHandedOver)
	return s.beingLowered() && c.Reason == string(Stepping) && s.availablePods() > 0 && s.whyNoSteps() == ""
}

// stepSize is a quarter of the pair's available pods, and at least one.
func stepSize(oldPods, newPods int32) int32 { return max(1, (oldPods+newPods)/4) }

// canGrow reports whether an autoscaler may give the Rollouts more pods. One that has just been pointed
// at them is not active yet, and KEDA's HPA may not exist yet.
func (s Snapshot) canGrow() bool {
	return s.FirstRollout(func(r *pair.Rollout) bool {
		hpa, hasHPA := s.rolloutAutoscaler(r, KindHPA)
		_, hasKEDA := s.rolloutAutoscaler(r, KindScaledObject)
		return hpa.Max > r.Desired() || (hasKEDA && !hasHPA)
	}) != nil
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
		a, ok := s.rolloutAutoscaler(r, KindHPA)
		switch {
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
	if growing && reach >= s.availablePods() {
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
	why := in.whyNoSteps()
	if in.availablePods() < in.neededPods() {
		why = "its own pods are still starting"
	}
	if why != "" {
		return Decision{
			Reason:  RolloutTooSmall,
			Message: fmt.Sprintf("%d pods are needed, the count of %s is %d, and %s", in.neededPods(), in.rolloutNames(), in.Desired(), why),
			Next: fmt.Sprintf("raise the Rollout's replicas, or run %s; %s accepts the loss",
				in.Command("handover"), in.Command("drain --force")),
		}, true
	}
	// An upgrade alone scales nothing, so a block from before there were steps waits for a person.
	c := Condition(in.Deployment, pair.ConditionDrainBlocked)
	if c != nil && strings.Contains(c.Message, firstFormatBlock) && !in.IgnoreContest {
		return Decision{
			Reason:  RolloutTooSmall,
			Message: fmt.Sprintf("%d %s the %d of %s", in.availablePods(), firstFormatBlock, in.Desired(), in.rolloutNames()),
			Next:    "run " + in.Command("drain") + " to start moving them in steps",
		}, true
	}
	return Decision{}, false
}

func steps(in input) (Decision, bool) {
	needed := in.stepping() || (in.tooSmall() && in.whyNoSteps() == "")
	if in.IgnoreSize || !needed {
		return Decision{}, false
	}
	if r := in.FirstRollout(notHealthy); r != nil {
		return waitForHealth(r), true
	}
	d := Decision{Reason: Stepping, Due: in.lastStep().Add(in.StepInterval)}
	if !in.now.Before(d.Due) {
		to := max(0, in.availablePods()-stepSize(in.availablePods(), in.Available()))
		if to == 0 {
			return Decision{}, false
		}
		d.Scale, d.Due = &to, in.now.Add(in.StepInterval)
	}
	d.Message = "its pods move in steps, so that the autoscaler of " + in.rolloutNames() + " can follow"
	d.Next = fmt.Sprintf("the next step is due at %s, from the controller, a sync's hook or %s", d.Due.UTC().Format(time.RFC3339), in.Command("drain"))
	return d, true
}

// lastStep is when standdown last lowered the count. The field's owner tells that even if the
// condition was never written, and the condition tells it after another writer has taken the field.
func (s Snapshot) lastStep() (last time.Time) {
	if c := Condition(s.Deployment, pair.ConditionHandedOver); c != nil && c.Reason == string(Stepping) {
		last = c.LastUpdateTime.Time
	}
	for _, e := range ownership.Owners(s.Deployment) {
		if ownership.IsDrain(e) && e.Time != nil && e.Time.After(last) {
			last = e.Time.Time
		}
	}
	return last
}
