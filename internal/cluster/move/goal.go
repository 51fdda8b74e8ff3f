package move

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

// total returns how many pods are wanted in all, and how many the pools are sized for now.
func (o Options) total(l layout) (wanted, sizedFor int32, err error) {
	old := l.state(0).OldSize()
	// A hold outlives its handback. It says nothing about today's size once the old pools have
	// outgrown it, or to a move the other way that has yet to begin.
	if held, ok := l.Move(); ok && held.Replicas >= max(old, 1) && (held.Direction == o.Direction || l.target.Size > 0) {
		return cmp.Or(o.Replicas, held.Replicas), held.Replicas, nil
	}
	// A person's hold leaves no room for the total, and half-way through a move neither side has it.
	if l.personsHold() != nil && o.Replicas == 0 && old > 0 && l.mayBeUnderWay() {
		return 0, 0, stopf("a move may be under way (%s), and %s does not say how many pods it is about; give --replicas", Describe(l.pools()), pair.AnnotationHold)
	}
	wanted = cmp.Or(o.Replicas, old)
	if wanted == 0 && l.target.Size == 0 && o.Direction == pair.Handback {
		if wanted = l.RestoreCount(); wanted == 0 {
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
	return slices.ContainsFunc(l.pools(), func(pool Pool) bool { return pool.Size > 0 && core.Writer(pool.object) == l.writer(pool) })
}

// resolve turns the options' percentages into numbers of pods.
func (o Options) resolve(total int32) (plan.Goal, error) {
	goal := plan.Goal{Total: total}
	for _, amount := range []struct {
		flag    string
		value   intstr.IntOrString
		roundUp bool
		into    *int32
	}{
		{"--partition", o.Partition, true, &goal.Partition},
		{"--max-surge", o.MaxSurge, true, &goal.Surge},
		{"--max-unavailable", o.MaxUnavailable, false, &goal.Unavailable},
	} {
		pods, err := intstr.GetScaledValueFromIntOrPercent(&amount.value, int(total), amount.roundUp)
		if err != nil || pods < 0 {
			return goal, stopf("%s is %q; give a number of pods or a percentage, not below 0", amount.flag, amount.value.String())
		}
		if amount.into == &goal.Partition && pods > int(total) {
			return goal, stopf("--partition is %s, but there are %d pods in all; lower it, or raise --replicas", amount.value.String(), total)
		}
		// A budget above the total buys nothing more.
		*amount.into = int32(min(pods, int(total)))
	}
	return goal, nil
}
