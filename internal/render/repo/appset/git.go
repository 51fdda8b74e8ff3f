package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
)

type git struct {
	RepoURL         string            `json:"repoURL"`
	Revision        string            `json:"revision"`
	Directories     []pattern         `json:"directories"`
	Files           []pattern         `json:"files"`
	PathParamPrefix string            `json:"pathParamPrefix"`
	Values          map[string]string `json:"values"`
}

type pattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

func (e *expansion) fromGit(g git) ([]object, error) {
	tree, err := e.trees(g.RepoURL, g.Revision)
	if err != nil {
		return nil, err
	}
	if len(g.Directories)+len(g.Files) == 0 {
		return nil, errors.New("a git generator takes directories or files")
	}
	var all []object
	if len(g.Directories) > 0 {
		for _, dir := range matching(directories(tree.Files), g.Directories, directoryMatcher) {
			params := object{}
			all = append(all, params)
			if err := e.addPath(g, params, dir, ""); err != nil {
				return nil, err
			}
		}
		return all, nil
	}
	for _, file := range matching(tree.Files, g.Files, pathspecMatcher) {
		found, err := readParameters(tree.Root, file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, params := range found {
			if !e.Spec.GoTemplate || params == nil {
				params = flattened(params)
			}
			all = append(all, params)
			if err := e.addPath(g, params, path.Dir(file), path.Base(file)); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// directories leaves out the hidden ones, as Argo CD does by default.
func directories(files []string) []string {
	found := map[string]bool{}
	for _, file := range files {
		for dir := path.Dir(file); dir != "." && !found[dir]; dir = path.Dir(dir) {
			found[dir] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(dir string) bool { return strings.Contains("/"+dir, "/.") })
}

// matching returns the names that a pattern includes and none excludes, in whichever order they come.
func matching(names []string, patterns []pattern, matcher func(string) func(string) bool) []string {
	var includes, excludes []func(string) bool
	for _, p := range patterns {
		if p.Exclude {
			excludes = append(excludes, matcher(p.Path))
		} else {
			includes = append(includes, matcher(p.Path))
		}
	}
	var matched []string
	for _, name := range names {
		matches := func(match func(string) bool) bool { return match(name) }
		if slices.ContainsFunc(includes, matches) && !slices.ContainsFunc(excludes, matches) {
			matched = append(matched, name)
		}
	}
	return matched
}

func directoryMatcher(pattern string) func(string) bool {
	return func(dir string) bool {
		matched, err := path.Match(pattern, dir)
		return err == nil && matched
	}
}

// pathspecMatcher matches as `git ls-files` does, which Argo CD runs by default: a * crosses slashes,
// and a directory's name stands for all that is in it.
func pathspecMatcher(pathspec string) func(string) bool {
	pathspec = path.Clean(pathspec)
	var expression strings.Builder
	for _, token := range regexp.MustCompile(`(?s)\[[!^]?\]?[^\]]*\]|\\?.`).FindAllString(pathspec, -1) {
		switch {
		case token == "*":
			expression.WriteString(".*")
		case token == "?":
			expression.WriteString(".")
		case len(token) > 1 && token[0] == '[':
			expression.WriteString(strings.Replace(token, "[!", "[^", 1))
		default:
			expression.WriteString(regexp.QuoteMeta(strings.TrimPrefix(token, `\`)))
		}
	}
	wildcards, err := regexp.Compile("(?s)^" + expression.String() + "$")
	return func(file string) bool {
		return pathspec == "." || file == pathspec || strings.HasPrefix(file, pathspec+"/") || err == nil && wildcards.MatchString(file)
	}
}

// readParameters reads a file that has one set of parameters, or a list of them.
func readParameters(root, name string) ([]object, error) {
	file, err := os.OpenInRoot(root, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := manifest.ReadAll(file)
	if err != nil {
		return nil, err
	}
	if data, err = manifest.Text(data); err != nil {
		return nil, err
	}
	if err := manifest.WithinLimits(manifest.File{Name: name, Data: data}); err != nil {
		return nil, err
	}
	unmarshal := func(data []byte, into any) error { return yaml.Unmarshal(data, into) }
	// JSON has escapes that YAML refuses, such as \/ and the two halves of an emoji.
	if json.Valid(data) {
		unmarshal = json.Unmarshal
	}
	var one object
	if unmarshal(data, &one) == nil {
		return []object{one}, nil
	}
	var several []object
	err = unmarshal(data, &several)
	return several, err
}

// addPath adds the parameters that describe a directory or a file in it, and then the generator's values.
func (e *expansion) addPath(g git, params object, dir, file string) error {
	parts := object{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		parts["filename"], parts["filenameNormalized"] = file, normalize(file)
	}
	segments := strings.Split(dir, "/")
	if e.Spec.GoTemplate {
		parts["path"] = dir
		parts["segments"] = segments
	}
	switch {
	case !e.Spec.GoTemplate:
		name := "path"
		if g.PathParamPrefix != "" {
			name = g.PathParamPrefix + ".path"
		}
		params[name] = dir
		maps.Copy(params, flattened(object{name: parts}))
		for i, segment := range segments {
			params[fmt.Sprintf("%s[%d]", name, i)] = segment
		}
	case g.PathParamPrefix != "":
		params[g.PathParamPrefix] = object{"path": parts}
	default:
		params["path"] = parts
	}
	return e.addValues(g.Values, params)
}

func (e *expansion) addValues(templates map[string]string, params object) (err error) {
	values := object{}
	for key, template := range templates {
		if values[key], err = e.fill(template, params); err != nil {
			return fmt.Errorf("values: %w", err)
		}
	}
	if !e.Spec.GoTemplate {
		maps.Copy(params, flattened(object{"values": values}))
	} else if len(values) > 0 {
		params["values"] = values
	}
	return nil
}
