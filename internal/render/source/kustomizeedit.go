package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
)

// editedKustomization returns what Argo CD's calls of `kustomize edit` make of the application's
// kustomization, or nothing if there are no settings.
func editedKustomization(r Request, repo repository) ([]byte, error) {
	settings := r.Spec.Kustomize
	if settings.Version != "" {
		return nil, &UnsupportedError{Feature: "take kustomize.version, since it has one Kustomize built in", Instead: "remove it, or keep the native source"}
	}
	if isEmpty(*settings) {
		return nil, nil
	}
	path, err := repo.Confine(filepath.Join(repo.App, kustomizationFile(repo.App)))
	if err != nil {
		return nil, err
	}
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if err := manifest.WithinLimits(manifest.File{Name: path, Data: data}); err != nil {
		return nil, err
	}
	e := editor{r: r, repo: repo, settings: settings}
	if err := e.k.Unmarshal(data); err != nil {
		return nil, err
	}
	e.k.FixKustomization()
	e.k.NamePrefix = cmp.Or(settings.NamePrefix, e.k.NamePrefix)
	e.k.NameSuffix = cmp.Or(settings.NameSuffix, e.k.NameSuffix)
	e.k.Namespace = cmp.Or(settings.Namespace, e.k.Namespace)
	e.k.Patches = append(e.k.Patches, settings.Patches...)
	if err := errors.Join(e.setImages(), e.setReplicas(), e.addLabels(), e.addAnnotations(), e.addComponents()); err != nil {
		return nil, err
	}
	return yaml.Marshal(e.k)
}

type editor struct {
	r        Request
	repo     repository
	settings *Kustomize
	k        types.Kustomization
}

// setImages replaces the entries of the same name, and keeps the parts given as *.
func (e *editor) setImages() error {
	if len(e.settings.Images) == 0 {
		return nil
	}
	// Of the file's entries for one name, Kustomize keeps the first.
	before := map[string]types.Image{}
	for _, image := range slices.Backward(e.k.Images) {
		before[image.Name] = image
	}
	after := maps.Clone(before)
	for _, text := range e.settings.Images {
		image, err := parseImage(e.r.expand(text))
		if err != nil {
			return err
		}
		old := before[image.Name]
		for part, kept := range map[*string]string{&image.NewName: old.NewName, &image.NewTag: old.NewTag, &image.Digest: old.Digest} {
			if *part == "*" {
				*part = kept
			}
		}
		after[image.Name] = image
	}
	e.k.Images = inNameOrder(after)
	return nil
}

func parseImage(text string) (types.Image, error) {
	var image types.Image
	if name, replacement, renames := strings.Cut(text, "="); renames {
		image.Name = name
		image.NewName, image.NewTag, image.Digest = util.SplitImageName(replacement)
	} else {
		image.Name, image.NewTag, image.Digest = util.SplitImageName(text)
	}
	if image.Name == "" || image.Name == text {
		return image, fmt.Errorf("kustomize.images: %q is not NAME:TAG, NAME@DIGEST or NAME=IMAGE", text)
	}
	return image, nil
}

// inNameOrder sorts as an edit does. The order matters when one entry renames to another's name.
func inNameOrder[T any](entries map[string]T) []T {
	var sorted []T
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		sorted = append(sorted, entries[name])
	}
	return sorted
}

func (e *editor) setReplicas() error {
	if len(e.settings.Replicas) == 0 {
		return nil
	}
	replicas := map[string]types.Replica{}
	for _, replica := range slices.Backward(e.k.Replicas) {
		replicas[replica.Name] = replica
	}
	for _, replica := range e.settings.Replicas {
		count, err := strconv.ParseInt(replica.Count.String(), 10, 64)
		if err != nil {
			return fmt.Errorf("kustomize.replicas: %s needs a count that is a whole number", replica.Name)
		}
		replicas[replica.Name] = types.Replica{Name: replica.Name, Count: count}
	}
	e.k.Replicas = inNameOrder(replicas)
	return nil
}

func (e *editor) addLabels() error {
	s := e.settings
	if len(s.CommonLabels) == 0 {
		return nil
	}
	labels := &e.k.CommonLabels //nolint:staticcheck // It is the field that Argo CD's edit writes.
	switch {
	case s.LabelWithoutSelector:
		i := slices.IndexFunc(e.k.Labels, func(l types.Label) bool {
			return !l.IncludeSelectors && l.IncludeTemplates == s.LabelIncludeTemplates
		})
		if i < 0 {
			i = len(e.k.Labels)
			e.k.Labels = append(e.k.Labels, types.Label{IncludeTemplates: s.LabelIncludeTemplates})
		}
		labels = &e.k.Labels[i].Pairs
	case s.LabelIncludeTemplates:
		return errors.New("kustomize.labelIncludeTemplates needs labelWithoutSelector")
	}
	existing := addPairs(labels, s.CommonLabels, e.r.expand)
	if existing != "" && !s.ForceCommonLabels {
		return fmt.Errorf("kustomize.commonLabels: the kustomization has %s already; set forceCommonLabels to replace it", existing)
	}
	return nil
}

func (e *editor) addAnnotations() error {
	expand := func(text string) string { return text }
	if e.settings.CommonAnnotationsEnvsubst {
		expand = e.r.expand
	}
	existing := addPairs(&e.k.CommonAnnotations, e.settings.CommonAnnotations, expand)
	if existing != "" && !e.settings.ForceCommonAnnotations {
		return fmt.Errorf("kustomize.commonAnnotations: the kustomization has %s already; set forceCommonAnnotations to replace it", existing)
	}
	return nil
}

// addPairs returns a key that was there before, if any was.
func addPairs(to *map[string]string, pairs map[string]string, expand func(string) string) (existing string) {
	if *to == nil {
		*to = map[string]string{}
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if _, found := (*to)[key]; found {
			existing = key
		}
		value := expand(pairs[key])
		// `kustomize edit` drops one pair of quotes around a value.
		if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		(*to)[key] = value
	}
	return existing
}

func (e *editor) addComponents() error {
	for _, text := range e.settings.Components {
		// Argo CD looks for the text as it stands, so to it a glob or a URL is missing too.
		path := filepath.Join(e.repo.Written, text)
		isThere := exists(path) && (e.repo.Contains(path) || e.repo.Guessed)
		if e.settings.IgnoreMissingComponents && !isThere {
			continue
		}
		components, err := e.matchComponents(text)
		if err != nil {
			return fmt.Errorf("kustomize.components: %s: %w", text, err)
		}
		for _, component := range components {
			if !slices.Contains(e.k.Components, component) {
				e.k.Components = append(e.k.Components, component)
			}
		}
	}
	return nil
}

func (e *editor) matchComponents(text string) ([]string, error) {
	if !isGlob(text) || remoteReference.MatchString(text) {
		return []string{text}, nil
	}
	matches, err := filesys.MakeFsOnDisk().Glob(filepath.Join(quoteGlob(e.repo.App), text))
	if len(matches) == 0 {
		if exists(filepath.Join(e.repo.App, text)) {
			return []string{text}, nil
		}
		return nil, cmp.Or(err, errors.New("nothing matches it"))
	}
	for i, match := range matches {
		if !e.repo.Contains(match) && !e.repo.Guessed {
			return nil, e.repo.Outside("it")
		}
		if matches[i], err = filepath.Rel(e.repo.App, match); err != nil {
			return nil, err
		}
	}
	return matches, nil
}
