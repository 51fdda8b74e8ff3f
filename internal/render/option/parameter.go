package option

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
)

// PluginName is what an Application calls the plugin.
const PluginName = "standdown"

// PluginEnvPrefix is what Argo CD puts before the name of each entry of plugin.env.
const PluginEnvPrefix = "ARGOCD_ENV_"

// Plugin is an Application's spec.source.plugin.
type Plugin argocd.Plugin

// EnvEntry is an element of plugin.env.
type EnvEntry = argocd.EnvEntry

// Parameter is an element of plugin.parameters.
type Parameter = argocd.Parameter

// Resolve returns the defaults, overridden by the sidecar's environment and then by the Application.
func (p Plugin) Resolve(getenv func(string) string) (Values, error) {
	given := givenTexts{}
	for _, parameter := range p.Parameters {
		if err := given.addParameter(parameter); err != nil {
			return Values{}, fmt.Errorf("spec.source.plugin.parameters: %w", err)
		}
	}
	for _, entry := range p.Env {
		if err := p.addEntry(given, entry); err != nil {
			return Values{}, fmt.Errorf("spec.source.plugin.env: %s: %w", entry.Name, err)
		}
	}
	var settings []Setting
	for _, o := range Table {
		settings = append(settings, Setting{Name: o.Name, Texts: given[o.Name]})
	}
	return Resolve(getenv, settings)
}

// addEntry takes STANDDOWN_MODE for the option mode. Any other variable is the Application's own,
// but MODE, which lacks only the prefix, is refused as a mistake unless a parameter or entry expands it.
func (p Plugin) addEntry(given givenTexts, entry EnvEntry) error {
	name, prefixed := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(entry.Name, "_", "-")), PluginName+"-")
	o, err := Find(name)
	known := err == nil
	isApplicationsOwn := !prefixed && (!known || p.refersTo(entry.Name))
	switch {
	case entry.Value == "" || isApplicationsOwn:
		return nil
	case !known:
		return err
	case !prefixed:
		return fmt.Errorf("nothing reads it; call it %s to set the option %s, or remove it", o.Env(), o.Name)
	default:
		return given.add(o, o.split(entry.Value))
	}
}

func (p Plugin) refersTo(variable string) bool {
	return strings.Contains(fmt.Sprint(p.Parameters, p.Env), PluginEnvPrefix+variable)
}

// givenTexts has the texts of each option. A repeated list is joined, and no value replaces another.
type givenTexts map[string][]string

func (g givenTexts) addParameter(p Parameter) error {
	o, err := Find(p.Name)
	if err != nil {
		return err
	}
	if (len(p.Map) > 0 && o.Type != Map) || (len(p.Array) > 0 && !o.IsCollection()) {
		return fmt.Errorf("%s is a %s, and is given in another form", o.Name, o.Type)
	}
	texts := append(o.split(p.String), p.Array...)
	for _, name := range slices.Sorted(maps.Keys(p.Map)) {
		texts = append(texts, name+"="+p.Map[name])
	}
	return g.add(o, texts)
}

func (g givenTexts) add(o Option, texts []string) error {
	before := g[o.Name]
	if len(texts) == 0 || slices.Equal(before, texts) {
		return nil
	}
	if len(before) > 0 && !o.IsCollection() {
		return fmt.Errorf("%s is given twice, with different values; keep one", o.Name)
	}
	g[o.Name] = append(before, texts...)
	if o.Type != Map {
		return nil
	}
	values := map[string]string{}
	for _, text := range g[o.Name] {
		name, value, _ := strings.Cut(text, "=")
		if other, seen := values[name]; seen && other != value {
			return fmt.Errorf("%s gives %s twice, with different values; keep one", o.Name, name)
		}
		values[name] = value
	}
	return nil
}
