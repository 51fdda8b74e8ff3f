package move

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

// total returns how many pods are wanted in all, and how many the pools are sized for now.
func (o Options) total(l layout) (wanted, sizedFor int32, err error) {
	old := l.oldSize()
	// A hold outlives its handback. It says nothing about today's size once the old pools have
	// outgrown it, or to a move the other way that has yet to begin.
	recorded, found := l.Move()
	if found && recorded.Replicas >= max(old, 1) && (recorded.Direction == o.Direction || l.target.Size > 0) {
		return cmp.Or(o.Replicas, recorded.Replicas), recorded.Replicas, nil
	}
	// A person's hold does not record the total, and half-way through a move neither side has it.
	if l.personsHold() != nil && o.Replicas == 0 && old > 0 && l.mayBeUnderWay() {
		return 0, 0, stopf("a move may be under way (%s), and %s does not say how many pods it is about; give --replicas", Describe(l.pools()), pair.AnnotationHold)
	}
	wanted = cmp.Or(o.Replicas, old)
	if wanted == 0 && l.target.Size == 0 && o.Direction == pair.Handback {
		wanted = l.RestoreCount()
		if wanted == 0 {
			return 0, 0, stopf("%s is at 0, and nothing on it says how many pods it had; give --replicas", l.target.Name)
		}
	}
	// Pools that no move has sized are in no proportion worth keeping.
	if old == 0 || l.target.Size > 0 {
		return wanted, wanted, nil
	}
	return wanted, old, nil
}

// mayBeUnderWay reports whether a move was the last to scale a pool that has pods.
func (l layout) mayBeUnderWay() bool {
	return slices.ContainsFunc(l.pools(), func(pool Pool) bool { return pool.Size > 0 && ownership.Writer(pool.object) == l.writer(pool) })
}

// goalFor turns the options' percentages into numbers of pods.
func (o Options) goalFor(total int32) (plan.Goal, error) {
	const roundUp, roundDown = true, false
	partition, err := podsIn("--partition", o.Partition, total, roundUp)
	if err != nil {
		return plan.Goal{}, err
	}
	if partition > int(total) {
		return plan.Goal{}, stopf("--partition is %s, but there are %d pods in all; lower it, or raise --replicas", o.Partition.String(), total)
	}
	surge, err := podsIn("--max-surge", o.MaxSurge, total, roundUp)
	if err != nil {
		return plan.Goal{}, err
	}
	unavailable, err := podsIn("--max-unavailable", o.MaxUnavailable, total, roundDown)
	if err != nil {
		return plan.Goal{}, err
	}
	// A budget above the total buys nothing more.
	capped := func(pods int) int32 { return int32(min(pods, int(total))) }
	return plan.Goal{Total: total, Partition: int32(partition), Surge: capped(surge), Unavailable: capped(unavailable)}, nil
}

func podsIn(flag string, value intstr.IntOrString, total int32, roundUp bool) (int, error) {
	pods, err := intstr.GetScaledValueFromIntOrPercent(&value, int(total), roundUp)
	if err != nil || pods < 0 {
		return 0, stopf("%s is %q; give a number of pods or a percentage, not below 0", flag, value.String())
	}
	return pods, nil
}
