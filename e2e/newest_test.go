//go:build newest

package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

func TestMarkNeedsNoRuleForTheCluster(t *testing.T) {
	s := newOwnBed(t, bed.ArgoCD)
	s.removeIgnoreRule()
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("mode=mark"), SyncOptions: []string{"RespectIgnoreDifferences=true"}})
	s.takeOver(app, five, progressive)
	s.expectQuietReleases(app, five, progressive)

	// The annotation goes with the mark, so git's count is back in force at once.
	metered, d := s.Meter(s.ns), bed.Deployment{Replicas: 5, Tag: "3"}
	s.release(app, bed.Services(), d.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Never}.YAML())
	s.awaitPods(5, 5)
	s.removeRollout(app, d, metered)
}
