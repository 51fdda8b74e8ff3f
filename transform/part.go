package transform

import "github.com/standdown/standdown/internal/render/manifest"

// Part is one of several applications that are judged together: see Judge.
//
// Deprecated: It serves only standdown's own check. Use Check or Inspect, or `standdown check -o json`.
type Part struct {
	own *app
	// managedAlone has the Deployments that a render of their own source would transform.
	managedAlone map[*manifest.Object]bool
	// throughPlugin has the Deployments that the plugin will transform, with their mode.
	throughPlugin map[*manifest.Object]string
}

// Setting is what surrounds a Part. With the zero value it is judged alone.
//
// Deprecated: It serves only standdown's own check. Use Check or Inspect, or `standdown check -o json`.
type Setting struct {
	// Guarded is set if its cluster has the guard.
	Guarded bool
	// Replaces is set if it is synced with Replace=true.
	Replaces bool
	// KeepsCount reports whether a sync leaves a Deployment's count as a field manager has set it.
	KeepsCount func(deployment *manifest.Object, namespace, manager string) bool
	// Nearness ranks the part with that index as the place to find a target that this one lacks.
	// It is negative for a part in another cluster.
	Nearness func(other int) int
	// Unread names an application that deploys to a namespace of its cluster and could not be read.
	Unread func(namespace string) string
}

// ReadPart reads an application's sources, in order. Plugin marks those that standdown renders.
//
// Deprecated: It serves only standdown's own check. Use Check or Inspect, or `standdown check -o json`.
func ReadPart(options Options, sources []Request) (*Part, error) {
	all, err := load(Request{Options: options})
	if err != nil {
		return nil, err
	}
	p := &Part{own: all, managedAlone: map[*manifest.Object]bool{}, throughPlugin: map[*manifest.Object]string{}}
	for _, source := range sources {
		a, err := load(source)
		if err != nil {
			return nil, err
		}
		if err := a.verifyEarlierHooks(); err != nil {
			return nil, err
		}
		all.objects = append(all.objects, a.objects...)
		for _, each := range a.pairs {
			p.managedAlone[each.Object] = each.changesCount()
			if source.Plugin && each.changesCount() {
				p.throughPlugin[each.Object] = each.mode
			}
		}
	}
	return p, all.findPairs()
}
