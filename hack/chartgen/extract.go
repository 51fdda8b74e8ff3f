package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

const header = "# Written by `make generate` from %s. Do not edit.\n"

// object is what the chart takes from a manifest. Rules and webhooks stay raw, so that no field of theirs is lost.
type object struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Rules    []json.RawMessage `json:"rules"`
	Webhooks []json.RawMessage `json:"webhooks"`
}

// roles are the keys by which templates/rbac.yaml finds the rules of each role.
var roles = map[string]string{
	"Role standdown":              "controller",
	"Role standdown-lease":        "lease",
	"ClusterRole standdown-guard": "guard",
	"Role standdown-guard":        "guardAtHome",
}

func rights(deploy fs.FS) ([]byte, error) {
	sources := []string{"controller/base/rbac.yaml", "controller/base/lease-rbac.yaml", "guard/rbac.yaml"}
	rules := map[string][]json.RawMessage{}
	for _, source := range sources {
		objects, err := read(deploy, source)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			if len(o.Rules) == 0 {
				continue
			}
			key, known := roles[o.Kind+" "+o.Metadata.Name]
			if !known {
				return nil, fmt.Errorf("deploy/%s: the chart has no place for the %s %s; put its rules in one of %q",
					source, o.Kind, o.Metadata.Name, slices.Sorted(maps.Keys(roles)))
			}
			rules[key] = append(rules[key], o.Rules...)
		}
	}
	return encode(rules, sources...)
}

// webhooks lists the webhooks under the kind of their configuration.
func webhooks(deploy fs.FS) ([]byte, error) {
	const source = "guard/webhooks.yaml"
	objects, err := read(deploy, source)
	if err != nil {
		return nil, err
	}
	byKind := map[string][]json.RawMessage{}
	for _, o := range objects {
		if len(o.Webhooks) > 0 {
			byKind[o.Kind] = append(byKind[o.Kind], o.Webhooks...)
		}
	}
	return encode(byKind, source)
}

func read(deploy fs.FS, source string) ([]object, error) {
	content, err := fs.ReadFile(deploy, source)
	if err != nil {
		return nil, err
	}
	decoder := k8syaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	var objects []object
	for {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("deploy/%s: %w", source, err)
		}
		objects = append(objects, o)
	}
}

func encode(lists map[string][]json.RawMessage, sources ...string) ([]byte, error) {
	content, err := yaml.Marshal(lists)
	if err != nil {
		return nil, err
	}
	return append(fmt.Appendf(nil, header, "deploy/"+strings.Join(sources, ", deploy/")), content...), nil
}
