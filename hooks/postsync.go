package hooks

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

// overtime is how long a request that is under way at the deadline may still take.
const overtime = 10 * time.Second

// PostSync makes passes until each pair has converged or its deadline has passed. It has no way to
// fail, because nothing that it meets is a reason to fail a sync.
func PostSync(ctx context.Context, config *rest.Config, o Options) []Result {
	results := make([]Result, len(o.Deployments))
	cluster, err := live.Connect(config)
	if err != nil {
		for i, name := range o.Deployments {
			results[i] = Result{Deployment: name, Reason: Failed, Summary: "not checked: " + err.Error()}
		}
		return results
	}

	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, o.Timeout+overtime)
	defer cancel()
	outcomes := cluster.Until(ctx, o.Namespace, o.Deployments, live.Pass{}, func(outcome live.Outcome) bool {
		return converged(outcome) || !time.Now().Before(deadline(outcome, start, o.Timeout))
	})
	for i, outcome := range outcomes {
		results[i] = Result{Deployment: o.Deployments[i], Reason: reasonOf(outcome), Summary: outcome.Summary()}
		if !converged(outcome) {
			results[i].Summary = "stopped waiting at the deadline so that the sync can end; " + outcome.Summary()
		}
	}
	return results
}

func converged(o live.Outcome) bool {
	if o.Scale != nil {
		return o.Scaled && o.Reason.Final()
	}
	return o.Missing() || o.Reason.Final() || needsCommit(o)
}

// needsCommit reports whether only another commit can let the pair drain, and waiting would delay that commit.
func needsCommit(o live.Outcome) bool {
	if o.Err != nil || len(o.Rollouts) == 0 {
		return false
	}
	// An invalid spec freezes the status, so Degraded counts even if that is not up to date.
	degraded := func(r *pair.Rollout) bool { return r.Status.Phase == "Degraded" }
	return o.Desired() == 0 || o.FirstRollout(degraded) != nil
}

// deadline counts from "blocked since" if that is earlier than the hook's start, so that a lasting
// block costs only the first sync its whole wait.
func deadline(o live.Outcome, start time.Time, timeout time.Duration) time.Time {
	own := start.Add(timeout)
	if o.Deployment == nil {
		return own
	}
	block := core.Condition(o.Deployment, pair.ConditionDrainBlocked)
	if block == nil || block.LastTransitionTime.After(start) {
		return own
	}
	inherited := block.LastTransitionTime.Add(timeout)
	// After a stale status or an error nothing has been tried, and the block may have ended.
	freshBy := start.Add(min(timeout, live.FreshStatusWait))
	if (o.Reason == core.StatusStale || o.Err != nil) && freshBy.After(inherited) {
		return freshBy
	}
	return inherited
}
