// Package ownership reads and edits managedFields: who gave an object's count its value, and who deploys the object.
package ownership

import (
	"bytes"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/standdown/standdown/internal/pair"
)

// Entry is one entry of managedFields.
type Entry = metav1.ManagedFieldsEntry

// UnknownWriter stands for the writer of a field that nobody owns, such as a count that was
// scaled to 0 through the scale subresource.
const UnknownWriter = "an unknown writer"

var replicasPath = []string{"spec", "replicas"}

// Owners returns the entries that own spec.replicas.
func Owners(o metav1.Object) []Entry {
	return OwnersOf(o, replicasPath...)
}

// OwnedBy reports whether an entry that owns spec.replicas matches.
func OwnedBy(o metav1.Object, match func(Entry) bool) bool {
	return slices.ContainsFunc(Owners(o), match)
}

// Writer names the manager that gave spec.replicas its value.
func Writer(o metav1.Object) string { return WriterOf(o, replicasPath...) }

// WriterOf names the manager that gave a field, or something below it, its value.
func WriterOf(o metav1.Object, path ...string) string {
	if entry, ok := writerAmong(OwnersOf(o, path...)); ok {
		return entry.Manager
	}
	return UnknownWriter
}

// WriterEntry returns the entry of the manager that gave spec.replicas its value.
func WriterEntry(o metav1.Object) (Entry, bool) { return writerAmong(Owners(o)) }

// writerAmong picks the owner that changed the value. An update owns only what it changed, while an
// apply, the claim among them, also shares what it found.
func writerAmong(owners []Entry) (Entry, bool) {
	for _, match := range []func(Entry) bool{
		func(e Entry) bool { return !IsApply(e) },
		func(e Entry) bool { return !IsClaim(e) },
	} {
		if i := slices.IndexFunc(owners, match); i >= 0 {
			return owners[i], true
		}
	}
	return Entry{}, false
}

// OwnersOf returns the entries that own a field, or something below it.
func OwnersOf(o metav1.Object, path ...string) (owners []Entry) {
	for _, entry := range o.GetManagedFields() {
		if entry.Subresource != "status" && owns(entry, path) {
			owners = append(owners, entry)
		}
	}
	return owners
}

// TimeOf is when an entry's manager last changed the object, or zero. An update through /scale has no time.
func TimeOf(e Entry) time.Time {
	if e.Time == nil {
		return time.Time{}
	}
	return e.Time.UTC()
}

// fieldsOf takes an entry that cannot be read for an empty one, as the API server does.
func fieldsOf(e Entry) *fieldpath.Set {
	set := &fieldpath.Set{}
	if e.FieldsV1 == nil || set.FromJSON(bytes.NewReader(e.FieldsV1.Raw)) != nil {
		return &fieldpath.Set{}
	}
	return set
}

func owns(e Entry, path []string) bool {
	last := len(path) - 1
	// Most entries do not mention the field, and looking is far cheaper than parsing.
	if e.FieldsV1 == nil || !bytes.Contains(e.FieldsV1.Raw, []byte(`"f:`+path[last]+`"`)) {
		return false
	}
	// Fast path: all that Trim leaves is directly under spec.
	if isTrimmed(e.FieldsV1) {
		return len(path) == 1 || (len(path) == 2 && path[0] == "spec")
	}
	set := fieldsOf(e)
	for _, name := range path[:last] {
		set = set.WithPrefix(fieldpath.PathElement{FieldName: &name})
	}
	leaf := fieldpath.PathElement{FieldName: &path[last]}
	return set.Members.Has(leaf) || !set.WithPrefix(leaf).Empty()
}

// DrainEntry is the entry that a drain leaves, which the object may have already.
func DrainEntry(o metav1.Object, now time.Time) Entry {
	entries := o.GetManagedFields()
	if i := slices.IndexFunc(entries, IsDrain); i >= 0 {
		return entries[i]
	}
	return Entry{
		Manager: pair.FieldManager, Operation: metav1.ManagedFieldsOperationApply, Subresource: "scale",
		APIVersion: "apps/v1", FieldsType: "FieldsV1", Time: &metav1.Time{Time: now},
	}
}

// WithOwners returns managedFields in which spec.replicas belongs to these managers and no other.
func WithOwners(entries []Entry, owners ...Entry) (edited []Entry) {
	among := func(list []Entry, e Entry) bool {
		return slices.ContainsFunc(list, func(o Entry) bool {
			return o.Manager == e.Manager && o.Operation == e.Operation && o.Subresource == e.Subresource
		})
	}
	replicas := fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "replicas"))
	for _, e := range entries {
		wanted := among(owners, e)
		if wanted != owns(e, replicasPath) {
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
