package e2e

import (
	"testing"
	"time"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
)

// teardowns end a service whose last release is broken. Argo CD removes the later wave first.
var teardowns = map[string]struct {
	count int
	// grace is endless where nothing may wait for it.
	grace string
	end   func(*team, *bed.App)
}{
	"the app is deleted": {3, endlessGrace, func(s *team, app *bed.App) { s.Must(app.DeleteWithResources(s.Ctx)) }},
	"both are pruned":    {3, endlessGrace, func(s *team, app *bed.App) { s.Release(app, bed.Services()) }},
	"git has 0, and the Rollout is pruned": {0, "--grace=5s", func(s *team, app *bed.App) {
		s.Release(app, s.manifests(inGit(0).tagged(bed.BrokenTag)))
	}},
}

func TestPodsDelayNoTeardown(t *testing.T) {
	t.Parallel()
	rollout := draining(canaryOf3, pair.Progressively)
	rollout.Annotations = map[string]string{"argocd.argoproj.io/sync-wave": "1"}
	for name, c := range teardowns {
		play := func(s *team) {
			app := s.NewApp(bed.AppSettings{Source: bed.Native})
			s.deploy = func(manifests ...string) { s.Release(app, manifests...) }
			s.reach(inGit(c.count, rollout))
			s.Kubectl("", "set", "image", "deployment/"+web, "app=registry.example.com/web:"+bed.BrokenTag)
			s.AwaitExactly(bed.Pods{Rollout: 4, Ready: 3})

			metered, began := s.Meter(s.NS), time.Now()
			c.end(s, app)
			s.AwaitGone(s.RolloutObject(web))
			s.AwaitPods(0, 0)
			took := time.Since(began).Round(100 * time.Millisecond)
			s.T.Logf("it took %s", took)
			s.ExpectNoDeploymentPod(metered())
			// That is far above a teardown on a busy machine, and far below a wait for pods that never start.
			if took > bed.Patience {
				s.T.Fatalf("it took %s", took)
			}
		}
		t.Run("guarded "+name, func(t *testing.T) { play(guardedTeam(t, scene.WithApply(inForeground), c.grace)) })
		if bed.OnNode {
			t.Run("plain "+name, func(t *testing.T) { play(plainTeam(t, scene.WithApply(inForeground))) })
		}
	}
}
