package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/sample"
)

// alone is a pair that Argo Rollouts never scales. Its drain on revision 1 makes every unforced
// server-side apply fail, with or without standdown.
func alone(replicas int, tag string) (deployment, rollout string) {
	return guarded(replicas, tag, pair.AnnotationDrain+"="+pair.OnSuccess).YAML(), bed.Rollout{Replicas: 5, Strategy: plainCanary.Strategy}.YAML()
}

func TestTheGuardUnderKubectl(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"client-side": {"apply", "--filename=-"}, "server-side": {"apply", "--filename=-", "--server-side"}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			d, r := alone(5, "1")
			s.kubectl(d+r, args...)
			s.awaitDrained()

			metered := s.Meter(s.ns)
			d, _ = alone(5, "2")
			s.expect(s.tryKubectl(d+r, args...), 0, "Warning: standdown kept spec.replicas at 0")
			s.awaitRevision(2)
			s.awaitDrained()
			s.expectNoDeploymentPod(metered())

			metered = s.Meter(s.ns)
			s.kubectl(r, "delete", "--filename=-")
			s.awaitPods(5, 0)
			s.expectReady(metered(), 5)
			s.kubectl(guarded(6, "2").YAML(), args...)
			s.awaitPods(6, 0)
		})
	}
}

func TestTheGuardUnderHelm(t *testing.T) {
	t.Parallel()
	for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
		t.Run(helm.Name, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			path, err := helm.Path()
			s.must(err)
			run := func(args ...string) { s.expect(s.run("", path, append(args, "--namespace="+s.ns)...), 0) }
			upgrade := func(manifests string) {
				run("upgrade", "--install", "shop", sample.Files{"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "templates/all.yaml": manifests}.Write(t))
			}
			upgrade(guarded(5, "1").YAML())
			s.awaitPods(5, 0)
			d, r := alone(5, "1")
			upgrade(d + r)
			s.awaitDrained()

			metered := s.Meter(s.ns)
			d, _ = alone(5, "2")
			upgrade(d + r)
			s.awaitRevision(2)
			s.awaitDrained()
			run("rollback", "shop", "2")
			s.awaitRevision(3)
			s.awaitDrained()
			s.expectNoDeploymentPod(metered())

			// Helm applies the Deployment first. With the annotation still on it, the count is held and then restored.
			metered = s.Meter(s.ns)
			d, _ = alone(5, "1")
			upgrade(d)
			s.awaitPods(5, 0)
			upgrade(guarded(6, "1").YAML())
			s.awaitPods(6, 0)
			run("rollback", "shop", "2")
			s.awaitDrained()
			run("rollback", "shop", "1")
			s.awaitPods(5, 0)
			s.expectReady(metered(), 5)
		})
	}
}
