package e2e

import (
	"fmt"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

func TestWithTheControllerNoRevertEndsInAnOutage(t *testing.T) {
	t.Parallel()
	pruneLast := plainCanary
	pruneLast.Annotations = map[string]string{"argocd.argoproj.io/sync-options": "PruneLast=true"}
	oldRule := func(source string) bed.AppSettings {
		return bed.AppSettings{Source: source, SyncOptions: []string{respectIgnores}, IgnoreDifferences: ignoreTheCount}
	}
	for name, c := range map[string]struct {
		settings bed.AppSettings
		rollout  bed.Rollout
		revision int
		// native is what Argo CD alone ends at.
		native int
	}{
		"plugin, revision 1":                 {bed.AppSettings{Source: bed.Plugin()}, plainCanary, 1, 5},
		"PruneLast, revision 2":              {bed.AppSettings{Source: bed.Native}, pruneLast, 2, 5},
		"plugin, old ignore rule":            {oldRule(bed.Plugin()), plainCanary, 2, 0},
		"plugin, take-over, old ignore rule": {oldRule(bed.Plugin("take-over=true")), plainCanary, 1, -1},
	} {
		before := func(tag string) []string {
			return []string{bed.Services(), bed.Deployment{Replicas: 5, Tag: tag}.YAML()}
		}
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.startController()
			app := s.drainedApp(c.settings, five, c.rollout, c.revision)
			s.release(app, before(fmt.Sprint(c.revision))...)
			s.awaitPods(5, 0)
			s.awaitNoCondition(web, pair.ConditionStandby)
			s.must(app.AwaitGreen(s.ctx))
			s.expectCount(web, 5)
		})
		if c.native < 0 {
			continue
		}
		t.Run(name+", native", func(t *testing.T) {
			s := newScene(t)
			settings := c.settings
			settings.Source = bed.Native
			app := s.newApp(settings)
			for revision := range c.revision {
				s.ship(app, fmt.Sprint(revision+1), five, c.rollout)
			}
			s.release(app, before(fmt.Sprint(c.revision))...)
			s.awaitPods(c.native, 0)
			s.expectCount(web, int32(c.native))
		})
	}
}

func TestHandbackKnowsTheCountThatTheRevertRemoved(t *testing.T) {
	s := newScene(t)
	s.startController()
	never := pair.AnnotationRestore + "=" + pair.Never
	s.apply(guarded(0, "", never, pair.AnnotationDeclaredReplicas+"=4").YAML(), plainCanary.YAML())
	s.awaitDrained()
	s.apply(guarded(0, "", never).YAML())
	s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
	s.awaitAtRest()
	s.expect(s.standdown("handback", web), 0, "handed back")
	s.awaitPods(4, 0)
}

func TestConditionsGoWhenAPairStopsBeingManaged(t *testing.T) {
	s := newScene(t)
	s.startController()
	s.apply(five.YAML())
	s.play(serving)
	s.awaitCount(web, 0)
	s.awaitCondition(web, pair.ConditionStandby, "Drained")
	s.play(script{replicas: 5, available: 5, scaleDown: pair.Never})
	// What the controller drained a moment ago, it gives back.
	s.awaitPods(5, 0)
	for _, condition := range pair.Conditions {
		s.awaitNoCondition(web, condition.Name)
	}
}
