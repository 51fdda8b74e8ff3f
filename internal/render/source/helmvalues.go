package source

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/boundary"
)

// addValues gives the template the files and parameters that make a chart's values.
func addValues(t *boundary.Template, h boundary.Helm, r Request, repo repository) error {
	settings := r.Spec.Helm
	var err error
	if t.ValueFiles, err = valueFiles(r, repo); err != nil {
		return fmt.Errorf("helm.valueFiles: %w", err)
	}
	inline := []byte(settings.Values)
	if len(settings.ValuesObject) > 0 && string(settings.ValuesObject) != "null" {
		if inline, err = yaml.JSONToYAML(settings.ValuesObject); err != nil {
			return fmt.Errorf("helm.valuesObject: %w", err)
		}
	}
	if len(inline) > 0 {
		if err := addValueText(t, h, "helm-values", inline); err != nil {
			return err
		}
	}

	// Of two parameters with one name and one flag the last wins. Among flags Helm has an order of its own.
	parameters := map[string]boundary.Parameter{}
	set := func(flag boundary.ParameterFlag, name, value string) {
		parameters[string(flag)+"="+name] = boundary.Parameter{Flag: flag, Name: name, Value: value}
	}
	for _, p := range settings.Parameters {
		flag := boundary.Set
		if p.ForceString {
			flag = boundary.SetString
		}
		set(flag, p.Name, r.expand(p.Value))
	}
	for _, p := range settings.FileParameters {
		file, err := r.valueFile(repo, p.Path)
		if err != nil {
			return fmt.Errorf("helm.fileParameters: %w", err)
		}
		path, err := file.resolve()
		if err != nil {
			return fmt.Errorf("helm.fileParameters: %w", err)
		}
		set(boundary.SetFile, p.Name, path)
	}
	t.Parameters = inNameOrder(parameters)
	return nil
}

// addValueText adds a value file with this content. Helm's errors give its name.
func addValueText(t *boundary.Template, h boundary.Helm, name string, text []byte) error {
	file := filepath.Join(h.Home, fmt.Sprint(len(t.ValueFiles)+1, "-", filepath.Base(name)))
	t.ValueFiles = append(t.ValueFiles, file)
	return os.WriteFile(file, text, 0o600)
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
		// Argo CD has globs only from 3.4, so a name that exists as a file is never taken for one.
		if errors.Is(err, os.ErrNotExist) && isGlob(file.name) {
			e.isGlob = true
			e.files, err = file.matches()
		}
		if errors.Is(err, os.ErrNotExist) && r.Spec.Helm.IgnoreMissingValueFiles {
			continue
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, e)
		listed[path] = true
	}
	var files []string
	for _, e := range entries {
		for _, file := range e.files {
			if !e.isGlob || !listed[file] {
				files = append(files, file)
				listed[file] = true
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
			return valueFile{}, &UnsupportedError{Feature: fmt.Sprintf("read %q, which is in another source", text), Instead: keepFileInRepository}
		}
	}
	name := r.expand(text)
	if address, err := url.Parse(name); err == nil && address.Scheme != "" && strings.Contains(name, "://") {
		return valueFile{}, &UnsupportedError{Feature: fmt.Sprintf("read %q, which is a URL", address.Redacted()), Instead: keepFileInRepository}
	}
	return valueFile{repo, name}, nil
}

func (v valueFile) baseDir() string {
	if filepath.IsAbs(v.name) {
		return v.repo.Root
	}
	return v.repo.Written
}

func (v valueFile) resolve() (string, error) {
	path := filepath.Join(v.baseDir(), v.name)
	// Checked first, so that the error does not tell whether a file outside exists.
	if !v.repo.Contains(path) {
		return "", v.repo.Outside(v.name)
	}
	return v.repo.Confine(path)
}

func (v valueFile) matches() ([]string, error) {
	start, err := filepath.Rel(v.repo.Root, v.baseDir())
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
		if files[i], err = v.repo.Confine(filepath.Join(v.repo.Root, file)); err != nil {
			// Not wrapped: a match that leads nowhere must not pass for a glob with no match.
			return nil, fmt.Errorf("%s matches %s: %s", v.name, file, err.Error())
		}
	}
	return files, nil
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

var quoteGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace
