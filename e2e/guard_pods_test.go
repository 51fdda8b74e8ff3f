package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/pair"
)

// sideChange is a commit that moves three pods from one side to the other.
type sideChange struct {
	tool scene.Tool
	// from are deployed one after another. Then prepare, if there is one, does what is no settled commit.
	from    []commit
	prepare func(*team)
	to      commit
	// guardArgs give it a guard of its own.
	guardArgs []string
	// control has it played without the guard on the pretend kubelet too. One of each kind is enough to show that the story bites.
	control bool
}

// slowSync is for a story that needs a prune and an apply within the grace. On a busy machine, Argo CD takes ten seconds and more between them.
var slowSync = []string{"--grace=30s"}

var manualBlueGreenOf3 = bed.Rollout{Replicas: 3, Strategy: "{blueGreen: {activeService: web, previewService: web-preview, autoPromotionEnabled: false}}"}

var waysIn = map[string]sideChange{
	"set to 0, canary, Argo CD": {
		tool: scene.WithArgoCD(), from: []commit{inGit(3)}, to: emptiedOf3,
	},
	"set to 0, blue-green with scaleDown, Helm": {
		tool: scene.WithHelm(tools.Helm3), from: []commit{inGit(3)}, to: inGit(0, draining(blueGreenOf3, pair.Progressively)),
	},
	"set to 0, two Rollouts, kubectl": {
		tool: scene.WithKubectl(inBackground), from: []commit{inGit(3)}, to: inGit(0, sized(canaryOf3, 2), renamed(sized(canaryOf3, 1), "second")), control: true,
	},
	"count dropped, Services and scaleDown, kubectl": {
		tool: scene.WithKubectl(inBackground), from: []commit{inGit(3)}, to: inGit(bed.NoCount, draining(servicesOf3, pair.Progressively)),
	},
	"count dropped, canary, server-side": {
		tool: scene.WithApply(inBackground), from: []commit{inGit(3)}, to: inGit(bed.NoCount, canaryOf3), control: true,
	},
}

var waysBack = map[string]sideChange{
	"revert of a 0, Services, revision 2, Argo CD": {
		tool: scene.WithArgoCD(), from: []commit{inGit(0, servicesOf3), inGit(0, servicesOf3).tagged("2")}, to: inGit(3).tagged("2"), guardArgs: slowSync,
	},
	"revert of a 0, blue-green, Helm": {
		tool: scene.WithHelm(tools.Helm3), from: []commit{inGit(0, blueGreenOf3)}, to: inGit(3),
	},
	"revert of a 0, two Rollouts, kubectl": {
		tool: scene.WithKubectl(inBackground), from: []commit{inGit(0, sized(canaryOf3, 2), renamed(sized(canaryOf3, 1), "second"))}, to: inGit(3), control: true,
	},
	"removal after a drain, canary, Argo CD": {
		tool: scene.WithArgoCD("PrunePropagationPolicy=background"), from: []commit{drainedOf3}, to: inGit(3),
	},
	"Rollout set to 0, kubectl": {
		tool: scene.WithKubectl(inForeground), from: []commit{emptiedOf3}, to: inGit(3, sized(canaryOf3, 0)), control: true,
	},
	"revert of a bad preview, Argo CD": {
		tool: scene.WithArgoCD(), from: []commit{inGit(0, manualBlueGreenOf3)}, to: inGit(3), guardArgs: slowSync,
		prepare: func(s *team) {
			s.push(inGit(0, manualBlueGreenOf3).tagged(bed.BadTag))
			s.awaitPreview()
		},
	},
	"rename, blue-green, kubectl": {
		tool: scene.WithKubectl(inForeground), from: []commit{inGit(0, blueGreenOf3)}, to: inGit(0, renamed(blueGreenOf3, "shop")), control: true,
	},
}

// nodeStart is how long a pod takes to turn ready on a real node, where the failed requests are counted.
const nodeStart = 10 * time.Second

