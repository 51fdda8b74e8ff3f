package option

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// PluginName is what an Application calls the plugin.
const PluginName = "standdown"

// PluginEnvPrefix is what Argo CD puts before the name of each entry of plugin.env.
const PluginEnvPrefix = "ARGOCD_ENV_"

// Plugin is an Application's spec.source.plugin.
type Plugin struct {
	Name       string      `json:"name,omitempty"`
	Env        []EnvEntry  `json:"env,omitempty"`
	Parameters []Parameter `json:"parameters,omitempty"`
}

// EnvEntry is an element of plugin.env.
type EnvEntry struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Parameter is an element of plugin.parameters.
type Parameter struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

// Resolve returns the defaults, overridden by the sidecar's environment and then by the Application.
func (p Plugin) Resolve(getenv func(string) string) (Values, error) {
	given := givenOnce{}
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
// unless it is spelt so like an option that it would be a surprise to find it without effect.
func (p Plugin) addEntry(given givenOnce, entry EnvEntry) error {
	name, prefixed := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(entry.Name, "_", "-")), PluginName+"-")
	o, err := Find(name)
	switch known := err == nil; {
	case entry.Value == "" || !prefixed && (!known || p.refersTo(entry.Name)):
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

// givenOnce has the texts of each option. A repeated list is joined, and no value replaces another.
type givenOnce map[string][]string

func (g givenOnce) addParameter(p Parameter) error {
	o, err := Find(p.Name)
	if err != nil {
		return err
	}
	if len(p.Map) > 0 && o.Type != Map || len(p.Array) > 0 && !o.IsCollection() {
		return fmt.Errorf("%s is a %s, and is given in another form", o.Name, o.Type)
	}
	texts := append(o.split(p.String), p.Array...)
	for _, name := range slices.Sorted(maps.Keys(p.Map)) {
		texts = append(texts, name+"="+p.Map[name])
	}
	return g.add(o, texts)
}

func (g givenOnce) add(o Option, texts []string) error {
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
