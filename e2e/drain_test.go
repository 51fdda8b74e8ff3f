package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

func TestDrainRecordsWhatItDidAndThenCostsNoWrite(t *testing.T) {
	s := scene.New(t)
	as := s.Account(anything)
	s.Apply(bed.Deployment{Replicas: 2, Annotations: map[string]string{"example.com/team": "shop"}}.YAML())
	s.Scale(web, "night-shift", 5)
	s.Play(scene.Serving)

	s.Expect(s.Standdown("drain", web, "--dry-run", as), 0, "would scale from 5 to 0")
	if writes := s.Requests(bed.Request.Writes); len(writes) > 0 {
		t.Fatalf("a dry run wrote: %v", writes)
	}
	s.Expect(s.Standdown("drain", "--all", as), 0, s.NS+"/web: scaled from 5 to 0", "set by night-shift")
	d := s.Deployment(web)
	for _, kind := range []string{pair.ConditionDrained, pair.ConditionHandedOver} {
		if c := core.Condition(d, kind); c == nil || c.Status != corev1.ConditionTrue {
			t.Errorf("%s is %+v", kind, c)
		}
	}
	if *d.Spec.Replicas != 0 || d.Annotations["example.com/team"] != "shop" || len(s.Events(corev1.EventTypeNormal, core.Drained)) != 1 {
		t.Fatalf("count %d, annotations %v, events %v", *d.Spec.Replicas, d.Annotations, s.Events(corev1.EventTypeNormal, core.Drained))
	}

	s.Play(scene.Serving)
	before := len(s.Requests(bed.Request.Writes))
	s.Expect(s.Standdown("drain", web, as), 0, "left at 0 (Drained)")
	if writes := s.Requests(bed.Request.Writes); len(writes) != before {
		t.Fatalf("a settled pair was written to: %v", writes[before:])
	}
}

// observe returns a snapshot of "web" for a test to outdate.
func observe(s *scene.Scene) (*live.Cluster, core.Snapshot) {
	s.T.Helper()
	cluster, err := live.Connect(s.Config)
	s.Must(err)
	snapshot, err := cluster.Observe(s.Ctx, s.Key(web))
	s.Must(err)
	return cluster, snapshot
}

func TestDrainDecidesAgainOnAnOldSnapshot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*scene.Scene)
		reason core.Reason
		count  int32
	}{
		"a label changes": {func(s *scene.Scene) { s.Kubectl("", "label", "deployment", web, "tier=web") }, core.Drained, 0},
		"a hold is set":   {func(s *scene.Scene) { s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=yes") }, core.Held, 5},
		"the Rollout loses a pod": {func(s *scene.Scene) {
			s.Play(scene.Script{Replicas: 5, Available: 4, Phase: "Progressing", ScaleDown: pair.Progressively})
		}, core.RolloutNotHealthy, 5},
		"the Rollout is deleted": {func(s *scene.Scene) { s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web))) }, core.Unpaired, 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.Apply(bed.Deployment{Replicas: 5}.YAML())
			s.Play(scene.Serving)
			cluster, old := observe(s)
			c.change(s)
			if o := cluster.Run(s.Ctx, old, live.Pass{}); o.Err != nil || o.Reason != c.reason {
				t.Fatalf("want %s, got %s", c.reason, o.Summary())
			}
			s.ExpectCount(web, c.count)
		})
	}
}

func TestDrainDecidesAgainAfterAConflict(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 5}.YAML())
	s.Play(scene.Serving)
	// The hold arrives after the last read, so only the resourceVersion can stop the write.
	proxy := s.NewProxy()
	proxy.OnceBefore("/scale", func() {
		if err := s.Client.Patch(s.Ctx, s.Deployment(web), scene.MergePatch(`{"metadata": {"annotations": {"standdown/hold": "yes"}}}`)); err != nil {
			t.Error(err)
		}
	})
	s.Expect(s.Standdown("drain", web, "--server="+proxy.URL), 0, "left at 5 (Held)")
	s.ExpectCount(web, 5)
}

func TestDrainDoesNotTradeTenPodsForOneUnlessForced(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 10, Annotations: drainAnnotation(pair.OnSuccess)}.YAML())
	s.AwaitAvailable(10)
	s.Apply(bed.Rollout{Replicas: bed.NoCount}.YAML())
	s.AwaitPhase(web, "Healthy")

	s.Expect(s.Standdown("drain", web), 1, "RolloutTooSmall", "standdown handover web")
	s.ExpectCount(web, 10)
	s.Expect(s.Standdown("drain", web, "--force"), 0, "scaled from 10 to 0")
	s.AwaitNoCondition(web, pair.ConditionDrainBlocked)
}

func TestDrainNeverTakesWhatItCannotReadForNone(t *testing.T) {
	t.Parallel()
	const deployments = `{apiGroups: [apps], resources: ["*"], verbs: ["*"]}`
	for name, c := range map[string]struct{ rules, says string }{
		"Rollouts": {"[" + deployments + "]", "list Rollouts"},
		"HPAs":     {"[" + deployments + `, {apiGroups: [argoproj.io], resources: ["*"], verbs: ["*"]}]`, "list HorizontalPodAutoscalers"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			as := s.Account(c.rules)
			s.Apply(bed.Deployment{Replicas: 5}.YAML())
			s.Play(scene.Serving)
			s.Expect(s.Standdown("drain", web, as), 1, c.says, "forbidden")
			s.ExpectCount(web, 5)
		})
	}
}

func TestDrainSurvivesMissingCRDs(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.APIServer)
	s.Apply(bed.Deployment{Replicas: 5}.YAML())
	s.Expect(s.Standdown("hook", "presync", web, "absent"), 0, "web: claimed the count of 5", "no Rollout refers to it", "absent: does not exist yet")
	s.Expect(s.Standdown("hook", "postsync", web, "absent"), 0, "no Rollout refers to it", "absent: no such Deployment")

	// KEDA stays absent, and this user has no rule for it.
	s.Must(s.InstallCRDs(s.Ctx, tools.Rollouts))
	as := s.Account(`[{apiGroups: ["", apps, argoproj.io, autoscaling], resources: ["*"], verbs: ["*"]}]`)
	s.Play(scene.Serving)
	r := s.Standdown("hook", "postsync", web, as)
	s.Expect(r, 0, "scaled from 5 to 0")
	if lines := strings.Count(r.Stdout+r.Stderr, "\n"); lines != 1 {
		t.Fatalf("want one line for one pair, got %s", r)
	}
}
