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
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

func TestControllerDrainsAReleaseWithTheCountInGitAndAScaleUpOnceItsTimeIsOut(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Native})
	s.TakeOver(app, five, progressive)
	// On revision 1 it could drain before Argo Rollouts does, and would count that too.
	c := s.StartController("--scale-stands-for=2s")
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)

	s.Release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), progressive.YAML())
	s.AwaitRevision(2)
	s.AwaitCount(web, 0)
	s.Kubectl("", "scale", "deployment", web, "--replicas=3")
	s.AwaitCount(web, 0)
	s.AwaitPods(0, 5)
	s.AwaitMetrics(c, `standdown_drains_total{writer="argocd-controller"} 1`, `standdown_drains_total{writer="kubectl"} 1`)

	if code := c.Signal(syscall.SIGTERM); code != 0 {
		t.Fatalf("SIGTERM ended the controller with exit %d", code)
	}
	for line := range strings.Lines(c.Log()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "forbidden") || strings.Contains(line, "Failed to watch") {
			t.Errorf("log line: %s", line)
		}
	}
}

func TestControllerDrainsWhenServingBesideAPausedOrAbortedCanary(t *testing.T) {
	s := scene.New(t)
	s.DoubledPair(bed.PausedCanary)
	s.Apply(bed.Deployment{Replicas: 5, Tag: "3"}.YAML())
	s.AwaitPhase(web, "Paused")
	s.Expect(s.Standdown("status", ignoreScope), 0, "RolloutNotHealthy,Unpromoted")

	cautious := s.StartController()
	s.AwaitCondition(web, pair.ConditionDrained, core.RolloutNotHealthy)
	s.ExpectNoScale()
	cautious.Signal(syscall.SIGTERM)

	s.StartController("--drain-when=serving", "--scale-stands-for=1s")
	s.AwaitCount(web, 0)
	s.Abort(web)
	s.AwaitPhase(web, "Degraded")
	s.Scale(web, "kubectl", 5)
	s.AwaitCount(web, 0)
	s.AwaitPods(0, 5)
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
			s := scene.New(t)
			c.deployment.Replicas = 2
			s.Apply(c.deployment.YAML())
			s.AwaitAvailable(2)
			s.Apply(c.rollouts)
			s.AwaitPhase(web, "Healthy")
			s.AwaitState(s.StartController(), web, c.state)
			s.DrainBystander()
			s.ExpectNoScale()
			s.ExpectCount(web, 2)
			if recorded := core.Condition(s.Deployment(web), pair.ConditionDrained); c.state == core.Unmanaged && recorded != nil {
				t.Fatalf("an unmanaged pair was written to: %+v", recorded)
			}
		})
	}
}

func TestControllerCountsNoPodOfTheDeploymentForAnEmptySelector(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 2, Annotations: drainAnnotation(pair.Progressively)}.YAML())
	s.AwaitAvailable(2)
	s.SetGate(s.NS, scene.NotOfARollout)
	s.StartController()
	s.Apply(bed.Rollout{Replicas: 2}.YAML() + "  selector: {}\n")
	s.Await(func() error {
		if status := s.Rollout(web).Status; status.Phase == "" || core.Condition(s.Deployment(web), pair.ConditionDrained) == nil {
			return fmt.Errorf("the Rollout has not been seen: %+v", status)
		}
		return nil
	})
	s.DrainBystander()
	s.ExpectNoScale()
}

func TestControllerNeedsBothOfTwoRolloutsHealthy(t *testing.T) {
	s := scene.New(t)
	s.Apply(five.YAML())
	s.Play(scene.Serving)
	s.Play(scene.Script{Name: "trial", Deployment: web, Replicas: 2, Available: 1, Phase: "Progressing"})
	s.StartController()
	s.Contains(s.AwaitCondition(web, pair.ConditionDrained, core.RolloutNotHealthy).Message, "Rollout trial")
	s.ExpectNoScale()
	s.Play(scene.Script{Name: "trial", Deployment: web, Replicas: 2, Available: 2})
	s.AwaitCount(web, 0)
	s.Contains(s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained).Message, string(s.Rollout(web).UID), string(s.Rollout("trial").UID))
}

