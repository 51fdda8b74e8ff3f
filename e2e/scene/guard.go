package scene

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

// Guarded is a Deployment that the shared guard sees.
func Guarded(replicas int, tag string, annotations ...string) bed.Deployment {
	d := bed.Deployment{Replicas: replicas, Tag: tag, Labels: map[string]string{bed.GuardedLabel: "true"}, Annotations: map[string]string{}}
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, "=")
		d.Annotations[key] = value
	}
	return d
}

// Guard puts the scene under the shared guard.
func (s *Scene) Guard() *bed.Guard {
	s.T.Helper()
	g, err := s.SharedGuard(s.Ctx, s.NS)
	s.Must(err)
	s.logOnFailure(g, s.NS)
	// The API server learns of the namespace's label a moment after it is written.
	s.AwaitGuarded()
	return g
}

// AwaitGuarded waits until the guard answers for the namespace.
func (s *Scene) AwaitGuarded() {
	s.T.Helper()
	canary := bed.Deployment{Name: "canary", Labels: Guarded(0, "").Labels}
	canary.Labels[pair.LabelManaged] = "true"
	s.Apply(canary.YAML())
	s.Await(func() error {
		d := s.Deployment(canary.Name)
		if err := s.Client.Patch(s.Ctx, d, MergePatch(`{"spec": {"replicas": null}}`), client.DryRunAll); err != nil || *d.Spec.Replicas == 0 {
			return err
		}
		return fmt.Errorf("the guard does not answer for %s", s.NS)
	})
	s.Must(s.Client.Delete(s.Ctx, s.Deployment(canary.Name)))
}

// InstallOwnGuard installs a guard for the scene's namespace alone, and starts no replica.
func (s *Scene) InstallOwnGuard(args ...string) *bed.Guard {
	s.T.Helper()
	g, err := s.InstallGuard(s.Ctx, s.NS, args...)
	s.Must(err)
	s.T.Cleanup(func() { s.Must(g.Remove(context.WithoutCancel(s.Ctx))) })
	s.LogOnFailure(g)
	return g
}

// StartOwnGuard runs a guard for the scene's namespace alone, and waits until it is in force.
func (s *Scene) StartOwnGuard(args ...string) *bed.Guard {
	s.T.Helper()
	g := s.InstallOwnGuard(args...)
	s.Must(g.Run(s.Ctx))
	return g
}

// LogOnFailure has a story that fails print a guard's log and its error count. A guard that is
// slow lets writes through, which otherwise looks like no more than a wrong number of pods.
func (s *Scene) LogOnFailure(g *bed.Guard) { s.logOnFailure(g, "") }

func (s *Scene) logOnFailure(g *bed.Guard, linesWith string) {
	s.T.Cleanup(func() {
		if !s.T.Failed() || g.Controller == nil {
			return
		}
		for line := range strings.Lines(g.Log()) {
			if strings.Contains(line, linesWith) {
				s.T.Log(strings.TrimSpace(line))
			}
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.Ctx), 20*time.Second)
		defer cancel()
		failed, err := g.Sum(ctx, "standdown_guard_errors_total")
		s.logCount("errors of the guard, in all stories that it serves", failed, err)
		unanswered, err := g.Unanswered(ctx)
		s.logCount("calls that no guard on this bed answered", unanswered, err)
	})
}

func (s *Scene) logCount(what string, count float64, err error) {
	if err != nil {
		s.T.Logf("%s: unknown: %v", what, err)
		return
	}
	s.T.Logf("%s: %v", what, count)
}
