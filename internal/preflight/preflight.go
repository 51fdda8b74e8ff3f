// Package preflight predicts what the next apply does to a Deployment's count. It is pure.
package preflight

import (
	"encoding/json"
	"fmt"

	"github.com/argoproj/gitops-engine/pkg/diff"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
)

// defaultCount is what the API server makes of a missing count.
const defaultCount = 1

// Target is a managed Deployment of a render.
type Target struct {
	Namespace, Name string
	// Declared is the count that the render still has, if any.
	Declared *int32
}

// Targets lists the managed Deployments in rendered manifests.
func Targets(rendered []byte, namespace string) ([]Target, error) {
	_, all, err := manifest.Parse([]manifest.File{{Name: "the render", Data: rendered}}, func(o *manifest.Object, n manifest.Node) (*Target, error) {
		if pair.Group(o.APIVersion) != pair.GroupApps || o.Kind != "Deployment" || n.Get("metadata", "labels", pair.LabelManaged).Text() != "true" {
			return nil, nil
		}
		target := &Target{Namespace: o.Namespace, Name: o.Name}
		if target.Namespace == "" {
			target.Namespace = namespace
		}
		if count, ok := n.Get("spec", "replicas").Count(); ok {
			target.Declared = new(int32(count))
		}
		return target, nil
	})
	var targets []Target
	for _, target := range all {
		if target != nil {
			targets = append(targets, *target)
		}
	}
	return targets, err
}

// Prediction is a Deployment's count now and after the next apply.
type Prediction struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Apply
	// Now is nil for a Deployment that does not exist yet.
	Now          *int32 `json:"now"`
	WithoutClaim int32  `json:"withoutClaim"`
	WithClaim    int32  `json:"withClaim"`

	declared bool
}

// Shrinks reports whether the apply would take pods away as things are.
func (p Prediction) Shrinks() bool { return p.Now != nil && p.WithoutClaim < *p.Now }

// Advice says what to do about a count that the apply would change, if there is anything to do.
func (p Prediction) Advice() string {
	if p.Now == nil || p.WithoutClaim == *p.Now {
		return ""
	}
	change := fmt.Sprintf("the apply would take it from %d to %d", *p.Now, p.WithoutClaim)
	const otherWays = "install the guard, use mode mark, or strip only once the Rollout serves"
	switch {
	case p.WithClaim == *p.Now:
		return fmt.Sprintf("%s; first run: standdown claim %s --namespace %s", change, p.Name, p.Namespace)
	case p.declared:
		return change + ", which is the count that the render declares"
	case p.Kind == Helm3:
		return fmt.Sprintf("%s, and a claim does not help with a Helm release that is applied client-side; %s", change, otherWays)
	default:
		return fmt.Sprintf("%s, and a claim does not help with %s; %s", change, p.Kind, otherWays)
	}
}

// Predict says what applying the target does to live, which is nil if there is none. What asked leaves
// empty is taken from how live was last applied.
func Predict(target Target, live *appsv1.Deployment, asked Apply) (Prediction, error) {
	p := Prediction{Namespace: target.Namespace, Name: target.Name, Apply: asked.withDefaultsFrom(live), declared: target.Declared != nil}
	if live == nil {
		p.WithoutClaim, p.WithClaim = orDefault(target.Declared), orDefault(target.Declared)
		return p, nil
	}
	p.Now = live.Spec.Replicas
	var err error
	p.WithoutClaim, err = p.countAfter(live, target.Declared)
	if err == nil {
		p.WithClaim, err = p.countAfter(claimed(live), target.Declared)
	}
	if err != nil {
		return p, fmt.Errorf("predict the count of Deployment %s/%s: %w", p.Namespace, p.Name, err)
	}
	return p, nil
}

func orDefault(count *int32) int32 {
	if count == nil {
		return defaultCount
	}
	return *count
}

// claimed returns a Deployment as a claim would leave it.
func claimed(live *appsv1.Deployment) *appsv1.Deployment {
	d := live.DeepCopy()
	steps := core.PlanClaim(live, false)
	if steps.Apply {
		d.ManagedFields = append(d.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: pair.FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: appsv1.SchemeGroupVersion.String(),
			FieldsType: "FieldsV1", FieldsV1: ownership.OnlyReplicas,
		})
	}
	if steps.LastApplied != "" {
		d.Annotations[corev1.LastAppliedConfigAnnotation] = steps.LastApplied
	}
	return d
}

func (a Apply) countAfter(live *appsv1.Deployment, declared *int32) (int32, error) {
	var result *diff.DiffResult
	var err error
	switch a.Kind {
	case Replace:
		return orDefault(declared), nil
	case ServerSide:
		result, err = serverSide(live, declared, a.Manager)
	default:
		result, err = a.clientSide(live, declared)
	}
	if err != nil {
		return 0, err
	}
	after, err := countIn(result.PredictedLive)
	return orDefault(after), err
}

func (a Apply) clientSide(live *appsv1.Deployment, declared *int32) (*diff.DiffResult, error) {
	before, err := a.declaredBefore(live)
	if err != nil {
		return nil, err
	}
	return diff.ThreeWayDiff(countOnly(before), countOnly(declared), countOnly(live.Spec.Replicas))
}

func serverSide(live *appsv1.Deployment, declared *int32, manager string) (*diff.DiffResult, error) {
	// kubectl and Argo CD give the fields of whoever applied client-side to the new applier.
	lastApplied := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation))
	clientSide := sets.New[string]()
	for _, entry := range csaupgrade.FindFieldsOwners(live.ManagedFields, metav1.ManagedFieldsOperationUpdate, lastApplied) {
		clientSide.Insert(entry.Manager)
	}
	// Helm passes on its own fields instead, when a Helm release turns to server-side apply.
	if manager == helmManager(live) {
		clientSide = sets.New(manager)
	}
	now := countOnly(live.Spec.Replicas)
	now.SetManagedFields(live.ManagedFields)
	if err := csaupgrade.UpgradeManagedFields(now, clientSide, manager); err != nil {
		return nil, err
	}
	return diff.StructuredMergeDiff(countOnly(declared), now, nil, manager)
}

// declaredBefore returns the count in what a client-side apply takes for the previous manifest.
func (a Apply) declaredBefore(live *appsv1.Deployment) (*int32, error) {
	if a.Kind == Helm3 {
		// Helm keeps that in the Helm release's Secret, where a claim does not reach. The record of a
		// stripped count shows that the manifest there has no count. Otherwise assume that it has.
		_, stripped := live.Annotations[pair.AnnotationDeclaredReplicas]
		if stripped && live.Labels[pair.LabelMode] != pair.ModeMark {
			return nil, nil
		}
		return live.Spec.Replicas, nil
	}
	lastApplied := live.Annotations[corev1.LastAppliedConfigAnnotation]
	if lastApplied == "" {
		return nil, nil
	}
	count, err := countIn([]byte(lastApplied))
	if err != nil {
		return nil, fmt.Errorf("the annotation %s is unreadable, so a client-side apply would fail: %w", corev1.LastAppliedConfigAnnotation, err)
	}
	return count, nil
}

// countOnly leaves out every other field: none bears on the count, and the diff would need the cluster's schema for them.
func countOnly(count *int32) *unstructured.Unstructured {
	spec := map[string]any{}
	if count != nil {
		spec["replicas"] = int64(*count)
	}
	u := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	u.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	return u
}

func countIn(deployment []byte) (*int32, error) {
	var d struct {
		Spec struct {
			Replicas *int32 `json:"replicas"`
		} `json:"spec"`
	}
	err := json.Unmarshal(deployment, &d)
	return d.Spec.Replicas, err
}
