package source

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/yaml"
)

// valueArgs returns the flags that give a chart its values.
func (h helm) valueArgs(r Request, repo repository) ([]string, error) {
	settings := r.Spec.Helm
	files, err := valueFiles(r, repo)
	if err != nil {
		return nil, fmt.Errorf("helm.valueFiles: %w", err)
	}
	inline := []byte(settings.Values)
	if object := settings.ValuesObject; len(object) > 0 && string(object) != "null" {
		if inline, err = yaml.JSONToYAML(object); err != nil {
			return nil, fmt.Errorf("helm.valuesObject: %w", err)
		}
	}
	if len(inline) > 0 {
		file := filepath.Join(h.home, "helm-values")
		if err := os.WriteFile(file, inline, 0o600); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	var args []string
	for _, file := range files {
		// Helm reads the flag as a line of CSV, so a comma in a name would start a second path.
		args = append(args, `--values="`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}

	// Of two parameters with one name and one flag the last wins. Among flags Helm has an order of its own.
	single := map[string]string{}
	for _, p := range settings.Parameters {
		flag := "--set="
		if p.ForceString {
			flag = "--set-string="
		}
		single[flag+p.Name] = r.expand(p.Value)
	}
	for _, p := range settings.FileParameters {
		file, err := r.valueFile(repo, p.Path)
		if err == nil {
			single["--set-file="+p.Name], err = file.resolve()
		}
		if err != nil {
			return nil, fmt.Errorf("helm.fileParameters: %w", err)
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(single)) {
		args = append(args, flag+"="+escapeCommas(single[flag]))
	}
	return args, nil
}

var comma = regexp.MustCompile(`\\?,`)

// escapeCommas keeps a value in one piece, unless it is a list in Helm's braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return comma.ReplaceAllLiteralString(value, `\,`)
}

// valueFiles returns the files in order. A glob adds only those that are neither named nor matched before.
func valueFiles(r Request, repo repository) ([]string, error) {
	type entry struct {
		files  []string
		isGlob bool
	}
	var entries []entry
	listed := map[string]bool{}
	for _, text := range r.Spec.Helm.ValueFiles {
		file, err := r.valueFile(repo, text)
		if err != nil {
			return nil, err
		}
		path, err := file.resolve()
		e := entry{files: []string{path}}
		// Before Argo CD 3.4 every name was a file's, so one that is stays so.
		if errors.Is(err, os.ErrNotExist) && isGlob(file.name) {
			e.isGlob = true
			e.files, err = file.matches()
		}
		if errors.Is(err, os.ErrNotExist) && r.Spec.Helm.IgnoreMissingValueFiles {
			continue
		} else if err != nil {
			return nil, err
		}
		entries, listed[path] = append(entries, e), true
	}
	var files []string
	for _, e := range entries {
		for _, file := range e.files {
			if !e.isGlob || !listed[file] {
				files, listed[file] = append(files, file), true
			}
		}
	}
	return files, nil
}

// valueFile is a name as a setting has it: from the application's directory or, after a leading slash, from the root.
type valueFile struct {
	repo repository
	name string
}

func (r Request) valueFile(repo repository, text string) (valueFile, error) {
	if variable, found := strings.CutPrefix(text, "$"); found {
		ref, rest, _ := strings.Cut(variable, "/")
		root, known := r.Refs[ref]
		switch {
		case known && root == "":
			return valueFile{}, &RemoteError{What: "value file", URL: text}
		case known:
			other, err := findRepository(root, root)
			return valueFile{other, r.expand("/" + rest)}, err
		case !isBuildVariable(strings.TrimPrefix(ref, "{")) && !strings.HasPrefix(ref, "$"):
			// Argo CD would read it from this repository's root, if it were sure that no source has that name.
			return valueFile{}, &UnsupportedError{Feature: fmt.Sprintf("read %q, which is in another source", text), Instead: "keep the file in this repository"}
		}
	}
	name := r.expand(text)
	if address, err := url.Parse(name); err == nil && address.Scheme != "" && strings.Contains(name, "://") {
		return valueFile{}, &UnsupportedError{Feature: fmt.Sprintf("read %q, which is a URL", address.Redacted()), Instead: "keep the file in this repository"}
	}
	return valueFile{repo, name}, nil
}

func (v valueFile) start() string {
	if filepath.IsAbs(v.name) {
		return v.repo.Root
	}
	return v.repo.Named
}

func (v valueFile) resolve() (string, error) {
	path := filepath.Join(v.start(), v.name)
	// Checked first, so that the error does not tell whether a file outside exists.
	if !within(v.repo.Root, path) {
		return "", v.repo.outside(v.name)
	}
	return v.repo.confine(path)
}

func (v valueFile) matches() ([]string, error) {
	start, err := filepath.Rel(v.repo.Root, v.start())
	if err != nil {
		return nil, err
	}
	files, err := doublestar.Glob(os.DirFS(v.repo.Root), filepath.Join(quoteGlob(start), v.name))
	if err != nil {
		return nil, fmt.Errorf("%q is not a glob: %w", v.name, err)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("nothing matches %q: %w", v.name, os.ErrNotExist)
	}
	for i, file := range files {
		if files[i], err = v.repo.confine(filepath.Join(v.repo.Root, file)); err != nil {
			// Not wrapped: a match that leads nowhere must not pass for a glob with no match.
			return nil, fmt.Errorf("%s matches %s: %s", v.name, file, err.Error())
		}
	}
	return files, nil
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

var quoteGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace
