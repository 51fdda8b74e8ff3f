package core

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// renewAfter spares a writer that repeats itself a new generation of the Deployment each time.
const renewAfter = time.Minute

// Write is an update of a Deployment that has not been stored yet.
type Write struct {
	Live, Incoming *appsv1.Deployment
	// Manager is the field manager that the request names, if it names one.
	Manager string
	DryRun  bool
}

// Writer names who gives the count its new value. A replace and Argo Rollouts name no manager in the
// request, and a count that falls back to its default has no owner.
func (w Write) Writer() string {
	if writer := Writer(w.Incoming); writer != UnknownWriter || w.Manager == "" {
		return writer
	}
	return w.Manager
}

func (w Write) from() int32 { return *w.Live.Spec.Replicas }
func (w Write) to() int32   { return *w.Incoming.Spec.Replicas }

// DependsOnRollouts reports whether the verdict on the write can.
func (w Write) DependsOnRollouts() bool {
	return w.from() != w.to() && !w.resetsToDefault() && (w.from() == 0 || w.Writer() == pair.RolloutsFieldManager)
}

// Subject is the Deployment that the write is judged by: the live one, under the labels and
// annotations that it is about to get.
func (w Write) Subject() *appsv1.Deployment {
	d := *w.Live
	d.Labels, d.Annotations = w.Incoming.Labels, w.Incoming.Annotations
	return &d
}

// resetsToDefault reports whether the count becomes 1 only because a render took it out of the manifest.
func (w Write) resetsToDefault() bool {
	applied, _ := LastAppliedCount(w.Incoming)
	stated := applied == 1 || slices.ContainsFunc(Owners(w.Incoming), func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply
	})
	return w.to() == 1 && renderedStripped(w.Incoming) && !stated && w.Writer() != pair.RolloutsFieldManager
}

// Verdict is what the guard makes of a write.
type Verdict struct {
	// Reason says why the live count is kept, and Warning says so to the writer. Both are empty if it is not.
	Reason  Reason
	Warning string
	// Stored is the Deployment to store. It can differ from the incoming one in its count, its
	// annotations and its field managers.
	Stored *appsv1.Deployment
}

// Admit judges a write by the snapshot of its Subject. It asks for facts and not for Decide's
// reason, because Argo Rollouts scales before it writes its status.
func Admit(s Snapshot, w Write, now time.Time) Verdict {
	stored := *w.Incoming
	stored.Annotations = maps.Clone(stored.Annotations)
	v := Verdict{Stored: &stored}
	writer := w.Writer()
	var why string
	if v.Reason, why = s.reasonToKeep(w, now); v.Reason == "" {
		w.pass(&stored)
		return v
	}

	stored.Spec.Replicas = w.Live.Spec.Replicas
	v.Warning = fmt.Sprintf("standdown kept spec.replicas at %d, not %d: %s. To set it anyway, annotate the Deployment %s=true and use kubectl scale.",
		w.from(), w.to(), why, pair.AnnotationHold)
	switch {
	case writer == pair.RolloutsFieldManager:
		// It changes nothing but the count, and tries on every reconcile, so nothing at all may be stored.
		stored.ManagedFields = w.Live.ManagedFields
		return v
	case v.Reason == CountStripped || v.Reason == Restored:
		stored.ManagedFields = withOwners(stored.ManagedFields, Owners(w.Live))
		return v
	case isArgoCD(writer):
		stored.ManagedFields = withOwners(stored.ManagedFields, []metav1.ManagedFieldsEntry{drainEntry(w.Live, now)})
	default:
		// The writer keeps the field: an apply that does not force would conflict with any other owner.
	}
	if writesManifests(writer) {
		w.remember(&stored, Ask{Replicas: w.to(), Writer: writer, At: now.UTC().Truncate(time.Second)})
	}
	return v
}

func (s Snapshot) reasonToKeep(w Write, now time.Time) (Reason, string) {
	switch {
	case w.from() == w.to():
		return "", ""
	case w.resetsToDefault():
		return CountStripped, "the manifest has no count, and 1 is only the default"
	case s.isOldZero(w, now):
		return Restored, "its Rollouts have just gone, and this sync may have read the 0 before that; if git says 0, sync again"
	case len(s.Rollouts) == 0 || s.onHold():
		return "", ""
	case w.Writer() == pair.RolloutsFieldManager && w.to() < w.from():
		return s.reasonToRefuseArgoRollouts()
	case w.from() > 0 || !s.managed() || s.handingBack() != "":
		return "", ""
	case s.Desired() == 0 && s.scaledToZero():
		return Drained, "an autoscaler has scaled " + s.rolloutNames() + " to zero, and will wake it"
	case s.Desired() > 0 && s.Available() > 0 && (s.tookOver() || s.Available() >= s.Desired()):
		return Drained, "its pods run in " + s.rolloutNames()
	default:
		return "", ""
	}
}

func (s Snapshot) reasonToRefuseArgoRollouts() (Reason, string) {
	switch {
	case s.FirstRollout(func(r *pair.Rollout) bool { return pair.Drains(r.Spec.WorkloadRef.ScaleDown) }) == nil:
		// Its reconcile began before the Rollout was changed.
		return Unmanaged, "no Rollout asks for a drain any more"
	case !s.managed():
		return "", ""
	case s.handingBack() != "":
		return HandingBack, s.handingBack()
	case s.Desired() == 0:
		return RolloutEmpty, "no pod is wanted of " + s.rolloutNames()
	case s.tooSmall() || s.stepping():
		return RolloutTooSmall, fmt.Sprintf("%d pods are available, and the count of %s is %d", s.serving(), s.rolloutNames(), s.Desired())
	default:
		return "", ""
	}
}

// pass clears what no longer holds once a write is stored as it is.
func (w Write) pass(stored *appsv1.Deployment) {
	if w.from() != w.to() && writesManifests(w.Writer()) {
		delete(stored.Annotations, pair.AnnotationHeldReplicas)
	}
	// A claim that outlived its app's use of the plugin would hide the count from Argo CD for good.
	if labelledManaged(w.Live) && !labelledManaged(w.Incoming) {
		owners := Owners(stored)
		if others := slices.DeleteFunc(slices.Clone(owners), isClaim); len(others) < len(owners) {
			stored.ManagedFields = withOwners(stored.ManagedFields, others)
		}
	}
}

// remember notes the count that was held. A dry run may be a diff, which has to come out empty until
// the count in git changes, so it never brings a new time.
func (w Write) remember(stored *appsv1.Deployment, ask Ask) {
	last := heldAsk(w.Live)
	switch {
	case w.DryRun && last.Replicas == 0:
		return
	case w.DryRun:
		ask.Writer, ask.At = last.Writer, last.At
	case ask.Replicas == last.Replicas && ask.Writer == last.Writer && ask.At.Sub(last.At) < renewAfter:
		ask.At = last.At
	}
	// A struct of a number, a string and a time always encodes.
	note, _ := json.Marshal(ask)
	metav1.SetMetaDataAnnotation(&stored.ObjectMeta, pair.AnnotationHeldReplicas, string(note))
}
