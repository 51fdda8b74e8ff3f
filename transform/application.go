package transform

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
)

const respectIgnoreDifferences = "RespectIgnoreDifferences=true"

// application is an Application, or an ApplicationSet's template, that ignores a Deployment's replicas.
type application struct {
	rulesAt                  manifest.Field
	lacksGroup, lacksRespect bool
}

// jqReplicas matches .spec.replicas, also with quotes, brackets or the optional operator.
var jqReplicas = regexp.MustCompile(`\.\[?"?spec"?\]?\??\s*\|?\s*\.?\[?"?replicas\b`)

// readApplication returns nil if no rule is about a Deployment's replicas.
func readApplication(n manifest.Node, specPath ...string) *application {
	spec := n.Get(specPath...)
	var a *application
	for _, rule := range spec.Get("ignoreDifferences").Items() {
		kind, group := rule.Get("kind").Text(), rule.Get("group").Text()
		inApps := strings.Contains(group, "{{") || matches(group, pair.GroupApps)
		meansDeployment := kind == "Deployment" || inApps && matches(kind, "Deployment")
		if !meansDeployment || !ignoresReplicas(rule) {
			continue
		}
		if a == nil {
			a = &application{
				rulesAt:      n.Field(append(specPath, "ignoreDifferences")...),
				lacksRespect: !slices.Contains(spec.Get("syncPolicy", "syncOptions").Texts(), respectIgnoreDifferences),
			}
		}
		a.lacksGroup = a.lacksGroup || !inApps
	}
	return a
}

// readApplicationSet holds nothing against the template that its patch or its parameters may supply.
func readApplicationSet(n manifest.Node) *application {
	a := readApplication(n, "spec", "template", "spec")
	if a == nil {
		return nil
	}
	patch := n.Get("spec", "templatePatch").Text()
	syncOptions := n.Get("spec", "template", "spec", "syncPolicy", "syncOptions").Texts()
	if strings.Contains(patch, "ignoreDifferences") {
		// A patch replaces the whole list of rules.
		return nil
	}
	if strings.Contains(patch, "RespectIgnoreDifferences") || slices.ContainsFunc(syncOptions, mayBecomeRespect) {
		a.lacksRespect = false
	}
	return a
}

func mayBecomeRespect(syncOption string) bool {
	fixed, _, isTemplate := strings.Cut(syncOption, "{{")
	return isTemplate && strings.HasPrefix(respectIgnoreDifferences, fixed)
}

// matches treats a rule's group or kind as the glob that Argo CD takes it for.
func matches(pattern, name string) bool {
	// The library accepts some broken patterns, and then panics on them.
	defer func() { _ = recover() }()
	compiled, err := glob.Compile(pattern)
	return err == nil && compiled.Match(name)
}

func ignoresReplicas(rule manifest.Node) bool {
	drains := func(manager string) bool { return manager == pair.RolloutsFieldManager || manager == pair.FieldManager }
	return slices.Contains(rule.Get("jsonPointers").Texts(), replicasPointer) ||
		slices.ContainsFunc(rule.Get("jqPathExpressions").Texts(), jqReplicas.MatchString) ||
		slices.ContainsFunc(rule.Get("managedFieldsManagers").Texts(), drains)
}
