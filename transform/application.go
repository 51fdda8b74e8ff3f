package transform

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
)

// replicasRule sums up the rules by which an Application or an ApplicationSet ignores a Deployment's replicas.
type replicasRule struct {
	rulesAt manifest.Field
	// lacksGroup is set if a rule has the kind Deployment but not the group apps, and so selects nothing.
	lacksGroup bool
	// lacksRespect is set without the sync option RespectIgnoreDifferences.
	lacksRespect bool
}

// syncSettings is the part of an Application's spec that says what a sync leaves alone.
type syncSettings struct {
	rules   []argocd.IgnoreRule
	rulesAt manifest.Field
	options []string
}

func readSyncSettings(n manifest.Node, specPath ...string) syncSettings {
	spec := n.Get(specPath...)
	s := syncSettings{rulesAt: n.Field(append(specPath, "ignoreDifferences")...), options: spec.Get("syncPolicy", "syncOptions").Texts()}
	for _, rule := range spec.Get("ignoreDifferences").Items() {
		s.rules = append(s.rules, argocd.IgnoreRule{
			Group: rule.Get("group").Text(), Kind: rule.Get("kind").Text(),
			JSONPointers:          rule.Get("jsonPointers").Texts(),
			JQPathExpressions:     rule.Get("jqPathExpressions").Texts(),
			ManagedFieldsManagers: rule.Get("managedFieldsManagers").Texts(),
		})
	}
	return s
}

func readApplication(n manifest.Node) *replicasRule {
	return readSyncSettings(n, "spec").replicasRule()
}

// readApplicationSet does not report as missing what the templatePatch or a parameter may supply.
func readApplicationSet(n manifest.Node) *replicasRule {
	s := readSyncSettings(n, "spec", "template", "spec")
	text := n.Get("spec", "templatePatch").Text()
	patch, hasConditions := readPatch(text)
	// A list in a patch replaces the template's whole.
	if strings.Contains(text, "ignoreDifferences") {
		s.rules, s.rulesAt = patch.IgnoreDifferences, n.Field("spec", "templatePatch")
	}
	if patch.SyncPolicy.SyncOptions != nil && !hasConditions {
		s.options = nil
	}
	s.options = append(s.options, patch.SyncPolicy.SyncOptions...)
	if strings.Contains(text, "RespectIgnoreDifferences") {
		s.options = append(s.options, argocd.RespectIgnoreDifferences)
	}
	return s.replicasRule()
}

// parameter stands for a template's action, in a form that YAML takes for text wherever it is.
const parameter = "__parameter__"

var action = regexp.MustCompile(`\{\{.*?\}\}`)

func withParameters(text string) string { return action.ReplaceAllString(text, parameter) }

// readPatch reads a templatePatch as if all its conditions were true. It returns an empty spec if that is not YAML.
func readPatch(text string) (spec argocd.Spec, hasConditions bool) {
	var filled strings.Builder
	for line := range strings.Lines(withParameters(text)) {
		// A line of nothing but actions is a condition or a loop.
		if strings.Contains(line, parameter) && strings.TrimSpace(strings.ReplaceAll(line, parameter, "")) == "" {
			hasConditions = true
		} else {
			filled.WriteString(line)
		}
	}
	file := manifest.File{Data: []byte(filled.String())}
	if manifest.WithinLimits(file) != nil {
		return spec, hasConditions
	}
	var patch argocd.Application
	data, _ := yaml.YAMLToJSON(file.Data)
	// A parameter may stand where a field wants another type. The other fields are still read.
	_ = argocd.Unmarshal(data, &patch)
	return patch.Spec, hasConditions
}

// replicasRule returns nil if no rule is about a Deployment's replicas.
func (s syncSettings) replicasRule() *replicasRule {
	var summary *replicasRule
	for _, rule := range s.rules {
		rule.Name, rule.Namespace = "", ""
		if strings.Contains(withParameters(rule.Group), parameter) {
			rule.Group = pair.GroupApps
		}
		selectsDeployments := rule.Selects(argocd.Resource{Group: pair.GroupApps, Kind: "Deployment"})
		meansDeployments := selectsDeployments || rule.Kind == "Deployment"
		if !meansDeployments || !ignoresReplicas(rule) {
			continue
		}
		if summary == nil {
			summary = &replicasRule{rulesAt: s.rulesAt, lacksRespect: !slices.ContainsFunc(s.options, mayBeRespect)}
		}
		summary.lacksGroup = summary.lacksGroup || !selectsDeployments
	}
	return summary
}

// mayBeRespect reports whether a sync option is RespectIgnoreDifferences, or could be once its parameters are filled in.
func mayBeRespect(syncOption string) bool {
	wanted := argocd.RespectIgnoreDifferences
	prefix, _, hasParameter := strings.Cut(withParameters(syncOption), parameter)
	if hasParameter {
		return strings.HasPrefix(wanted, prefix)
	}
	return syncOption == wanted
}

func ignoresReplicas(rule argocd.IgnoreRule) bool {
	drains := func(manager string) bool { return manager == pair.RolloutsFieldManager || manager == pair.FieldManager }
	return slices.ContainsFunc(rule.ManagedFieldsManagers, drains) || rule.AimsAtCount()
}
