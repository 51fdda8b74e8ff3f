package repo

import (
	"bytes"
	"errors"
	"regexp"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/argo"
)

// looseFile reads a file that nobody has said is a manifest: it may be a page of documentation, or a template.
func (r *run) looseFile(c *checkout, name, file string) *unit {
	u := r.pathUnit(c, name)
	u.is, u.isLoose = file, true
	text := readText(file)
	err := u.scan([]manifest.File{{Name: name, Data: text}})
	if u.topics = (topics{len(u.declared) > 0, u.hasWorkloadRef}); err == nil || !meansManifest(text) {
		return u
	}
	if u.topics = r.topicsOf(file); mayBeTemplate(text) {
		err = errors.Join(argo.NotCovered("it may be a template for another tool"), err)
	}
	u.note(err)
	return u
}

// isForAnotherTool recognises a file such as package.json, in a directory that Argo CD is not known
// to render. A broken manifest is none of those, unless templates are expected.
func isForAnotherTool(file manifest.File, orTemplate bool) bool {
	file.Optional = false
	return new(unit).scan([]manifest.File{file}) != nil && (!meansManifest(file.Data) || orTemplate && mayBeTemplate(file.Data))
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

// mayBeTemplate holds only if the placeholders are all that is wrong, since every ApplicationSet has some.
func mayBeTemplate(text []byte) bool {
	var filled []byte
	for line := range bytes.Lines(text) {
		// A line of nothing else is a condition or a loop, or stands for several.
		if len(bytes.TrimSpace(placeholder().ReplaceAll(line, nil))) > 0 {
			filled = append(filled, placeholder().ReplaceAll(line, []byte("x"))...)
		}
	}
	return new(unit).scan([]manifest.File{{Data: filled}}) == nil
}
