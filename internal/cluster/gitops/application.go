package gitops

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/argocd"
)

// Application is an Application in a cluster, with what its last sync shows of standdown's hooks.
type Application struct{ argocd.Application }

func isOurHook(r argocd.SyncedResource) bool {
	return r.Kind == "Job" && r.HookType != "" && strings.HasPrefix(r.Name, "standdown-")
}

func turnsHooksOff(p argocd.Parameter) bool { return p.Name == "hooks" && p.String == "never" }

// RunsHooks reports whether a full sync runs standdown's hooks. They are not among an Application's resources,
// so only the last sync shows them, and only if it was a full one.
func (a *Application) RunsHooks() Answer {
	plugin := false
	for _, s := range a.Spec.AllSources() {
		if s.Plugin == nil || s.Plugin.Name != "standdown" {
			continue
		}
		if slices.ContainsFunc(s.Plugin.Parameters, turnsHooksOff) {
			return No
		}
		plugin = true
	}
	last := a.Status.OperationState
	switch {
	case slices.ContainsFunc(last.SyncResult.Resources, isOurHook):
		return Yes
	case last.Phase == "Succeeded" && len(last.Operation.Sync.Resources) == 0 && last.Operation.Sync.SyncStrategy.Apply == nil:
		return No
	case plugin:
		return Yes
	default:
		return Unknown
	}
}

// SentGitsCounts reports whether the last sync is known to have applied git's counts, and not live ones.
func (a *Application) SentGitsCounts() bool {
	last := a.Status.OperationState
	return last.Phase != "" && !slices.Contains(last.Operation.Sync.SyncOptions, argocd.RespectIgnoreDifferences)
}

// RunningHook returns the Job of standdown's that a sync is waiting for, if it is, and when that sync began.
func (a *Application) RunningHook() (job argocd.Resource, since metav1.Time, running bool) {
	last := a.Status.OperationState
	i := slices.IndexFunc(last.SyncResult.Resources, func(r argocd.SyncedResource) bool { return isOurHook(r) && r.HookPhase == "Running" })
	if i < 0 || last.Phase != "Running" {
		return job, since, false
	}
	return last.SyncResult.Resources[i].Resource, last.StartedAt, true
}
