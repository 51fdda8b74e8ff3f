package report

import "github.com/standdown/standdown/internal/cluster/core"

// Explanation documents a reason.
type Explanation struct {
	Reason       core.Reason
	Means, Needs string
}

// Group is the reasons that ask the same kind of thing of whoever sees one.
type Group struct {
	Title   string
	Reasons []Explanation
}

// Groups has every reason, the most urgent first.
var Groups = []Group{
	{"Act now", []Explanation{
		{core.Orphaned, "The Rollouts are gone and the Deployment is at 0.", "Run `standdown handback NAME`."},
		{core.KeepEnded, "The new pods passed their progress deadline, so the old ones were let go.", "Fix or revert the change."},
		{core.TrafficNotReleased, "A Rollout is at 0, and its Services still select only its pods.", "Remove the Rollout."},
		{core.PodsWaiting, "Old pods serve, and no new one has turned ready for a while.", "Find out why, with `kubectl describe deployment NAME`."},
		{core.InDoubt, "standdown could not tell which count git wants. The event says what it chose.", "Sync the app."},
	}},
	{"Change something", []Explanation{
		{core.Doubled, "Both sides run, because no controller enforces here.", "Install the guard, or set the mode `enforce`."},
		{core.Unmanaged, "Nobody drains the pair.", "Set `workloadRef.scaleDown`. An old Rollout CRD drops it in silence."},
		{core.Held, "A person or a move has set the hold.", "Finish the move, or run `standdown unhold NAME`."},
		{core.RolloutTooSmall, "The Rollouts want fewer pods than the Deployment has.", "Raise their count, or run `standdown handover NAME`."},
		{core.RolloutEmpty, "The Rollouts have no available pod.", "Give them a count."},
		{core.Contested, "KEDA targets the Deployment, or a writer keeps undoing the drain.", "Stop that, and run `standdown drain NAME`."},
		{core.PolicyRefuses, "An admission policy refuses the Deployment at 0.", "Exempt it from the policy that the message names."},
		{core.WriteRefused, "The API server refused the scale.", "Let standdown patch `deployments/scale`."},
		{core.Unreadable, "HPAs or ScaledObjects could not be listed.", "Grant `list` on them."},
		{core.PutBack, "Argo Rollouts drained too early while the guard was away.", "Find out why it was away."},
	}},
	{"Look only if it lasts", []Explanation{
		{core.PodsKept, "A manifest emptied one side, whose pods serve until the other has its own.", "Find out why the new pods do not turn ready."},
		{core.PodsHandedOver, "A removed Rollout's pods serve until the Deployment replaces them.", "Fix the release, as with any stuck rolling update."},
		{core.Restoring, "The Deployment gets its count back in a moment.", "Check that the controller runs."},
		{core.RolloutNotHealthy, "A Rollout is progressing, paused or degraded.", "Promote or fix it."},
		{core.StatusStale, "A Rollout's status is out of date.", "Check Argo Rollouts, and the Rollout's spec."},
		{core.Stepping, "The Deployment shrinks in steps while an autoscaler grows the Rollouts.", "Without a controller, run `standdown drain NAME` for each step."},
	}},
	{"Do nothing", []Explanation{
		{core.Drained, "The Deployment is at 0 behind its Rollouts.", ""},
		{core.HandingOver, "The Deployment shrinks as a new Rollout's pods turn ready.", ""},
		{core.HandingBack, "A Rollout is being removed.", ""},
		{core.Restored, "The Deployment has its count back.", ""},
		{core.ScaledByHand, "A person's `kubectl scale` stands, by default for half an hour.", ""},
		{core.RoomMade, "New pods had no room, so one old pod was let go.", ""},
		{core.WriteHeld, "The guard held back a count.", ""},
		{core.CountStripped, "The guard held back the 1 that a missing count falls to.", ""},
		{core.Observed, "This is what another mode would have done.", ""},
		{core.OutOfScope, "The install leaves this pair alone.", ""},
		{core.Unpaired, "No Rollout refers to the Deployment.", ""},
		{core.RestoreTimedOut, "Only an older version says this.", ""},
	}},
}

// Reasons explains every reason.
var Reasons = ungrouped()

func ungrouped() (all []Explanation) {
	for _, group := range Groups {
		all = append(all, group.Reasons...)
	}
	return all
}
