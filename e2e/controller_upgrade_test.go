package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

// recordAsFormatOne writes conditions, each given as type, status, reason and message, as the first release did.
func recordAsFormatOne(s *scene.Scene, name string, conditions ...[4]string) {
	s.T.Helper()
	for _, c := range conditions {
		patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": %q, "status": %q, "reason": %q, "message": %q,
			"lastUpdateTime": "2026-01-01T00:00:00Z", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`, c[0], c[1], c[2], c[3])
		s.Must(s.Client.Status().Patch(s.Ctx, s.Deployment(name), client.RawPatch(types.StrategicMergePatchType, patch), client.FieldOwner(pair.FieldManager)))
	}
}

func drainAsFormatOne(s *scene.Scene, name string, uid types.UID) {
	s.T.Helper()
	cluster, err := live.Connect(s.Config)
	s.Must(err)
	s.Await(func() error {
		_, err := cluster.ScaleDeployment(s.Ctx, s.Deployment(name), 0)
		return err
	})
	recordAsFormatOne(s, name,
		[4]string{"Drained", "True", "Drained", "at 0 behind Rollout " + name},
		[4]string{"HandedOver", "True", "Drained", fmt.Sprintf("handed over to %s (%s)", name, uid)})
}

func TestControllerUpgradeReadsFormatOneAndScalesNothing(t *testing.T) {
	s := scene.New(t)
	stripped := map[string]string{pair.AnnotationDeclaredReplicas: "4"}
	for _, name := range []string{"drained", "orphan", "parked", "unmanaged"} {
		s.Apply(bed.Deployment{Name: name, Replicas: 1, Annotations: stripped}.YAML())
		s.Play(scene.Script{Name: name, Replicas: 5, Available: 5, ScaleDown: pair.Progressively})
		drainAsFormatOne(s, name, s.Rollout(name).UID)
	}
	s.Play(scene.Script{Name: "drained", Replicas: 5, Available: 5, ScaleDown: pair.Progressively})
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject("orphan")))
	s.Play(scene.Script{Name: "parked", ScaleDown: pair.Progressively})
	s.Play(scene.Script{Name: "unmanaged", Replicas: 5, Available: 5, ScaleDown: pair.Never})

	// This pair was blocked, and could now go in steps.
	s.SetLoad(1)
	s.Apply(bed.Deployment{Replicas: 4, Annotations: drainAnnotation(pair.OnSuccess)}.YAML(), bed.Rollout{Replicas: 1}.YAML(), bed.LoadHPA(1, 10))
	s.AwaitAvailable(4)
	awaitActiveHPA(s)
	s.AwaitPhase(web, "Healthy")
	const block = "4 available pods would be handed to the 1 of Rollout web; raise the Rollout's replicas, or run `standdown handover web`; `standdown drain --force web` accepts the loss"
	recordAsFormatOne(s, web,
		[4]string{"Drained", "False", "RolloutTooSmall", "at 4, set by bed: " + block},
		[4]string{"DrainBlocked", "True", "RolloutTooSmall", block})

	s.StartOwnGuard()
	s.AwaitCondition("drained", pair.ConditionStandby, core.Drained)
	s.AwaitCondition("orphan", pair.ConditionDrained, core.Orphaned)
	s.AwaitCondition("parked", pair.ConditionStandby, "CountsKept")
	s.AwaitNoCondition("unmanaged", pair.ConditionDrained)
	s.Await(func() error {
		if c := core.Condition(s.Deployment(web), pair.ConditionDrainBlocked); c == nil || !strings.Contains(c.Message, "in steps") || c.LastTransitionTime.Year() != 2026 || c.LastTransitionTime.YearDay() > 2 {
			return fmt.Errorf("the block is %+v", c)
		}
		return nil
	})
	s.DrainBystander()
	for name, count := range map[string]int32{"drained": 0, "orphan": 0, "parked": 0, "unmanaged": 0, web: 4} {
		s.ExpectCount(name, count)
	}

	// From here on, what it found is protected.
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject("drained")))
	s.AwaitCount("drained", 4)
	s.Expect(s.Standdown("drain", web), 0, "scaled from 4 to 3")
}