// begin makes the change under traffic. On the pretend kubelet no new pod turns ready until the gate is opened.
func (c sideChange) begin(s *team) (*scene.Traffic, func() bed.Timeline) {
	s.T.Helper()
	s.reach(c.from...)
	if c.prepare != nil {
		c.prepare(s)
	}
	s.ShutGate()
	if bed.OnNode {
		s.SetGate(s.NS, func(pod *corev1.Pod) bool { return time.Since(pod.CreationTimestamp.Time) > nodeStart })
	}
	traffic, metered := s.StartTraffic(), s.Meter(s.NS)
	s.push(c.to)
	return traffic, metered
}

func (c sideChange) playGuarded(t *testing.T) {
	s := guardedTeam(t, c.tool, c.guardArgs...)
	traffic, metered := c.begin(s)
	if !bed.OnNode {
		s.AwaitKept("available")
		s.OpenGate()
	}
	s.awaitEnd(c.to)
	s.awaitKnown(c.to)
	t.Logf("%s; fewest ready: %d", traffic.Answers(), metered().FewestReady())
	traffic.ExpectNoFailure()
	traffic.ExpectNoAnswerFrom(bed.BadTag)
	s.ExpectReady(metered(), 3)
	if !bed.OnNode {
		s.goOn(c.to)
	}
}

func (c sideChange) playPlain(t *testing.T) {
	s := plainTeam(t, c.tool)
	traffic, metered := c.begin(s)
	s.awaitLoss(metered)
	if bed.OnNode {
		s.awaitEnd(c.to)
		t.Logf("%s; fewest ready: %d", traffic.Answers(), metered().FewestReady())
	}
}

// awaitLoss waits until at most one pod has been ready.
func (s *team) awaitLoss(metered func() bed.Timeline) {
	s.T.Helper()
	s.Await(func() error {
		if timeline := metered(); timeline.FewestReady() > 1 {
			return fmt.Errorf("no pods were lost; %s", timeline)
		}
		return nil
	})
}

func playSideChanges(t *testing.T, changes map[string]sideChange) {
	t.Parallel()
	for name, c := range changes {
		t.Run("guarded "+name, c.playGuarded)
		if c.control || bed.OnNode {
			t.Run("plain "+name, c.playPlain)
		}
	}
}

func TestPodsServeOnTheWayIn(t *testing.T) { playSideChanges(t, waysIn) }

func TestPodsServeOnTheWayBack(t *testing.T) { playSideChanges(t, waysBack) }

// Without the guard, Argo Rollouts empties these Deployments again on revision 1, and later the pair is doubled. So they have no plain twin.
func TestPodsServeOnTheWayBackFromADrain(t *testing.T) {
	t.Parallel()
	drainer := draining(canaryOf3, pair.Progressively)
	pinning := draining(servicesOf3, pair.OnSuccess)
	for name, c := range map[string]sideChange{
		"Rollout set to 0": {
			tool: scene.WithArgoCD(), from: []commit{drainedOf3, drainedOf3.tagged("2")}, to: inGit(3, sized(drainer, 0)).tagged("2"),
		},
		// Argo CD sends the Deployment its live 0, as it would if git had set both sides to 0.
		"Rollout set to 0, RespectIgnoreDifferences": {
			tool: scene.WithArgoCD(respectIgnores), from: []commit{drainedOf3}, to: inGit(3, sized(drainer, 0)),
		},
		"Rollout set to 0 as git gets its first count, ApplyOutOfSyncOnly": {
			tool: scene.WithArgoCD(outOfSyncOnly), from: []commit{inGit(bed.NoCount, drainer)}, to: inGit(3, sized(drainer, 0)),
			prepare: func(s *team) { s.AwaitOwner(pair.RestoreFieldManager) },
		},
		"Rollout set to 0 a commit after the Deployment is raised": {
			tool: scene.WithKubectl(inBackground), from: []commit{inGit(0, drainer), drainedOf3}, to: inGit(3, sized(drainer, 0)),
		},
		"rename": {
			tool: scene.WithApply(inBackground), from: []commit{inGit(3, pinning)}, to: inGit(3, renamed(pinning, "shop")),
		},
	} {
		t.Run(name, c.playGuarded)
	}
}
