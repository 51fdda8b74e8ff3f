package core

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/pair"
)

// commit is what git says of a pair.
type commit struct {
	deployment, rollout int32
	hasRollout, drains  bool
	template            int
}

// guardedWorld is a pair under Argo CD, with a guard that may be down. Its pods always turn ready.
type guardedWorld struct {
	Snapshot
	random *rand.Rand
	now    time.Time
	seen   map[string]int

	git commit
	// syncing are the writes that the running sync has yet to make.
	syncing []func()
	// applied is when Argo CD last wrote the Deployment.
	applied time.Time
	// respects applies the live count while a drainer owns it, as RespectIgnoreDifferences does.
	respects bool
	// down is whether the guard and its controller are, and outages whether they ever can be.
	down, outages bool

	// pods are the Rollout's ready pods, and orphans those of Rollouts that were removed.
	pods, orphans int32
	template      int
	rollouts      int
	// switchedOff says that a person has scaled the Rollout to 0 since the last sync.
	switchedOff bool
	// covered says that the controller had the Rollout on record when it was last removed.
	covered bool
}

func newGuardedWorld(seed uint64, seen map[string]int) *guardedWorld {
	w := &guardedWorld{random: rand.New(rand.NewPCG(seed, 1)), now: noon, seen: seen, git: commit{deployment: 5, template: 1}, template: 1}
	w.Snapshot = doubled(noRollouts)
	w.respects, w.outages = w.random.IntN(4) == 0, w.random.IntN(3) == 0
	return w
}

func (w *guardedWorld) ready() int32 { return w.serving() + w.pods + w.orphans }

func (w *guardedWorld) setCount(entry metav1.ManagedFieldsEntry, replicas int32) {
	if replicas != w.Replicas() {
		w.Deployment.Generation++
	}
	w.Deployment.Status.AvailableReplicas = min(w.serving(), replicas)
	all(at(replicas), ownedBy(entry), appliedAt(w.applied))(&w.Snapshot)
}

// update is a write of the Deployment through admission.
func (w *guardedWorld) update(writer string, replicas int32, changes ...change) {
	write := writeBy(w.Snapshot, writer, replicas, changes...)
	stored := write.Incoming
	if replicas != w.Replicas() {
		stored.ManagedFields[0].Time = &metav1.Time{Time: w.now}
		if !w.down {
			v := admit(w.Snapshot, write, w.now)
			stored = v.Stored
			w.seen["held "+string(v.Reason)]++
		}
	}
	if *stored.Spec.Replicas != w.Replicas() {
		stored.Generation++
	}
	stored.Status.AvailableReplicas = min(w.serving(), *stored.Spec.Replicas)
	if w.Deployment = stored; writer == managerArgoApply {
		w.applied = w.now
	}
	appliedAt(w.applied)(&w.Snapshot)
}

// sync queues Argo CD's writes in its order: it prunes, applies the Deployment, and applies the Rollout.
func (w *guardedWorld) sync() {
	git, count := w.git, w.git.deployment
	if owners := Owners(w.Deployment); w.respects && len(owners) > 0 && hidesFromGit(owners[0]) {
		count = w.Replicas()
	}
	w.syncing = []func(){
		func() {
			if !git.hasRollout && len(w.Rollouts) > 0 {
				record, _ := StandbyOf(w.Deployment)
				w.covered = record.Names(w.Rollouts[0].UID)
				w.orphans, w.pods, w.Rollouts = w.orphans+w.pods, 0, nil
			}
		},
		func() {
			w.update(managerArgoApply, count, lastApplied(fmt.Sprintf(`"replicas":%d`, count)))
			if w.template != git.template {
				w.template = git.template
				w.Deployment.Generation++
				if len(w.Rollouts) > 0 {
					revision(2)(&w.Snapshot)
				}
			}
		},
		func() {
			if git.hasRollout {
				w.applyRollout(git)
			}
		},
	}
}

