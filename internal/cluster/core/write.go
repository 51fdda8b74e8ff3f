package core

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

const annotationDeploymentRevision = "deployment.kubernetes.io/revision"

// Write is a creation or an update of a Deployment that has not been stored yet.
type Write struct {
	// Live is nil for a creation.
	Live, Incoming *appsv1.Deployment
	// Manager is the field manager that the request names, if it names one.
	Manager string
	DryRun  bool
}

// Creates reports whether the Deployment does not exist yet.
func (w Write) Creates() bool { return w.Live == nil }

// Writer names who gives the count its new value. A replace and Argo Rollouts name no manager in the
// request, and a count that falls back to its default has no owner.
func (w Write) Writer() string {
	writer := ownership.Writer(w.Incoming)
	if writer != ownership.UnknownWriter || w.Manager == "" {
		return writer
	}
	return w.Manager
}

// tool names who makes a write that leaves the count as it is. Argo CD's replace names no manager, and
// is known by what it leaves of the annotations: not the one that the Deployment controller keeps there.
func (w Write) tool() string {
	last, _ := ownership.LastDeploy(w.Incoming)
	_, hasRevision := w.Incoming.Annotations[annotationDeploymentRevision]
	if w.Manager == "" && last.Manager == ownership.ArgoCDReplace && !hasRevision {
		return last.Manager
	}
	return w.Manager
}

func (w Write) byArgoRollouts() bool { return !w.Creates() && w.Writer() == pair.RolloutsFieldManager }
func (w Write) byDeployTool() bool   { return ownership.IsDeployTool(w.Incoming, w.Writer()) }

func (w Write) to() int32 { return *w.Incoming.Spec.Replicas }

func (w Write) from() int32 {
	if w.Creates() {
		return 0
	}
	return *w.Live.Spec.Replicas
}

// Raises reports whether the write asks for more pods.
func (w Write) Raises() bool { return w.to() > w.from() }

// DependsOnRollouts reports whether judging this write needs the Rollouts as they are now.
func (w Write) DependsOnRollouts() bool {
	return w.from() != w.to() && !w.resetsToDefault() && (w.from() == 0 || w.byArgoRollouts())
}

// Subject is the Deployment that the write is judged by: the live one, under the labels and
// annotations that it is about to get. One that is being created counts as being at 0, with no record.
func (w Write) Subject() *appsv1.Deployment {
	if w.Creates() {
		d := *w.Incoming
		d.Spec.Replicas, d.ManagedFields, d.Status = new(int32(0)), nil, appsv1.DeploymentStatus{}
		return &d
	}
	d := *w.Live
	d.Labels, d.Annotations = w.Incoming.Labels, w.Incoming.Annotations
	return &d
}

// resetsToDefault reports whether the count becomes 1 only because a render took it out of the manifest.
func (w Write) resetsToDefault() bool {
	applied, _ := LastAppliedCount(w.Incoming)
	stated := applied == 1 || ownership.OwnedBy(w.Incoming, ownership.IsApply)
	return !w.Creates() && w.to() == 1 && renderedStripped(w.Incoming) && !stated && !w.byArgoRollouts()
}
