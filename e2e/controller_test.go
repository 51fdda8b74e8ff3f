package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

func TestControllerDrainsAReleaseWithTheCountInGitAndAnyScaleUp(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Native})
	s.takeOver(app, five, progressive)
	// On revision 1 it could drain before Argo Rollouts does, and would count that too.
	c := s.startController()
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)

	s.release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), progressive.YAML())
	s.awaitRevision(2)
	s.awaitCount(web, 0)
	s.kubectl("", "scale", "deployment", web, "--replicas=3")
	s.awaitCount(web, 0)
	s.awaitPods(0, 5)
	s.awaitMetrics(c, `standdown_drains_total{writer="argocd-controller"} 1`, `standdown_drains_total{writer="kubectl"} 1`)

	if code := c.Signal(syscall.SIGTERM); code != 0 {
		t.Fatalf("SIGTERM ended the controller with exit %d", code)
	}
	for line := range strings.Lines(c.Log()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "forbidden") || strings.Contains(line, "Failed to watch") {
			t.Errorf("log line: %s", line)
		}
	}
}

func TestDrainWhenServingDrainsBesideAPausedOrAbortedCanary(t *testing.T) {
	s := newScene(t)
	s.doubledPair(bed.PausedCanary)
	s.apply(bed.Deployment{Replicas: 5, Tag: "3"}.YAML())
	s.awaitPhase(web, "Paused")
	s.expect(s.standdown("status"), 0, "RolloutNotHealthy,Unpromoted")

	cautious := s.startController()
	s.awaitCondition(web, pair.ConditionDrained, core.RolloutNotHealthy)
	s.expectNoScale()
	cautious.Signal(syscall.SIGTERM)

	s.startController("--drain-when=serving")
	s.awaitCount(web, 0)
	s.abort(web)
	s.awaitPhase(web, "Degraded")
	s.scale(web, "kubectl", 5)
	s.awaitCount(web, 0)
	s.awaitPods(0, 5)
}

func TestControllerLeavesAlone(t *testing.T) {
	t.Parallel()
	managed := map[string]string{pair.LabelManaged: "true"}
	for name, c := range map[string]struct {
		deployment bed.Deployment
		rollouts   string
		state      core.Reason
	}{
		"a hold":            {bed.Deployment{Annotations: map[string]string{pair.AnnotationDrain: pair.OnSuccess, pair.AnnotationHold: "incident"}}, bed.Rollout{Replicas: 2}.YAML(), core.Held},
		"a Rollout at 0":    {bed.Deployment{Annotations: drainAnnotation(pair.Progressively)}, bed.Rollout{Replicas: 0}.YAML(), core.RolloutTooSmall},
		"dropped scaleDown": {bed.Deployment{Labels: managed}, bed.Rollout{Replicas: 2, Labels: managed}.YAML(), core.Unmanaged},
		"an opt-out":        {bed.Deployment{Annotations: drainAnnotation(pair.Never)}, bed.Rollout{Replicas: 2}.YAML(), core.Unmanaged},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.deployment.Replicas = 2
			s.apply(c.deployment.YAML())
			s.awaitAvailable(2)
			s.apply(c.rollouts)
			s.awaitPhase(web, "Healthy")
			s.awaitState(s.startController(), web, c.state)
			s.drainBystander()
			s.expectNoScale()
			s.expectCount(web, 2)
			if recorded := core.Condition(s.deployment(web), pair.ConditionDrained); c.state == core.Unmanaged && recorded != nil {
				t.Fatalf("an unmanaged pair was written to: %+v", recorded)
			}
		})
	}
}

func TestAnEmptySelectorDoesNotCountTheDeploymentsPods(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 2, Annotations: drainAnnotation(pair.Progressively)}.YAML())
	s.awaitAvailable(2)
	s.SetGate(s.ns, notOfARollout)
	s.startController()
	s.apply(bed.Rollout{Replicas: 2}.YAML() + "  selector: {}\n")
	s.await(func() error {
		if status := s.rollout(web).Status; status.Phase == "" || core.Condition(s.deployment(web), pair.ConditionDrained) == nil {
			return fmt.Errorf("the Rollout has not been seen: %+v", status)
		}
		return nil
	})
	s.drainBystander()
	s.expectNoScale()
}

