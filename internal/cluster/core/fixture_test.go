package core

import (
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// change alters a snapshot, so that each case says only how it differs from a doubled pair.
type change func(*Snapshot)

// doubled is a Deployment of 5 beside a Healthy Rollout of 5 on revision 2, with changes.
func doubled(changes ...change) Snapshot {
	s := Snapshot{Deployment: &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop", Generation: 7, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(5))},
		Status:     appsv1.DeploymentStatus{AvailableReplicas: 5, ObservedGeneration: 7},
	}}
	s.Deployment.ManagedFields = []metav1.ManagedFieldsEntry{owner("argocd-controller", metav1.ManagedFieldsOperationUpdate)}
	s.Rollouts = []pair.Rollout{healthyRollout("web")}
	for _, apply := range changes {
		apply(&s)
	}
	return s
}

func healthyRollout(name string) pair.Rollout {
	return pair.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID("uid-" + name), Generation: 3, Annotations: map[string]string{pair.AnnotationRevision: "2"}},
		Spec:       pair.RolloutSpec{Replicas: new(int32(5)), WorkloadRef: pair.WorkloadRef{ScaleDown: pair.Progressively}},
		Status:     pair.RolloutStatus{Phase: "Healthy", ObservedGeneration: "3", WorkloadObservedGeneration: "7", ReadyReplicas: 5, AvailableReplicas: 5},
	}
}

func owner(manager string, operation metav1.ManagedFieldsOperationType) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: operation, Time: &metav1.Time{Time: noon.Add(-time.Hour)},
		FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:replicas":{}}}`)},
	}
}

func at(replicas int32) change { return func(s *Snapshot) { s.Deployment.Spec.Replicas = &replicas } }

// running is a count whose pods are all available.
func running(replicas int32) change {
	return all(at(replicas), func(s *Snapshot) { s.Deployment.Status.AvailableReplicas = replicas })
}

// scaledBy is the entry of a write through /scale.
func scaledBy(manager string, when time.Time) metav1.ManagedFieldsEntry {
	e := owner(manager, metav1.ManagedFieldsOperationApply)
	e.Subresource, e.Time = "scale", &metav1.Time{Time: when}
	return e
}

// appliedAt dates Argo CD's last write, as a cache does: with an entry that owns no field.
func appliedAt(when time.Time) change {
	return func(s *Snapshot) {
		s.Deployment.ManagedFields = slices.DeleteFunc(slices.Clone(s.Deployment.ManagedFields), func(e metav1.ManagedFieldsEntry) bool { return e.FieldsV1 == nil })
		s.Deployment.ManagedFields = append(s.Deployment.ManagedFields, metav1.ManagedFieldsEntry{Manager: ownership.ArgoCDApply, Time: &metav1.Time{Time: when}})
	}
}

var rolloutReference = pair.Reference{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Name: "web"}

func hpaOnRollout(most int32, active bool) change {
	return func(s *Snapshot) {
		s.Autoscalers = append(s.Autoscalers, Autoscaler{Kind: KindHPA, Name: "load", Target: rolloutReference, Max: most, Active: active})
	}
}

func scaleOf(d Decision) int32 {
	if d.Scale == nil {
		return untouched
	}
	return *d.Scale
}

func annotated(key, value string) change {
	return func(s *Snapshot) { s.Deployment.Annotations[key] = value }
}

func wants(replicas int32) change {
	return func(s *Snapshot) { s.Rollouts[0].Spec.Replicas = &replicas }
}

func status(phase string, available int32) change {
	return func(s *Snapshot) {
		status := &s.Rollouts[0].Status
		status.Phase, status.ReadyReplicas, status.AvailableReplicas = phase, available, available
	}
}

func revision(n int) change {
	return func(s *Snapshot) { s.Rollouts[0].Annotations[pair.AnnotationRevision] = strconv.Itoa(n) }
}

func scaleDown(value string) change {
	return func(s *Snapshot) { s.Rollouts[0].Spec.WorkloadRef.ScaleDown = value }
}

func autoscaled(kind, target string) change {
	return func(s *Snapshot) {
		s.Autoscalers = append(s.Autoscalers, Autoscaler{Kind: kind, Name: "auto", Target: pair.Reference{Kind: target, Name: "web"}})
	}
}

// undone adds an undone drain for each age.
func undone(writer string, ages ...time.Duration) change {
	return func(s *Snapshot) {
		for _, age := range ages {
			s.Undone = append(s.Undone, Undo{Writer: writer, At: noon.Add(-age)})
		}
	}
}

// has adds a condition from an hour ago.
func has(kind string, status corev1.ConditionStatus, reason Reason, message string) change {
	return func(s *Snapshot) {
		then := metav1.NewTime(noon.Add(-time.Hour))
		s.Deployment.Status.Conditions = append(s.Deployment.Status.Conditions, appsv1.DeploymentCondition{
			Type: appsv1.DeploymentConditionType(kind), Status: status, Reason: string(reason), Message: message, LastTransitionTime: then, LastUpdateTime: then,
		})
	}
}

func all(changes ...change) change {
	return func(s *Snapshot) {
		for _, apply := range changes {
			apply(s)
		}
	}
}

// further adds a second Rollout, on its first revision.
func further(wanted, available int32) change {
	return func(s *Snapshot) {
		second := Snapshot{Rollouts: []pair.Rollout{healthyRollout("web-2")}}
		all(revision(1), wants(wanted), status("Progressing", available))(&second)
		s.Rollouts = append(s.Rollouts, second.Rollouts[0])
	}
}

func noRollouts(s *Snapshot) { s.Rollouts = nil }
func stale(s *Snapshot)      { s.Deployment.Generation++ }

var (
	// These two messages are a stored format: every later release has to read them.
	wasHandedOver = has(pair.ConditionHandedOver, corev1.ConditionTrue, Drained, "handed over to web (uid-web)")
	wasLowered    = has(pair.ConditionHandedOver, corev1.ConditionFalse, HandingOver, "being handed over to web (uid-web)")

	takingOver = all(revision(1), scaleDown(pair.Never), annotated(pair.AnnotationDrain, pair.Progressively))
	onHold     = annotated(pair.AnnotationHold, "yes")
	keda       = autoscaled(KindScaledObject, "")
)

func blockedBy(reason Reason) change {
	return has(pair.ConditionDrainBlocked, corev1.ConditionTrue, reason, "as recorded")
}

// write does to a Deployment what the API server does with a record.
func write(d *appsv1.Deployment, r ConditionChanges) {
	d.Status.Conditions = slices.DeleteFunc(d.Status.Conditions, func(old appsv1.DeploymentCondition) bool {
		return slices.Contains(r.Remove, string(old.Type)) || slices.ContainsFunc(r.Set, func(c appsv1.DeploymentCondition) bool { return c.Type == old.Type })
	})
	d.Status.Conditions = append(d.Status.Conditions, r.Set...)
}
