package repo

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// templateExtensions are those of the files from which other tools make manifests.
var templateExtensions = strings.Fields(".cue .erb .gotmpl .j2 .jinja .jinja2 .jsonnet .libsonnet .pkl .template .tf .tftpl .tmpl .tpl")

// otherTool says why a file that no chart or kustomization uses leaves a gap, if it does.
func (r *run) otherTool(file string) finding.Gap {
	name := filepath.Base(file)
	isYAMLOrTemplate := isYAML(strings.TrimSuffix(name, ".gotmpl"))
	switch {
	case isYAMLOrTemplate && (strings.HasPrefix(name, "helmfile") || filepath.Base(filepath.Dir(file)) == "helmfile.d"):
		return "standdown does not run helmfile; pipe the output of `helmfile template` into `standdown check`"
	case name == "fleet.yaml" && r.topLevelKeys(file)["helm"]:
		return "standdown does not read the values that Fleet gives a chart; name the chart, and pass them with --helm-value-files"
	case slices.Contains(templateExtensions, filepath.Ext(name)) && r.topicsOf(file).workloadRef:
		return "it has a workloadRef, and is input for another tool; pipe that tool's output into `standdown check`"
	default:
		return ""
	}
}

// isForAnotherTool recognises a file such as package.json, in a directory that Argo CD is not known
// to render. A broken manifest is none of those, unless templates are expected.
func isForAnotherTool(file manifest.File, orTemplate bool) bool {
	file.Optional = false
	return !isReadable(file) && (!meansManifest(file.Data) || orTemplate && mayBeTemplate(file.Data))
}

var topLevelKind = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^kind:`) })

// meansManifest tells a manifest that cannot be read from sound YAML that only quotes one.
func meansManifest(text []byte) bool {
	if !bytes.Contains(text, []byte("apiVersion")) {
		return false
	}
	// Another parser is about to read it.
	if manifest.WithinLimits(manifest.File{Data: text}) != nil {
		return true
	}
	var first any
	err := yaml.Unmarshal(text, &first)
	fields, _ := first.(map[string]any)
	return err != nil || fields["kind"] != nil || fields["apiVersion"] != nil || topLevelKind().Match(text)
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{.*?\}\}|\{%.*?%\}|\$\{.*?\}`) })

// mayBeTemplate is true only if the placeholders are all that is wrong, since every ApplicationSet has some.
func mayBeTemplate(text []byte) bool {
	var filled []byte
	for line := range bytes.Lines(text) {
		// A line of nothing else is a condition or a loop, or stands for several.
		if len(bytes.TrimSpace(placeholder().ReplaceAll(line, nil))) > 0 {
			filled = append(filled, placeholder().ReplaceAll(line, []byte("x"))...)
		}
	}
	return isReadable(manifest.File{Data: filled})
}
