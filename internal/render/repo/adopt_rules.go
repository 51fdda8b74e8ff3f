package repo

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/repo/argo"
	"github.com/standdown/standdown/transform"
)

// counted is an object that has a count, or could have one.
type counted struct {
	*unstructured.Unstructured
	// stripped is set if the plugin will take the count out.
	stripped bool
}

// needlessRules finds the entries that hide the count of a Deployment which the plugin strips. On the way
// back git declares a count again, and such an entry would keep the Deployment at 0. Other objects that it
// covers, perhaps for an autoscaler, get rules of their own.
func (a *adoption) needlessRules(native []*unit) (drop []argo.RuleEntry, add []argo.IgnoreRule, err error) {
	objects := make([][]counted, len(native))
	for i, u := range native {
		if objects[i], err = countedObjects(u); err != nil {
			return nil, nil, err
		}
	}
	// With a second list, in a patch or a generator, the Applications' rules may not be those of the template.
	oneList := bytes.Count(a.declared.data, []byte(`"ignoreDifferences"`)) == 1 && !bytes.Contains(a.declared.data, []byte("ignoreDifferences:"))
	if oneList {
		for _, entry := range entriesOf(native[0].app.Spec.IgnoreDifferences) {
			stripped, others, onlyCounts := hiddenBy(entry, native, objects)
			// The names in an ApplicationSet's Applications are not those of the next that it generates.
			if len(stripped) == 0 || !onlyCounts || len(others) > 0 && a.declared.Kind == argo.KindApplicationSet {
				continue
			}
			drop = append(drop, entry)
			for _, o := range stripped {
				a.notef("dropped the ignore rule for the count of Deployment %s, which would keep it at 0 after a revert", o.GetName())
			}
			for _, o := range others {
				rule := argo.IgnoreRule{Group: pair.Group(o.GetAPIVersion()), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
				if !slices.ContainsFunc(add, func(r argo.IgnoreRule) bool { return r.Selects(o) }) {
					add = append(add, rule)
				}
			}
		}
	}
	a.noteRulesLeft(native, objects, drop)
	return drop, add, nil
}

func (a *adoption) noteRulesLeft(native []*unit, objects [][]counted, dropped []argo.RuleEntry) {
	argoCDs := a.findArgoCDs(native)
	for i, u := range native {
		var left []argo.IgnoreRule
		for _, entry := range entriesOf(u.app.Spec.IgnoreDifferences) {
			if !slices.Contains(dropped, entry) {
				left = append(left, only(u.app.Spec.IgnoreDifferences, entry))
			}
		}
		for _, o := range objects[i] {
			switch {
			case !o.stripped:
			case hidesDrain(o, left...):
				a.notef("an ignore rule that also covers other things still hides the count of Deployment %s; narrow it, or a revert leaves the Deployment at 0", o.GetName())
			case holdsInNearest(u, argoCDs, func(rules []argo.IgnoreRule) bool { return hidesDrain(o, rules...) }):
				a.notef("an ignore rule in argocd-cm still hides the count of Deployment %s; narrow it, or a revert leaves the Deployment at 0", o.GetName())
			}
		}
	}
}

func entriesOf(rules []argo.IgnoreRule) (entries []argo.RuleEntry) {
	for i, rule := range rules {
		for j := range rule.JSONPointers {
			entries = append(entries, argo.RuleEntry{Rule: i, Field: argo.FieldPointers, Entry: j})
		}
		for j := range rule.JQPathExpressions {
			entries = append(entries, argo.RuleEntry{Rule: i, Field: argo.FieldExpressions, Entry: j})
		}
		for j := range rule.ManagedFieldsManagers {
			entries = append(entries, argo.RuleEntry{Rule: i, Field: argo.FieldManagers, Entry: j})
		}
	}
	return entries
}

// only returns an entry's rule with nothing else in it.
func only(rules []argo.IgnoreRule, entry argo.RuleEntry) argo.IgnoreRule {
	whole := rules[entry.Rule]
	rule := argo.IgnoreRule{Group: whole.Group, Kind: whole.Kind, Name: whole.Name, Namespace: whole.Namespace}
	switch entry.Field {
	case argo.FieldPointers:
		rule.JSONPointers = whole.JSONPointers[entry.Entry:][:1]
	case argo.FieldExpressions:
		rule.JQPathExpressions = whole.JQPathExpressions[entry.Entry:][:1]
	default:
		rule.ManagedFieldsManagers = whole.ManagedFieldsManagers[entry.Entry:][:1]
	}
	return rule
}

// hidesDrain reports whether one of the rules hides an object's count, whoever drains it.
func hidesDrain(o counted, rules ...argo.IgnoreRule) bool {
	return slices.ContainsFunc(rules, func(rule argo.IgnoreRule) bool {
		return rule.HidesCount(o.Unstructured, pair.RolloutsFieldManager) || rule.HidesCount(o.Unstructured, pair.FieldManager)
	})
}

// hiddenBy returns the objects whose count an entry hides, and whether it hides nothing but counts.
func hiddenBy(entry argo.RuleEntry, native []*unit, objects [][]counted) (stripped, others []*unstructured.Unstructured, onlyCounts bool) {
	onlyCounts = true
	for i, u := range native {
		rule := only(u.app.Spec.IgnoreDifferences, entry)
		for _, o := range objects[i] {
			if !hidesDrain(o, rule) {
				continue
			}
			// Argo Rollouts also edits Services, and a rule for the count would hide more of another Deployment.
			if entry.Field == argo.FieldManagers && (rule.Kind != "Deployment" || !o.stripped) {
				onlyCounts = false
			}
			if onlyCounts = onlyCounts && rule.HidesOnlyCount(o.Unstructured); o.stripped {
				stripped = append(stripped, o.Unstructured)
			} else {
				others = append(others, o.Unstructured)
			}
		}
	}
	return stripped, others, onlyCounts
}

func countedObjects(u *unit) (objects []counted, err error) {
	var pairs []transform.Pair
	for _, request := range u.sources {
		result, err := transform.Inspect(request)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, result.Pairs...)
	}
	for _, object := range u.objects {
		o, err := placed(object, u.namespace)
		if err != nil {
			return nil, err
		}
		stripped := o.GetKind() == "Deployment" && slices.ContainsFunc(pairs, func(p transform.Pair) bool {
			return p.Mode == pair.ModeStrip && p.Deployment == o.GetName() && (p.Namespace == o.GetNamespace() || o.GetNamespace() == "")
		})
		if _, declares, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "replicas"); declares || stripped {
			objects = append(objects, counted{o, stripped})
		}
	}
	return objects, nil
}
