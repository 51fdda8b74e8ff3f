package transform

import (
	"cmp"
	"slices"
)

// key identifies an object of a known kind. Its namespace is empty only if the render knows none.
type key struct{ namespace, name string }

func (a *app) keyOf(o *object) key { return key{cmp.Or(o.Namespace, a.Options.Namespace), o.Name} }

// index resolves references to the objects of one kind.
type index struct {
	// targets leads from each name in each namespace to the object that has it, or once had it.
	targets map[key]key
	// namespaces lists where each name occurs.
	namespaces map[string][]string
}

func (a *app) indexOf(isKind func(*object) bool) index {
	in := index{targets: map[key]key{}, namespaces: map[string][]string{}}
	add := func(alias, target key) {
		if _, taken := in.targets[alias]; !taken {
			in.targets[alias] = target
			in.namespaces[alias.name] = append(in.namespaces[alias.name], alias.namespace)
		}
	}
	objects := a.where(isKind)
	for _, o := range objects {
		add(a.keyOf(o), a.keyOf(o))
	}
	if a.Function {
		// Kustomize corrects references only after its functions have run.
		for _, o := range objects {
			for _, name := range o.previousNames {
				add(key{a.keyOf(o).namespace, name}, a.keyOf(o))
			}
		}
	}
	return in
}

// resolve finds the target of a reference. Where one side names no namespace, the other must be its
// only candidate; ambiguous reports that there were several.
func (in index) resolve(reference key) (target key, found, ambiguous bool) {
	if target, found := in.targets[reference]; found {
		return target, true, false
	}
	if reference.namespace != "" {
		target, found = in.targets[key{"", reference.name}]
		return target, found, false
	}
	namespaces := in.namespaces[reference.name]
	if len(namespaces) != 1 {
		return key{}, false, len(namespaces) > 1
	}
	return in.targets[key{namespaces[0], reference.name}], true, false
}

func (a *app) where(is func(*object) bool) []*object {
	return slices.DeleteFunc(slices.Clone(a.objects), func(o *object) bool { return !is(o) })
}

func (a *app) copiesOf(isKind func(*object) bool) map[key][]*object {
	copies := map[key][]*object{}
	for _, o := range a.where(isKind) {
		copies[a.keyOf(o)] = append(copies[a.keyOf(o)], o)
	}
	return copies
}

// isLast reports whether o is the one that Argo CD applies, of objects with one name.
func isLast(o *object, copies []*object) bool { return o == copies[len(copies)-1] }

func isDeployment(o *object) bool { return o.deployment != nil }

func isRollout(o *object) bool { return o.rollout != nil }

func isAutoscaler(o *object) bool { return o.autoscaler != nil }

func isService(o *object) bool { return o.service != nil }
