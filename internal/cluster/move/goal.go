package move

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

// total returns how many pods are wanted in all, and how many the pools are sized for now.
func (m *mover) total(l layout) (wanted, sizedFor int32, err error) {
	old := l.state(0).OldSize()
	// A hold outlives its handback. It says nothing about today's size once the old pools have
	// outgrown it, or to a move the other way that has yet to begin.
	if held, ok := l.Move(); ok && held.Replicas >= max(old, 1) && (held.Direction == m.Direction || l.target.Size > 0) {
		return cmp.Or(m.Replicas, held.Replicas), held.Replicas, nil
	}
	wanted = cmp.Or(m.Replicas, old)
	if wanted == 0 && l.target.Size == 0 && m.Direction == pair.Handback {
		declared, err := strconv.ParseInt(l.Deployment.Annotations[pair.AnnotationDeclaredReplicas], 10, 32)
		if err != nil || declared < 1 {
			return 0, 0, stopf("%s is at 0 and has no count in %s to return to; give --replicas", l.target.Name, pair.AnnotationDeclaredReplicas)
		}
		wanted = int32(declared)
	}
	// Pools that no move has sized are in no proportion worth keeping.
	if old == 0 || l.target.Size > 0 {
		return wanted, wanted, nil
	}
	return wanted, old, nil
}

// resolve turns the options' percentages into numbers of pods.
func (m *mover) resolve(total int32) (plan.Goal, error) {
	goal := plan.Goal{Total: total}
	for _, amount := range []struct {
		flag    string
		value   intstr.IntOrString
		roundUp bool
		into    *int32
	}{
		{"--partition", m.Partition, true, &goal.Partition},
		{"--max-surge", m.MaxSurge, true, &goal.Surge},
		{"--max-unavailable", m.MaxUnavailable, false, &goal.Unavailable},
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
