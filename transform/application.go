package transform

import (
	"path"
	"regexp"
	"slices"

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
		kind, inApps := rule.Get("kind").Text(), matches(rule.Get("group").Text(), pair.GroupApps)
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

// matches treats a rule's group or kind as the glob that Argo CD takes it for.
func matches(pattern, name string) bool {
	matched, err := path.Match(pattern, name)
	return err == nil && matched
}

func ignoresReplicas(rule manifest.Node) bool {
	drains := func(manager string) bool { return manager == pair.RolloutsFieldManager || manager == pair.FieldManager }
	return slices.Contains(rule.Get("jsonPointers").Texts(), "/spec/replicas") ||
		slices.ContainsFunc(rule.Get("jqPathExpressions").Texts(), jqReplicas.MatchString) ||
		slices.ContainsFunc(rule.Get("managedFieldsManagers").Texts(), drains)
}