func TestTwoRolloutsMustBothBeHealthy(t *testing.T) {
	s := newScene(t)
	s.apply(five.YAML())
	s.play(serving)
	s.play(script{name: "trial", deployment: web, replicas: 2, available: 1, phase: "Progressing"})
	s.startController()
	s.contains(s.awaitCondition(web, pair.ConditionDrained, core.RolloutNotHealthy).Message, "Rollout trial")
	s.expectNoScale()
	s.play(script{name: "trial", deployment: web, replicas: 2, available: 2})
	s.awaitCount(web, 0)
	s.contains(s.awaitCondition(web, pair.ConditionHandedOver, core.Drained).Message, string(s.rollout(web).UID), string(s.rollout("trial").UID))
}

func TestAnHPAOnEitherObjectIsNoObstacle(t *testing.T) {
	t.Parallel()
	for kind, apiVersion := range map[string]string{"Deployment": "apps/v1", "Rollout": "argoproj.io/v1alpha1"} {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t)
			s.apply(bed.Deployment{Replicas: 5, Annotations: drainAnnotation(pair.Progressively)}.YAML(), hpa(apiVersion, kind))
			s.awaitPods(5, 0)
			metered, c := s.Meter(s.ns), s.startController()
			s.apply(bed.Rollout{Replicas: 5}.YAML())
			s.awaitPods(0, 5)
			s.expectReady(metered(), 5)
			s.awaitState(c, web, core.Drained)
			// An HPA would undo each step, but sleeps once its target is at 0.
			if steps := s.events(corev1.EventTypeNormal, core.HandingOver); kind == "Deployment" && len(steps) > 0 {
				t.Fatalf("the Deployment was lowered in steps under its HPA: %v", steps)
			}
		})
	}
}

func TestALaggingCacheCausesNoDrain(t *testing.T) {
	s := newScene(t)
	s.apply(five.YAML())
	s.awaitAvailable(5)
	// The label keeps the pair on hold, and changing it does not outdate the Rollout's status.
	s.play(serving)
	s.kubectl("", "label", "rollout", web, pair.LabelManaged+"=true")
	proxy := s.newProxy()
	c := s.startController("--server=" + proxy.URL)
	s.awaitCondition(web, pair.ConditionDrained, core.HandingBack)

	proxy.watches.Lock()
	defer proxy.watches.Unlock()
	s.play(script{replicas: 5, available: 1, phase: "Degraded", scaleDown: pair.Progressively})
	s.kubectl("", "label", "deployment", web, pair.LabelManaged+"=true")
	// The cache says "drain", and only the uncached read knows better.
	s.awaitState(c, web, core.Doubled)
	s.awaitCondition(web, pair.ConditionDrained, core.RolloutNotHealthy)
	s.expectNoScale()
}

func TestARefusedWriteKeepsItsAgeAndItsPaceAndDelaysNoOther(t *testing.T) {
	s := newScene(t)
	s.apply(five.YAML())
	s.awaitAvailable(5)
	lift := s.refuse("deployments/scale")
	s.play(serving)
	leader := s.startController()
	since := s.awaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused).LastTransitionTime
	s.drainBystander()
	s.awaitState(leader, web, core.WriteRefused)

	awaitRetries := func(more int) {
		s.t.Helper()
		start, before := time.Now(), len(s.scales())
		s.await(func() error {
			if tries := len(s.scales()) - before; tries < more {
				return fmt.Errorf("%d more tries", tries)
			}
			return nil
		})
		// A new leader may try twice as it fills its caches; anything faster is a loop.
		if most := int(time.Since(start)/live.RetryInterval) + 3; len(s.scales())-before > most {
			t.Fatalf("%d tries in %s", len(s.scales())-before, time.Since(start))
		}
		if now := s.awaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused).LastTransitionTime; !now.Equal(&since) {
			t.Fatalf("blocked since moved from %s to %s", since, now)
		}
	}
	awaitRetries(2)
	standby := s.startController()
	if served, err := standby.Metrics(s.ctx); err != nil || ownMetrics(served) != "" {
		t.Fatalf("a standby serves %q, %v", ownMetrics(served), err)
	}
	leader.Kill()
	s.awaitState(standby, web, core.WriteRefused)
	awaitRetries(2)
	if served, err := standby.Metrics(s.ctx); err != nil || strings.Contains(served, "standdown_oldest_blocked_seconds 0\n") || strings.Contains(served, "standdown_oldest_surplus_seconds 0\n") {
		t.Fatalf("the ages are lost: %s, %v", ownMetrics(served), err)
	}
	if warnings := s.events(corev1.EventTypeWarning, core.WriteRefused); len(warnings) != 1 {
		t.Fatalf("want one Warning event, got %v", warnings)
	}

	lift()
	s.awaitCount(web, 0)
	s.awaitMetrics(standby, "standdown_oldest_blocked_seconds 0\n", "standdown_oldest_surplus_seconds 0\n")
}

