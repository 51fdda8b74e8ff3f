package core

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// Ask is a count that a manifest gave the Deployment. Its JSON is a stored format.
type Ask struct {
	Replicas int32     `json:"replicas"`
	Writer   string    `json:"writer"`
	At       time.Time `json:"at"`
}

func (a Ask) equal(b Ask) bool {
	return a.Replicas == b.Replicas && a.Writer == b.Writer && a.At.Equal(b.At)
}

// heldAsk returns the last raise that the guard held. The guard notes it in an annotation because
// that is part of the write itself: a write to the status would make the writer's own conflict.
func heldAsk(d *appsv1.Deployment) Ask {
	var a Ask
	if json.Unmarshal([]byte(d.Annotations[pair.AnnotationHeldReplicas]), &a) != nil {
		return Ask{}
	}
	return a
}

// asks returns the latest count that a manifest asked for, and what Standby has to keep of that.
// Both are zero if a later manifest has said otherwise.
func (s Snapshot) asks(recorded Ask) (latest, keep Ask) {
	keep = recorded
	w, owned := writerEntry(Owners(s.Deployment))
	running := owned && s.Replicas() > 0 && w.Subresource == "" && writesManifests(w.Manager) && w.Time != nil
	if running {
		keep = Ask{Replicas: s.Replicas(), Writer: w.Manager, At: w.Time.UTC()}
	}
	latest = keep
	if held := heldAsk(s.Deployment); !running && held.Replicas > 0 && !held.At.Before(keep.At) {
		latest, keep = held, Ask{}
	}
	declared, stripped := strippedCount(s.Deployment)
	if s.appliedZero() || (stripped && declared != latest.Replicas) {
		return Ask{}, Ask{}
	}
	return latest, keep
}

// appliedZero reports whether the last apply said 0. The guard takes the field from Argo CD when it
// holds a count, so a share in the 0 comes from a later apply.
func (s Snapshot) appliedZero() bool {
	count, has := LastAppliedCount(s.Deployment)
	return s.Replicas() == 0 && ((has && count == 0) || slices.ContainsFunc(Owners(s.Deployment), func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == managerArgoApply && e.Operation == metav1.ManagedFieldsOperationApply
	}))
}

// LastAppliedCount returns the count in the manifest of the last client-side apply.
func LastAppliedCount(d *appsv1.Deployment) (int32, bool) {
	var manifest struct {
		Spec struct{ Replicas *int32 }
	}
	if json.Unmarshal([]byte(d.Annotations[corev1.LastAppliedConfigAnnotation]), &manifest) != nil || manifest.Spec.Replicas == nil {
		return 0, false
	}
	return *manifest.Spec.Replicas, true
}

// strippedCount returns the count that a render took out of the manifest.
func strippedCount(d *appsv1.Deployment) (int32, bool) {
	count, err := strconv.ParseInt(d.Annotations[pair.AnnotationDeclaredReplicas], 10, 32)
	return int32(count), err == nil && count >= 0
}

func labelledManaged(o metav1.Object) bool { return o.GetLabels()[pair.LabelManaged] == "true" }

// renderedStripped reports whether the Deployment's manifest went through a render in strip mode.
func renderedStripped(d *appsv1.Deployment) bool { return labelledManaged(d) && !marked(d) }
