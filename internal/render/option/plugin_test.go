package option

import (
	"os"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestCommittedPluginYAMLIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../../plugin.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if string(committed) != string(PluginYAML()) {
		t.Errorf("plugin.yaml differs from the option table; generate it again. It should be:\n%s", PluginYAML())
	}
}

func TestPluginAnnouncesEveryOptionWithAUsableDefault(t *testing.T) {
	var plugin struct {
		Spec struct {
			Parameters struct {
				Static []struct{ Name, String, Tooltip string }
			}
		}
	}
	if err := yaml.Unmarshal(PluginYAML(), &plugin); err != nil {
		t.Fatal(err)
	}
	var settings []Setting
	for _, p := range plugin.Spec.Parameters.Static {
		settings = append(settings, Setting{Name: p.Name, Texts: []string{p.String}})
	}
	if len(settings) != len(Table) {
		t.Errorf("%d parameters for %d options", len(settings), len(Table))
	}
	values, err := Resolve(func(string) string { return "" }, settings)
	if err != nil || len(values.Source.Asked) > 0 {
		t.Errorf("the announced defaults give %+v, %v; want them accepted, and no kind of source chosen", values, err)
	}
}