func TestControllerStopsFightingSelfHeal(t *testing.T) {
	s := newOwnBed(t, bed.ArgoCD)
	s.removeIgnoreRule()
	app := s.doubledApp(five, progressive)
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Native, SelfHeal: true}))
	c := s.startController()
	s.contains(s.awaitCondition(web, pair.ConditionDrainBlocked, core.Contested).Message, "argocd-controller has undone 3 drains", "take spec.replicas out of git")
	s.awaitPods(5, 5)
	s.awaitMetrics(c, `standdown_drains_total{writer="argocd-controller"} 3`)
	s.expect(s.standdown("status"), 0, "Contested", "would undo a drain")

	// The remedy works.
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin(), SelfHeal: true}))
	s.awaitPods(0, 5)
	s.awaitNoCondition(web, pair.ConditionDrainBlocked)
}

func TestMetricsShowUnmanagedSurplusAndGoWithTheirPair(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 4, Tag: bed.BrokenTag}.YAML())
	s.play(script{replicas: 5, available: 5})
	c := s.startController()
	const labels = `{deployment="web",drainer="nobody",namespace="NS"} `
	s.awaitMetrics(c, "standdown_surplus_replicas"+labels+"4\n", "standdown_surplus_cpu_cores"+labels+"1\n", "standdown_surplus_memory_bytes"+labels+"2.68435456e+08\n")
	s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
	s.await(func() error {
		served, err := c.Metrics(s.ctx)
		if strings.Contains(served, `deployment="web"`) {
			return fmt.Errorf("still served:\n%s", ownMetrics(served))
		}
		return err
	})
}

func TestDryRunAndSelectorNarrowWhatTheControllerWrites(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 5, Tag: bed.BrokenTag}.YAML())
	s.play(serving)
	dry := s.startController("--dry-run")
	s.awaitLog(dry, "would scale from 5 to 0")
	dry.Kill()
	if writes := s.requests(bed.Request.Writes); len(writes) > 0 {
		t.Fatalf("a dry run wrote: %v", writes)
	}

	s.kubectl("", "label", "deployment", web, "team=other")
	s.startController("--selector=team!=other")
	s.drainBystander()
	s.expectNoScale()
}

func TestASettledPairCostsTheControllerNoRequest(t *testing.T) {
	s := newScene(t)
	s.doubledPair(bed.Canary)
	first := s.startController()
	s.awaitPods(0, 5)
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)
	s.awaitPhase(web, "Healthy")
	first.Signal(syscall.SIGTERM)

	aboutWeb := func(r bed.Request) bool { return r.Object.Name == web }
	before := len(s.requests(aboutWeb))
	s.startController()
	s.kubectl("", "label", "deployment", web, "tier=web")
	s.drainBystander()
	if after := s.requests(aboutWeb); len(after) != before {
		t.Fatalf("requests about a settled pair: %v", after[before:])
	}
}

func TestAFaultOfTheServerIsRetriedAndCountedAndBlocksNothing(t *testing.T) {
	s := newScene(t)
	s.apply(five.YAML())
	s.awaitAvailable(5)
	proxy := s.newProxy()
	c := s.startController("--server=" + proxy.URL)
	proxy.failures <- http.StatusInternalServerError
	proxy.failures <- http.StatusUnauthorized
	s.play(serving)
	s.awaitCount(web, 0)
	s.awaitMetrics(c, "standdown_failed_passes_total 2\n")
	if warnings := s.events(corev1.EventTypeWarning, core.WriteRefused); len(warnings) > 0 {
		t.Fatalf("a fault was taken for a refusal: %v", warnings)
	}
}