func (w *guardedWorld) applyRollout(git commit) {
	if len(w.Rollouts) == 0 {
		w.rollouts++
		w.Rollouts = []pair.Rollout{healthyRollout("web")}
		w.Rollouts[0].UID = types.UID(fmt.Sprint("uid-", w.rollouts))
		all(revision(1), status("", 0))(&w.Snapshot)
	}
	w.scaleRollout(owner(managerArgoApply, metav1.ManagedFieldsOperationUpdate), git.rollout)
	scaleDown(map[bool]string{true: pair.Progressively, false: pair.Never}[git.drains])(&w.Snapshot)
	w.switchedOff = false
}

func (w *guardedWorld) scaleRollout(entry metav1.ManagedFieldsEntry, replicas int32) {
	w.Rollouts[0].Generation++
	w.Rollouts[0].ManagedFields = []metav1.ManagedFieldsEntry{entry}
	wants(replicas)(&w.Snapshot)
}

func (w *guardedWorld) disturb() {
	switch n := w.random.IntN(10); {
	case n == 0:
		w.down = w.outages && !w.down
		return
	case n == 1 && len(w.Rollouts) > 0:
		w.scaleRollout(scaledBy("kubectl", w.now), 0)
		w.switchedOff = true
		return
	case len(w.syncing) > 0:
		return
	case n < 4:
		w.git.template++
	case n < 7:
		w.git.hasRollout, w.git.drains, w.git.rollout = !w.git.hasRollout, true, 2+w.random.Int32N(5)
	case n == 7:
		w.git.rollout, w.git.deployment = 0, 6
	case n == 8:
		w.git.drains = !w.git.drains
	}
	w.sync()
}

// reconcileRollout is Argo Rollouts, which scales the Deployment by its old status before it writes a new one.
func (w *guardedWorld) reconcileRollout() {
	if len(w.Rollouts) == 0 {
		return
	}
	r := &w.Rollouts[0]
	if r.DrainsItself() && r.Healthy() {
		w.update(pair.RolloutsFieldManager, 0)
	} else if r.DrainsItself() && r.Status.ReadyReplicas > 0 {
		w.update(pair.RolloutsFieldManager, max(0, r.Desired()-r.Status.ReadyReplicas))
	}
	w.pods = min(w.pods, r.Desired())
	status(map[bool]string{true: "Healthy", false: "Progressing"}[w.pods == r.Desired()], w.pods)(&w.Snapshot)
	r.Status.ObservedGeneration = strconv.FormatInt(r.Generation, 10)
	r.Status.WorkloadObservedGeneration = strconv.FormatInt(w.Deployment.Generation, 10)
}

func (w *guardedWorld) startPods() {
	w.Deployment.Status.ObservedGeneration, w.Deployment.Status.AvailableReplicas = w.Deployment.Generation, min(w.serving()+1, w.Replicas())
	w.pods = min(w.pods+1, max(w.pods, w.Desired()))
}

// pass is the controller, or the guard on a deletion. If it crashes, it does so between the count and the conditions.
func (w *guardedWorld) pass(crashes bool) (Decision, error) {
	if w.down {
		return Decision{}, nil
	}
	before := w.Snapshot
	before.Deployment = w.Deployment.DeepCopy()
	d := Decide(before, watching, w.now)
	if d.Writes() {
		to, manager := w.Replicas(), pair.FieldManager
		if d.Scale != nil {
			to = *d.Scale
			w.seen[string(d.Reason)]++
		}
		if d.Owner != "" {
			manager = d.Owner
		}
		if to < w.serving() && (w.Desired() == 0 || w.pods < w.Desired() || (!w.handedOver() && w.pods < w.serving())) {
			return d, fmt.Errorf("took %d serving pods away behind %d of %d: %s", w.serving()-to, w.pods, w.Desired(), d.Message)
		}
		if to > w.Replicas() && w.switchedOff && w.managed() && w.orphans == 0 && !d.KeepsPods {
			return d, fmt.Errorf("woke what a person had switched off: %s", d.Message)
		}
		w.setCount(scaledBy(manager, w.now), to)
	}
	if !crashes {
		write(w.Deployment, Conditions(before, d, w.Deployment, w.now))
	}
	return d, nil
}

