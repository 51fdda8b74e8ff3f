//go:build newest

package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
)

func TestPluginMarkNeedsNoRuleForTheCluster(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.ArgoCD)
	s.RemoveIgnoreRule()
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("mode=mark"), SyncOptions: []string{"RespectIgnoreDifferences=true"}})
	s.TakeOver(app, five, progressive)
	expectQuietReleases(s, app, five, progressive)

	// The annotation goes with the mark, so git's count is back in force at once.
	metered, d := s.Meter(s.NS), bed.Deployment{Replicas: 5, Tag: "3"}
	s.Release(app, bed.Services(), d.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Never}.YAML())
	s.AwaitPods(5, 5)
	removeRollout(s, app, d, metered)
}
