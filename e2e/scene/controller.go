package scene

import (
	"fmt"
	"strings"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
)

// StartController runs the controller for the scene's namespace, with only the RBAC that it ships with.
func (s *Scene) StartController(args ...string) *bed.Controller {
	s.T.Helper()
	return s.StartControllerFor(s.NS, args...)
}

// StartControllerFor is StartController for any namespace or, given none, for all.
func (s *Scene) StartControllerFor(namespace string, args ...string) *bed.Controller {
	s.T.Helper()
	c, err := s.Bed.StartController(s.Ctx, namespace, args...)
	s.Must(err)
	s.T.Cleanup(func() {
		c.Kill()
		if s.T.Failed() {
			s.T.Log(c.Log())
		}
	})
	return c
}

// AwaitMetrics waits until the controller serves each of these texts, in which NS is the namespace.
func (s *Scene) AwaitMetrics(c *bed.Controller, texts ...string) {
	s.T.Helper()
	s.Await(func() error {
		served, err := c.Metrics(s.Ctx)
		for _, text := range texts {
			if text = strings.ReplaceAll(text, "NS", s.NS); err == nil && !strings.Contains(served, text) {
				err = fmt.Errorf("want %s in:\n%s", text, OwnMetrics(served))
			}
		}
		return err
	})
}

// OwnMetrics leaves only standdown's lines of what a controller serves.
func OwnMetrics(served string) (own string) {
	for line := range strings.Lines(served) {
		if strings.HasPrefix(line, "standdown_") {
			own += line
		}
	}
	return own
}

// AwaitState waits until the controller's cache has a pair in this state.
func (s *Scene) AwaitState(c *bed.Controller, name string, state core.Reason) {
	s.T.Helper()
	s.AwaitMetrics(c, fmt.Sprintf(`standdown_pair_state{deployment=%q,namespace="NS",state=%q} 1`, name, state))
}

// AwaitLog waits until the controller has logged a text.
func (s *Scene) AwaitLog(c *bed.Controller, text string) {
	s.T.Helper()
	s.Await(func() error {
		if !strings.Contains(c.Log(), text) {
			return fmt.Errorf("the controller has not logged %q", text)
		}
		return nil
	})
}

// Scales returns the writes of the count of "web" by the namespace's ServiceAccounts.
func (s *Scene) Scales() []bed.Request {
	s.T.Helper()
	return s.Requests(func(r bed.Request) bool { return r.Object.Subresource == "scale" && r.Object.Name == Web })
}

// ExpectNoScale checks that Scales is empty.
func (s *Scene) ExpectNoScale() {
	s.T.Helper()
	if scales := s.Scales(); len(scales) > 0 {
		s.T.Fatalf("the count was written: %v", scales)
	}
}

// DrainBystander returns once the controller has dealt with all that was done to Deployments and Rollouts
// so far, so that a story can check that nothing happened. It has another pair drained, whose events come
// later on the same watches. That pass can overtake others, so it then waits for the queue to be empty.
func (s *Scene) DrainBystander() {
	s.T.Helper()
	other := Serving
	other.Name = "bystander"
	s.Apply(bed.Deployment{Name: other.Name, Replicas: 1, Tag: bed.BrokenTag}.YAML())
	s.Play(other)
	s.AwaitCount(other.Name, 0)
	controllers := s.ControllersOf(s.NS)
	if len(controllers) == 0 {
		s.T.Fatal("the namespace has no controller of its own to wait for")
	}
	for _, c := range controllers {
		s.Await(func() error { return c.Idle(s.Ctx) })
	}
}
