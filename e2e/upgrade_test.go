package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

// recordAsFormatOne writes conditions, each given as type, status, reason and message, as the first release did.
func (s *scene) recordAsFormatOne(name string, conditions ...[4]string) {
	s.t.Helper()
	for _, c := range conditions {
		patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": %q, "status": %q, "reason": %q, "message": %q,
			"lastUpdateTime": "2026-01-01T00:00:00Z", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`, c[0], c[1], c[2], c[3])
		s.must(s.Client.Status().Patch(s.ctx, s.deployment(name), client.RawPatch(types.StrategicMergePatchType, patch), client.FieldOwner(pair.FieldManager)))
	}
}

func (s *scene) drainAsFormatOne(name string, uid types.UID) {
	s.t.Helper()
	cluster, err := live.Connect(s.Config)
	s.must(err)
	s.await(func() error {
		_, err := cluster.ScaleDeployment(s.ctx, s.deployment(name), 0)
		return err
	})
	s.recordAsFormatOne(name,
		[4]string{"Drained", "True", "Drained", "at 0 behind Rollout " + name},
		[4]string{"HandedOver", "True", "Drained", fmt.Sprintf("handed over to %s (%s)", name, uid)})
}

func TestAnUpgradeReadsFormatOneAndScalesNothing(t *testing.T) {
	s := newScene(t)
	stripped := map[string]string{pair.AnnotationDeclaredReplicas: "4"}
	for _, name := range []string{"drained", "orphan", "parked", "unmanaged"} {
		s.apply(bed.Deployment{Name: name, Replicas: 1, Annotations: stripped}.YAML())
		s.play(script{name: name, replicas: 5, available: 5, scaleDown: pair.Progressively})
		s.drainAsFormatOne(name, s.rollout(name).UID)
	}
	s.play(script{name: "drained", replicas: 5, available: 5, scaleDown: pair.Progressively})
	s.must(s.Client.Delete(s.ctx, s.rolloutObject("orphan")))
	s.play(script{name: "parked", scaleDown: pair.Progressively})
	s.play(script{name: "unmanaged", replicas: 5, available: 5, scaleDown: pair.Never})

	// This pair was blocked, and could now go in steps.
	sharedMetrics.SetLoad(s.ns, 1)
	s.apply(bed.Deployment{Replicas: 4, Annotations: drainAnnotation(pair.OnSuccess)}.YAML(), bed.Rollout{Replicas: 1}.YAML(), bed.LoadHPA(1, 10))
	s.awaitAvailable(4)
	s.awaitActiveHPA()
	s.awaitPhase(web, "Healthy")
	const block = "4 available pods would be handed to the 1 of Rollout web; raise the Rollout's replicas, or run `standdown handover web`; `standdown drain --force web` accepts the loss"
	s.recordAsFormatOne(web,
		[4]string{"Drained", "False", "RolloutTooSmall", "at 4, set by bed: " + block},
		[4]string{"DrainBlocked", "True", "RolloutTooSmall", block})

	s.startOwnGuard()
	s.awaitCondition("drained", pair.ConditionStandby, core.Drained)
	s.awaitCondition("orphan", pair.ConditionDrained, core.Orphaned)
	s.awaitCondition("parked", pair.ConditionStandby, "CountsKept")
	s.awaitNoCondition("unmanaged", pair.ConditionDrained)
	s.await(func() error {
		if c := core.Condition(s.deployment(web), pair.ConditionDrainBlocked); c == nil || !strings.Contains(c.Message, "in steps") || c.LastTransitionTime.Year() != 2026 || c.LastTransitionTime.YearDay() > 2 {
			return fmt.Errorf("the block is %+v", c)
		}
		return nil
	})
	s.drainBystander()
	for name, count := range map[string]int32{"drained": 0, "orphan": 0, "parked": 0, "unmanaged": 0, web: 4} {
		s.expectCount(name, count)
	}

	// From here on, what it found is protected.
	s.must(s.Client.Delete(s.ctx, s.rolloutObject("drained")))
	s.awaitCount("drained", 4)
	s.expect(s.standdown("drain", web), 0, "scaled from 4 to 3")
}
