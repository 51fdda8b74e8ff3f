package repo

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/repo/rewrite"
	"github.com/standdown/standdown/transform"
)

// counted is an object that has a count, or could have one.
type counted struct {
	argocd.Object
	// stripped is set if the plugin will take the count out.
	stripped bool
}

// needlessRules finds the entries that hide the count of a Deployment which the plugin strips. On the way
// back git declares a count again, and such an entry would leave the Deployment at 0. Other objects that it
// selects, perhaps for an autoscaler, get rules of their own.
func (a *adoption) needlessRules(native []*unit) (drop []rewrite.RuleEntry, add []argocd.IgnoreRule, err error) {
	objects := make([][]counted, len(native))
	for i, u := range native {
		if objects[i], err = countedObjects(u); err != nil {
			return nil, nil, err
		}
	}
	if a.declaresAllRules(native) {
		for _, entry := range entriesOf(native[0].app.Spec.IgnoreDifferences) {
			stripped, others, onlyCounts := hiddenBy(entry, native, objects)
			// The names in an ApplicationSet's Applications are not those of the next that it generates.
			if len(stripped) == 0 || !onlyCounts || len(others) > 0 && a.declared.Kind == argocd.KindApplicationSet {
				continue
			}
			drop = append(drop, entry)
			for _, o := range stripped {
				a.notef("dropped the ignore rule for the count of Deployment %s, which would leave it at 0 after a revert", o.Name)
			}
			for _, o := range others {
				rule := argocd.IgnoreRule{Group: o.Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
				if !slices.ContainsFunc(add, func(r argocd.IgnoreRule) bool { return r.Selects(o.Resource) }) {
					add = append(add, rule)
				}
			}
		}
	}
	a.noteRulesLeft(native, objects, drop)
	return drop, add, nil
}

// declaresAllRules reports whether the Applications' ignore rules are the one list that adopt edits. An
// ApplicationSet may also have rules in a generator's template or in its templatePatch.
func (a *adoption) declaresAllRules(native []*unit) bool {
	if a.declared.Kind != argocd.KindApplicationSet {
		return true
	}
	var set struct{ Spec json.RawMessage }
	var spec struct {
		Template struct {
			Spec struct{ IgnoreDifferences []argocd.IgnoreRule }
		}
	}
	if json.Unmarshal(a.declared.data, &set) != nil || json.Unmarshal(set.Spec, &spec) != nil {
		return false
	}
	entries := entriesOf(spec.Template.Spec.IgnoreDifferences)
	hasOthers := func(u *unit) bool { return !slices.Equal(entriesOf(u.app.Spec.IgnoreDifferences), entries) }
	return bytes.Count(set.Spec, []byte("ignoreDifferences")) == 1 && !slices.ContainsFunc(native, hasOthers)
}

func (a *adoption) noteRulesLeft(native []*unit, objects [][]counted, dropped []rewrite.RuleEntry) {
	argoCDs := a.findArgoCDs(native)
	for i, u := range native {
		var left []argocd.IgnoreRule
		for _, entry := range entriesOf(u.app.Spec.IgnoreDifferences) {
			if !slices.Contains(dropped, entry) {
				left = append(left, ruleOf(u.app.Spec.IgnoreDifferences, entry))
			}
		}
		for _, o := range objects[i] {
			switch {
			case !o.stripped:
			case hidesDrain(o, left...):
				a.notef("an ignore rule that adopt cannot drop still hides the count of Deployment %s; narrow it, or a revert leaves the Deployment at 0", o.Name)
			case nearestAgrees(u, argoCDs, func(rules []argocd.IgnoreRule) bool { return hidesDrain(o, rules...) }):
				a.notef("an ignore rule in argocd-cm still hides the count of Deployment %s; narrow it, or a revert leaves the Deployment at 0", o.Name)
			}
		}
	}
}

func entriesOf(rules []argocd.IgnoreRule) (entries []rewrite.RuleEntry) {
	for i, rule := range rules {
		for j := range rule.JSONPointers {
			entries = append(entries, rewrite.RuleEntry{Rule: i, Field: rewrite.FieldPointers, Entry: j})
		}
		for j := range rule.JQPathExpressions {
			entries = append(entries, rewrite.RuleEntry{Rule: i, Field: rewrite.FieldExpressions, Entry: j})
		}
		for j := range rule.ManagedFieldsManagers {
			entries = append(entries, rewrite.RuleEntry{Rule: i, Field: rewrite.FieldManagers, Entry: j})
		}
	}
	return entries
}

// ruleOf returns an entry's rule with nothing else in it.
func ruleOf(rules []argocd.IgnoreRule, entry rewrite.RuleEntry) argocd.IgnoreRule {
	whole := rules[entry.Rule]
	rule := argocd.IgnoreRule{Group: whole.Group, Kind: whole.Kind, Name: whole.Name, Namespace: whole.Namespace}
	switch entry.Field {
	case rewrite.FieldPointers:
		rule.JSONPointers = whole.JSONPointers[entry.Entry:][:1]
	case rewrite.FieldExpressions:
		rule.JQPathExpressions = whole.JQPathExpressions[entry.Entry:][:1]
	default:
		rule.ManagedFieldsManagers = whole.ManagedFieldsManagers[entry.Entry:][:1]
	}
	return rule
}

// hidesDrain reports whether one of the rules may hide an object's count, whoever drains it.
func hidesDrain(o counted, rules ...argocd.IgnoreRule) bool {
	return slices.ContainsFunc([]string{pair.RolloutsFieldManager, pair.FieldManager}, func(drainer string) bool {
		hidden, err := argocd.RulesIgnoreCount(rules, o.Object, drainer)
		return hidden || err != nil
	})
}

// hiddenBy returns the objects whose count an entry hides, and whether it hides nothing but counts.
func hiddenBy(entry rewrite.RuleEntry, native []*unit, objects [][]counted) (stripped, others []argocd.Object, onlyCounts bool) {
	onlyCounts = true
	for i, u := range native {
		rule := ruleOf(u.app.Spec.IgnoreDifferences, entry)
		for _, o := range objects[i] {
			if !hidesDrain(o, rule) {
				continue
			}
			// Argo Rollouts also edits Services, and a rule for the count would hide more of another Deployment.
			if entry.Field == rewrite.FieldManagers && (rule.Kind != "Deployment" || !o.stripped) {
				onlyCounts = false
			}
			onlyCounts = onlyCounts && rule.HidesOnlyCount(o.Object)
			if o.stripped {
				stripped = append(stripped, o.Object)
			} else {
				others = append(others, o.Object)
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
		o, err := withNamespace(object, u.namespace)
		if err != nil {
			return nil, err
		}
		stripped := o.Kind == "Deployment" && slices.ContainsFunc(pairs, func(p transform.Pair) bool {
			return p.Mode == pair.ModeStrip && p.Deployment == o.Name && (p.Namespace == o.Namespace || o.Namespace == "")
		})
		if stripped || declaresCount(o) {
			objects = append(objects, counted{o, stripped})
		}
	}
	return objects, nil
}

func declaresCount(o argocd.Object) bool {
	var object struct {
		Spec struct{ Replicas json.RawMessage }
	}
	return json.Unmarshal(o.Content, &object) == nil && object.Spec.Replicas != nil
}
