package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// quiet is how long nothing must change for a world to be at rest. It outlasts the progress deadline.
	quiet = progressDeadline + time.Minute
	// patience is how long a world may take to come to rest.
	patience = 3 * time.Hour
	// mostWrites is how many writes it may take, by all programs together.
	mostWrites = 600
	// restartTime is how long standdown is away in a restart.
	restartTime = 5 * time.Second
)

// run plays one history in both worlds, second by second.
type run struct {
	*setup
	*outside
	plain, guarded *world
	now            time.Duration
	ledger
	floor floor

	played, names int
	// story is the steps that were played. With tracing, it also has all that followed from them.
	story []string
}

// violation is an oracle's verdict.
type violation struct {
	// kind names the broken rule, and is the same for every history that breaks it.
	kind, detail string
}

func violated(kind, format string, args ...any) *violation {
	return &violation{kind, fmt.Sprintf(format, args...)}
}

func newRun(s setup, tracing bool) *run {
	r := &run{setup: &s, outside: &outside{load: s.count, broken: map[int]bool{}}}
	r.git.deployment = content{count: s.count, selector: true, template: 1}
	if s.scaler != "" {
		r.git.deployment.count, r.git.autoscaler = absent, onDeployment
	}
	r.plain, r.guarded = r.newWorld(), r.newWorld()
	r.guarded.standdown = newProduct(r.guarded)
	if tracing {
		r.guarded.log = func(line string) { r.tell("    " + line) }
	}
	return r
}

func (r *run) newWorld() *world {
	w := &world{setup: r.setup, outside: r.outside, deployer: deployer{released: map[string]content{}}}
	w.deployer.request(0)
	return w
}

func (r *run) tell(line string) {
	if len(r.story) > 0 && strings.HasSuffix(r.story[len(r.story)-1], line) {
		return
	}
	r.story = append(r.story, fmt.Sprintf("%9s %s", r.now, line))
}

// play returns the first violation, or nil.
func (r *run) play(steps []step) *violation {
	if v := r.rest(); v != nil {
		return v
	}
	for _, s := range steps {
		if r.git.deployment == nothing || !s.when(r) {
			continue
		}
		if v := r.playStep(s); v != nil {
			return v
		}
	}
	if r.atRest && r.guarded.guarding() {
		return nil
	}
	return r.playStep(step{move: comeBack, wait: untilRest})
}

func (r *run) playStep(s step) *violation {
	if v := r.wait(timeBefore[s.move]); v != nil {
		return v
	}
	r.played++
	r.tell(s.describe(s.size))
	s.fault = r.injure(s.fault)
	old, calm := r.git, r.atRest
	if s.commit != nil {
		r.git.rollouts = slices.Clone(r.git.rollouts)
		s.commit(r, &r.git, s.size)
	}
	r.noteStep(s, old)
	for _, w := range []*world{r.plain, r.guarded} {
		if s.commit != nil {
			w.deployer.request(r.now)
		} else if w.deployment != nil {
			s.act(w, s.size)
		}
	}
	r.noteSecond()
	r.floor.begin(r, s, calm)

	// The move after a stall is meant to meet it.
	if s.move == stall {
		s.wait = time.Second
	}
	if s.fault == outage {
		v := r.wait(2*time.Minute + r.podStart)
		r.tell("standdown is back")
		r.guarded.standdown.stop(r.now)
		if v != nil {
			return v
		}
	}
	if s.wait != untilRest {
		return r.wait(s.wait)
	}
	if !r.guarded.guarding() && r.guarded.standdown.awayUntil == never {
		return r.wait(time.Minute)
	}
	return r.rest()
}

// injure begins a fault, unless standdown is away already, and returns the one that began.
func (r *run) injure(f fault) fault {
	p := r.guarded.standdown
	if !p.running() {
		return noFault
	}
	switch f {
	case noFault:
	case restart:
		r.tell("standdown restarts")
		awayUntil(r.guarded, r.now+restartTime)
	case crash:
		r.tell("standdown will crash after its next write of a count")
		p.crashes = true
	case outage:
		r.tell("standdown is away")
		awayUntil(r.guarded, never)
	}
	return f
}

// advance plays the next second in which anything happens, if that is before the end.
func (r *run) advance(end time.Duration) *violation {
	r.now = min(end, max(r.now+time.Second, min(r.plain.due(), r.guarded.due())))
	for _, w := range []*world{r.plain, r.guarded} {
		w.now = r.now
		if w.due() <= r.now {
			w.second()
		}
	}
	r.noteSecond()
	return r.floor.check(r)
}

func (r *run) wait(length time.Duration) *violation {
	const longest = 2 * time.Hour
	writes := r.guarded.writes
	for end := r.now + min(length, longest); r.now < end && r.guarded.writes < writes+mostWrites; {
		if v := r.advance(end); v != nil {
			return v
		}
	}
	// Nothing new happens after that, so the rest is leapt over.
	r.now += max(0, length-longest)
	r.plain.now, r.guarded.now = r.now, r.now
	return nil
}

// rest waits until the guarded world has been quiet for long enough, and judges it.
func (r *run) rest() *violation {
	start, writes := r.now, r.guarded.writes
	for r.now < max(start, r.guarded.changed)+quiet {
		if r.now > start+patience || r.guarded.writes > writes+mostWrites {
			return r.judgeRestless()
		}
		if v := r.advance(max(start, r.guarded.changed) + quiet); v != nil {
			return v
		}
	}
	r.tell(fmt.Sprintf("  at rest: %s; plain has %s", r.guarded.summary(), r.plain.summary()))
	for _, judge := range []func() *violation{r.judgeFailedWrites, r.judgeIdleWrites, r.judgeEnd} {
		if v := judge(); v != nil {
			return v
		}
	}
	r.noteRest()
	return nil
}

func (w *world) summary() string {
	if w.deployment == nil {
		return fmt.Sprintf("no Deployment, %d pods", w.ready())
	}
	text := fmt.Sprintf("Deployment %d/%d", w.deployment.status.available, w.deployment.count)
	for _, r := range w.rollouts {
		text += fmt.Sprintf(", %s %d/%d %s", r.name, r.available(), r.count, r.status.phase)
	}
	return text
}
