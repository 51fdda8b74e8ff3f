package krm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// The type of the function's own config.
const (
	ConfigAPIVersion = "standdown/v1alpha1"
	ConfigKind       = "Standdown"
)

// readConfig takes the options from a Standdown's spec or a ConfigMap's data.
func readConfig(config manifest.Node) ([]option.Setting, error) {
	if isEmpty(config) {
		return nil, nil
	}
	if !config.IsMapping() {
		return nil, errors.New("it is not an object")
	}
	var optionsKey string
	version, kind := config.Get("apiVersion").Text(), config.Get("kind").Text()
	switch {
	case version == ConfigAPIVersion && kind == ConfigKind:
		optionsKey = "spec"
	case version == "v1" && kind == "ConfigMap":
		optionsKey = "data"
	default:
		return nil, fmt.Errorf("it is a %s %s; use a %s %s or a v1 ConfigMap", version, kind, ConfigAPIVersion, ConfigKind)
	}
	settings, err := readSettings(config, optionsKey)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", kind, config.Get("metadata", "name").Text(), err)
	}
	return settings, nil
}

func isEmpty(n manifest.Node) bool { return !n.IsScalar() && len(n.Keys())+len(n.Items()) == 0 }

func readSettings(config manifest.Node, optionsKey string) ([]option.Setting, error) {
	for _, key := range config.Keys() {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", optionsKey}, key) {
			return nil, fmt.Errorf("unknown field %s; options go under %s", key, optionsKey)
		}
	}
	options := config.Get(optionsKey)
	if options.Exists() && !options.IsMapping() {
		return nil, fmt.Errorf("%s is not a mapping of options", optionsKey)
	}
	var settings []option.Setting
	for _, name := range slices.Compact(slices.Sorted(slices.Values(options.Keys()))) {
		setting, err := readSetting(name, options.Get(name))
		if err != nil {
			return nil, err
		}
		settings = append(settings, setting)
	}
	return settings, nil
}

func readSetting(name string, value manifest.Node) (option.Setting, error) {
	o, err := option.Find(name)
	switch {
	case err != nil:
		return option.Setting{}, err
	case o.Scope != option.Everywhere:
		return option.Setting{}, fmt.Errorf("option %s is for rendering %s, which a function does not do", name, o.Scope)
	case !value.Exists() || value.IsScalar():
		return o.FromText(value.Text()), nil
	case o.IsYAML:
		text, err := value.YAML()
		return o.FromText(string(text)), err
	default:
		return option.Setting{}, fmt.Errorf("option %s is a %s, and is given in another form", name, o.Type)
	}
}
