package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

// removeRollout drops the Rollout from git, and checks that five pods are ready since metered began.
func (s *scene) removeRollout(app *bed.App, d bed.Deployment, metered func() bed.Timeline) {
	s.t.Helper()
	s.release(app, bed.Services(), d.YAML())
	s.awaitPods(5, 0)
	s.expectReady(metered(), 5)
	s.must(app.AwaitGreen(s.ctx))
}

func TestRemovingTheRolloutOnRevisionTwoLosesNoPodAndLeavesNoRole(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			app := s.runningApp(bed.AppSettings{Source: bed.Plugin(), SyncOptions: options})
			s.takeOver(app, five, progressive)
			s.ship(app, "2", five, progressive)
			s.awaitPods(0, 5)

			s.removeRollout(app, bed.Deployment{Replicas: 5, Tag: "2"}, s.Meter(s.ns))
			if left := s.kubectl("", "get", "roles,rolebindings,serviceaccounts", "--output=name"); left != "serviceaccount/default\n" {
				t.Fatalf("left behind:\n%s", left)
			}
		})
	}
}

func TestAHandbackFollowedByItsCommitLosesNoPod(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("take-over=true", "hooks=always")})
	s.takeOver(app, five, progressive)
	metered := s.Meter(s.ns)
	s.expect(s.standdown("handback", web), 0, "handed back")
	s.removeRollout(app, five, metered)
}

func TestARevertTakesAwayTheMarkOfASyncThatFailed(t *testing.T) {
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
			s := newScene(t)
			app := s.runningApp(bed.AppSettings{Source: bed.Plugin("mode=mark"), SyncOptions: options})
			s.startSync(app, bed.Services(), five.YAML(), progressive.YAML(), failingHook)("Failed")
			s.contains(s.deployment(web).Labels[pair.LabelMode], pair.ModeMark)

			s.release(app, bed.Services(), five.YAML())
			if labels := s.deployment(web).Labels; len(labels) > 0 {
				t.Fatalf("the Deployment still has %v", labels)
			}
			s.must(app.AwaitGreen(s.ctx))
		})
	}
}

func TestTheWayBackInThreeCommits(t *testing.T) {
	const respect = "RespectIgnoreDifferences=true"
	t.Parallel()
	for name, settings := range map[string]bed.AppSettings{
		"strip":                    {Source: bed.Plugin()},
		"mark":                     {Source: bed.Plugin("mode=mark")},
		"mark respect client-side": {Source: bed.Plugin("mode=mark"), SyncOptions: []string{respect}},
		"mark respect server-side": {Source: bed.Plugin("mode=mark"), SyncOptions: []string{respect, serverSide}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			app := s.runningApp(settings)
			// It stays on revision 1, the harder case: Argo Rollouts drains on every reconcile.
			s.takeOver(app, five, bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.BlueGreen})
			s.awaitNote("no controller runs to give them back")
			metered := s.Meter(s.ns)

			s.release(app, bed.Services(), five.YAML(), progressive.YAML())
			s.awaitServiceReleased()

			both := []string{bed.Services(), five.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Never}.YAML()}
			s.release(app, both...)
			// The Deployment is applied before the Rollout, so Argo Rollouts may have drained it once more.
			s.release(app, both...)
			if len(settings.SyncOptions) > 0 {
				// The bed has the guard's ignore rule too, which goes on hiding the 0 until someone else sets a count.
				s.kubectl("", "scale", "deployment", web, "--replicas=5")
			}
			s.awaitPods(5, 5)

			s.removeRollout(app, five, metered)
		})
	}
}
