package repo

import (
	"bytes"
	"encoding/json"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/manifest"
)

// argoCD is what one argocd-cm says.
type argoCD struct {
	// from is what renders it, if anything does.
	from  *unit
	file  string
	rules []argocd.IgnoreRule
}

// nearestAgrees asks the argocd-cm nearest to an Application, since a repository may set up several
// Argo CDs. If several are as near, all must agree: a wrong yes would silence a warning.
func nearestAgrees(u *unit, all []argoCD, test func([]argocd.IgnoreRule) bool) bool {
	best, answer := -1, false
	for _, a := range all {
		nearness := u.nearness(a.from, a.file)
		if nearness > best {
			best, answer = nearness, test(a.rules)
		} else if nearness == best {
			answer = answer && test(a.rules)
		}
	}
	return answer
}

// findArgoCDs prefers an argocd-cm that an Application renders. Failing that it reads the checkouts,
// where one is usually a patch for a remote base, or values for the community's chart.
func (r *run) findArgoCDs(units []*unit) (all []argoCD) {
	for _, u := range filter(units, func(u *unit) bool { return u.isDeployed() }) {
		for _, rules := range rulesAmong(u.objects) {
			all = append(all, argoCD{u, u.at.File, rules})
		}
	}
	if len(all) > 0 {
		return all
	}
	for _, c := range r.checkouts {
		// What cannot be listed or read has no rule, and so silences nothing.
		names, _ := c.files()
		for _, name := range names {
			if !hasManifestExtension(name) {
				continue
			}
			file := filepath.Join(c.root, name)
			for _, rules := range rulesInFile(r.readText(file)) {
				all = append(all, argoCD{nil, r.display(file), rules})
			}
		}
	}
	return all
}

func rulesAmong(objects []*manifest.Object) (found [][]argocd.IgnoreRule) {
	for _, o := range objects {
		if o.Kind != "ConfigMap" || o.Name != argocd.SettingsName {
			continue
		}
		var configMap struct{ Data map[string]any }
		data, _ := o.JSON()
		_ = json.Unmarshal(data, &configMap)
		found = append(found, rulesIn(configMap.Data))
	}
	return found
}

func rulesInFile(text []byte) [][]argocd.IgnoreRule {
	if !bytes.Contains(text, []byte(argocd.SettingsName)) && !bytes.Contains(text, []byte(argocd.Customizations)) {
		return nil
	}
	_, objects, err := manifest.Parse([]manifest.File{{Data: text}}, func(o *manifest.Object, _ manifest.Node) (*manifest.Object, error) { return o, nil })
	if err == nil {
		return rulesAmong(objects)
	}
	type chartValues struct{ Configs struct{ CM map[string]any } }
	var values struct {
		chartValues
		// The chart is often a dependency of one's own.
		Dependency chartValues `json:"argo-cd"`
	}
	_ = yaml.Unmarshal(text, &values)
	for _, data := range []map[string]any{values.Configs.CM, values.Dependency.Configs.CM} {
		if data != nil {
			return [][]argocd.IgnoreRule{rulesIn(data)}
		}
	}
	return nil
}

// rulesIn finds none in settings that Argo CD could not read either.
func rulesIn(data map[string]any) []argocd.IgnoreRule {
	texts := map[string]string{}
	for key, value := range data {
		texts[key], _ = value.(string)
	}
	rules, _ := argocd.SettingsRules(texts)
	return rules
}