// collectGarbage tries to delete the pods of the Rollouts that were removed.
func (w *guardedWorld) collectGarbage() error {
	if w.orphans == 0 {
		return nil
	}
	d, err := w.pass(false)
	if d.KeepsPods {
		w.seen["kept pods"]++
		return err
	}
	w.orphans = 0
	// Without the guard, the Deployment would have been running beside the Rollout.
	if w.covered && !w.outages && w.ready() == 0 && !w.switchedOff && (!w.git.hasRollout || w.git.rollout > 0) {
		return fmt.Errorf("let the last pods go: %s", d.Explain())
	}
	return err
}

func (w *guardedWorld) step() (err error) {
	w.now = w.now.Add(time.Duration(w.random.IntN(1500)) * time.Millisecond)
	switch n := w.random.IntN(20); {
	case n < 1:
		// Most commits meet a pair at rest, and the others one that is still busy with the last.
		if w.random.IntN(3) > 0 {
			err = w.settle(10)
		}
		w.disturb()
	case n < 9 && len(w.syncing) > 0:
		w.syncing[0]()
		// A large app's sync takes long enough for pods to start between two of its writes.
		if w.syncing = w.syncing[1:]; w.random.IntN(4) == 0 {
			err = w.wait(10)
		}
	case n < 9:
	case n < 11:
		w.startPods()
	case n < 14:
		w.reconcileRollout()
	case n < 16:
		err = w.collectGarbage()
	default:
		_, err = w.pass(w.outages && w.random.IntN(10) == 0)
	}
	return err
}

func (w *guardedWorld) run() error {
	for range w.random.IntN(400) {
		if err := w.step(); err != nil {
			return err
		}
	}
	w.down = false
	if err := w.settle(30); err != nil {
		return err
	}
	return w.checkEnd()
}

// settle ends the sync, and gives every controller some turns.
func (w *guardedWorld) settle(turns int) error {
	for _, write := range w.syncing {
		write()
	}
	w.syncing = nil
	return w.wait(turns)
}

func (w *guardedWorld) wait(turns int) error {
	for range turns {
		w.now = w.now.Add(time.Second)
		w.startPods()
		w.reconcileRollout()
		if _, err := w.pass(false); err != nil {
			return err
		}
		if err := w.collectGarbage(); err != nil {
			return err
		}
	}
	return nil
}

func (w *guardedWorld) checkEnd() error {
	owners := Owners(w.Deployment)
	// Where the guard could not learn git's count, Argo CD has to see the difference, so that the next sync mends it.
	unknown := w.outages || w.respects
	switch {
	case w.orphans > 0:
		return errors.New("the pods of a removed Rollout are still kept")
	case w.ready() > 0 || w.switchedOff:
		return nil
	case !unknown:
		return fmt.Errorf("ended with no pod, and git says %+v", w.git)
	case !w.outages && w.covered && !w.git.hasRollout:
		return fmt.Errorf("was not restored, and git says %+v", w.git)
	case Condition(w.Deployment, pair.ConditionStandby) != nil && len(owners) > 0 && hidesFromGit(owners[0]):
		return fmt.Errorf("ended with no pod and Synced, and git says %+v", w.git)
	}
	return nil
}

func TestTheGuardKeepsThePromisesInAnyOrderOfEvents(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(500) {
		if err := newGuardedWorld(seed, seen).run(); err != nil {
			t.Fatalf("seed %d (replay with newGuardedWorld(%[1]d, ...).run()): %v", seed, err)
		}
	}
	for _, kind := range []Reason{"held " + Drained, "held " + RolloutEmpty, "held " + RolloutTooSmall, "kept pods", Restored, Drained} {
		if seen[string(kind)] == 0 {
			t.Errorf("no run reached %s", kind)
		}
	}
}
