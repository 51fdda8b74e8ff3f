package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// ReplicasPointer is the JSON pointer to a count.
const ReplicasPointer = "/spec/replicas"

// ErrOnlyAnnotated is for a count that nothing hides but the object's own annotation.
var ErrOnlyAnnotated = errors.New("only Argo CD 3.6 and later read the annotation " + AnnotationIgnoreDifferences)

// IgnoreRule is an element of ignoreDifferences, or the rule for one kind in argocd-cm.
type IgnoreRule struct {
	Group                 string   `json:"group,omitempty"`
	Kind                  string   `json:"kind"`
	Name                  string   `json:"name,omitempty"`
	Namespace             string   `json:"namespace,omitempty"`
	JSONPointers          []string `json:"jsonPointers,omitempty"`
	JQPathExpressions     []string `json:"jqPathExpressions,omitempty"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// Object is an object with a count, as an ignore rule sees it.
type Object struct {
	Resource
	// Content is the object as JSON.
	Content []byte
}

// Selects reports whether the rule is about an object.
func (r IgnoreRule) Selects(o Resource) bool {
	return matches(r.Group, o.Group) && matches(r.Kind, o.Kind) &&
		(r.Name == "" || r.Name == o.Name) && (r.Namespace == "" || r.Namespace == o.Namespace)
}

// IgnoresCount reports whether Argo CD, given these rules, overlooks an object's count once the field manager
// writer has set it to 0. A sync writes git's count all the same, unless it has RespectIgnoreDifferences.
// With an error the answer is not known.
func IgnoresCount(rules []IgnoreRule, o Object, writer string) (bool, error) {
	hidden, err := RulesIgnoreCount(rules, o, writer)
	if !hidden && err == nil && o.annotationIgnoresCount() {
		return false, ErrOnlyAnnotated
	}
	return hidden, err
}

// RulesIgnoreCount is IgnoresCount for the rules alone, without the object's annotation.
func RulesIgnoreCount(rules []IgnoreRule, o Object, writer string) (bool, error) {
	var expressions []string
	for _, r := range rules {
		if !r.Selects(o.Resource) {
			continue
		}
		if pointsAtCount(r.JSONPointers) {
			return true, nil
		}
		if slices.Contains(r.ManagedFieldsManagers, writer) && o.repeatedKey() == "" {
			return true, nil
		}
		expressions = append(expressions, r.JQPathExpressions...)
	}
	if len(expressions) == 0 {
		return false, nil
	}
	drained, err := o.drained()
	if err != nil {
		return false, err
	}
	jq := newJQ()
	defer jq.stop()
	var unknown error
	for _, expression := range expressions {
		rest, err := jq.without(drained, expression)
		if err == nil && !hasCount(rest) {
			return true, nil
		}
		unknown = cmp.Or(unknown, err)
	}
	return false, unknown
}

// HidesOnlyCount reports whether every path of the rule is known to leave the rest of an object in view.
func (r IgnoreRule) HidesOnlyCount(o Object) bool {
	drained, err := o.drained()
	if err != nil || slices.ContainsFunc(r.JSONPointers, func(pointer string) bool { return pointer != ReplicasPointer }) {
		return false
	}
	jq := newJQ()
	defer jq.stop()
	wanted, _ := jq.without(drained, ".spec.replicas")
	return !slices.ContainsFunc(r.JQPathExpressions, func(expression string) bool {
		rest, err := jq.without(drained, expression)
		return err != nil || !reflect.DeepEqual(rest, wanted)
	})
}

// AimsAtCount reports whether a path of the rule leads to the count of whatever objects it selects.
// It is for a rule that is read without them.
func (r IgnoreRule) AimsAtCount() bool {
	if pointsAtCount(r.JSONPointers) {
		return true
	}
	jq := newJQ()
	defer jq.stop()
	jq.selectsAll = true
	bare := map[string]any{"spec": map[string]any{"replicas": 0}}
	return slices.ContainsFunc(r.JQPathExpressions, func(expression string) bool {
		rest, err := jq.without(bare, expression)
		return err == nil && !hasCount(rest)
	})
}

func pointsAtCount(pointers []string) bool {
	return slices.Contains(pointers, ReplicasPointer) || slices.Contains(pointers, "/spec")
}

func hasCount(content map[string]any) bool {
	spec, _ := content["spec"].(map[string]any)
	_, found := spec["replicas"]
	return found
}

// drained is the object as it is live: in its namespace and at 0, whatever git declares.
func (o Object) drained() (map[string]any, error) {
	content := map[string]any{"kind": o.Kind}
	if err := json.Unmarshal(o.Content, &content); err != nil {
		return nil, err
	}
	set := func(section, key string, value any) {
		declared, _ := content[section].(map[string]any)
		fields := map[string]any{}
		maps.Copy(fields, declared)
		fields[key] = value
		content[section] = fields
	}
	set("metadata", "namespace", o.Namespace)
	set("spec", "replicas", 0)
	return content, nil
}

// annotationIgnoresCount is false for an annotation that cannot be read, which Argo CD passes over.
func (o Object) annotationIgnoresCount() bool {
	var object struct {
		Metadata struct{ Annotations map[string]string }
	}
	_ = json.Unmarshal(o.Content, &object)
	var rule IgnoreRule
	err := yaml.Unmarshal([]byte(object.Metadata.Annotations[AnnotationIgnoreDifferences]), &rule)
	return err == nil && pointsAtCount(rule.JSONPointers)
}

func (o Object) repeatedKey() string {
	var object struct {
		Spec struct{ Template struct{ Spec corev1.PodSpec } }
	}
	// A field of the wrong type is for the API server to refuse.
	_ = json.Unmarshal(o.Content, &object)
	return RepeatedKey(&object.Spec.Template.Spec)
}
