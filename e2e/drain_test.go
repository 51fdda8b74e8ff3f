package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

func TestDrainRecordsWhatItDidAndThenCostsNoWrite(t *testing.T) {
	s := newScene(t)
	as := s.account(anything)
	s.apply(bed.Deployment{Replicas: 2, Annotations: map[string]string{"example.com/team": "shop"}}.YAML())
	s.scale(web, "night-shift", 5)
	s.play(serving)

	s.expect(s.standdown("drain", web, "--dry-run", as), 0, "would scale from 5 to 0")
	if writes := s.requests(bed.Request.Writes); len(writes) > 0 {
		t.Fatalf("a dry run wrote: %v", writes)
	}
	s.expect(s.standdown("drain", "--all", as), 0, s.ns+"/web: scaled from 5 to 0", "set by night-shift")
	d := s.deployment(web)
	for _, kind := range []string{pair.ConditionDrained, pair.ConditionHandedOver} {
		if c := core.Condition(d, kind); c == nil || c.Status != corev1.ConditionTrue {
			t.Errorf("%s is %+v", kind, c)
		}
	}
	if *d.Spec.Replicas != 0 || d.Annotations["example.com/team"] != "shop" || len(s.events(corev1.EventTypeNormal, core.Drained)) != 1 {
		t.Fatalf("count %d, annotations %v, events %v", *d.Spec.Replicas, d.Annotations, s.events(corev1.EventTypeNormal, core.Drained))
	}

	s.play(serving)
	before := len(s.requests(bed.Request.Writes))
	s.expect(s.standdown("drain", web, as), 0, "left at 0 (Drained)")
	if writes := s.requests(bed.Request.Writes); len(writes) != before {
		t.Fatalf("a settled pair was written to: %v", writes[before:])
	}
}

// observe returns a snapshot of "web" for a test to outdate.
func (s *scene) observe() (*live.Cluster, core.Snapshot) {
	s.t.Helper()
	cluster, err := live.Connect(s.Config)
	s.must(err)
	snapshot, err := cluster.Observe(s.ctx, s.key(web))
	s.must(err)
	return cluster, snapshot
}

func TestAnOldSnapshotIsDecidedAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*scene)
		reason core.Reason
		count  int32
	}{
		"a label changes": {func(s *scene) { s.kubectl("", "label", "deployment", web, "tier=web") }, core.Drained, 0},
		"a hold is set":   {func(s *scene) { s.kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=yes") }, core.Held, 5},
		"the Rollout loses a pod": {func(s *scene) {
			s.play(script{replicas: 5, available: 4, phase: "Progressing", scaleDown: pair.Progressively})
		}, core.RolloutNotHealthy, 5},
		"the Rollout is deleted": {func(s *scene) { s.must(s.Client.Delete(s.ctx, s.rolloutObject(web))) }, core.Unpaired, 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.apply(bed.Deployment{Replicas: 5}.YAML())
			s.play(serving)
			cluster, old := s.observe()
			c.change(s)
			if o := cluster.Run(s.ctx, old, live.Pass{}); o.Err != nil || o.Reason != c.reason {
				t.Fatalf("want %s, got %s", c.reason, o.Summary())
			}
			s.expectCount(web, c.count)
		})
	}
}

func TestAWriteThatMeetsAConflictIsDecidedAgain(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 5}.YAML())
	s.play(serving)
	// The hold arrives after the last read, so only the resourceVersion can stop the write.
	proxy := s.newProxy()
	proxy.onceBefore("/scale", func() {
		if err := s.Client.Patch(s.ctx, s.deployment(web), mergePatch(`{"metadata": {"annotations": {"standdown/hold": "yes"}}}`)); err != nil {
			t.Error(err)
		}
	})
	s.expect(s.standdown("drain", web, "--server="+proxy.URL), 0, "left at 5 (Held)")
	s.expectCount(web, 5)
}

func TestDrainDoesNotHandTenPodsToOneUnlessForced(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 10, Annotations: drainAnnotation(pair.OnSuccess)}.YAML())
	s.awaitAvailable(10)
	s.apply(bed.Rollout{Replicas: bed.NoCount}.YAML())
	s.awaitPhase(web, "Healthy")

	s.expect(s.standdown("drain", web), 1, "RolloutTooSmall", "standdown handover web")
	s.expectCount(web, 10)
	s.expect(s.standdown("drain", web, "--force"), 0, "scaled from 10 to 0")
	s.awaitNoCondition(web, pair.ConditionDrainBlocked)
}

func TestWhatCannotBeReadIsNeverTakenForNone(t *testing.T) {
	t.Parallel()
	const deployments = `{apiGroups: [apps], resources: ["*"], verbs: ["*"]}`
	for name, c := range map[string]struct{ rules, says string }{
		"Rollouts": {"[" + deployments + "]", "list Rollouts"},
		"HPAs":     {"[" + deployments + `, {apiGroups: [argoproj.io], resources: ["*"], verbs: ["*"]}]`, "list HorizontalPodAutoscalers"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			as := s.account(c.rules)
			s.apply(bed.Deployment{Replicas: 5}.YAML())
			s.play(serving)
			s.expect(s.standdown("drain", web, as), 1, c.says, "forbidden")
			s.expectCount(web, 5)
		})
	}
}

func TestMissingCRDsAreNoCrash(t *testing.T) {
	s := newOwnBed(t, bed.APIServer)
	s.apply(bed.Deployment{Replicas: 5}.YAML())
	s.expect(s.standdown("hook", "presync", web, "absent"), 0, "web: claimed the count of 5", "no Rollout refers to it", "absent: does not exist yet")
	s.expect(s.standdown("hook", "postsync", web, "absent"), 0, "no Rollout refers to it", "absent: no such Deployment")

	// KEDA stays absent, and this user has no rule for it.
	s.must(s.InstallCRDs(s.ctx, tools.Rollouts))
	as := s.account(`[{apiGroups: ["", apps, argoproj.io, autoscaling], resources: ["*"], verbs: ["*"]}]`)
	s.play(serving)
	r := s.standdown("hook", "postsync", web, as)
	s.expect(r, 0, "scaled from 5 to 0")
	if lines := strings.Count(r.stdout+r.stderr, "\n"); lines != 1 {
		t.Fatalf("want one line for one pair, got %s", r)
	}
}
