package core

import (
	"bytes"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/standdown/standdown/internal/pair"
)

// UnknownWriter stands for the writer of a field that nobody owns, such as a count that was
// scaled to 0 through the scale subresource.
const UnknownWriter = "an unknown writer"

// OnlyReplicas is the fields of an entry that owns spec.replicas and nothing else. It is shared: do not change it.
var OnlyReplicas = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:replicas":{}}}`)}

var replicasPath = []string{"spec", "replicas"}

// Owners returns the entries of managedFields that own spec.replicas.
func Owners(o metav1.Object) []metav1.ManagedFieldsEntry {
	return OwnersOf(o, replicasPath...)
}

// Writer names the manager that gave spec.replicas its value.
func Writer(o metav1.Object) string { return WriterOf(o, replicasPath...) }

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

// OwnersOf returns the entries of managedFields that own a field, or something below it.
func OwnersOf(o metav1.Object, path ...string) (owners []metav1.ManagedFieldsEntry) {
	for _, entry := range o.GetManagedFields() {
		if entry.Subresource != "status" && owns(entry, path) {
			owners = append(owners, entry)
		}
	}
	return owners
}

// fieldsOf takes an entry that cannot be read for an empty one, as the API server does.
func fieldsOf(e metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := &fieldpath.Set{}
	if e.FieldsV1 == nil || set.FromJSON(bytes.NewReader(e.FieldsV1.Raw)) != nil {
		return &fieldpath.Set{}
	}
	return set
}

func owns(e metav1.ManagedFieldsEntry, path []string) bool {
	last := len(path) - 1
	// Most entries do not mention the field, and looking is far cheaper than parsing.
	if e.FieldsV1 == nil || !bytes.Contains(e.FieldsV1.Raw, []byte(`"f:`+path[last]+`"`)) {
		return false
	}
	// That is all that a cache holds.
	if bytes.Equal(e.FieldsV1.Raw, OnlyReplicas.Raw) && slices.Equal(path, replicasPath) {
		return true
	}
	set := fieldsOf(e)
	for _, name := range path[:last] {
		set = set.WithPrefix(fieldpath.PathElement{FieldName: &name})
	}
	leaf := fieldpath.PathElement{FieldName: &path[last]}
	return set.Members.Has(leaf) || !set.WithPrefix(leaf).Empty()
}

// drainEntry is the entry that a drain leaves, which the Deployment may have already.
func drainEntry(d *appsv1.Deployment, now time.Time) metav1.ManagedFieldsEntry {
	if i := slices.IndexFunc(d.ManagedFields, isDrain); i >= 0 {
		return d.ManagedFields[i]
	}
	return metav1.ManagedFieldsEntry{
		Manager: pair.FieldManager, Operation: metav1.ManagedFieldsOperationApply, Subresource: "scale",
		APIVersion: "apps/v1", FieldsType: "FieldsV1", Time: &metav1.Time{Time: now},
	}
}

// withOwners returns managedFields in which spec.replicas belongs to these managers and no other.
func withOwners(entries, owners []metav1.ManagedFieldsEntry) (edited []metav1.ManagedFieldsEntry) {
	among := func(list []metav1.ManagedFieldsEntry, e metav1.ManagedFieldsEntry) bool {
		return slices.ContainsFunc(list, func(o metav1.ManagedFieldsEntry) bool {
			return o.Manager == e.Manager && o.Operation == e.Operation && o.Subresource == e.Subresource
		})
	}
	replicas := fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "replicas"))
	for _, e := range entries {
		if wanted := among(owners, e); wanted != owns(e, replicasPath) {
			set := fieldsOf(e).Difference(replicas)
			if wanted {
				set = set.Union(replicas)
			}
			if set.Empty() {
				continue
			}
			// A set that was just decoded always encodes.
			raw, _ := set.ToJSON()
			e.FieldsV1 = &metav1.FieldsV1{Raw: raw}
		}
		edited = append(edited, e)
	}
	for _, e := range owners {
		if !among(edited, e) {
			e.FieldsV1 = OnlyReplicas
			edited = append(edited, e)
		}
	}
	return edited
}
