package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const (
	inForeground = metav1.DeletePropagationForeground
	inBackground = metav1.DeletePropagationBackground

	// endlessGrace makes whatever waits for the grace outlast the story, so that no time has to be measured.
	endlessGrace = "--grace=1h"
	// shortSteps is how long new pods are blocked before an old one goes.
	shortSteps = "--step-interval=3s"
)

// Rollouts of three, with no scaleDown and no steps.
var (
	canaryOf3    = bed.Rollout{Replicas: 3, Strategy: "{canary: {}}"}
	servicesOf3  = bed.Rollout{Replicas: 3, Strategy: bed.StableCanary}
	blueGreenOf3 = bed.Rollout{Replicas: 3, Strategy: bed.BlueGreen}
)

func draining(r bed.Rollout, scaleDown string) bed.Rollout {
	r.ScaleDown = scaleDown
	return r
}

func sized(r bed.Rollout, replicas int) bed.Rollout {
	r.Replicas = replicas
	return r
}

func renamed(r bed.Rollout, name string) bed.Rollout {
	r.Name, r.Deployment = name, web
	return r
}

// commit is what git has at one time: two Services, the Deployment "web", and its Rollouts.
type commit struct {
	count    int
	tag      string
	rollouts []bed.Rollout
	// deadline is the progress deadline of both sides, in seconds, if not the default.
	deadline int
	// podSpec is a further line of the pods' spec.
	podSpec string
	others  string
}

func inGit(count int, rollouts ...bed.Rollout) commit {
	return commit{count: count, tag: "1", rollouts: rollouts}
}

func (c commit) tagged(tag string) commit {
	c.tag = tag
	return c
}

func (c commit) withDeadline(seconds int) commit {
	c.deadline = seconds
	return c
}

func (c commit) with(manifests string) commit {
	c.others = manifests
	return c
}

func (s *team) manifests(c commit) string {
	workloads := bed.Deployment{Replicas: c.count, Tag: c.tag, Labels: s.labels}.YAML()
	if c.podSpec != "" {
		workloads += "      " + c.podSpec + "\n"
	}
	for _, r := range c.rollouts {
		workloads += r.YAML()
	}
	if c.deadline > 0 {
		workloads = strings.ReplaceAll(workloads, "\nspec:", fmt.Sprintf("\nspec:\n  progressDeadlineSeconds: %d", c.deadline))
	}
	return bed.Services() + workloads + c.others
}

// drains reports whether the commit's Rollouts have the Deployment drained.
func (c commit) drains() bool {
	return slices.ContainsFunc(c.rollouts, func(r bed.Rollout) bool { return r.ScaleDown != "" && r.Replicas != 0 })
}

// pods is how many each side has in the end.
func (c commit) pods() (deployment, rollouts int) {
	for _, r := range c.rollouts {
		rollouts += r.Replicas
	}
	switch {
	case c.drains():
		return 0, rollouts
	case c.count == bed.NoCount:
		return 1, rollouts
	default:
		return c.count, rollouts
	}
}

// team deploys commits to a scene with one tool.
type team struct {
	*scene.Scene
	deploy scene.Deploy
	// guard is nil for a team without standdown.
	guard *bed.Guard
	// labels put the Deployment under the shared guard.
	labels map[string]string
}

func plainTeam(t *testing.T, tool scene.Tool) *team {
	s := scene.New(t)
	s.DescribeOnFailure()
	return &team{Scene: s, deploy: tool(s)}
}

// guardedTeam has the shared guard or, given arguments, its own.
func guardedTeam(t *testing.T, tool scene.Tool, args ...string) *team {
	s := plainTeam(t, tool)
	if len(args) == 0 {
		s.guard, s.labels = s.Guard(), scene.Guarded(0, "").Labels
	} else {
		s.guard = s.StartOwnGuard(args...)
	}
	return s
}

// push deploys a commit, and waits for nothing.
func (s *team) push(c commit) {
	s.T.Helper()
	s.deploy(s.manifests(c))
}

// reach deploys commits, each once the one before has its pods.
func (s *team) reach(commits ...commit) {
	s.T.Helper()
	for _, c := range commits {
		s.push(c)
		s.awaitEnd(c)
		s.awaitKnown(c)
	}
}

// awaitEnd waits until only the pods run that a commit asks for.
func (s *team) awaitEnd(c commit) {
	s.T.Helper()
	for _, r := range c.rollouts {
		s.AwaitPhase(cmp.Or(r.Name, web), "Healthy")
	}
	s.AwaitOnlyTag(c.tag)
	deployment, rollouts := c.pods()
	s.AwaitPods(deployment, rollouts)
	s.AwaitAvailable(int32(deployment))
}

// awaitKnown waits until the guard has caught up with a commit, as it would have long before a team's next one.
func (s *team) awaitKnown(c commit) {
	s.T.Helper()
	if s.guard == nil {
		return
	}
	s.AwaitNothingKept()
	s.Await(func() error {
		d := s.Deployment(web)
		paired, _ := core.PairedOf(d)
		standby, _ := core.StandbyOf(d)
		owed := c.drains() && c.count != 0
		if len(paired.Rollouts) != len(c.rollouts) || (owed && len(standby.Rollouts) != len(c.rollouts)) {
			return fmt.Errorf("the records are %+v and %+v", paired, standby)
		}
		return nil
	})
}

// awaitPreview waits until a blue-green Rollout is paused, with three pods of the bad version beside the three that serve.
func (s *team) awaitPreview() {
	s.T.Helper()
	s.AwaitPhase(web, "Paused")
	s.AwaitPods(0, 6)
}

// goOn checks that the next release rolls and that, after a way back, the migration can be made again.
func (s *team) goOn(last commit) {
	s.T.Helper()
	s.reach(last.tagged("9"))
	if len(last.rollouts) == 0 {
		traffic := s.StartTraffic()
		s.reach(inGit(0, servicesOf3).tagged("9"))
		traffic.ExpectNoFailure()
	}
}

var (
	// drainedOf3 and emptiedOf3 are a pair whose Deployment is at 0 by a drain, and by git.
	drainedOf3 = inGit(3, draining(canaryOf3, pair.Progressively))
	emptiedOf3 = inGit(0, canaryOf3)
)
