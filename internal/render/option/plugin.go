package option

import (
	"fmt"
	"strings"
)

const pluginHead = `# Generated from the table in internal/render/option.
# There is no discover rule, which would take over native Applications, and no version, which
# would become part of the plugin's name.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: standdown
spec:
  generate:
    command: [standdown, generate]
  # For remote bases, as native Kustomize gets them. No parameter can expand these variables.
  provideGitCreds: true
  parameters:
    static:
`

// PluginYAML returns plugin.yaml, which announces every option to Argo CD's UI.
func PluginYAML() []byte {
	out := []byte(pluginHead)
	for _, o := range Table {
		tooltip := o.Doc
		if o.Choices != nil {
			tooltip += " (" + strings.Join(o.Choices, ", ") + ")"
		}
		out = fmt.Appendf(out, "      - name: %s\n        title: %[1]s\n        tooltip: %q\n", o.Name, tooltip)
		switch o.Type {
		case List:
			out = append(out, "        collectionType: array\n"...)
		case Map:
			out = append(out, "        collectionType: map\n"...)
		case Bool:
			out = append(out, "        itemType: boolean\n"...)
		case String, Duration:
		}
		if o.Default != "" {
			out = fmt.Appendf(out, "        string: %q\n", o.Default)
		}
	}
	return out
}
