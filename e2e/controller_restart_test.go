package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestControllerPicksUpCRDsThatArriveAndYieldsToKEDA(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.APIServer)
	// Once its ScaledObject has gone, KEDA's count looks like a person's.
	c := s.StartControllerFor("", "--scale-stands-for=1s")
	s.Must(c.Alive(s.Ctx))

	s.Must(s.InstallCRDs(s.Ctx, tools.Rollouts))
	s.DrainBystander()

	s.Must(s.ApplyCRD(s.Ctx, scaledObjectCRD))
	// On revision 1 and at 0, the pair shows when KEDA is seen and has nothing to lose before that.
	s.Apply(scaledObject, bed.Deployment{Replicas: 0}.YAML())
	s.Play(scene.Script{Replicas: 5, Phase: "Progressing", Revision: 1, ScaleDown: pair.OnSuccess})
	s.AwaitState(c, web, core.Contested)
	s.Scale(web, "keda", 3)
	s.Play(scene.Serving)
	s.DrainBystander()
	s.Contains(s.AwaitCondition(web, pair.ConditionDrainBlocked, core.Contested).Message, "ScaledObject queue", "point its scaleTargetRef at the Rollout")
	s.ExpectCount(web, 3)
	s.Expect(s.Standdown("drain", web), 0, "scaled from 3 to 0", "set by keda")

	s.Scale(web, "keda", 3)
	s.Play(scene.Serving)
	s.AwaitState(c, web, core.Contested)
	s.Kubectl("", "delete", "crd", "scaledobjects.keda.sh")
	s.AwaitCount(web, 0)
}

func TestControllerEndsTheSameAfterKillsAndAnAPIServerRestart(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.Rollouts)
	c := s.StartControllerFor("")
	alone := drainAnnotation(pair.Progressively)
	s.Apply(bed.Deployment{Replicas: 5, Annotations: alone}.YAML())
	s.AwaitPods(5, 0)
	admit, metered := s.AdmitRolloutPods(), s.Meter(s.NS)

	// Beside the take-over, in a namespace of their own: a held pair, a blocked one and a doubled one.
	other := scene.On(t, s.Bed)
	other.Must(other.CreateNamespace(s.Ctx, other.NS))
	other.Apply(
		bed.Deployment{Name: "held", Replicas: 2, Annotations: map[string]string{pair.AnnotationDrain: pair.OnSuccess, pair.AnnotationHold: "yes"}}.YAML(),
		bed.Deployment{Replicas: 3, Annotations: alone}.YAML(),
	)
	other.AwaitAvailable(3)
	other.Apply(bed.Rollout{Name: "held", Replicas: 2}.YAML(), bed.Rollout{Replicas: 1}.YAML())
	since := other.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall).LastTransitionTime

	admit(2)
	s.Apply(bed.Rollout{Replicas: 5}.YAML())
	s.AwaitCount(web, 3)
	c.Kill()
	admit(1)
	other.Apply(bed.Deployment{Name: "doubled", Replicas: 2, Annotations: alone}.YAML(), bed.Rollout{Name: "doubled", Replicas: 2}.YAML())
	s.Must(c.Start())
	s.AwaitCount(web, 2)

	s.Must(s.RestartAPIServer(s.Ctx))
	admit(2)
	s.AwaitPods(0, 5)
	s.ExpectReady(metered(), 5)
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)
	other.AwaitCount("doubled", 0)
	other.ExpectCount("held", 2)
	other.ExpectCount(web, 3)
	if now := other.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall).LastTransitionTime; !now.Equal(&since) {
		t.Fatalf("blocked since moved from %s to %s", since, now)
	}
}
