package core

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

// world is a pair, the programs around it, and the truth that the core sees only through status.
type world struct {
	Snapshot
	random *rand.Rand
	policy Policy
	memory Memory
	now    time.Time

	// template counts the Deployment's templates. The Rollout has seen revision and promoted stable.
	template, revision, stable int
	desired, ready             int32
	refusing                   bool
	// wasDrained says that a pass has seen, and recorded, the Deployment at 0 behind a Healthy Rollout.
	wasDrained bool
	// seen counts the kinds of write, to show that the simulation reaches them.
	seen map[string]int
}

func newWorld(seed uint64, seen map[string]int) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), now: noon, template: 1, revision: 1, desired: 5, seen: seen}
	w.policy.WhenServing = w.random.IntN(3) == 0
	drain := []string{pair.Progressively, pair.OnSuccess}[w.random.IntN(2)]
	w.Snapshot = doubled(revision(1), status("", 0), scaleDown(drain))
	if w.random.IntN(3) > 0 {
		all(scaleDown(pair.Never), annotated(pair.AnnotationDrain, drain))(&w.Snapshot)
	}
	return w
}

func (w *world) scale(writer string, replicas int32) {
	if replicas != w.Replicas() {
		w.Deployment.Generation++
		all(at(replicas), ownedBy(owner(writer, metav1.ManagedFieldsOperationUpdate)))(&w.Snapshot)
	}
}

func (w *world) healthy() bool { return w.stable == w.revision && w.ready == w.desired }

// publish shows a change of pods in the status at once, but not that the spec has changed.
func (w *world) publish() {
	phase := "Progressing"
	if w.healthy() {
		phase = "Healthy"
	}
	all(status(phase, w.ready), revision(w.revision))(&w.Snapshot)
}

// reconcileRollout is Argo Rollouts, with its own drain on revision 1.
func (w *world) reconcileRollout() {
	r := &w.Rollouts[0]
	w.revision, w.desired = w.template, r.Desired()
	w.ready = min(w.ready, w.desired)
	w.publish()
	r.Status.ObservedGeneration = strconv.FormatInt(r.Generation, 10)
	r.Status.WorkloadObservedGeneration = strconv.FormatInt(w.Deployment.Generation, 10)
	switch {
	case !r.DrainsItself():
	case w.healthy():
		w.scale(pair.RolloutsFieldManager, 0)
	case r.Spec.WorkloadRef.ScaleDown == pair.Progressively && w.ready > 0:
		w.scale(pair.RolloutsFieldManager, w.desired-w.ready)
	}
}

func (w *world) progress() {
	if w.ready < w.desired {
		w.ready++
	} else {
		w.stable = w.revision
	}
	w.Deployment.Status.AvailableReplicas = w.Replicas()
	w.publish()
}

func (w *world) disturb() {
	switch w.random.IntN(8) {
	case 0:
		w.template++
		w.Deployment.Generation++
		fallthrough
	case 1:
		w.scale("argocd-controller", 5)
	case 2:
		w.scale("kubectl", w.random.Int32N(9))
	case 3:
		w.Rollouts[0].Generation++
		wants(w.random.Int32N(9))(&w.Snapshot)
	case 4, 5:
		w.ready = w.random.Int32N(w.ready + 1)
		w.publish()
	case 6:
		w.memory = Memory{}
	case 7:
		w.refusing = !w.refusing
	}
}

// pass is standdown. If it crashes, it does so between the count and the conditions.
func (w *world) pass(crashes bool) error {
	w.Undone = w.memory.Observe(w.Deployment, w.now)
	before := w.Snapshot
	before.Deployment = w.Deployment.DeepCopy()
	d := Decide(before, w.policy, w.now)
	switch {
	case d.Scale == nil:
	case w.refusing:
		d = d.Refused(before, errors.New("denied"))
	default:
		if err := w.judge(d); err != nil {
			return err
		}
		if d.Reason == Drained {
			w.memory.Drained(w.Deployment, 0)
		}
		w.scale(pair.FieldManager, *d.Scale)
	}
	w.seen[string(d.Reason)]++
	if crashes {
		w.memory = Memory{}
		return nil
	}
	write(w.Deployment, Conditions(before, d, w.Deployment, w.now))
	w.wasDrained = w.wasDrained || (d.Reason == Drained && before.Stale() == nil && w.healthy())
	return nil
}

// judge holds a write against the truth.
func (w *world) judge(d Decision) error {
	wanted := w.Rollouts[0].Desired()
	switch to := *d.Scale; {
	case to > w.Replicas():
		if w.seen["raise"]++; w.wasDrained || w.template > 1 {
			return fmt.Errorf("raised a Deployment that was handed over, or on a later revision: %s", d.Message)
		}
	case w.ready == 0 || to+w.ready < wanted:
		return fmt.Errorf("scaled to %d behind %d of %d pods: %s", to, w.ready, wanted, d.Message)
	case d.Reason == Drained && w.stable != w.template && !w.policy.WhenServing:
		return fmt.Errorf("drained behind a template that is not promoted: %s", d.Message)
	}
	return nil
}

func (w *world) run() error {
	for range w.random.IntN(200) {
		w.now = w.now.Add(time.Duration(w.random.IntN(10)) * time.Second)
		switch n := w.random.IntN(10); {
		case n < 1:
			w.disturb()
		case n < 4:
			w.progress()
		case n < 7:
			w.reconcileRollout()
		default:
			if err := w.pass(w.random.IntN(10) == 0); err != nil {
				return err
			}
		}
	}
	for range 15 {
		w.progress()
		w.reconcileRollout()
		if err := w.pass(false); err != nil {
			return err
		}
	}
	return w.checkEnd()
}

func (w *world) checkEnd() error {
	drained, block := Condition(w.Deployment, pair.ConditionDrained), Condition(w.Deployment, pair.ConditionDrainBlocked)
	switch {
	case drained == nil || (drained.Status == corev1.ConditionTrue) != (w.Replicas() == 0):
		return fmt.Errorf("ended at %d with %+v", w.Replicas(), drained)
	case w.Replicas() > 0 && block == nil && w.desired > 0:
		return fmt.Errorf("ended at %d behind a serving Rollout with no block: %+v", w.Replicas(), drained)
	case w.Replicas() == 0 && block != nil:
		return fmt.Errorf("ended at 0 and blocked: %+v", block)
	}
	return nil
}

func TestTheCoreKeepsItsPromisesInAnyOrderOfEvents(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(3000) {
		if err := newWorld(seed, seen).run(); err != nil {
			t.Fatalf("seed %d (replay with newWorld(%[1]d, ...).run()): %v", seed, err)
		}
	}
	for _, kind := range []Reason{"raise", Drained, StatusStale, Contested, RolloutTooSmall, HandingOver, RolloutNotHealthy, RolloutEmpty, WriteRefused} {
		if seen[string(kind)] == 0 {
			t.Errorf("no run reached %s", kind)
		}
	}
}
