package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// SettingsName is the name of Argo CD's ConfigMap.
const SettingsName = "argocd-cm"

// Customizations starts each key of argocd-cm that can have an ignore rule.
const Customizations = "resource.customizations"

const everyKind = "*/*"

// SettingsRules returns the ignore rules in argocd-cm's data, which apply to every Application.
func SettingsRules(data map[string]string) ([]IgnoreRule, error) {
	texts, err := ruleTexts(data)
	if err != nil {
		return nil, err
	}
	var rules []IgnoreRule
	for _, groupKind := range slices.Sorted(maps.Keys(texts)) {
		var rule IgnoreRule
		if err := yaml.Unmarshal([]byte(texts[groupKind]), &rule); err != nil {
			return nil, fmt.Errorf("the ignore rule for %s in %s: %w", groupKind, SettingsName, err)
		}
		group, kind, hasGroup := strings.Cut(groupKind, "/")
		if !hasGroup {
			group, kind = "", groupKind
		}
		rule.Group, rule.Kind, rule.Name, rule.Namespace = group, kind, "", ""
		// Argo CD takes a key such as apps/* for a glob when it applies paths, but looks managers up by the exact key.
		if groupKind != everyKind && strings.ContainsAny(groupKind, `*?[{\`) {
			rule.ManagedFieldsManagers = nil
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// ruleTexts has each rule's YAML by its group/kind. A kind's own key replaces what the older, single key has for it.
func ruleTexts(data map[string]string) (map[string]string, error) {
	var older map[string]struct {
		IgnoreDifferences string `json:"ignoreDifferences"`
	}
	if err := yaml.Unmarshal([]byte(data[Customizations]), &older); err != nil {
		return nil, fmt.Errorf("%s in %s: %w", Customizations, SettingsName, err)
	}
	texts := map[string]string{}
	for groupKind, override := range older {
		texts[groupKind] = override.IgnoreDifferences
	}
	for key, text := range data {
		groupKind, isRule := strings.CutPrefix(key, Customizations+".ignoreDifferences.")
		switch {
		case isRule && groupKind == "all":
			texts[everyKind] = text
		case isRule:
			texts[strings.Replace(groupKind, "_", "/", 1)] = text
		}
	}
	return texts, nil
}
