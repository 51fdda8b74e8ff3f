// Package rewrite edits the text of an Application or an ApplicationSet for the plugin.
package rewrite

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/option"
)

// Change is what turns an Application, or an ApplicationSet's template, into one for the plugin.
type Change struct {
	// Sources are the indexes of those that switch.
	Sources []int
	// BuildOptions are the options of kustomize build that they need.
	BuildOptions string
	// Drop has the entries to take out of ignoreDifferences, and Add the rules to put in.
	Drop []RuleEntry
	Add  []argocd.IgnoreRule
}

// RuleEntry is the element with index Entry in the list Field of the rule with index Rule.
type RuleEntry struct {
	Rule  int
	Field string
	Entry int
}

// Fields of a rule that list what it ignores.
const (
	FieldPointers    = "jsonPointers"
	FieldExpressions = "jqPathExpressions"
	FieldManagers    = "managedFieldsManagers"
)

// Document makes a change to one YAML document, and keeps its comments, blank lines and line ends.
func Document(document []byte, kind string, change Change) ([]byte, error) {
	text := bytes.ReplaceAll(document, []byte("\r\n"), []byte("\n"))
	var tree yaml.Node
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	path := []string{"spec"}
	if kind == argocd.KindApplicationSet {
		path = []string{"spec", "template", "spec"}
	}
	spec := get(tree.Content[0], path...)
	if tree.Content[0].Style == yaml.FlowStyle || spec == nil {
		return nil, errors.New("it is JSON, an item of a List, or made of aliases, which adopt does not edit")
	}
	l := layoutOf(&tree, text)
	if err := errors.Join(l.switchSources(spec, change), changeRules(spec, change)); err != nil {
		return nil, err
	}
	out, err := l.encode(&tree)
	if err != nil {
		return nil, err
	}
	out = withOriginalSpacing(out, text)
	if !sameOutsideChange(text, out, path) {
		return nil, errors.New("it cannot be written back with the same meaning; replace its anchors and folded text, or edit it by hand")
	}
	if bytes.Contains(document, []byte("\r\n")) {
		out = bytes.ReplaceAll(out, []byte("\n"), []byte("\r\n"))
	}
	return out, nil
}

// sameOutsideChange compares all that a change must leave alone. What it does change is proved by rendering.
func sameOutsideChange(before, after []byte, spec []string) bool {
	var objects [2]map[string]any
	for i, text := range [][]byte{before, after} {
		if sigsyaml.Unmarshal(text, &objects[i]) != nil {
			return false
		}
		for _, field := range []string{"source", "sources", "ignoreDifferences"} {
			unstructured.RemoveNestedField(objects[i], append(spec, field)...)
		}
	}
	return reflect.DeepEqual(objects[0], objects[1])
}

func (l layout) switchSources(spec *yaml.Node, change Change) error {
	sources := []*yaml.Node{get(spec, "source")}
	if list := get(spec, "sources"); list != nil && len(list.Content) > 0 {
		sources = list.Content
	}
	for _, i := range change.Sources {
		if i >= len(sources) || sources[i] == nil || sources[i].Kind != yaml.MappingNode {
			return errors.New("its source comes from an alias, a generator's template, a templatePatch or the source hydrator, which adopt does not edit")
		}
		takeValuesFromRoot(sources[i], sources)
		if err := l.switchSource(sources[i], change.BuildOptions); err != nil {
			return err
		}
	}
	return nil
}

// takeValuesFromRoot turns $ref/file into /file where the reference is the same repository and revision.
// A plugin sees no other source, but does see all of its own.
func takeValuesFromRoot(source *yaml.Node, all []*yaml.Node) {
	files := get(source, "helm", "valueFiles")
	for _, other := range all {
		same := func(key string) bool { return textOf(other, key) == textOf(source, key) }
		if files == nil || !same("repoURL") || !same("targetRevision") {
			continue
		}
		for _, file := range files.Content {
			if rest, found := strings.CutPrefix(file.Value, "$"+textOf(other, "ref")+"/"); found {
				file.Value = "/" + rest
			}
		}
	}
}

// switchSource moves each block of native settings, with its comments, into the parameter of its name.
func (l layout) switchSource(source *yaml.Node, buildOptions string) error {
	key, parameters := scalar("plugin"), &yaml.Node{Kind: yaml.SequenceNode}
	add := func(name string, value *yaml.Node) {
		parameters.Content = append(parameters.Content, mapping(scalar("name"), scalar(name), scalar("string"), value))
	}
	for _, name := range []string{"helm", "kustomize", "directory"} {
		blockKey, block := remove(source, name)
		if block == nil {
			continue
		}
		key.HeadComment = joinComments(key.HeadComment, blockKey.HeadComment)
		key.FootComment = joinComments(key.FootComment, blockKey.FootComment)
		key.LineComment = strings.TrimSpace(key.LineComment + " " + blockKey.LineComment)
		block = withoutAliases(block)
		if len(block.Content) == 0 {
			continue
		}
		text, err := l.encode(block)
		if err != nil {
			return err
		}
		add(name, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.LiteralStyle, Value: string(text)})
	}
	if buildOptions != "" {
		add("kustomize-build-options", scalar(buildOptions))
	}
	plugin := mapping(scalar("name"), scalar(option.PluginName))
	if len(parameters.Content) > 0 {
		plugin.Content = append(plugin.Content, scalar("parameters"), parameters)
	}
	// Block text cannot stand in a flow mapping.
	source.Style = 0
	source.Content = append(source.Content, key, plugin)
	return nil
}

func changeRules(spec *yaml.Node, change Change) error {
	if len(change.Drop) == 0 {
		return nil
	}
	rules := get(spec, "ignoreDifferences")
	emptied := map[*yaml.Node]bool{}
	for _, drop := range slices.Backward(change.Drop) {
		var entries *yaml.Node
		if rules != nil && drop.Rule < len(rules.Content) {
			entries = get(rules.Content[drop.Rule], drop.Field)
		}
		if entries == nil || drop.Entry >= len(entries.Content) {
			return errors.New("its ignore rule comes from an alias, which adopt does not edit")
		}
		rule := rules.Content[drop.Rule]
		entries.Content = slices.Delete(entries.Content, drop.Entry, drop.Entry+1)
		if len(entries.Content) == 0 {
			remove(rule, drop.Field)
		}
		emptied[rule] = get(rule, FieldPointers) == nil && get(rule, FieldExpressions) == nil && get(rule, FieldManagers) == nil
	}
	rules.Content = slices.DeleteFunc(rules.Content, func(rule *yaml.Node) bool { return emptied[rule] })
	for _, r := range change.Add {
		pointers := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{scalar(argocd.ReplicasPointer)}}
		rules.Content = append(rules.Content, mapping(scalar("group"), scalar(r.Group), scalar("kind"), scalar(r.Kind),
			scalar("namespace"), scalar(r.Namespace), scalar("name"), scalar(r.Name), scalar(FieldPointers), pointers))
	}
	if len(rules.Content) == 0 {
		remove(spec, "ignoreDifferences")
	}
	return nil
}
