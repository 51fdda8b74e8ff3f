package e2e

import (
	"fmt"
	"strings"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
)

// startController runs the controller for the scene's namespace, with only the RBAC that it ships with.
func (s *scene) startController(args ...string) *bed.Controller {
	s.t.Helper()
	return s.startControllerFor(s.ns, args...)
}

func (s *scene) startControllerFor(namespace string, args ...string) *bed.Controller {
	s.t.Helper()
	c, err := s.StartController(s.ctx, namespace, args...)
	s.must(err)
	s.t.Cleanup(func() {
		c.Kill()
		if s.t.Failed() {
			s.t.Log(c.Log())
		}
	})
	return c
}

// awaitMetrics waits until the controller serves each of these texts, in which NS is the namespace.
func (s *scene) awaitMetrics(c *bed.Controller, texts ...string) {
	s.t.Helper()
	s.await(func() error {
		served, err := c.Metrics(s.ctx)
		for _, text := range texts {
			if text = strings.ReplaceAll(text, "NS", s.ns); err == nil && !strings.Contains(served, text) {
				err = fmt.Errorf("want %s in:\n%s", text, ownMetrics(served))
			}
		}
		return err
	})
}

func ownMetrics(served string) (own string) {
	for line := range strings.Lines(served) {
		if strings.HasPrefix(line, "standdown_") {
			own += line
		}
	}
	return own
}

// awaitState waits until the controller's cache has a pair in this state.
func (s *scene) awaitState(c *bed.Controller, name string, state core.Reason) {
	s.t.Helper()
	s.awaitMetrics(c, fmt.Sprintf(`standdown_pair_state{deployment=%q,namespace="NS",state=%q} 1`, name, state))
}

func (s *scene) awaitLog(c *bed.Controller, text string) {
	s.t.Helper()
	s.await(func() error {
		if !strings.Contains(c.Log(), text) {
			return fmt.Errorf("the controller has not logged %q", text)
		}
		return nil
	})
}

// scales returns the writes of the count of "web" by the namespace's ServiceAccounts.
func (s *scene) scales() []bed.Request {
	s.t.Helper()
	return s.requests(func(r bed.Request) bool { return r.Object.Subresource == "scale" && r.Object.Name == web })
}

func (s *scene) expectNoScale() {
	s.t.Helper()
	if scales := s.scales(); len(scales) > 0 {
		s.t.Fatalf("the count was written: %v", scales)
	}
}

// drainBystander has the controller drain another pair: proof that it has been at work meanwhile.
func (s *scene) drainBystander() {
	s.t.Helper()
	other := serving
	other.name = "bystander"
	s.apply(bed.Deployment{Name: other.name, Replicas: 1, Tag: bed.BrokenTag}.YAML())
	s.play(other)
	s.awaitCount(other.name, 0)
}
