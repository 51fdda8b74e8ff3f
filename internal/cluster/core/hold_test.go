package core

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

func TestAMovesHoldLapsesWithALaterMigration(t *testing.T) {
	const before, after = -time.Minute, time.Minute
	created := func(offsets ...time.Duration) change {
		return func(s *Snapshot) {
			s.Rollouts = make([]pair.Rollout, len(offsets))
			for i, offset := range offsets {
				s.Rollouts[i].CreationTimestamp.Time = noon.Add(offset)
			}
		}
	}
	goneAfter := func(kind appsv1.DeploymentConditionType, offset time.Duration) change {
		return func(s *Snapshot) {
			s.Rollouts = nil
			s.Deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(noon.Add(offset))}}
		}
	}
	for name, c := range map[string]struct {
		hold   string
		change change
		held   bool
	}{
		"the move's own Rollout":       {"handback:5", created(before), true},
		"one from the same second":     {"handback:5", created(0), true},
		"a new one beside it":          {"handback:5", created(before, after), true},
		"a new one":                    {"handback:5", created(after), false},
		"a new one after a handover":   {"handover:5", created(after), false},
		"a new one, and a person":      {"incident", created(after), true},
		"none":                         {"handback:5", created(), true},
		"an orphan being handed back":  {"handback:5", goneAfter(pair.ConditionHandedOver, before), true},
		"a new one that has gone":      {"handback:5", goneAfter(pair.ConditionHandedOver, after), false},
		"and the Deployment is raised": {"handback:5", goneAfter(pair.ConditionStandby, after), false},
	} {
		s := doubled(annotated(pair.AnnotationHold, c.hold), c.change)
		s.Deployment.ManagedFields = append(s.Deployment.ManagedFields, metav1.ManagedFieldsEntry{Manager: pair.HoldFieldManager, Time: &metav1.Time{Time: noon}})
		if _, held := s.Hold(); held != c.held {
			t.Errorf("%s: held is %t", name, held)
		}
	}
}
