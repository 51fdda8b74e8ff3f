// Package plan moves capacity from old pools of pods to a new one, a bounded step at a time.
// It is pure, and knows only integers.
package plan

import "slices"

// Pool is a set of pods with one count.
type Pool struct {
	Size, Available int32
}

// State is where a move stands.
type State struct {
	// Old pools are oldest first.
	Old []Pool
	New Pool
	// Total is the number of pods in all that the pools were last sized for.
	Total int32
}

// Goal is where a move ends, and what it may cost on the way.
type Goal struct {
	// Total is the number of pods wanted in all; the new pool stops at Partition.
	Total, Partition int32
	// Surge is how many pods may exist above Total, and Unavailable how many of Total may be missing.
	Surge, Unavailable int32
}

// OldSize is the size of the old pools together.
func (s State) OldSize() (total int32) {
	for _, pool := range s.Old {
		total += pool.Size
	}
	return total
}

// Available is the number of available pods in all pools.
func (s State) Available() int32 {
	total := s.New.Available
	for _, pool := range s.Old {
		total += pool.Available
	}
	return total
}

// Equal reports whether two states are the same.
func (s State) Equal(other State) bool {
	return s.Total == other.Total && s.New == other.New && slices.Equal(s.Old, other.Old)
}

// Floor is the number of available pods below which no step goes.
func (g Goal) Floor() int32 {
	// With no room either way nothing could move.
	if g.Surge == 0 && g.Unavailable == 0 {
		return g.Total - 1
	}
	return g.Total - g.Unavailable
}

// Done reports whether the move has ended: the sizes are final, and the new pods are available.
func Done(s State, g Goal) bool {
	return s.Total == g.Total && s.New.Size >= g.Partition && excess(s, g) <= 0 && s.New.Available >= s.New.Size
}

// excess is how many old pods have yet to go.
func excess(s State, g Goal) int32 {
	return s.OldSize() - max(0, g.Total-max(g.Partition, s.New.Size))
}

// Step returns the state after one step, which is s itself when pods must turn available first.
func Step(s State, g Goal) State {
	next := State{Old: slices.Clone(s.Old), New: s.New, Total: g.Total}
	old := s.OldSize()
	switch {
	case s.Total != g.Total:
		next.resize()
		// A share that goes to pods that are not available yet must not come from pods that are.
		if next.Available() < min(s.Available(), g.Floor()) {
			return s
		}
	case s.New.Size < g.Partition && old+s.New.Size < g.Total+g.Surge:
		next.New.Size = min(g.Partition, g.Total+g.Surge-old)
	default:
		aboveFloor := old + s.New.Available - g.Floor()
		next.shrink(max(0, min(excess(s, g), aboveFloor)))
	}
	return next
}

// Steps returns every state up to the end of a move in which all pods turn available.
func Steps(s State, g Goal) (steps []State) {
	for {
		s.Old = slices.Clone(s.Old)
		for _, pool := range s.pools() {
			pool.Available = pool.Size
		}
		next := Step(s, g)
		if next.Equal(s) {
			return steps
		}
		steps = append(steps, next)
		s = next
	}
}

func (s *State) pools() []*Pool {
	pools := make([]*Pool, 0, len(s.Old)+1)
	for i := range s.Old {
		pools = append(pools, &s.Old[i])
	}
	return append(pools, &s.New)
}

// resize shares Total among the pools in proportion. Rounding the running sum keeps it exact.
func (s *State) resize() {
	before := int64(s.OldSize()) + int64(s.New.Size)
	if before == 0 {
		return
	}
	var seen, given int64
	for _, pool := range s.pools() {
		seen += int64(pool.Size)
		share := (seen*int64(s.Total)+before/2)/before - given
		given += share
		pool.set(int32(share))
	}
}

// shrink takes count pods from the old pools: unavailable pods first, then the oldest pools'.
func (s *State) shrink(count int32) {
	for _, removable := range []func(Pool) int32{
		func(p Pool) int32 { return p.Size - p.Available },
		func(p Pool) int32 { return p.Size },
	} {
		for i := range s.Old {
			cut := min(count, removable(s.Old[i]))
			s.Old[i].set(s.Old[i].Size - cut)
			count -= cut
		}
	}
}

// set relies on a ReplicaSet deleting its unavailable pods first.
func (p *Pool) set(size int32) {
	p.Size, p.Available = size, min(p.Available, size)
}
