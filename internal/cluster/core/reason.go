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
)

// Explanation documents a reason.
type Explanation struct {
	Reason       Reason
	Means, Needs string
}

// Reasons explains every reason, in the order of the rules.
var Reasons = []Explanation{
	{Restoring, "The Rollouts are gone, and the Deployment does not serve yet. The guard keeps their pods meanwhile.", "Nothing. To let the pods go at once, annotate the Deployment `standdown/restore=never`."},
	{Restored, "The controller raised a drained Deployment, because its Rollouts are gone or a change in git ended the draining.", "Nothing. If git means 0, sync again."},
	{RestoreTimedOut, "A restored Deployment did not serve in time, so the pods of its Rollouts were let go.", "Find out why its pods do not turn ready."},
	{Unpaired, "No Rollout refers to the Deployment.", "Nothing."},
	{Orphaned, "The Deployment was handed over and is at 0, and its Rollouts are gone: nothing serves.", "Run `standdown handback NAME`, or restore the Rollout."},
	{Unmanaged, "Nobody drains the pair. Its surplus is reported and nothing is written.", "Set `workloadRef.scaleDown` on the Rollout, or `standdown/drain` on the Deployment. An old Rollout CRD drops `scaleDown` in silence."},
	{Held, "`standdown/hold` is set, by a person, `handover` or `handback`.", "Finish the move, or remove the annotation."},
	{HandingBack, "A Rollout is being deleted, or is labelled managed while the Deployment no longer is.", "Nothing: this is the way back."},
	{Drained, "The Deployment is at 0.", "Nothing."},
	{StatusStale, "A Rollout's status is behind its own generation or the Deployment's.", "Nothing, unless it lasts: then Argo Rollouts is down, or the Rollout's spec is invalid."},
	{Unreadable, "HPAs or ScaledObjects could not be listed, so an autoscaler cannot be ruled out.", "Grant `list` on them."},
	{Contested, "KEDA targets the Deployment, or one writer has undone three drains in ten minutes.", "Point the ScaledObject at the Rollout, or take the count out of git; then `standdown drain NAME`."},
	{RolloutTooSmall, "The Deployment has never been drained behind these Rollouts, they want fewer pods than it has available, and no autoscaler can make up for that.", "Raise the Rollout's count or its autoscaler's maximum, or run `standdown handover NAME`. `standdown drain --force NAME` accepts the loss."},
	{Stepping, "The Rollouts are smaller than the Deployment and an autoscaler can grow them, so the Deployment shrinks in steps.", "Nothing, with the controller. Without it, run `standdown drain NAME` when the next step is due."},
	{HandingOver, "The Deployment shrinks as the pods of its Rollout's first revision turn ready.", "Nothing."},
	{RolloutNotHealthy, "A Rollout is progressing, paused or degraded.", "Promote or fix it. `--drain-when=serving` drains beside a paused or aborted canary."},
	{RolloutEmpty, "The Rollouts have no available pod.", "Give a Rollout a count above 0."},
	{WriteRefused, "The API server refused to scale the Deployment.", "Let standdown patch `deployments/scale`, in RBAC and in admission policies."},
	{WriteHeld, "An event only: the guard kept the count as it was, against a write.", "Nothing. To scale the Deployment anyway, annotate it `standdown/hold=true` and use `kubectl scale`."},
	{TrafficNotReleased, "An event only: a Service or an Istio subset selects only the pods of a Rollout that is going, and the guard cannot change that.", "Make it select labels that the Deployment's pods have."},
	{CountStripped, "In the guard's metrics and log only: a manifest with no count would have reset the Deployment to 1.", "Nothing."},
	{Doubled, "Shown by `status` and metrics only: the pair is ready to drain and nothing has drained it yet.", "Run `standdown drain NAME`, and install the hooks or the controller."},
}

// Blocks reports whether a person is needed.
func (r Reason) Blocks() bool {
	return r == Contested || r == RolloutTooSmall || r == WriteRefused
}

// Final reports whether there is nothing that a hook should wait for. Steps take minutes, and a sync must not.
func (r Reason) Final() bool {
	switch r {
	case Unpaired, Orphaned, Unmanaged, Held, HandingBack, Drained, Stepping:
		return true
	default:
		return false
	}
}
