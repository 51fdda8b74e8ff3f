package gitops

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Application is the part of an Argo CD Application that standdown reads.
type Application struct {
	Metadata struct {
		Namespace, Name string
		Annotations     struct {
			SkipReconcile string `json:"argocd.argoproj.io/skip-reconcile"`
		}
	}
	Spec struct {
		Source            source
		Sources           []source
		IgnoreDifferences []rule
		SyncPolicy        struct {
			Automated *struct {
				Enabled  *bool
				SelfHeal bool
			}
			SyncOptions []string
		}
	}
	Status struct {
		ControllerNamespace string
		Resources           []ResourceStatus
		OperationState      operationState
	}
}

// Resource is an object of an Application's.
type Resource struct {
	Group, Kind, Namespace, Name string
}

// ResourceStatus says whether a Resource is Synced or OutOfSync.
type ResourceStatus struct {
	Resource
	Status string
}

type source struct {
	Plugin struct {
		Name       string
		Parameters []parameter
	}
}

type parameter struct{ Name, String string }

type operationState struct {
	Phase     string
	StartedAt metav1.Time
	Operation struct {
		Sync struct {
			Resources    []Resource
			SyncStrategy struct{ Apply json.RawMessage }
		}
	}
	SyncResult struct{ Resources []syncedResource }
}

type syncedResource struct {
	Resource
	HookType, HookPhase string
}

func (r syncedResource) isOurHook() bool {
	return r.Kind == "Job" && r.HookType != "" && strings.HasPrefix(r.Name, "standdown-")
}

// Home is the namespace of the Argo CD that runs the Application, where argocd-cm is.
func (a *Application) Home() string {
	return cmp.Or(a.Status.ControllerNamespace, a.Metadata.Namespace)
}

// statusOf returns nil for an object that is not the Application's.
func (a *Application) statusOf(object Resource) *ResourceStatus {
	if i := slices.IndexFunc(a.Status.Resources, func(r ResourceStatus) bool { return r.Resource == object }); i >= 0 {
		return &a.Status.Resources[i]
	}
	return nil
}

func (a *Application) selfHeals() bool {
	automated := a.Spec.SyncPolicy.Automated
	return automated != nil && automated.SelfHeal && (automated.Enabled == nil || *automated.Enabled) && a.Metadata.Annotations.SkipReconcile != "true"
}

func (a *Application) hasOption(option string) bool {
	return slices.Contains(a.Spec.SyncPolicy.SyncOptions, option)
}

// RunsHooks reports whether a full sync runs standdown's hooks. They are not among an Application's resources,
// so only the last sync shows them, and only if it was a full one.
func (a *Application) RunsHooks() Answer {
	plugin := false
	for _, s := range append([]source{a.Spec.Source}, a.Spec.Sources...) {
		if s.Plugin.Name != "standdown" {
			continue
		}
		if plugin = true; slices.Contains(s.Plugin.Parameters, parameter{"hooks", "never"}) {
			return No
		}
	}
	last := a.Status.OperationState
	switch {
	case slices.ContainsFunc(last.SyncResult.Resources, syncedResource.isOurHook):
		return Yes
	case last.Phase == "Succeeded" && len(last.Operation.Sync.Resources) == 0 && last.Operation.Sync.SyncStrategy.Apply == nil:
		return No
	case plugin:
		return Yes
	default:
		return Unknown
	}
}

// RunningHook returns the Job of standdown's that a sync is waiting for, if it is, and when that sync began.
func (a *Application) RunningHook() (job Resource, since metav1.Time, running bool) {
	last := a.Status.OperationState
	i := slices.IndexFunc(last.SyncResult.Resources, func(r syncedResource) bool { return r.isOurHook() && r.HookPhase == "Running" })
	if i < 0 || last.Phase != "Running" {
		return job, since, false
	}
	return last.SyncResult.Resources[i].Resource, last.StartedAt, true
}
