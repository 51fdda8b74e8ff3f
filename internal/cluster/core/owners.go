package core

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/standdown/standdown/internal/pair"
)

// Argo CD's field managers.
const (
	managerArgoApply   = "argocd-controller"
	managerArgoReplace = "argocd-application-controller"
)

// UnknownWriter stands for the writer of a field that nobody owns, such as a count that was
// scaled to 0 through the scale subresource.
const UnknownWriter = "an unknown writer"

// OnlyReplicas is the fields of an entry that owns spec.replicas and nothing else. It is shared: do not change it.
var OnlyReplicas = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:replicas":{}}}`)}

// Owners returns the entries of managedFields that own spec.replicas.
func Owners(o metav1.Object) []metav1.ManagedFieldsEntry {
	return OwnersOf(o, "spec", "replicas")
}

// Writer names the manager that gave spec.replicas its value.
func Writer(o metav1.Object) string { return WriterOf(o, "spec", "replicas") }

// WriterOf names the manager that gave a field, or something below it, its value.
func WriterOf(o metav1.Object, path ...string) string {
	if entry, ok := writerEntry(OwnersOf(o, path...)); ok {
		return entry.Manager
	}
	return UnknownWriter
}

// writerEntry picks the owner that changed the value. An update owns only what it changed, while an
// apply, the claim among them, also shares what it found.
func writerEntry(owners []metav1.ManagedFieldsEntry) (metav1.ManagedFieldsEntry, bool) {
	for _, match := range []func(metav1.ManagedFieldsEntry) bool{
		func(e metav1.ManagedFieldsEntry) bool { return e.Operation == metav1.ManagedFieldsOperationUpdate },
		func(e metav1.ManagedFieldsEntry) bool { return !isClaim(e) },
	} {
		if i := slices.IndexFunc(owners, match); i >= 0 {
			return owners[i], true
		}
	}
	return metav1.ManagedFieldsEntry{}, false
}

func isClaim(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == pair.FieldManager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

// OwnersOf returns the entries of managedFields that own a field, or something below it.
func OwnersOf(o metav1.Object, path ...string) (owners []metav1.ManagedFieldsEntry) {
	for _, entry := range o.GetManagedFields() {
		if entry.Subresource != "status" && entry.FieldsV1 != nil && owns(entry.FieldsV1.Raw, path) {
			owners = append(owners, entry)
		}
	}
	return owners
}

func owns(fields []byte, path []string) bool {
	set := &fieldpath.Set{}
	// The API server discards managedFields that it cannot read, so such an entry owns nothing.
	if set.FromJSON(bytes.NewReader(fields)) != nil {
		return false
	}
	last := len(path) - 1
	for _, name := range path[:last] {
		set = set.WithPrefix(fieldpath.PathElement{FieldName: &name})
	}
	leaf := fieldpath.PathElement{FieldName: &path[last]}
	return set.Members.Has(leaf) || !set.WithPrefix(leaf).Empty()
}