func TestControllerDrainsBesideAnHPAOnEitherObject(t *testing.T) {
	t.Parallel()
	for kind, apiVersion := range map[string]string{"Deployment": "apps/v1", "Rollout": "argoproj.io/v1alpha1"} {
		t.Run(kind, func(t *testing.T) {
			s := scene.New(t)
			s.Apply(bed.Deployment{Replicas: 5, Annotations: drainAnnotation(pair.Progressively)}.YAML(), hpa(apiVersion, kind))
			s.AwaitPods(5, 0)
			metered, c := s.Meter(s.NS), s.StartController()
			s.Apply(bed.Rollout{Replicas: 5}.YAML())
			s.AwaitPods(0, 5)
			s.ExpectReady(metered(), 5)
			s.AwaitState(c, web, core.Drained)
			// An HPA would undo each step, but sleeps once its target is at 0.
			if steps := s.Events(corev1.EventTypeNormal, core.HandingOver); kind == "Deployment" && len(steps) > 0 {
				t.Fatalf("the Deployment was lowered in steps under its HPA: %v", steps)
			}
		})
	}
}

func TestControllerDoesNotDrainOnALaggingCache(t *testing.T) {
	s := scene.New(t)
	s.Apply(five.YAML())
	s.AwaitAvailable(5)
	// The label keeps the pair on hold, and changing it does not outdate the Rollout's status.
	s.Play(scene.Serving)
	s.Kubectl("", "label", "rollout", web, pair.LabelManaged+"=true")
	proxy := s.NewProxy()
	c := s.StartController("--server=" + proxy.URL)
	s.AwaitCondition(web, pair.ConditionDrained, core.HandingBack)

	proxy.Watches.Lock()
	defer proxy.Watches.Unlock()
	s.Play(scene.Script{Replicas: 5, Available: 1, Phase: "Degraded", ScaleDown: pair.Progressively})
	s.Kubectl("", "label", "deployment", web, pair.LabelManaged+"=true")
	// The cache says "drain", and only the uncached read knows better.
	s.AwaitState(c, web, core.Doubled)
	s.AwaitCondition(web, pair.ConditionDrained, core.RolloutNotHealthy)
	s.ExpectNoScale()
}

func TestControllerKeepsARefusedWritesAgeAndPaceAndDelaysNoOther(t *testing.T) {
	s := scene.New(t)
	s.Apply(five.YAML())
	s.AwaitAvailable(5)
	lift := s.Refuse("deployments/scale")
	s.Play(scene.Serving)
	leader := s.StartController()
	since := s.AwaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused).LastTransitionTime
	s.DrainBystander()
	s.AwaitState(leader, web, core.WriteRefused)

	awaitRetries := func(more int) {
		s.T.Helper()
		start, before := time.Now(), len(s.Scales())
		s.Await(func() error {
			if tries := len(s.Scales()) - before; tries < more {
				return fmt.Errorf("%d more tries", tries)
			}
			return nil
		})
		// A new leader may try twice as it fills its caches; anything faster is a loop.
		if most := int(time.Since(start)/live.RetryInterval) + 3; len(s.Scales())-before > most {
			t.Fatalf("%d tries in %s", len(s.Scales())-before, time.Since(start))
		}
		if now := s.AwaitCondition(web, pair.ConditionDrainBlocked, core.WriteRefused).LastTransitionTime; !now.Equal(&since) {
			t.Fatalf("blocked since moved from %s to %s", since, now)
		}
	}
	awaitRetries(2)
	standby := s.StartController()
	if served, err := standby.Metrics(s.Ctx); err != nil || strings.Contains(served, `deployment="web"`) || strings.Contains(served, "standdown_oldest_") {
		t.Fatalf("a standby serves %q, %v", scene.OwnMetrics(served), err)
	}
	leader.Kill()
	s.AwaitState(standby, web, core.WriteRefused)
	awaitRetries(2)
	if served, err := standby.Metrics(s.Ctx); err != nil || strings.Contains(served, "standdown_oldest_blocked_seconds 0\n") || strings.Contains(served, "standdown_oldest_surplus_seconds 0\n") {
		t.Fatalf("the ages are lost: %s, %v", scene.OwnMetrics(served), err)
	}
	// Each of the two leaders may tell of it once.
	if warnings := s.Events(corev1.EventTypeWarning, core.WriteRefused); len(warnings) == 0 || len(warnings) > 2 {
		t.Fatalf("want a Warning event, and not one for each try, got %v", warnings)
	}

	lift()
	s.AwaitCount(web, 0)
	s.AwaitMetrics(standby, "standdown_oldest_blocked_seconds 0\n", "standdown_oldest_surplus_seconds 0\n")
}

