package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestControllerPicksUpCRDsThatArriveAndYieldsToKEDA(t *testing.T) {
	s := newOwnBed(t, bed.APIServer)
	c := s.startControllerFor("")
	s.must(c.Alive(s.ctx))

	s.must(s.InstallCRDs(s.ctx, tools.Rollouts))
	s.drainBystander()

	s.must(s.ApplyCRD(s.ctx, scaledObjectCRD))
	// On revision 1 and at 0, the pair shows when KEDA is seen and has nothing to lose before that.
	s.apply(scaledObject, bed.Deployment{Replicas: 0}.YAML())
	s.play(script{replicas: 5, phase: "Progressing", revision: 1, scaleDown: pair.OnSuccess})
	s.awaitState(c, web, core.Contested)
	s.scale(web, "keda", 3)
	s.play(serving)
	s.drainBystander()
	s.contains(s.awaitCondition(web, pair.ConditionDrainBlocked, core.Contested).Message, "ScaledObject queue", "point its scaleTargetRef at the Rollout")
	s.expectCount(web, 3)
	s.expect(s.standdown("drain", web), 0, "scaled from 3 to 0", "set by keda")

	s.scale(web, "keda", 3)
	s.play(serving)
	s.awaitState(c, web, core.Contested)
	s.kubectl("", "delete", "crd", "scaledobjects.keda.sh")
	s.awaitCount(web, 0)
}

func TestTheEndStateIsTheSameAfterKillsAndAnAPIServerRestart(t *testing.T) {
	s := newOwnBed(t, bed.Rollouts)
	c := s.startControllerFor("")
	alone := drainAnnotation(pair.Progressively)
	s.apply(bed.Deployment{Replicas: 5, Annotations: alone}.YAML())
	s.awaitPods(5, 0)
	admit, metered := s.admitRolloutPods(), s.Meter(s.ns)

	// Beside the take-over, in a namespace of their own: a held pair, a blocked one and a doubled one.
	other := sceneOn(t, s.Bed)
	other.must(other.CreateNamespace(s.ctx, other.ns))
	other.apply(
		bed.Deployment{Name: "held", Replicas: 2, Annotations: map[string]string{pair.AnnotationDrain: pair.OnSuccess, pair.AnnotationHold: "yes"}}.YAML(),
		bed.Deployment{Replicas: 3, Annotations: alone}.YAML(),
	)
	other.awaitAvailable(3)
	other.apply(bed.Rollout{Name: "held", Replicas: 2}.YAML(), bed.Rollout{Replicas: 1}.YAML())
	since := other.awaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall).LastTransitionTime

	admit(2)
	s.apply(bed.Rollout{Replicas: 5}.YAML())
	s.awaitCount(web, 3)
	c.Kill()
	admit(1)
	other.apply(bed.Deployment{Name: "doubled", Replicas: 2, Annotations: alone}.YAML(), bed.Rollout{Name: "doubled", Replicas: 2}.YAML())
	s.must(c.Start())
	s.awaitCount(web, 2)

	s.must(s.RestartAPIServer(s.ctx))
	// If the outage cost it its lease it has exited, and a kubelet would start it again.
	s.keepRunning(c)
	admit(2)
	s.awaitPods(0, 5)
	s.expectReady(metered(), 5)
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)
	other.awaitCount("doubled", 0)
	other.expectCount("held", 2)
	other.expectCount(web, 3)
	if now := other.awaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall).LastTransitionTime; !now.Equal(&since) {
		t.Fatalf("blocked since moved from %s to %s", since, now)
	}
}

// keepRunning starts the controller again if it exits, until the test ends.
func (s *scene) keepRunning(c *bed.Controller) {
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for {
			select {
			case <-s.ctx.Done():
				return
			case <-c.Ended():
				if err := c.Start(); err != nil {
					s.t.Error(err)
					return
				}
			}
		}
	}()
}
