package pair

import (
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Names that Argo Rollouts stores.
const (
	// AnnotationRevision numbers a Rollout's revisions.
	AnnotationRevision = "rollout.argoproj.io/revision"
	// AnnotationManagedBy names the Rollout that pins a Service, whose selector then has LabelPodHash.
	AnnotationManagedBy = "argo-rollouts.argoproj.io/managed-by-rollouts"
	LabelPodHash        = "rollouts-pod-template-hash"
	// AnnotationRolloutCount is the Rollout's count when it last scaled the ReplicaSet that has it.
	AnnotationRolloutCount = "rollout.argoproj.io/desired-replicas"
)

// Rollout is the part of an Argo Rollout that standdown reads. Sending one back in an update would
// erase the rest, so Rollouts are only ever patched.
type Rollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              RolloutSpec   `json:"spec"`
	Status            RolloutStatus `json:"status"`
}

// RolloutSpec is the part of a Rollout's spec that standdown reads.
type RolloutSpec struct {
	Replicas    *int32      `json:"replicas,omitempty"`
	WorkloadRef WorkloadRef `json:"workloadRef"`
	// ProgressDeadlineSeconds is 0 if the manifest leaves it out.
	ProgressDeadlineSeconds int32 `json:"progressDeadlineSeconds,omitempty"`
	// Strategy is kept whole, so that handback can print what it replaces.
	Strategy json.RawMessage `json:"strategy,omitempty"`
}

// WorkloadRef names the object whose pod template a Rollout borrows.
type WorkloadRef struct {
	Reference `json:",inline"`
	ScaleDown string `json:"scaleDown,omitempty"`
}

// RolloutStatus is the part of a Rollout's status that standdown reads.
type RolloutStatus struct {
	Phase                      string `json:"phase,omitempty"`
	Message                    string `json:"message,omitempty"`
	ObservedGeneration         string `json:"observedGeneration,omitempty"`
	WorkloadObservedGeneration string `json:"workloadObservedGeneration,omitempty"`
	ReadyReplicas              int32  `json:"readyReplicas,omitempty"`
	AvailableReplicas          int32  `json:"availableReplicas,omitempty"`
	StableRS                   string `json:"stableRS,omitempty"`
	CurrentPodHash             string `json:"currentPodHash,omitempty"`
	Abort                      bool   `json:"abort,omitempty"`

	BlueGreen BlueGreenStatus `json:"blueGreen,omitzero"`
	Canary    CanaryStatus    `json:"canary,omitzero"`
}

// Deployment returns the name of the Deployment that the Rollout pairs with, or "".
func (r *Rollout) Deployment() string {
	if !r.Spec.WorkloadRef.IsWorkloadDeployment() {
		return ""
	}
	return r.Spec.WorkloadRef.Name
}

// Desired is the number of pods that the Rollout wants. It never inherits the Deployment's count.
func (r *Rollout) Desired() int32 {
	if r.Spec.Replicas == nil {
		return 1
	}
	return *r.Spec.Replicas
}

// OnFirstRevision reports whether the Rollout is on revision 1, or too new to have a revision.
func (r *Rollout) OnFirstRevision() bool {
	revision := r.Annotations[AnnotationRevision]
	return revision == "" || revision == "1"
}

// DrainsItself reports whether Argo Rollouts scales the Deployment on every reconcile of this Rollout.
func (r *Rollout) DrainsItself() bool {
	return r.OnFirstRevision() && Drains(r.Spec.WorkloadRef.ScaleDown)
}

// Healthy reports the phase, which means something only while the status is Current.
func (r *Rollout) Healthy() bool { return r.Status.Phase == "Healthy" }

// Current reports whether the status describes the Rollout's spec and this generation of its Deployment.
func (r *Rollout) Current(deploymentGeneration int64) bool {
	return r.Status.ObservedGeneration == strconv.FormatInt(r.Generation, 10) &&
		r.Status.WorkloadObservedGeneration == strconv.FormatInt(deploymentGeneration, 10)
}

// MidRelease reports whether the Deployment's template is not the one that the Rollout has promoted.
func (r *Rollout) MidRelease() bool {
	return r.Status.StableRS != "" && r.Status.StableRS != r.Status.CurrentPodHash
}

// DestinationRule names the Istio DestinationRule whose subsets Argo Rollouts points at its own pods, or is "".
func (r *Rollout) DestinationRule() string {
	var strategy struct {
		Canary struct {
			TrafficRouting struct {
				Istio struct{ DestinationRule struct{ Name string } }
			}
		}
	}
	// The CRD's schema has checked these types, and a Rollout with no strategy names nothing.
	_ = json.Unmarshal(r.Spec.Strategy, &strategy)
	return strategy.Canary.TrafficRouting.Istio.DestinationRule.Name
}

// DeepCopyObject implements runtime.Object.
func (r *Rollout) DeepCopyObject() runtime.Object { return r.clone() }

func (r *Rollout) clone() *Rollout {
	c := *r
	r.DeepCopyInto(&c.ObjectMeta)
	c.Spec.Strategy = slices.Clone(r.Spec.Strategy)
	if r.Spec.Replicas != nil {
		c.Spec.Replicas = new(*r.Spec.Replicas)
	}
	return &c
}

// RolloutList is a list of Rollouts.
type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Rollout `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (l *RolloutList) DeepCopyObject() runtime.Object {
	c := *l
	l.DeepCopyInto(&c.ListMeta)
	c.Items = slices.Clone(l.Items)
	for i := range c.Items {
		c.Items[i] = *c.Items[i].clone()
	}
	return &c
}
