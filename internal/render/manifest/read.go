package manifest

import (
	"errors"
	"slices"
	"strings"
)

// read parses a document, and returns what view makes of each object that it gets to.
func read[T any](d *document, view func(*Object, Node) (T, error)) ([]T, error) {
	if d.list == nil && d.tree == nil {
		d.list = cutList(d)
	}
	if d.list != nil {
		if views, err := readItems(d.list, view); err == nil {
			d.hasContent = true
			return views, nil
		}
		// An item may be unreadable only on its own, for example if it has an alias of another's anchor.
		d.list = nil
		e := d.file.envelope
		if e != nil && e.list == d {
			if err := e.parseWhole(); err != nil {
				return nil, err
			}
		}
	}
	return readWhole(d, view)
}

func readWhole[T any](d *document, view func(*Object, Node) (T, error)) ([]T, error) {
	value, err := d.value()
	if err != nil {
		return nil, err
	}
	root := Node{value: value, line: value.Line}
	d.hasContent = root.Exists() || value.Value != ""
	if !root.Exists() {
		return nil, nil
	}
	if line, err := inspect(value, 1, len(d.body)); err != nil {
		return nil, d.errorAt(line, err)
	}
	var views []T
	err = d.visitObjects(root, Object{document: d}, collect(&views, view))
	return views, err
}

func collect[T any](views *[]T, view func(*Object, Node) (T, error)) func(*Object, Node) error {
	return func(o *Object, n Node) error {
		v, err := view(o, n)
		*views = append(*views, v)
		return err
	}
}

// visitObjects takes anything with a sequence of items for a List, as Argo CD does. o has the
// place of n, and the type that it has unless it says otherwise.
func (d *document) visitObjects(n Node, o Object, visit func(*Object, Node) error) error {
	o, err := d.identify(n, o)
	if err != nil {
		return err
	}
	items := n.Get("items")
	if !items.IsSequence() {
		o.Name, o.Namespace = n.Get("metadata", "name").Text(), n.Get("metadata", "namespace").Text()
		return visit(&o, n)
	}
	for i, item := range items.Items() {
		if !item.Exists() {
			continue
		}
		inner := o.itemIn(d)
		inner.indexes = append(slices.Clip(o.indexes), i)
		if err := d.visitObjects(item, inner, visit); err != nil {
			return err
		}
	}
	return nil
}

// identify gives o the type that n says it has.
func (d *document) identify(n Node, o Object) (Object, error) {
	if !n.IsMapping() {
		return o, d.errorAt(n.line, errors.New("not a Kubernetes object: expected a mapping with apiVersion and kind"))
	}
	if kind := n.Get("kind").Text(); kind != "" {
		o.Kind, o.APIVersion = kind, n.Get("apiVersion").Text()
	}
	if o.Kind == "" {
		return o, d.errorAt(n.line, errors.New("not a Kubernetes object: it has no kind"))
	}
	return o, nil
}

// itemIn returns what is known of an item of this List before it is read.
func (o *Object) itemIn(d *document) Object {
	return Object{APIVersion: o.APIVersion, Kind: strings.TrimSuffix(o.Kind, "List"), document: d}
}
