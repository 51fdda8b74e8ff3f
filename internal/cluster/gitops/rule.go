package gitops

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/pair"
)

// rule is an entry of ignoreDifferences, in an Application or in argocd-cm.
type rule struct {
	Resource
	JSONPointers, JQPathExpressions, ManagedFieldsManagers []string
}

// Settings is what one argocd-cm ignores.
type Settings struct {
	rules []rule
	// Unread says why it is not known.
	Unread error
}

// ParseSettings reads the data of argocd-cm.
func ParseSettings(data map[string]string) (s Settings) {
	const key = "resource.customizations"
	var inOneKey map[string]struct{ IgnoreDifferences string }
	if err := yaml.Unmarshal([]byte(data[key]), &inOneKey); err != nil {
		return Settings{Unread: fmt.Errorf("%s in argocd-cm: %w", key, err)}
	}
	for _, kind := range []struct{ group, kind, suffix string }{
		{pair.GroupApps, kindDeployment, "apps_Deployment"}, {pair.GroupArgo, kindRollout, "argoproj.io_Rollout"}, {"*", "*", "all"},
	} {
		// A kind's own key replaces what the older, single key has for it.
		text, own := data[key+".ignoreDifferences."+kind.suffix]
		if !own {
			text = inOneKey[kind.group+"/"+kind.kind].IgnoreDifferences
		}
		var r rule
		if err := yaml.Unmarshal([]byte(text), &r); err != nil {
			return Settings{Unread: fmt.Errorf("ignoreDifferences for %s in argocd-cm: %w", kind.suffix, err)}
		}
		r.Resource = Resource{Group: kind.group, Kind: kind.kind}
		s.rules = append(s.rules, r)
	}
	return s
}

func (r rule) covers(o Resource) bool {
	return matches(r.Group, o.Group) && matches(r.Kind, o.Kind) && (r.Name == "" || r.Name == o.Name) && (r.Namespace == "" || r.Namespace == o.Namespace)
}

func matches(pattern, name string) bool {
	compiled, err := glob.Compile(pattern)
	return err == nil && compiled.Match(name)
}

// ignoresCount reports whether the rule hides a count that writer has set.
func (r rule) ignoresCount(writer string, marked bool) Answer {
	answer := is(slices.Contains(r.JSONPointers, "/spec/replicas") || slices.Contains(r.JSONPointers, "/spec") || slices.Contains(r.ManagedFieldsManagers, writer))
	for _, expression := range r.JQPathExpressions {
		answer = or(answer, selectsCount(expression, marked))
	}
	return answer
}

var jqDecoration = regexp.MustCompile(`[\s?]`)

// selectsCount knows the plain path and the shipped rule. Any other expression about the count would need jq to judge.
func selectsCount(expression string, marked bool) Answer {
	switch plain := jqDecoration.ReplaceAllString(expression, ""); {
	case plain == ".spec.replicas":
		return Yes
	case plain == `select(.metadata.labels["`+pair.LabelMode+`"]=="`+pair.ModeMark+`")|.spec.replicas`:
		return is(marked)
	case strings.Contains(plain, "replicas"):
		return Unknown
	default:
		return No
	}
}
