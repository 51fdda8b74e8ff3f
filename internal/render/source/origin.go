package source

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/standdown/standdown/internal/render/manifest"
)

// kustomizeOrigins traces built objects back to the files that the build read. Kustomize can record
// origins itself, but not lines, and at a cost to every build; this costs nothing without a finding.
type kustomizeOrigins struct {
	// dir is the application's directory as the user named it, and app where it really is.
	dir, app, kustomization string
	paths                   []string

	once    sync.Once
	sources map[sourceKey][]sourceObject
}

type sourceKey struct{ kind, name string }

// sourceObject is a resource or a patch.
type sourceObject struct {
	object *manifest.Object
	node   manifest.Node
}

// locate goes by the longest name that a prefix and a suffix could have turned into the object's.
func (k *kustomizeOrigins) locate(o *manifest.Object, path []string) manifest.Position {
	k.once.Do(k.index)
	for length := min(len(o.Name), maxNameLength); length > 0; length-- {
		for start := 0; start+length <= min(len(o.Name), maxNameLength); start++ {
			sources := k.sources[sourceKey{o.Kind, o.Name[start : start+length]}]
			if len(sources) > 0 {
				s := lastToSet(sources, o.Namespace, path)
				return s.object.Position(s.node.Field(path...))
			}
		}
	}
	return manifest.Position{File: k.kustomization, Line: 1}
}

// lastToSet picks the last source that sets a field, since patches are read after resources.
// It starts from the first source in the namespace, if there is one.
func lastToSet(sources []sourceObject, namespace string, path []string) sourceObject {
	first := slices.IndexFunc(sources, func(s sourceObject) bool { return s.object.Namespace == namespace })
	sources = sources[max(first, 0):]
	last := sources[0]
	for _, s := range sources {
		isSameObject := s.object.Namespace == "" || s.object.Namespace == sources[0].object.Namespace
		if isSameObject && s.node.Get(path...).Exists() {
			last = s
		}
	}
	return last
}

const maxNameLength = 253

func (k *kustomizeOrigins) index() {
	k.sources = map[sourceKey][]sourceObject{}
	for _, path := range k.paths {
		data, err := readFile(path)
		relative, relErr := filepath.Rel(k.app, path)
		if err != nil || relErr != nil {
			continue
		}
		// A build also reads files that are no manifests, which are no origin either.
		_, objects, _ := manifest.Parse([]manifest.File{{Name: filepath.Join(k.dir, relative), Data: data}},
			func(o *manifest.Object, n manifest.Node) (sourceObject, error) { return sourceObject{o, n}, nil })
		for _, s := range objects {
			key := sourceKey{s.object.Kind, s.object.Name}
			k.sources[key] = append(k.sources[key], s)
		}
	}
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: [^/\n]+/([^\r\n]+)`)

// locateInChart finds the template that Helm names above a document, and in it the line that spells
// the field's keys after the object's kind. A template is not YAML, so it is searched as text.
func locateInChart(dir string, o *manifest.Object, path []string) manifest.Position {
	chart := manifest.Position{File: filepath.Join(dir, chartFile), Line: 1}
	source := sourceComment.FindSubmatch(o.Text())
	if source == nil || !filepath.IsLocal(string(source[1])) {
		return chart
	}
	at := manifest.Position{File: filepath.Join(dir, string(source[1])), Line: 1}
	template, err := os.ReadFile(at.File)
	if err != nil {
		// The template is inside a packaged dependency.
		return chart
	}
	lines := strings.Split(string(template), "\n")
	kind := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "kind: "+o.Kind && line[0] != ' ' })
	first := max(kind, 0)
	at.Line = first + 1
	for i := first; i < len(lines) && len(path) > 0; i++ {
		if i > first && strings.HasPrefix(lines[i], "---") {
			break
		}
		if strings.HasPrefix(strings.TrimSpace(lines[i]), path[0]+":") {
			at.Line, path = i+1, path[1:]
		}
	}
	return at
}
