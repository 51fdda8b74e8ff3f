package argo

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"
)

// SettingsName is the name of Argo CD's ConfigMap.
const SettingsName = "argocd-cm"

const customizations = "resource.customizations"

// IgnoreRules returns the rules in argocd-cm's data, which hold for every Application.
func IgnoreRules(data map[string]string) ([]IgnoreRule, error) {
	// The older form has all kinds under one key, and each kind's rule as YAML in a string.
	var older map[string]struct {
		IgnoreDifferences string `json:"ignoreDifferences"`
	}
	if err := yaml.Unmarshal([]byte(data[customizations]), &older); err != nil {
		return nil, fmt.Errorf("%s: %w", customizations, err)
	}
	texts := map[string]string{}
	for groupKind, override := range older {
		texts[groupKind] = override.IgnoreDifferences
	}
	for key, text := range data {
		if groupKind, found := strings.CutPrefix(key, customizations+".ignoreDifferences."); groupKind == "all" {
			texts["*/*"] = text
		} else if found {
			texts[strings.Replace(groupKind, "_", "/", 1)] = text
		}
	}
	var rules []IgnoreRule
	for groupKind, text := range texts {
		var rule IgnoreRule
		if err := yaml.Unmarshal([]byte(text), &rule); err != nil {
			return nil, fmt.Errorf("the ignore rule for %s: %w", groupKind, err)
		}
		// A kind with no group is in the core group, which has no Deployment.
		if group, kind, found := strings.Cut(groupKind, "/"); found {
			rule.Group, rule.Kind, rule.Name, rule.Namespace = group, kind, "", ""
			rules = append(rules, rule)
		}
	}
	return rules, nil
}
