package argo

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/gobwas/glob"
	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/standdown/standdown/internal/pair"
)

// Sync options.
const (
	RespectIgnoreDifferences = "RespectIgnoreDifferences=true"
	Replace                  = "Replace=true"
)

// ReplicasPointer is the JSON pointer to a count.
const ReplicasPointer = "/spec/replicas"

// jqTimeout is Argo CD's own default.
const jqTimeout = time.Second

// IgnoreRule is an element of ignoreDifferences.
type IgnoreRule struct {
	Group                 string   `json:"group,omitempty"`
	Kind                  string   `json:"kind"`
	Name                  string   `json:"name,omitempty"`
	Namespace             string   `json:"namespace,omitempty"`
	JSONPointers          []string `json:"jsonPointers,omitempty"`
	JQPathExpressions     []string `json:"jqPathExpressions,omitempty"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// Selects reports whether the rule is about an object, which has its namespace filled in.
func (r IgnoreRule) Selects(o *unstructured.Unstructured) bool {
	return matches(r.Group, pair.Group(o.GetAPIVersion())) && matches(r.Kind, o.GetKind()) &&
		(r.Name == "" || r.Name == o.GetName()) && (r.Namespace == "" || r.Namespace == o.GetNamespace())
}

// HidesCount reports whether the rule hides an object's count, once a field manager has changed that.
func (r IgnoreRule) HidesCount(o *unstructured.Unstructured, manager string) bool {
	return r.Selects(o) && (slices.Contains(r.ManagedFieldsManagers, manager) ||
		slices.Contains(r.JSONPointers, ReplicasPointer) || slices.Contains(r.JSONPointers, "/spec") ||
		slices.ContainsFunc(r.JQPathExpressions, func(expression string) bool {
			rest, ok := without(o, expression)
			_, hasCount, _ := unstructured.NestedFieldNoCopy(rest, "spec", "replicas")
			return ok && !hasCount
		}))
}

// HidesOnlyCount reports whether every path of the rule leaves the rest of an object in view.
func (r IgnoreRule) HidesOnlyCount(o *unstructured.Unstructured) bool {
	wanted, _ := without(o, ".spec.replicas")
	return !slices.ContainsFunc(r.JSONPointers, func(pointer string) bool { return pointer != ReplicasPointer }) &&
		!slices.ContainsFunc(r.JQPathExpressions, func(expression string) bool {
			rest, _ := without(o, expression)
			return !reflect.DeepEqual(rest, wanted)
		})
}

// without returns what is left of a drained object once a jq path is deleted. Argo CD passes over a
// path that fails.
func without(o *unstructured.Unstructured, expression string) (rest map[string]any, ok bool) {
	query, err := gojq.Parse("del(" + expression + ")")
	if err != nil {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeout)
	defer cancel()
	// The rule has to match the live object, whose count is 0 whatever git declares.
	drained := o.DeepCopy().Object
	spec := map[string]any{}
	if declared, isMap := drained["spec"].(map[string]any); isMap {
		maps.Copy(spec, declared)
	}
	spec["replicas"], drained["spec"] = 0, spec
	result, _ := query.RunWithContext(ctx, drained).Next()
	rest, ok = result.(map[string]any)
	return rest, ok
}

func matches(pattern, name string) bool {
	compiled, err := glob.Compile(pattern)
	return err == nil && compiled.Match(name)
}
