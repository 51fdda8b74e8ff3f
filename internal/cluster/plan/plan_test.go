package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOneStep(t *testing.T) {
	// The first twelve rows have the figures of OpenKruise Rollouts' partitioned Deployment controller.
	for i, c := range []struct {
		from State
		goal Goal
		old  []int32
		new  int32
	}{
		{State{[]Pool{{6, 0}, {4, 0}}, Pool{0, 0}, 10}, Goal{10, 4, 2, 5}, []int32{6, 4}, 2},
		{State{[]Pool{{6, 0}, {4, 0}}, Pool{0, 0}, 10}, Goal{10, 4, 10, 5}, []int32{6, 4}, 4},
		{State{[]Pool{{6, 6}, {4, 4}}, Pool{2, 0}, 10}, Goal{10, 4, 2, 2}, []int32{4, 4}, 2},
		{State{[]Pool{{6, 6}, {2, 2}}, Pool{2, 0}, 10}, Goal{10, 3, 5, 4}, []int32{6, 2}, 3},
		{State{[]Pool{{6, 6}, {4, 4}}, Pool{0, 0}, 10}, Goal{10, 3, 0, 4}, []int32{3, 4}, 0},
		{State{[]Pool{{6, 6}, {4, 4}}, Pool{0, 0}, 10}, Goal{10, 5, 0, 2}, []int32{4, 4}, 0},
		{State{[]Pool{{3, 3}, {4, 4}}, Pool{3, 0}, 10}, Goal{10, 3, 2, 3}, []int32{3, 4}, 3},
		{State{[]Pool{{3, 3}, {4, 4}}, Pool{3, 3}, 10}, Goal{10, 3, 2, 3}, []int32{3, 4}, 3},
		{State{[]Pool{{3, 3}}, Pool{3, 3}, 5}, Goal{5, 3, 2, 1}, []int32{2}, 3},
		{State{[]Pool{{4, 4}}, Pool{0, 0}, 4}, Goal{5, 3, 0, 1}, []int32{5}, 0},
		{State{[]Pool{{5, 5}}, Pool{5, 5}, 10}, Goal{20, 3, 0, 6}, []int32{10}, 10},
		{State{[]Pool{{12, 12}}, Pool{8, 8}, 20}, Goal{10, 5, 0, 3}, []int32{6}, 4},

		// Unavailable pods go before those of an older pool.
		{State{[]Pool{{6, 6}, {4, 2}}, Pool{3, 3}, 10}, Goal{10, 3, 3, 0}, []int32{5, 2}, 3},
		// With no budget at all, one pod may be unavailable.
		{State{[]Pool{{4, 4}}, Pool{0, 0}, 4}, Goal{4, 4, 0, 0}, []int32{3}, 0},
		// A resize waits while it would leave six pods of the ten that are wanted.
		{State{[]Pool{{12, 12}}, Pool{8, 0}, 20}, Goal{10, 10, 2, 0}, []int32{12}, 8},
	} {
		got := Step(c.from, c.goal)
		var old []int32
		for _, pool := range got.Old {
			old = append(old, pool.Size)
		}
		if !slices.Equal(old, c.old) || got.New.Size != c.new {
			t.Errorf("row %d: got %v, %d; want %v, %d", i+1, old, got.New.Size, c.old, c.new)
		}
	}
}

func randomMove(r *rand.Rand) (State, Goal) {
	var s State
	for range 1 + r.IntN(3) {
		size := 1 + r.Int32N(12)
		s.Old = append(s.Old, Pool{size, r.Int32N(size + 1)})
	}
	s.Total = s.OldSize()
	return s, randomGoal(r, s.Total)
}

func randomGoal(r *rand.Rand, total int32) Goal {
	return Goal{Total: total, Partition: r.Int32N(total + 1), Surge: r.Int32N(5), Unavailable: r.Int32N(min(4, total+1))}
}

// play runs a move in which pods turn available in any order, and checks each step.
func play(r *rand.Rand, s State, g Goal, resizeAt int) error {
	for turn := 0; !Done(s, g) || turn <= resizeAt; turn++ {
		if turn > 5000 {
			return fmt.Errorf("no end: %+v", s)
		}
		if turn == resizeAt {
			// Any total from 1 to 40 but the present one.
			g = randomGoal(r, 1+(g.Total+r.Int32N(39))%40)
		}
		if r.IntN(2) == 0 {
			pools := s.pools()
			pool := pools[r.IntN(len(pools))]
			pool.Available = min(pool.Size, pool.Available+1)
			continue
		}
		next := Step(s, g)
		total, resized := next.OldSize()+next.New.Size, next.Total != s.Total
		switch {
		case resized && total != g.Total:
			return fmt.Errorf("%+v was resized to %+v, not to %d", s, next, g.Total)
		case next.Total == g.Total && total > g.Total+g.Surge:
			return fmt.Errorf("%+v passes the surge of %+v", next, g)
		case next.Available() < min(s.Available(), g.Floor()):
			return fmt.Errorf("%+v to %+v goes below the floor of %+v", s, next, g)
		case !resized && next.New.Size > max(g.Partition, s.New.Size):
			return fmt.Errorf("%+v passes the partition of %+v", next, g)
		}
		s = next
	}
	if total := s.OldSize() + s.New.Size; total != g.Total || (resizeAt < 0 && s.New.Size != g.Partition) {
		return fmt.Errorf("%+v is not the end of %+v", s, g)
	}
	return nil
}

func TestEveryMoveStaysInBudgetAndEnds(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 1))
		s, g := randomMove(r)
		resizeAt := -1
		if seed%3 == 0 {
			resizeAt = r.IntN(30)
		}
		if err := play(r, s, g, resizeAt); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestStepsEndAtThePartition(t *testing.T) {
	for seed := range uint64(500) {
		s, g := randomMove(rand.New(rand.NewPCG(seed, 2)))
		steps := append([]State{s}, Steps(s, g)...)
		if last := steps[len(steps)-1]; last.New.Size != g.Partition || last.OldSize() != g.Total-g.Partition {
			t.Fatalf("seed %d: %+v ends at %+v", seed, g, last)
		}
	}
}
