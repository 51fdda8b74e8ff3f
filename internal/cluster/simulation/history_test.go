package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// setup is what stays the same through a history.
type setup struct {
	seed uint64
	tool tool
	// heals is Argo CD's self-heal, or an interval of Flux's that is shorter than the history.
	heals bool
	// manual syncs each commit even if Argo CD sees no difference. respects is RespectIgnoreDifferences,
	// onlyOutOfSync is ApplyOutOfSyncOnly, and slow is an app so large that a sync outlasts the grace.
	manual, respects, onlyOutOfSync, slow bool
	writeGap                              time.Duration

	// count is the Deployment's at the start.
	count int32
	// scaleDown is the Rollouts', and drain the annotation that a migration gives the Deployment.
	scaleDown, drain string
	// scaler is hpa, keda or "".
	scaler string
	// pauses makes each canary wait for a person.
	pauses           bool
	neverUnavailable bool
	podStart         time.Duration
	// policy refuses a Deployment below policyMinimum.
	policy bool
}

// history is all that a seed stands for.
type history struct {
	setup
	steps []step
}

// step is a move with its dice. It is passed over if the move makes no sense when its turn comes.
type step struct {
	*move
	// size is the count that the move uses, if any.
	size int32
	// wait is the time until the next step, or untilRest.
	wait time.Duration
	// fault is what happens to standdown meanwhile.
	fault fault
}

// untilRest waits until nothing changes any more, and then has the oracles judge.
const untilRest time.Duration = -1

type fault int

const (
	noFault fault = iota
	// restart is an absence of some seconds from the start of the step.
	restart
	// crash is a restart right after the next write of a count, before that is recorded.
	crash
	// outage lasts until the next step is over.
	outage
)

func newHistory(seed uint64) history {
	dice := dice{rand.New(rand.NewPCG(seed, 0))}
	h := history{setup: newSetup(seed, dice)}
	faulty, hurried := dice.oneIn(3), dice.oneIn(3)
	h.steps = []step{{move: pick(dice, migrate, migrate, migrate, migrate, migrateSmaller, migrateToZero, migrateWithoutCount), size: 2, wait: untilRest}}
	for range 14 {
		for _, m := range dice.plot() {
			h.steps = append(h.steps, step{move: m, size: pick[int32](dice, 1, 2, 3, 5, 8, 12, 20), wait: untilRest})
		}
	}
	for i := range h.steps {
		if hurried && dice.oneIn(3) {
			h.steps[i].wait = pick(dice, time.Second, 4*time.Second, 10*time.Second, time.Minute)
		}
		if faulty && dice.oneIn(4) {
			h.steps[i].fault = pick(dice, restart, crash, outage)
		}
	}
	return h
}

func newSetup(seed uint64, dice dice) setup {
	s := setup{
		seed:             seed,
		tool:             pick(dice, argoClientSide, argoClientSide, argoClientSide, argoServerSide, argoServerSide, argoReplace, flux, flux, helm3, helm4, kubectl, terraform),
		writeGap:         pick(dice, 0, 0, time.Second),
		count:            pick[int32](dice, 3, 5, 8),
		scaleDown:        pick(dice, progressively, progressively, progressively, onSuccess, "", ""),
		pauses:           dice.oneIn(3),
		neverUnavailable: dice.oneIn(3),
		podStart:         pick(dice, 2*time.Second, 8*time.Second, 8*time.Second, 30*time.Second, 400*time.Second),
	}
	if s.scaleDown == "" {
		s.drain = pick(dice, progressively, onSuccess, "")
	}
	s.heals = (s.tool.argoCD || s.tool.flux) && dice.oneIn(2)
	if s.tool.argoCD {
		s.manual, s.respects, s.onlyOutOfSync, s.slow = dice.oneIn(2), dice.oneIn(4), dice.oneIn(4), dice.oneIn(8)
	}
	// A replace resets a count that git leaves out, so nobody uses it beside an autoscaler.
	if s.tool.method != replace {
		s.scaler = pick(dice, "", "", "", "", "", "", hpa, keda)
	}
	s.policy = s.scaler == "" && dice.oneIn(12)
	return s
}

func (s setup) String() string {
	words := []string{s.tool.name}
	add := func(is bool, text string) {
		if is {
			words = append(words, text)
		}
	}
	add(s.heals, "self-heal")
	add(s.manual, "a sync for each commit")
	add(s.respects, "RespectIgnoreDifferences")
	add(s.onlyOutOfSync, "ApplyOutOfSyncOnly")
	add(s.slow, "slow syncs")
	add(s.scaleDown != "", "scaleDown "+s.scaleDown)
	add(s.drain != "", "standdown/drain "+s.drain)
	add(s.scaler != "", s.scaler)
	add(s.pauses, "canaries that pause")
	add(s.neverUnavailable, "maxUnavailable 0")
	add(s.policy, "a replica policy")
	return fmt.Sprintf("%s; %d pods that start in %s", strings.Join(words, ", "), s.count, s.podStart)
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

func (d dice) plot() []*move { return pick(d, plots...) }
