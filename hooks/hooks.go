// Package hooks is what the PreSync and PostSync Jobs do.
package hooks

import (
	"time"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
)

// Options say what a hook works on.
type Options struct {
	// Namespace holds the Deployments.
	Namespace string
	// Deployments are the names of the managed Deployments.
	Deployments []string
	// Marked are those of them whose count stays in the manifest. Only PreSync reads it.
	Marked []string
	// Timeout is how long PostSync waits for a pair before it lets the sync end.
	Timeout time.Duration
	// Job is the name of the Job that runs PreSync, if one does. How Argo CD created it shows
	// whether this sync replaces objects; without it, PreSync goes by the sync before.
	Job string
}

// Reason says why a hook left a Deployment as it did. It is one of the constants, or another of the
// reasons in the reference, such as "RolloutNotHealthy".
type Reason string

const (
	// Drained says that the Deployment is at 0 behind its Rollouts.
	Drained = Reason(core.Drained)
	// Missing says that the Deployment does not exist.
	Missing Reason = "Missing"
	// Claimed says that the count is safe, and that PreSync stopped there because of another Deployment.
	Claimed Reason = "Claimed"
	// ClaimRefused says that RBAC or an admission policy turned the claim down.
	ClaimRefused Reason = "ClaimRefused"
	// SyncsByReplace says that the sync would reset the count, whoever has claimed it.
	SyncsByReplace Reason = "SyncsByReplace"
	// Failed says that an error, such as no answer from the API server, kept the hook from its work.
	Failed Reason = "Failed"
)

// Result is what a hook did about one Deployment.
type Result struct {
	Deployment string
	// Summary says in one line what was done, or why not.
	Summary string
	// Unsafe says that the sync must not go on, because it could shrink this Deployment.
	Unsafe bool
	// Reason is the cause in Summary, for a program to switch on.
	Reason Reason
}

func reasonOf(o live.Outcome) Reason {
	switch {
	case o.Missing():
		return Missing
	case o.Err != nil && !o.Scaled:
		return Failed
	default:
		return Reason(o.Reason)
	}
}