func TestControllerStopsFightingSelfHeal(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.ArgoCD)
	s.RemoveIgnoreRule()
	app := s.DoubledApp(five, progressive)
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native, SelfHeal: true}))
	c := s.StartController()
	s.Contains(s.AwaitCondition(web, pair.ConditionDrainBlocked, core.Contested).Message, "argocd-controller has undone 3 drains", "take spec.replicas out of git")
	s.AwaitPods(5, 5)
	s.AwaitMetrics(c, `standdown_drains_total{writer="argocd-controller"} 3`)
	s.Expect(s.Standdown("status"), 0, "Contested", "would undo a drain")

	// The remedy works.
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin(), SelfHeal: true}))
	s.AwaitPods(0, 5)
	s.AwaitNoCondition(web, pair.ConditionDrainBlocked)
}

func TestControllerMetricsShowUnmanagedSurplusAndGoWithTheirPair(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 4, Tag: bed.BrokenTag}.YAML())
	s.Play(scene.Script{Replicas: 5, Available: 5})
	c := s.StartController()
	const labels = `{deployment="web",drainer="nobody",namespace="NS"} `
	s.AwaitMetrics(c, "standdown_surplus_replicas"+labels+"4\n", "standdown_surplus_cpu_cores"+labels+"1\n", "standdown_surplus_memory_bytes"+labels+"2.68435456e+08\n")
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
	s.Await(func() error {
		served, err := c.Metrics(s.Ctx)
		if strings.Contains(served, `deployment="web"`) {
			return fmt.Errorf("still served:\n%s", scene.OwnMetrics(served))
		}
		return err
	})
}

func TestControllerWritesLessWithDryRunAndSelector(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 5, Tag: bed.BrokenTag}.YAML())
	s.Play(scene.Serving)
	dry := s.StartController("--dry-run")
	s.AwaitLog(dry, "would scale from 5 to 0")
	dry.Kill()
	if writes := s.Requests(bed.Request.Writes); len(writes) > 0 {
		t.Fatalf("a dry run wrote: %v", writes)
	}

	s.Kubectl("", "label", "deployment", web, "team=other")
	s.StartController("--selector=team!=other")
	s.DrainBystander()
	s.ExpectNoScale()
}

func TestControllerMakesNoRequestForASettledPair(t *testing.T) {
	s := scene.New(t)
	s.DoubledPair(bed.Canary)
	first := s.StartController()
	s.AwaitPods(0, 5)
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)
	s.AwaitPhase(web, "Healthy")
	first.Signal(syscall.SIGTERM)

	aboutWeb := func(r bed.Request) bool { return r.Object.Name == web }
	before := len(s.Requests(aboutWeb))
	s.StartController()
	s.Kubectl("", "label", "deployment", web, "tier=web")
	s.DrainBystander()
	if after := s.Requests(aboutWeb); len(after) != before {
		t.Fatalf("requests about a settled pair: %v", after[before:])
	}
}

func TestControllerRetriesAndCountsAFaultOfTheServer(t *testing.T) {
	s := scene.New(t)
	s.Apply(five.YAML())
	s.AwaitAvailable(5)
	proxy := s.NewProxy()
	c := s.StartController("--server=" + proxy.URL)
	proxy.Failures <- http.StatusInternalServerError
	proxy.Failures <- http.StatusUnauthorized
	s.Play(scene.Serving)
	s.AwaitCount(web, 0)
	s.AwaitMetrics(c, "standdown_failed_passes_total 2\n")
	if warnings := s.Events(corev1.EventTypeWarning, core.WriteRefused); len(warnings) > 0 {
		t.Fatalf("a fault was taken for a refusal: %v", warnings)
	}
}
