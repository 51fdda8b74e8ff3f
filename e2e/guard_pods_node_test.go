//go:build node

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
)

// alsoRunning gives each pod a second container with these fields. The bed takes the first one's requests away.
func alsoRunning(c commit, fields string) commit {
	c.podSpec = fmt.Sprintf("  - {name: second, image: 'registry.example.com/web:%s', %s}", bed.BrokenTag, fields)
	return c
}

// addSeats gives the node so many of a resource that only this story uses, and returns its name.
func (s *team) addSeats(seats int) string {
	s.T.Helper()
	var nodes corev1.NodeList
	s.Must(s.Client.List(s.Ctx, &nodes))
	node, seat := &nodes.Items[0], "example.com/"+strings.ToLower(s.NS)
	s.Must(s.Client.Status().Patch(s.Ctx, node, scene.MergePatch(`{"status": {"capacity": {%q: "%d"}}}`, seat, seats)))
	s.Await(func() error {
		s.Must(s.Client.List(s.Ctx, &nodes))
		if _, offered := nodes.Items[0].Status.Allocatable[corev1.ResourceName(seat)]; !offered {
			return fmt.Errorf("the node does not offer %s", seat)
		}
		return nil
	})
	return seat
}

func TestPodsMakeRoomOnAFullNode(t *testing.T) {
	t.Parallel()
	for name, c := range blockedChanges {
		t.Run(name, func(t *testing.T) {
			s := guardedTeam(t, scene.WithApply(inForeground), shortSteps)
			seated := fmt.Sprintf("resources: {limits: {%s: 1}}", s.addSeats(3))
			if c.from.drains() {
				// A drain needs room for both sides first.
				c.from = emptiedOf3
			}
			s.reach(alsoRunning(c.from, seated))
			s.expectOneAtATime(alsoRunning(c.to, seated))
		})
	}
}

// One node has room for one pod with a host port, so there is a gap, as there is without the guard.
func TestPodsMakeRoomAtAHostPort(t *testing.T) {
	const port = "ports: [{containerPort: 8099, hostPort: 8099}]"
	s := guardedTeam(t, scene.WithApply(inForeground), shortSteps)
	s.reach(alsoRunning(inGit(1), port), alsoRunning(inGit(0, sized(canaryOf3, 1)), port), alsoRunning(inGit(1), port))
	s.AwaitEvent(corev1.EventTypeWarning, core.RoomMade)
}
