package move

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

// Pool is the Deployment or a Rollout, as the planner sees it.
type Pool struct {
	// Name includes the kind.
	Name string
	plan.Pool

	uid    types.UID
	object metav1.Object
	// rollout is nil for the Deployment.
	rollout *pair.Rollout
	sync    gitops.Sync
}

// layout is a workload sorted into the pools that capacity leaves and the one that it goes to.
type layout struct {
	live.Workload
	direction pair.Direction
	old       []Pool
	target    Pool
}

func newLayout(w live.Workload, argo gitops.ArgoCD, direction pair.Direction) layout {
	pool := func(kind string, o metav1.Object, size, available int32) Pool {
		// A status knows of minReadySeconds but lags; the pods themselves do not lag.
		var ready int32
		for _, pod := range w.Pods[o.GetUID()] {
			if isReady(&pod) {
				ready++
			}
		}
		return Pool{Name: kind + " " + o.GetName(), Pool: plan.Pool{Size: size, Available: min(size, available, ready)}, uid: o.GetUID(), object: o}
	}
	deployment := pool("Deployment", w.Deployment, w.Replicas(), w.Deployment.Status.AvailableReplicas)
	deployment.sync = argo.OfDeployment(w.Deployment)
	rollouts := make([]Pool, len(w.Rollouts))
	for i := range w.Rollouts {
		r := &w.Rollouts[i]
		rollouts[i] = pool("Rollout", r, r.Desired(), r.Status.AvailableReplicas)
		rollouts[i].rollout, rollouts[i].sync = r, argo.OfRollout(r)
	}
	slices.SortStableFunc(rollouts, func(a, b Pool) int { return a.rollout.CreationTimestamp.Compare(b.rollout.CreationTimestamp.Time) })

	l := layout{Workload: w, direction: direction, old: rollouts, target: deployment}
	// refusePair stops a handover that has no Rollout, or several.
	if direction == pair.Handover && len(rollouts) == 1 {
		l.old, l.target = []Pool{deployment}, rollouts[0]
	}
	return l
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// personsHold returns the hold if no move wrote it, or nil.
func (l layout) personsHold() *string {
	hold, held := l.Hold()
	_, ofMove := l.Move()
	if !held || ofMove {
		return nil
	}
	return &hold
}

func (l layout) holdWriter() string {
	return ownership.WriterOf(l.Deployment, "metadata", "annotations", pair.AnnotationHold)
}

// holdHasLapsed reports whether the annotation is left over from a move that was about other Rollouts.
func (l layout) holdHasLapsed() bool {
	_, set := l.Deployment.Annotations[pair.AnnotationHold]
	_, held := l.Hold()
	return set && !held
}

// pools returns the old pools and then the target.
func (l layout) pools() []Pool { return append(slices.Clone(l.old), l.target) }

func (l layout) state(sizedFor int32) plan.State {
	s := plan.State{New: l.target.Pool, Total: sizedFor}
	for _, pool := range l.old {
		s.Old = append(s.Old, pool.Pool)
	}
	return s
}

func (l layout) oldSize() int32 { return l.state(0).OldSize() }

// sized returns the pools as they are in a state of the planner's.
func (l layout) sized(s plan.State) []Pool {
	pools := l.pools()
	for i, pool := range append(slices.Clone(s.Old), s.New) {
		pools[i].Pool = pool
	}
	return pools
}

// terminatingPods counts the pods that are terminating or about to be, which use quota until they are gone.
func (l layout) terminatingPods() (count int) {
	terminating := func(owner types.UID) (n int) {
		for _, pod := range l.Pods[owner] {
			if pod.DeletionTimestamp != nil {
				n++
			}
		}
		return n
	}
	for _, pool := range l.pools() {
		count += max(terminating(pool.uid), len(l.Pods[pool.uid])-int(pool.Size))
	}
	// Pods whose ReplicaSet is gone have no owner.
	return count + terminating("")
}

// Describe says where pools stand.
func Describe(pools []Pool) string {
	parts := make([]string, len(pools))
	for i, pool := range pools {
		parts[i] = fmt.Sprintf("%s has %d of %d available", pool.Name, pool.Available, pool.Size)
	}
	return strings.Join(parts, ", ")
}

func scalesBetween(before, after []Pool) (scales []scale) {
	for i, pool := range before {
		if pool.Size != after[i].Size {
			scales = append(scales, scale{pool, after[i].Size})
		}
	}
	return scales
}

func describeScales(scales []scale) string {
	var parts []string
	for _, s := range scales {
		parts = append(parts, fmt.Sprintf("%s from %d to %d", s.Name, s.Size, s.to))
	}
	if len(parts) == 0 {
		return "record the new total"
	}
	return "scale " + strings.Join(parts, ", ")
}

func podCount(n int) string {
	if n == 1 {
		return "1 pod"
	}
	return fmt.Sprintf("%d pods", n)
}
