package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// blockNames are the keys in spec.source, and the options of the same names.
var blockNames = map[option.Scope]string{option.Helm: "helm", option.Kustomize: "kustomize", option.Directory: "directory"}

// fields is a block by its keys, which unlike a struct tells a false that is given from none.
type fields map[string]json.RawMessage

// part is what one option, or the Spec, says about one kind of source.
type part struct {
	// origin is the option's name, or "spec.source".
	origin string
	kind   option.Scope
	fields fields
	// defaulted is set for what comes from the environment.
	defaulted bool
	// choosesKind is set for a whole block that the user gave.
	choosesKind bool
}

// parts returns the Spec, the single options and the options that are whole blocks, all in one form.
func (r Request) parts() ([]part, error) {
	typed, err := r.typedParts()
	if err != nil {
		return nil, err
	}
	blocks, err := blockParts(r.Options)
	return append(typed, blocks...), err
}

// typedParts returns a part for the Spec, and one for each single option that is set.
func (r Request) typedParts() ([]part, error) {
	o := r.Options
	var parameters []HelmParameter
	for _, name := range slices.Sorted(maps.Keys(o.HelmParameters)) {
		parameters = append(parameters, HelmParameter{Name: name, Value: o.HelmParameters[name]})
	}
	var parts []part
	for _, typed := range []struct {
		origin string
		spec   Spec
	}{
		{"spec.source", r.Spec},
		{"helm-release-name", Spec{Helm: &Helm{ReleaseName: o.HelmReleaseName}}},
		{"helm-value-files", Spec{Helm: &Helm{ValueFiles: o.HelmValueFiles}}},
		{"helm-values", Spec{Helm: &Helm{Values: o.HelmValues}}},
		{"helm-parameters", Spec{Helm: &Helm{Parameters: parameters}}},
		{"helm-skip-crds", Spec{Helm: &Helm{SkipCrds: o.HelmSkipCRDs}}},
		{"kustomize-images", Spec{Kustomize: &Kustomize{Images: o.KustomizeImages}}},
		{"kustomize-components", Spec{Kustomize: &Kustomize{Components: o.KustomizeComponents}}},
		{"directory-recurse", Spec{Directory: &Directory{Recurse: o.DirectoryRecurse}}},
		{"directory-include", Spec{Directory: &Directory{Include: o.DirectoryInclude}}},
		{"directory-exclude", Spec{Directory: &Directory{Exclude: o.DirectoryExclude}}},
	} {
		for _, kind := range typed.spec.withoutEmptyBlocks().kinds() {
			var blocks map[string]fields
			data, err := json.Marshal(typed.spec)
			if err := cmp.Or(err, json.Unmarshal(data, &blocks)); err != nil {
				return nil, fmt.Errorf("%s: %w", typed.origin, err)
			}
			parts = append(parts, part{origin: typed.origin, kind: kind, fields: blocks[blockNames[kind]], defaulted: slices.Contains(o.Defaulted, typed.origin)})
		}
	}
	return parts, nil
}

// blockParts returns a part for each of the options helm, kustomize and directory that is set.
func blockParts(o option.Source) ([]part, error) {
	var parts []part
	texts := map[option.Scope]string{option.Helm: o.HelmBlock, option.Kustomize: o.KustomizeBlock, option.Directory: o.DirectoryBlock}
	for _, kind := range slices.Sorted(maps.Keys(texts)) {
		if texts[kind] == "" {
			continue
		}
		name := blockNames[kind]
		block, err := readBlock(name, texts[kind])
		if err != nil {
			return nil, fmt.Errorf("option %s: %w", name, err)
		}
		spec, err := block.decode(kind)
		if err != nil {
			return nil, fmt.Errorf("option %s: %w", name, err)
		}
		defaulted := slices.Contains(o.Defaulted, name)
		choosesKind := !defaulted && len(spec.withoutEmptyBlocks().kinds()) > 0
		parts = append(parts, part{origin: name, kind: kind, fields: block, defaulted: defaulted, choosesKind: choosesKind})
	}
	return parts, nil
}

// readBlock reads YAML as kubectl would in an Application, but loses neither a repeated key nor a second document.
func readBlock(name, text string) (fields, error) {
	if err := manifest.WithinLimits(manifest.File{Name: name, Data: []byte(text)}); err != nil {
		return nil, err
	}
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	for i := 0; ; i++ {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if i > 0 && document != nil {
			return nil, errors.New("it has several YAML documents; give the block as one")
		}
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	var block fields
	if json.Unmarshal(data, &block) != nil {
		return nil, fmt.Errorf("it is not a mapping; give what stands under spec.source.%s", name)
	}
	if _, wrapped := block[name]; wrapped {
		return nil, fmt.Errorf("give what stands under the key %s, without that key", name)
	}
	maps.DeleteFunc(block, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return block, nil
}

// decode refuses a field that Argo CD does not have, or has in other letter case.
func (f fields) decode(kind option.Scope) (Spec, error) {
	data, err := json.Marshal(map[string]fields{blockNames[kind]: f})
	if err != nil {
		return Spec{}, err
	}
	var spec Spec
	unknown, err := strictjson.UnmarshalStrict(data, &spec)
	if wrong, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		return spec, fmt.Errorf("%s must be %s", wrong.Field, inYAML(wrong.Type.Kind()))
	}
	h := spec.Helm
	if h != nil && len(h.ValuesObject) > 0 && h.ValuesObject[0] != '{' {
		return spec, errors.New("helm.valuesObject must be a mapping; give YAML text as helm.values")
	}
	return spec, cmp.Or(err, errors.Join(unknown...))
}

// inYAML says how a value of a field's Go type is written.
func inYAML(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "text, in quotes or after |"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping"
	default:
		return "a whole number"
	}
}

// join makes one block of the parts of a kind. A value that is given overrides one from the environment.
// Two values of the same rank are an error.
func join(kind option.Scope, parts []part) (Spec, error) {
	joined := fields{}
	type setter struct {
		part
		key string
	}
	setBy := map[string]setter{}
	for _, p := range parts {
		if p.kind != kind {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(p.fields)) {
			// Argo CD reads only one of values and valuesObject.
			setting := strings.TrimSuffix(key, "Object")
			other, isSet := setBy[setting]
			value := string(p.fields[key])
			switch {
			case isSet && (value == `""` || value == "[]"):
				continue
			case !isSet || other.origin == p.origin:
				// No other part sets it.
			case other.defaulted == p.defaulted:
				return Spec{}, fmt.Errorf("%s.%s is set by both %s and %s; keep one", blockNames[kind], key, other.origin, p.origin)
			case p.defaulted:
				continue
			default:
				delete(joined, other.key)
			}
			joined[key] = p.fields[key]
			setBy[setting] = setter{p, key}
		}
	}
	return joined.decode(kind)
}
