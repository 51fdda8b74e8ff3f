package move

import (
	"testing"

	"github.com/standdown/standdown/internal/pair"
)

func TestTheTotalOfAHandover(t *testing.T) {
	for name, c := range map[string]struct {
		hold                      string
		deployment, rollout, flag int32
		wanted, sizedFor          int32
	}{
		"the Deployment's count":             {"", 10, 0, 0, 10, 10},
		"a Rollout with no count of its own": {"", 10, 1, 0, 10, 10},
		"another size":                       {"", 10, 0, 6, 6, 10},
		"another size beside running pods":   {"", 10, 10, 8, 8, 8},
		"resumed":                            {"handover:10", 7, 5, 0, 10, 10},
		"resumed at another size":            {"handover:10", 7, 3, 20, 20, 10},
		"a handback turned round":            {"handback:10", 4, 6, 0, 10, 10},
		"a handback that has ended":          {"handback:10", 6, 0, 0, 6, 6},
		"a hold that the pods have outgrown": {"handback:10", 20, 10, 0, 20, 20},
	} {
		w := newWorld(t, pair.Handover, c.deployment, c.rollout)
		w.Replicas = c.flag
		if c.hold != "" {
			w.hold(c.hold)
		}
		wanted, sizedFor, err := w.total(w.layout())
		if err != nil || wanted != c.wanted || sizedFor != c.sizedFor {
			t.Errorf("%s: got %d, sized for %d, %v; want %d and %d", name, wanted, sizedFor, err, c.wanted, c.sizedFor)
		}
	}
}
