package manifest

import (
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// JSON returns the object as Argo CD would decode it, for as long as Stream.Bytes has not edited it.
// It parses the object's document, or its item, again.
func (o *Object) JSON() ([]byte, error) {
	d := o.document
	text := withLineFeeds(d.asYAML())
	if d.hasDash() || len(o.indexes) > 0 {
		tree, err := parse(text)
		if err != nil {
			return nil, d.syntaxError(err)
		}
		value := o.within(d.wrapper(tree).Content[0])
		if text, err = encodeYAML(documentOf(value.value)); err != nil {
			return nil, d.errorAt(value.line, err)
		}
	}
	asJSON, err := kubeyaml.YAMLToJSON(text)
	if err != nil {
		return nil, d.syntaxError(err)
	}
	return asJSON, nil
}

func documentOf(value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{value}}
}

// within finds the object in the value of its document.
func (o *Object) within(root *yaml.Node) Node {
	n := Node{value: root, line: root.Line}
	for _, i := range o.indexes {
		item := n.Get("items").value.Content[i]
		n = Node{value: resolve(item), line: item.Line}
	}
	return n
}
