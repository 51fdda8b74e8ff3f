package simulation

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const defaultSeeds = 400

// hardSeeds are later seeds that have failed, and are played too.
var hardSeeds = []uint64{431, 1476, 1602, 1663, 2190, 2242, 2299, 2406, 2479, 2606, 2617, 2620, 2951, 2996, 3216, 3347, 3667, 5244, 5265, 5351, 5573, 5670, 5895, 6342, 7639}

func TestStanddownIsNeverWorseThanAPlainCluster(t *testing.T) {
	played := seeds(t)
	// Each kind of violation is told once, by its shortest history.
	failed := map[string][]uint64{}
	shortest := map[string]history{}
	for _, seed := range played {
		h := newHistory(seed)
		v := newRun(h.setup, false).play(h.steps)
		if v == nil {
			continue
		}
		failed[v.kind] = append(failed[v.kind], seed)
		if len(failed[v.kind]) > 3 {
			continue
		}
		h = h.cutDown(v.kind)
		if known, ok := shortest[v.kind]; !ok || len(h.steps) < len(known.steps) {
			shortest[v.kind] = h
		}
	}
	for kind, h := range shortest {
		t.Errorf("%s, with %d of %d seeds, such as %v. SIMULATION_SEED=%d comes down to this:\n%s",
			kind, len(failed[kind]), len(played), failed[kind][:min(10, len(failed[kind]))], h.seed, h.retell())
	}
}

func seeds(t *testing.T) (played []uint64) {
	t.Helper()
	number := func(name string) (uint64, bool) {
		text, set := os.LookupEnv(name)
		n, err := strconv.ParseUint(text, 10, 64)
		if set && err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		return n, set
	}
	if seed, set := number("SIMULATION_SEED"); set {
		return []uint64{seed}
	}
	count, set := number("SIMULATION_SEEDS")
	if !set {
		count = defaultSeeds
	}
	for seed := range count {
		played = append(played, seed)
	}
	return append(played, filter(hardSeeds, func(seed uint64) bool { return seed >= count })...)
}

// cutDown leaves out every step, fault and hurry that a violation of this kind can do without.
func (h history) cutDown(kind string) history {
	try := func(steps []step) {
		if v := newRun(h.setup, false).play(steps); v != nil && v.kind == kind {
			h.steps = steps
		}
	}
	for length := 0; length != len(h.steps); {
		length = len(h.steps)
		for i := length - 1; i >= 0; i-- {
			try(slices.Delete(slices.Clone(h.steps), i, i+1))
		}
	}
	for i := range h.steps {
		for _, simplify := range []func(*step){func(s *step) { s.fault = noFault }, func(s *step) { s.wait = untilRest }} {
			steps := slices.Clone(h.steps)
			simplify(&steps[i])
			try(steps)
		}
	}
	return h
}

// retell plays a history that fails, and returns all that happened in the world with standdown.
func (h history) retell() string {
	r := newRun(h.setup, true)
	v := r.play(h.steps)
	return h.String() + "\n" + strings.Join(r.story, "\n") + "\n" + v.detail
}
