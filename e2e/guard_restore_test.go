package e2e

import (
	"fmt"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

func TestGuardGivesACommitThatEndsTheDrainingItsCount(t *testing.T) {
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
				s := guardedScene(t)
				app := s.DrainedApp(bed.AppSettings{Source: bed.Native, SyncOptions: c.options}, scene.Guarded(5, ""), plainCanary, c.revision)
				s.CompareWith(app, c.compare)
				s.Must(app.AwaitGreen(s.Ctx))
				manifests := []string{bed.Services(), scene.Guarded(commit.count, fmt.Sprint(c.revision)).YAML(), commit.rollout.YAML()}
				s.Release(app, manifests...)
				if len(c.options) > 0 && c.options[0] == outOfSyncOnly && commit.count != 5 {
					// That sync left the Deployment out, so the new count has never reached the cluster.
					s.AwaitPods(5, 0)
					s.AwaitOutOfSync(app)
					s.Release(app, manifests...)
				}
				s.AwaitPods(commit.count, commit.rollout.Replicas)
				s.AwaitPhase(web, "Healthy")
				s.Must(app.AwaitGreen(s.Ctx))
				s.ExpectCount(web, int32(commit.count))
			})
		}
	}
}

func TestGuardWakesNothingForAnOffSwitch(t *testing.T) {
	t.Parallel()
	for name, off := range map[string][]string{
		"kubectl scale": {"scale", "rollout", web, "--replicas=0"},
		"kubectl patch": {"patch", "rollout", web, "--type=merge", "--patch", `{"spec": {"replicas": 0}}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			app := s.NewApp(bed.AppSettings{Source: bed.Native})
			s.Release(app, scene.Pair(2, 2, "1"))
			s.AwaitCovered(2)
			metered := s.Meter(s.NS)
			s.Kubectl("", off...)
			s.AwaitCovered(0)
			if owner := ownership.Writer(s.Deployment(web)); owner != pair.FieldManager {
				t.Fatalf("self-heal would see the count, which belongs to %s", owner)
			}

			s.OutlastTheSync()
			s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
			s.ExpectRetired(metered)
			s.AwaitCondition(web, pair.ConditionDrained, core.Orphaned)
			if owner := ownership.Writer(s.Deployment(web)); owner != pair.RestoreFieldManager {
				t.Fatalf("git cannot see the count, which belongs to %s", owner)
			}
		})
	}
}

func TestGuardWakesNothingForARolloutThatKEDAHasPutToSleep(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.APIServer)
	s.Must(s.InstallCRDs(s.Ctx, tools.Rollouts))
	s.Must(s.ApplyCRD(s.Ctx, scaledObjectCRD))
	s.Apply(scene.Guarded(0, "").YAML(), `---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: queue}, spec: {scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}}}
`)
	s.Play(scene.Serving)
	_, err := s.StartGuard(s.Ctx, "")
	s.Must(err)
	s.AwaitCondition(web, pair.ConditionDrained, core.Drained)
	s.Apply(five.YAML())
	s.AwaitRecord(func(r core.Standby) bool { return r.Phase == core.Covered })

	s.Play(scene.Script{ScaleDown: pair.Progressively})
	s.AwaitRecord(func(r core.Standby) bool { return r.Replicas == 0 })
	s.Apply(bed.Deployment{Replicas: 5, Tag: "2"}.YAML())
	s.DrainBystander()
	s.ExpectCount(web, 0)
}
