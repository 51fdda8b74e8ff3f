package simulation

import (
	"slices"
	"time"
)

// absent is a count that a manifest leaves out.
const absent int32 = -1

// content is the fields of a Deployment or Rollout that matter here. A manifest is a content too.
type content struct {
	count int32
	// selector stands for all that every manifest has and none changes.
	selector bool
	// template numbers the releases, from 1.
	template  int
	scaleDown string
	// drain and hold are the annotations standdown/drain and standdown/hold.
	drain, hold string
}

var nothing = content{count: absent}

// fields is a set of fields.
type fields uint8

const (
	countField fields = 1 << iota
	selectorField
	templateField
	scaleDownField
	drainField
	holdField
	lastAppliedField
)

func (f fields) has(other fields) bool { return f&other != 0 }

func (c content) stated() fields { return c.differences(nothing) }

func (c content) differences(other content) (set fields) {
	add := func(field fields, differs bool) {
		if differs {
			set |= field
		}
	}
	add(countField, c.count != other.count)
	add(selectorField, c.selector != other.selector)
	add(templateField, c.template != other.template)
	add(scaleDownField, c.scaleDown != other.scaleDown)
	add(drainField, c.drain != other.drain)
	add(holdField, c.hold != other.hold)
	return set
}

// with returns c with some fields taken from another content.
func (c content) with(set fields, from content) content {
	if set.has(countField) {
		c.count = from.count
	}
	if set.has(selectorField) {
		c.selector = from.selector
	}
	if set.has(templateField) {
		c.template = from.template
	}
	if set.has(scaleDownField) {
		c.scaleDown = from.scaleDown
	}
	if set.has(drainField) {
		c.drain = from.drain
	}
	if set.has(holdField) {
		c.hold = from.hold
	}
	return c
}

// threeWay is a client-side apply: it sets what the manifest has, and removes what only the last one had.
func (c content) threeWay(last, manifest content) content {
	return c.with(last.stated()|manifest.stated(), manifest)
}

// manager tells one entry of managedFields from the others.
type manager struct {
	name string
	// applies is the operation Apply, and scales the subresource scale.
	applies, scales bool
}

type entry struct {
	manager
	owns fields
	// at is 0 for a write through /scale, which carries no time.
	at time.Duration
}

// entries is managedFields. No method changes its receiver.
type entries []entry

func (es entries) of(m manager) entry {
	if i := slices.IndexFunc(es, func(e entry) bool { return e.manager == m }); i >= 0 {
		return es[i]
	}
	return entry{manager: m}
}

func (es entries) owners(set fields) entries {
	return slices.DeleteFunc(slices.Clone(es), func(e entry) bool { return !e.owns.has(set) })
}

// without takes fields from all their owners.
func (es entries) without(set fields) (rest entries) {
	for _, e := range es {
		e.owns &^= set
		if e.owns != 0 {
			rest = append(rest, e)
		}
	}
	return rest
}

// put replaces a manager's entry.
func (es entries) put(e entry) entries {
	others := slices.DeleteFunc(slices.Clone(es), func(o entry) bool { return o.manager == e.manager })
	if e.owns == 0 {
		return others
	}
	return append(others, e)
}

// sameOwners leaves out the times, since the API server stores no write that changes only those.
func (es entries) sameOwners(other entries) bool {
	return len(es) == len(other) && !slices.ContainsFunc(es, func(e entry) bool { return other.of(e.manager).owns != e.owns })
}
