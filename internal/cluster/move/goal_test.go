package move

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

func TestTheTotalOfAHandover(t *testing.T) {
	for name, c := range map[string]struct {
		hold                      string
		deployment, rollout, flag int32
		wanted, sizedFor          int32
	}{
		"the Deployment's count":             {"", 10, 0, 0, 10, 10},
		"a person's hold":                    {"incident", 10, 1, 0, 10, 10},
		"another size":                       {"", 10, 0, 6, 6, 10},
		"another size beside running pods":   {"", 10, 10, 8, 8, 8},
		"resumed":                            {"handover:10", 7, 5, 0, 10, 10},
		"resumed at another size":            {"handover:10", 7, 3, 20, 20, 10},
		"a handback turned round":            {"handback:10", 4, 6, 0, 10, 10},
		"a handback that has ended":          {"handback:10", 6, 0, 0, 6, 6},
		"a hold that the pods have outgrown": {"handback:10", 20, 10, 0, 20, 20},
	} {
		s := core.Snapshot{
			Deployment: &appsv1.Deployment{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{pair.AnnotationHold: c.hold}},
				Spec:       appsv1.DeploymentSpec{Replicas: &c.deployment},
			},
			Rollouts: []pair.Rollout{{Spec: pair.RolloutSpec{Replicas: &c.rollout}}},
		}
		m := mover{Options: Options{Direction: pair.Handover, Replicas: c.flag}}
		wanted, sizedFor, err := m.total(newLayout(live.Workload{Snapshot: s}, pair.Handover))
		if err != nil || wanted != c.wanted || sizedFor != c.sizedFor {
			t.Errorf("%s: got %d, sized for %d, %v; want %d and %d", name, wanted, sizedFor, err, c.wanted, c.sizedFor)
		}
	}
}
