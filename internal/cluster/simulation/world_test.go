package simulation

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// never is the time of what is not due.
	never = time.Duration(math.MaxInt64)
	// progressDeadline is the default of both Deployments and Rollouts.
	progressDeadline = 10 * time.Minute
	// turnsPerSecond is how often each program may act in one second.
	turnsPerSecond = 3
)

// world is one cluster, with one app. Times count from its beginning, in whole seconds.
type world struct {
	*setup
	*outside
	now time.Duration

	deployment  *deployment
	rollouts    []*rollout
	replicaSets []*replicaSet
	autoscaler  autoscaler
	deployer    deployer
	// standdown is nil in the plain world.
	standdown *product

	// changed is when an object was last written, and writes how often that has happened.
	changed time.Duration
	writes  int
	// cutInProportion is when the Deployment's count last changed in the middle of a rolling update.
	cutInProportion time.Duration
	uids            int
	// log is nil unless the run is traced.
	log    func(string)
	logged []string
}

// outside is what both worlds share: git, the users, and the faults.
type outside struct {
	git commit
	// load is the number of pods that the users' requests need.
	load int32
	// broken are the releases whose pods never turn ready.
	broken map[int]bool
	// starved leaves each ReplicaSet that a Rollout made with one ready pod at most.
	starved bool
	// stalledUntil is when Argo Rollouts runs again.
	stalledUntil time.Duration
}

func (w *world) logf(format string, args ...any) {
	if w.log != nil {
		w.log(fmt.Sprintf(format, args...))
	}
}

// logOnce is for what is said again on every pass.
func (w *world) logOnce(format string, args ...any) {
	if w.log == nil {
		return
	}
	line := fmt.Sprintf(format, args...)
	if !slices.Contains(w.logged, line) {
		w.logged = append(w.logged, line)
		w.log(line)
	}
}

func (w *world) nextUID() int {
	w.uids++
	return w.uids
}

func (w *world) guarding() bool { return w.standdown != nil && w.standdown.running() }

// second lets every program act, in an order that is the same in both worlds.
func (w *world) second() {
	random := rand.New(rand.NewPCG(w.seed, uint64(w.now)))
	programs := []func(){w.deploy, w.syncDeployment, w.syncRollouts, w.runPods, w.collectGarbage, w.autoscale, w.runStanddown}
	for range turnsPerSecond {
		random.Shuffle(len(programs), func(i, j int) { programs[i], programs[j] = programs[j], programs[i] })
		for _, program := range programs {
			lags := random.IntN(4) == 0
			if !lags {
				program()
			}
		}
	}
}

func (w *world) runStanddown() {
	if w.guarding() && w.standdown.queue.take(w.now) {
		w.standdown.reconcile()
	}
}

// due is when some program next has work.
func (w *world) due() time.Duration {
	due := min(w.deployer.due, w.autoscaler.due)
	if w.deployment != nil {
		due = min(due, w.deployment.queue.due)
	}
	for _, r := range w.rollouts {
		due = min(due, max(r.queue.due, w.stalledUntil), w.finalizerDue(r))
	}
	for _, rs := range w.replicaSets {
		due = min(due, w.podsDue(rs), w.collectionDue(rs))
	}
	if w.standdown != nil {
		due = min(due, max(w.standdown.queue.due, w.standdown.awayUntil))
	}
	return due
}

// anythingChanged wakes the programs that watch the whole app.
func (w *world) anythingChanged() {
	w.changed = w.now
	w.writes++
	w.autoscaler.wake(w.now)
	w.deployer.watch(w)
	if w.standdown != nil {
		w.standdown.queue.add(w.now)
	}
}

func (w *world) objectChanged(o *object) {
	w.anythingChanged()
	w.wake(o.uid)
	if o.kind == kindDeployment {
		for _, r := range w.rollouts {
			r.queue.add(w.now)
		}
	}
}

// wake makes the controller of a Deployment or Rollout look at it.
func (w *world) wake(uid int) {
	if d := w.deployment; d != nil && d.uid == uid {
		d.queue.add(w.now)
	}
	if r := w.rolloutByUID(uid); r != nil {
		r.queue.add(w.now)
	}
}

func (w *world) rolloutByUID(uid int) *rollout {
	return find(w.rollouts, func(r *rollout) bool { return r.uid == uid })
}

func (w *world) rollout(name string) *rollout {
	return find(w.rollouts, func(r *rollout) bool { return r.name == name })
}

// standing returns the Rollouts that are not being deleted.
func (w *world) standing() []*rollout {
	return filter(w.rollouts, func(r *rollout) bool { return !r.deleting() })
}

// ready is the number of pods that serve, on either side.
func (w *world) ready() int32 { return sum(w.replicaSets, (*replicaSet).available) }

// queue is a controller's work queue for one object. Its zero value is due at once.
type queue struct {
	due      time.Duration
	failures int
}

func (q *queue) add(at time.Duration) { q.due = min(q.due, at) }

func (q *queue) take(now time.Duration) bool {
	if q.due > now {
		return false
	}
	q.due = never
	return true
}

// retry backs off after a failure, and gives up after about 82 seconds, as the Deployment controller does.
func (q *queue) retry(now time.Duration, succeeded bool) {
	const tries = 15
	if succeeded || q.failures == tries {
		q.failures = 0
		return
	}
	q.add(now + backOff(q.failures))
	q.failures++
}

// backOff doubles from 5 ms to 1,000 s. What is below a second means the next turn.
func backOff(failures int) time.Duration {
	return min(5*time.Millisecond<<min(failures, 20), 1000*time.Second).Truncate(time.Second)
}

func find[T any](all []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

func filter[T any](all []T, match func(T) bool) (matching []T) {
	for _, one := range all {
		if match(one) {
			matching = append(matching, one)
		}
	}
	return matching
}

func sum[T any](all []T, of func(T) int32) (total int32) {
	for _, one := range all {
		total += of(one)
	}
	return total
}

func quarterUp(n int32) int32 { return (n + 3) / 4 }
