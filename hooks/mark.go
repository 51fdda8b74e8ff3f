package hooks

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// giveMark makes the label that the claim has set Argo CD's own, as if a sync had applied it. An apply
// removes only what is the applier's alone, so the label would otherwise survive a revert, and the
// ignore rule would hide the Deployment's count from git for good.
func (a argoWrites) giveMark(ctx context.Context, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		d, err := a.deployments.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit, needed := markGiven(d.ObjectMeta)
		if !needed {
			return nil
		}
		patch, err := json.Marshal(map[string]markEdit{"metadata": edit})
		if err != nil {
			return err
		}
		_, err = a.deployments.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: pair.FieldManager})
		return err
	})
}

// markEdit is a merge patch of an object's metadata.
type markEdit struct {
	ResourceVersion string                      `json:"resourceVersion"`
	Annotations     map[string]string           `json:"annotations,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields"`
}

// markGiven moves the label from standdown's fields to those of Argo CD's server-side apply, and
// adds it to the record of a client-side one. There is nothing to do unless standdown owns it.
func markGiven(meta metav1.ObjectMeta) (edit markEdit, needed bool) {
	mark := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "labels", pair.LabelMode))
	edit = markEdit{ResourceVersion: meta.ResourceVersion, ManagedFields: slices.Clone(meta.ManagedFields)}
	for i, entry := range edit.ManagedFields {
		if entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		fields := &fieldpath.Set{}
		if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.Raw)); err != nil {
			continue
		}
		switch {
		case entry.Manager == pair.FieldManager && !fields.Intersection(mark).Empty():
			fields, needed = fields.Difference(mark), true
		case entry.Manager == ownership.ArgoCDApply && ownership.IsApply(entry):
			fields = fields.Union(mark)
		default:
			continue
		}
		// A set that was just decoded always encodes.
		raw, _ := fields.ToJSON()
		edit.ManagedFields[i].FieldsV1 = &metav1.FieldsV1{Raw: raw}
	}
	if lastApplied, ok := withMark(meta.Annotations[corev1.LastAppliedConfigAnnotation]); ok {
		edit.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: lastApplied}
	}
	return edit, needed
}

// withMark adds the label to the record of a client-side apply, unless there is none or it cannot be read.
func withMark(lastApplied string) (string, bool) {
	var applied map[string]any
	err := utiljson.Unmarshal([]byte(lastApplied), &applied)
	if err != nil || applied == nil {
		return "", false
	}
	if err := unstructured.SetNestedField(applied, pair.ModeMark, "metadata", "labels", pair.LabelMode); err != nil {
		return "", false
	}
	// What was just decoded always encodes.
	text, _ := json.Marshal(applied)
	return string(text) + "\n", true
}
