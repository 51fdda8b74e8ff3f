package e2e

import (
	"fmt"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestACommitThatEndsTheDrainingGetsItsCount(t *testing.T) {
	t.Parallel()
	commits := map[string]struct {
		count   int
		rollout bed.Rollout
	}{
		"pods move back": {6, bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively, Strategy: plainCanary.Strategy}},
		"both run":       {5, bed.Rollout{Replicas: 5, ScaleDown: pair.Never, Strategy: plainCanary.Strategy}},
	}
	for name, c := range map[string]struct {
		options  []string
		revision int
		compare  string
	}{
		"revision 1":                   {revision: 1},
		"revision 2":                   {revision: 2},
		"out of sync only, revision 1": {options: []string{outOfSyncOnly, serverSide}, revision: 1},
		"out of sync only, revision 2": {options: []string{outOfSyncOnly}, revision: 2},
		"server-side diff":             {options: []string{serverSide}, revision: 2, compare: serverSideDiff},
	} {
		for what, commit := range commits {
			t.Run(what+" "+name, func(t *testing.T) {
				s := newScene(t)
				s.guard()
				app := s.drainedApp(bed.AppSettings{Source: bed.Native, SyncOptions: c.options}, guarded(5, ""), plainCanary, c.revision)
				s.compareWith(app, c.compare)
				s.must(app.AwaitGreen(s.ctx))
				manifests := []string{bed.Services(), guarded(commit.count, fmt.Sprint(c.revision)).YAML(), commit.rollout.YAML()}
				s.release(app, manifests...)
				if len(c.options) > 0 && c.options[0] == outOfSyncOnly && commit.count != 5 {
					// That sync left the Deployment out, so the new count has never reached the cluster.
					s.awaitPods(5, 0)
					s.awaitOutOfSync(app)
					s.release(app, manifests...)
				}
				s.awaitPods(commit.count, commit.rollout.Replicas)
				s.awaitPhase(web, "Healthy")
				s.must(app.AwaitGreen(s.ctx))
				s.expectCount(web, int32(commit.count))
			})
		}
	}
}

func TestAnOffSwitchWakesNothing(t *testing.T) {
	t.Parallel()
	for name, off := range map[string]func(*scene, *bed.App){
		"kubectl scale": func(s *scene, _ *bed.App) { s.kubectl("", "scale", "rollout", web, "--replicas=0") },
		"kubectl patch": func(s *scene, _ *bed.App) {
			s.kubectl("", "patch", "rollout", web, "--type=merge", "--patch", `{"spec": {"replicas": 0}}`)
		},
		"both at 0 in git": func(s *scene, app *bed.App) {
			s.release(app, bed.Services(), guarded(0, "2").YAML(), bed.Rollout{ScaleDown: pair.Progressively, Strategy: plainCanary.Strategy}.YAML())
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			// The release leaves a held count that is only seconds old.
			app := s.drainedApp(bed.AppSettings{Source: bed.Native}, guarded(5, ""), plainCanary, 2)
			metered := s.Meter(s.ns)
			off(s, app)
			s.awaitAtRest()
			s.awaitNothingLeft(metered)
			if owner := core.Writer(s.deployment(web)); owner != pair.RestoreFieldManager {
				t.Fatalf("git cannot see the count, which belongs to %s", owner)
			}
			s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
			s.awaitCondition(web, pair.ConditionDrained, core.Orphaned)
			s.expectCount(web, 0)
		})
	}
}

func TestARolloutThatKEDAHasPutToSleepWakesNothing(t *testing.T) {
	s := newOwnBed(t, bed.APIServer)
	s.must(s.InstallCRDs(s.ctx, tools.Rollouts))
	s.must(s.ApplyCRD(s.ctx, scaledObjectCRD))
	s.apply(guarded(0, "").YAML(), `---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: queue}, spec: {scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}}}
`)
	s.play(serving)
	_, err := s.StartGuard(s.ctx, "")
	s.must(err)
	s.apply(five.YAML())
	s.awaitCondition(web, pair.ConditionStandby, core.Drained)

	s.play(script{scaleDown: pair.Progressively})
	s.awaitAtRest()
	s.apply(bed.Deployment{Replicas: 5, Tag: "2"}.YAML())
	s.drainBystander()
	s.expectCount(web, 0)
}
