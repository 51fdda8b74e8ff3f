package core

// Reason says why a pair is where it is. It is the reason of conditions and events.
type Reason string

// The reasons.
const (
	Unpaired          Reason = "Unpaired"
	Orphaned          Reason = "Orphaned"
	Unmanaged         Reason = "Unmanaged"
	Held              Reason = "Held"
	HandingBack       Reason = "HandingBack"
	Drained           Reason = "Drained"
	StatusStale       Reason = "StatusStale"
	Unreadable        Reason = "Unreadable"
	Contested         Reason = "Contested"
	RolloutTooSmall   Reason = "RolloutTooSmall"
	HandingOver       Reason = "HandingOver"
	RolloutNotHealthy Reason = "RolloutNotHealthy"
	RolloutEmpty      Reason = "RolloutEmpty"
	WriteRefused      Reason = "WriteRefused"
	Doubled           Reason = "Doubled"
)

// Explanation documents a reason.
type Explanation struct {
	Reason       Reason
	Means, Needs string
}

// Reasons explains every reason, in the order of the rules.
var Reasons = []Explanation{
	{Unpaired, "No Rollout refers to the Deployment.", "Nothing."},
	{Orphaned, "The Deployment was handed over and is at 0, and its Rollouts are gone: nothing serves.", "Run `standdown handback NAME`, or restore the Rollout."},
	{Unmanaged, "Nobody drains the pair. Its surplus is reported and nothing is written.", "Set `workloadRef.scaleDown` on the Rollout, or `standdown/drain` on the Deployment. An old Rollout CRD drops `scaleDown` in silence."},
	{Held, "`standdown/hold` is set, by a person, `handover` or `handback`.", "Finish the move, or remove the annotation."},
	{HandingBack, "A Rollout is being deleted, or is labelled managed while the Deployment no longer is.", "Nothing: this is the way back."},
	{Drained, "The Deployment is at 0.", "Nothing."},
	{StatusStale, "A Rollout's status is behind its own generation or the Deployment's.", "Nothing, unless it lasts: then Argo Rollouts is down, or the Rollout's spec is invalid."},
	{Unreadable, "HPAs or ScaledObjects could not be listed, so an autoscaler cannot be ruled out.", "Grant `list` on them."},
	{Contested, "KEDA targets the Deployment, or one writer has undone three drains in ten minutes.", "Point the ScaledObject at the Rollout, or take the count out of git; then `standdown drain NAME`."},
	{RolloutTooSmall, "At the take-over, the Rollouts want fewer pods than the Deployment has available.", "Raise the Rollout's count, or run `standdown handover NAME`. `standdown drain --force NAME` accepts the loss."},
	{HandingOver, "The Deployment shrinks as the pods of its Rollout's first revision turn ready.", "Nothing."},
	{RolloutNotHealthy, "A Rollout is progressing, paused or degraded.", "Promote or fix it. `--drain-when=serving` drains beside a paused or aborted canary."},
	{RolloutEmpty, "The Rollouts have no available pod.", "Give a Rollout a count above 0."},
	{WriteRefused, "The API server refused to scale the Deployment.", "Let standdown patch `deployments/scale`, in RBAC and in admission policies."},
	{Doubled, "Shown by `status` and metrics only: the pair is ready to drain and nothing has drained it yet.", "Run `standdown drain NAME`, and install the hooks or the controller."},
}

// Blocks reports whether a person is needed.
func (r Reason) Blocks() bool {
	return r == Contested || r == RolloutTooSmall || r == WriteRefused
}

// Final reports whether there is nothing to wait for.
func (r Reason) Final() bool {
	switch r {
	case Unpaired, Orphaned, Unmanaged, Held, HandingBack, Drained:
		return true
	default:
		return false
	}
}
