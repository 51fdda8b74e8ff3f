//go:build neighbours

package neighbours

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestKEDAMigratesReleasesAndReverts(t *testing.T) {
	s, deploy := newKEDA(t)
	deploy(bed.Services(), scene.Guarded(bed.NoCount, "1").YAML(), scaledObject{target: onDeployment, least: 3}.YAML())
	s.AwaitPods(3, 0)
	traffic, whole := s.StartTraffic(), s.Meter(s.NS)
	migrated := scaledObject{target: onRollout, least: 3}.YAML()
	deploy(bed.Services(), scene.Pair(bed.NoCount, bed.NoCount, "1"), migrated)
	s.AwaitCovered(3)

	release := s.Meter(s.NS)
	deploy(bed.Services(), scene.Pair(bed.NoCount, bed.NoCount, "2"), migrated)
	s.AwaitCovered(3)
	s.ExpectNoDeploymentPod(release())

	deploy(bed.Services(), scene.Guarded(bed.NoCount, "2").YAML(), scaledObject{target: onDeployment, least: 3}.YAML())
	s.AwaitPods(3, 0)
	s.ExpectReady(whole(), 3)
	traffic.ExpectNoFailure()
}

func TestKEDAWayBackRestoresWhatWasServingOverItsWakeUpToOne(t *testing.T) {
	t.Parallel()
	for name, workloads := range map[string]string{
		"the Rollout goes":      scene.Guarded(bed.NoCount, "1").YAML(),
		"the Rollout goes to 0": scene.Pair(bed.NoCount, 0, "1"),
	} {
		t.Run(name, func(t *testing.T) {
			s, deploy := newKEDA(t)
			deploy(scene.Pair(bed.NoCount, bed.NoCount, "1"), scaledObject{target: onRollout, least: 1}.YAML())
			s.AwaitCovered(1)
			s.SetLoad(3)
			s.AwaitCovered(3)
			// The HPA keeps its count for five minutes, and now will not raise the Deployment in standdown's place.
			s.SetLoad(0)

			metered := s.Meter(s.NS)
			deploy(workloads, scaledObject{target: onDeployment, least: 1}.YAML())
			s.AwaitPods(3, 0)
			s.ExpectReady(metered(), 3)

			s.Kubectl("", "patch", "scaledobject", "queue", "--type=merge", "--patch",
				`{"spec": {"advanced": {"horizontalPodAutoscalerConfig": {"behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}}}}}`)
			s.AwaitPods(1, 0)
		})
	}
}

func TestKEDAPutsTheRolloutToSleepAndNothingWakesTheDeployment(t *testing.T) {
	s, deploy := newKEDA(t)
	awake, asleep := scaledObject{target: onRollout}.YAML(), scaledObject{target: onRollout, idle: true}.YAML()
	deploy(scene.Pair(1, bed.NoCount, "1"), awake)
	s.AwaitCovered(1)

	metered := s.Meter(s.NS)
	deploy(scene.Pair(1, bed.NoCount, "1"), asleep)
	s.AwaitCovered(0)
	deploy(scene.Pair(1, bed.NoCount, "2"), asleep)
	s.AwaitCovered(0)
	deploy(scene.Pair(1, bed.NoCount, "2"), awake)
	s.AwaitCovered(1)
	s.AwaitOnlyTag("2")

	const paused = "autoscaling.keda.sh/paused-replicas"
	s.Kubectl("", "annotate", "scaledobject", "queue", paused+"=0")
	s.AwaitCovered(0)
	deploy(scene.Pair(1, bed.NoCount, "3"), awake)
	s.AwaitCovered(0)
	s.Kubectl("", "annotate", "scaledobject", "queue", paused+"-")
	s.AwaitCovered(1)
	s.ExpectNoDeploymentPod(metered())
}

func TestKEDAWakesTheDeploymentAfterARevertInItsSleep(t *testing.T) {
	s, deploy := newKEDA(t)
	deploy(scene.Pair(bed.NoCount, bed.NoCount, "1"), scaledObject{target: onRollout}.YAML())
	s.AwaitCovered(1)
	deploy(scene.Pair(bed.NoCount, bed.NoCount, "1"), scaledObject{target: onRollout, idle: true}.YAML())
	s.AwaitCovered(0)
	s.OutlastTheSync()

	metered := s.Meter(s.NS)
	deploy(scene.Guarded(bed.NoCount, "1").YAML(), scaledObject{target: onDeployment, idle: true}.YAML())
	s.ExpectRetired(metered)
	// Work comes.
	s.Apply(scaledObject{target: onDeployment}.YAML())
	s.AwaitPods(1, 0)
}

func TestKEDAThatIsLeftOnTheDeploymentIsNotFought(t *testing.T) {
	s, deploy := newKEDA(t)
	d, left := scene.Guarded(bed.NoCount, "1", pair.AnnotationDrain+"="+pair.OnSuccess).YAML(), scaledObject{target: onDeployment, least: 2}.YAML()
	deploy(d, left)
	s.AwaitPods(2, 0)

	r := bed.Rollout{Replicas: 2, Strategy: "{canary: {}}"}.YAML()
	deploy(d, r, left)
	s.Contains(s.AwaitCondition(web, pair.ConditionDrainBlocked, core.Contested).Message, "ScaledObject queue")
	s.AwaitPods(2, 2)

	deploy(d, r, scaledObject{target: onRollout, least: 2}.YAML())
	s.AwaitCovered(2)
}
