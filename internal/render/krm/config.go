package krm

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/standdown/standdown/internal/render/option"
)

// The type of the function's own config.
const (
	ConfigAPIVersion = "standdown/v1alpha1"
	ConfigKind       = "Standdown"
)

// readConfig takes the options from a Standdown's spec or a ConfigMap's data.
func readConfig(field *yaml.MapNode) ([]option.Setting, error) {
	if field.IsNilOrEmpty() {
		return nil, nil
	}
	config := field.Value
	if config.YNode().Kind != yaml.MappingNode {
		return nil, errors.New("it is not an object")
	}
	var holder string
	switch version, kind := config.GetApiVersion(), config.GetKind(); {
	case version == ConfigAPIVersion && kind == ConfigKind:
		holder = "spec"
	case version == "v1" && kind == "ConfigMap":
		holder = "data"
	default:
		return nil, fmt.Errorf("it is a %s %s; use a %s %s or a v1 ConfigMap", version, kind, ConfigAPIVersion, ConfigKind)
	}
	var settings []option.Setting
	err := config.VisitFields(func(top *yaml.MapNode) error {
		key := top.Key.YNode().Value
		if slices.Contains([]string{"apiVersion", "kind", "metadata"}, key) {
			return nil
		}
		if key != holder {
			return fmt.Errorf("unknown field %s; options go under %s", key, holder)
		}
		return top.Value.VisitFields(func(entry *yaml.MapNode) error {
			setting, err := readSetting(entry.Key.YNode().Value, entry.Value)
			settings = append(settings, setting)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", config.GetKind(), config.GetName(), err)
	}
	return settings, nil
}

func readSetting(name string, value *yaml.RNode) (option.Setting, error) {
	o, err := option.Find(name)
	switch {
	case err != nil:
		return option.Setting{}, err
	case o.Scope != option.Everywhere:
		return option.Setting{}, fmt.Errorf("option %s is for rendering %s, which a function does not do", name, o.Scope)
	case value.IsTaggedNull():
		return o.FromText(""), nil
	case value.YNode().Kind == yaml.ScalarNode:
		return o.FromText(value.YNode().Value), nil
	case o.IsYAML:
		text, err := value.String()
		return o.FromText(text), err
	default:
		return option.Setting{}, fmt.Errorf("option %s is a %s, and is given in another form", name, o.Type)
	}
}
