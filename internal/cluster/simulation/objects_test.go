package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

const (
	drainAnnotation = "standdown/drain"
	holdAnnotation  = "standdown/hold"
)

var beginning = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func clock(at time.Duration) time.Time       { return beginning.Add(at) }
func timestamp(at time.Duration) metav1.Time { return metav1.NewTime(clock(at)) }

// sinceBeginning rounds up to the model's whole seconds.
func sinceBeginning(t time.Time) time.Duration {
	return (t.Sub(beginning) + time.Second - 1).Truncate(time.Second)
}

func apiUID(uid int) types.UID { return types.UID("uid-" + strconv.Itoa(uid)) }

func podHash(template int) string {
	if template == 0 {
		return ""
	}
	return "release" + strconv.Itoa(template)
}

var fieldPaths = map[fields][]any{
	countField:       {"spec", "replicas"},
	selectorField:    {"spec", "selector"},
	templateField:    {"spec", "template", "spec", "containers"},
	scaleDownField:   {"spec", "workloadRef", "scaleDown"},
	drainField:       {"metadata", "annotations", drainAnnotation},
	holdField:        {"metadata", "annotations", holdAnnotation},
	lastAppliedField: {"metadata", "annotations", corev1.LastAppliedConfigAnnotation},
}

// encodedFields holds every set of fields as managedFields has it.
var encodedFields = sync.OnceValue(func() (encoded [2 * lastAppliedField]*metav1.FieldsV1) {
	for owned := range encoded {
		set := fieldpath.NewSet()
		for field, path := range fieldPaths {
			if fields(owned).has(field) {
				set.Insert(fieldpath.MakePathOrDie(path...))
			}
		}
		encoded[owned] = &metav1.FieldsV1{Raw: must(set.ToJSON())}
	}
	return encoded
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (es entries) api() (managed []metav1.ManagedFieldsEntry) {
	for _, e := range es {
		m := metav1.ManagedFieldsEntry{
			Manager: e.name, Operation: metav1.ManagedFieldsOperationUpdate,
			APIVersion: "apps/v1", FieldsType: "FieldsV1", FieldsV1: encodedFields()[e.owns],
		}
		if e.at != 0 {
			m.Time = new(timestamp(e.at))
		}
		if e.applies {
			m.Operation = metav1.ManagedFieldsOperationApply
		}
		if e.scales {
			m.Subresource = "scale"
		}
		managed = append(managed, m)
	}
	return managed
}

func entriesOf(managed []metav1.ManagedFieldsEntry) (es entries) {
	for _, m := range managed {
		e := entry{manager: manager{m.Manager, m.Operation == metav1.ManagedFieldsOperationApply, m.Subresource == "scale"}}
		if m.Time != nil {
			e.at = m.Time.Sub(beginning)
		}
		for field, path := range fieldPaths {
			if bytes.Contains(m.FieldsV1.Raw, fmt.Appendf(nil, `"f:%s"`, path[len(path)-1])) {
				e.owns |= field
			}
		}
		es = append(es, e)
	}
	return es
}

func (o object) meta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace: "shop", Name: o.name, Generation: o.generation,
		Annotations: maps.Clone(o.notes), ManagedFields: o.entries.api(),
	}
	if o.uid != 0 {
		meta.UID, meta.CreationTimestamp = apiUID(o.uid), timestamp(o.created)
	}
	annotate := func(key, value string) {
		if value != "" {
			metav1.SetMetaDataAnnotation(&meta, key, value)
		}
	}
	annotate(drainAnnotation, o.drain)
	annotate(holdAnnotation, o.hold)
	annotate(corev1.LastAppliedConfigAnnotation, o.lastApplied.json())
	return meta
}

func (c content) json() string {
	if c == nothing {
		return ""
	}
	var manifest struct {
		Spec struct {
			Replicas        *int32 `json:"replicas,omitempty"`
			MinReadySeconds int    `json:"minReadySeconds"`
		} `json:"spec"`
	}
	// Any field will do that makes one release's manifest differ from another's.
	manifest.Spec.MinReadySeconds = c.template
	if c.count != absent {
		manifest.Spec.Replicas = &c.count
	}
	return string(must(json.Marshal(manifest)))
}

var appLabels = map[string]string{"app": "web"}

func podTemplate(template int) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: appLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: podHash(template)}}},
	}
}

// apiDeployment returns the live Deployment, or with another object, what a write would make of it.
func (w *world) apiDeployment(o object) *appsv1.Deployment {
	api := &appsv1.Deployment{ObjectMeta: o.meta()}
	api.Spec = appsv1.DeploymentSpec{
		Replicas: &o.count, Selector: &metav1.LabelSelector{MatchLabels: appLabels}, Template: podTemplate(o.template),
		Strategy:                appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType},
		ProgressDeadlineSeconds: new(int32(progressDeadline.Seconds())),
	}
	d := w.deployment
	if d == nil {
		return api
	}
	api.Status = appsv1.DeploymentStatus{ObservedGeneration: d.status.observed, AvailableReplicas: d.status.available, Conditions: d.conditions}
	return api
}

// mutated returns an object with what a webhook may change of it.
func (o object) mutated(api *appsv1.Deployment) object {
	o.count, o.entries, o.notes = *api.Spec.Replicas, entriesOf(api.ManagedFields), maps.Clone(api.Annotations)
	for _, key := range []string{drainAnnotation, holdAnnotation, corev1.LastAppliedConfigAnnotation} {
		delete(o.notes, key)
	}
	return o
}
