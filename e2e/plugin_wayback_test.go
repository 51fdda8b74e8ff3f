package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
)

// removeRollout drops the Rollout from git, and checks that five pods are ready since metered began.
func removeRollout(s *scene.Scene, app *bed.App, d bed.Deployment, metered func() bed.Timeline) {
	s.T.Helper()
	s.Release(app, bed.Services(), d.YAML())
	s.AwaitPods(5, 0)
	s.ExpectReady(metered(), 5)
	s.Must(app.AwaitGreen(s.Ctx))
}

func TestPluginRemovalOnRevisionTwoLosesNoPodAndLeavesNoRole(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			app := s.RunningApp(bed.AppSettings{Source: bed.Plugin(), SyncOptions: options})
			s.TakeOver(app, five, progressive)
			s.Ship(app, "2", five, progressive)
			s.AwaitPods(0, 5)

			removeRollout(s, app, bed.Deployment{Replicas: 5, Tag: "2"}, s.Meter(s.NS))
			if left := s.Kubectl("", "get", "roles,rolebindings,serviceaccounts", "--output=name"); left != "serviceaccount/default\n" {
				t.Fatalf("left behind:\n%s", left)
			}
		})
	}
}

func TestPluginLosesNoPodInAHandbackFollowedByItsCommit(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("take-over=true", "hooks=always")})
	s.TakeOver(app, five, progressive)
	metered := s.Meter(s.NS)
	s.Expect(s.Standdown("handback", web), 0, "handed back")
	removeRollout(s, app, five, metered)
}

func TestPluginRevertTakesAwayTheMarkOfASyncThatFailed(t *testing.T) {
	// It runs after standdown's PreSync has labelled the live Deployment, and the bed cannot run its image.
	const failingHook = `---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/sync-wave: "1"}}
spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: registry.example.com/migrate}]}}}
`
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("mode=mark"), SyncOptions: options})
			s.StartSync(app, bed.Services(), five.YAML(), progressive.YAML(), failingHook)("Failed")
			s.Contains(s.Deployment(web).Labels[pair.LabelMode], pair.ModeMark)

			s.Release(app, bed.Services(), five.YAML())
			if labels := s.Deployment(web).Labels; len(labels) > 0 {
				t.Fatalf("the Deployment still has %v", labels)
			}
			s.Must(app.AwaitGreen(s.Ctx))
		})
	}
}

func TestPluginWayBackInThreeCommits(t *testing.T) {
	const respect = "RespectIgnoreDifferences=true"
	t.Parallel()
	for name, settings := range map[string]bed.AppSettings{
		"strip":                    {Source: bed.Plugin()},
		"mark":                     {Source: bed.Plugin("mode=mark")},
		"mark respect client-side": {Source: bed.Plugin("mode=mark"), SyncOptions: []string{respect}},
		"mark respect server-side": {Source: bed.Plugin("mode=mark"), SyncOptions: []string{respect, serverSide}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			app := s.RunningApp(settings)
			// It stays on revision 1, the harder case: Argo Rollouts drains on every reconcile.
			s.TakeOver(app, five, bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.BlueGreen})
			awaitNote(s, "no controller runs to give them back")
			metered := s.Meter(s.NS)

			s.Release(app, bed.Services(), five.YAML(), progressive.YAML())
			s.AwaitServiceFreed()

			both := []string{bed.Services(), five.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Never}.YAML()}
			s.Release(app, both...)
			// The Deployment is applied before the Rollout, so Argo Rollouts may have drained it once more.
			s.Release(app, both...)
			if len(settings.SyncOptions) > 0 {
				// The bed has the guard's ignore rule too, which goes on hiding the 0 until someone else sets a count.
				s.Kubectl("", "scale", "deployment", web, "--replicas=5")
			}
			s.AwaitPods(5, 5)

			removeRollout(s, app, five, metered)
		})
	}
}
