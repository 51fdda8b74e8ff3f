package ownership

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// The fields that Trim leaves. Every trimmed object shares them: do not change them.
var (
	// OnlyReplicas is the fields of an entry that owns spec.replicas and nothing else.
	OnlyReplicas        = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:replicas":{}}}`)}
	onlySelector        = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:selector":{}}}`)}
	replicasAndSelector = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:replicas":{},"f:selector":{}}}`)}
)

func isTrimmed(fields *metav1.FieldsV1) bool {
	return fields == OnlyReplicas || fields == onlySelector || fields == replicasAndSelector
}

// Trim returns managedFields that are small enough for a cache, and still tell who owns the count,
// who deploys the object, and when they and a move's hold last wrote it.
func Trim(o metav1.Object) (trimmed []Entry) {
	for _, e := range o.GetManagedFields() {
		if e.Subresource == "status" {
			continue
		}
		count, creator := owns(e, replicasPath), definesWorkload(e)
		switch {
		case count && creator:
			e.FieldsV1 = replicasAndSelector
		case count:
			e.FieldsV1 = OnlyReplicas
		case creator:
			e.FieldsV1 = onlySelector
		case isKnownTool(e.Manager) || e.Manager == pair.HoldFieldManager:
			e.FieldsV1 = nil
		default:
			continue
		}
		e.APIVersion, e.FieldsType = "", ""
		trimmed = append(trimmed, e)
	}
	return trimmed
}
