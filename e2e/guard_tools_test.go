package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

func TestGuardUnderKubectl(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"client-side": {"apply", "--filename=-"}, "server-side": {"apply", "--filename=-", "--server-side"}} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			s.Kubectl(scene.Pair(3, 3, "1"), args...)
			s.AwaitCovered(3)

			metered := s.Meter(s.NS)
			s.Expect(s.TryKubectl(scene.Pair(3, 3, "2"), args...), 0, "Warning: standdown kept spec.replicas at 0")
			s.AwaitRevision(2)
			s.AwaitCovered(3)
			s.ExpectNoDeploymentPod(metered())

			metered = s.Meter(s.NS)
			s.Kubectl("", "delete", "rollout", web)
			s.AwaitPods(3, 0)
			s.ExpectReady(metered(), 3)
			s.Kubectl(scene.Guarded(4, "2").YAML(), args...)
			s.AwaitPods(4, 0)
		})
	}
}

func TestGuardUnderHelm(t *testing.T) {
	t.Parallel()
	for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
		t.Run(helm.Name, func(t *testing.T) {
			s := guardedScene(t)
			path, err := helm.Path()
			s.Must(err)
			run := func(args ...string) { s.Expect(s.Run("", path, append(args, "--namespace="+s.NS)...), 0) }
			upgrade := func(manifests string) {
				run("upgrade", "--install", "shop", sample.Files{"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "templates/all.yaml": manifests}.Write(t))
			}
			upgrade(scene.Guarded(3, "1").YAML())
			s.AwaitPods(3, 0)
			upgrade(scene.Pair(3, 3, "1"))
			s.AwaitCovered(3)

			// Argo Rollouts wrote the 0, and Helm 4 does not force a conflict with it.
			metered := s.Meter(s.NS)
			upgrade(scene.Pair(3, 3, "2"))
			s.AwaitRevision(2)
			s.AwaitCovered(3)
			run("rollback", "shop", "2")
			s.AwaitRevision(3)
			s.AwaitCovered(3)
			s.ExpectNoDeploymentPod(metered())

			// Helm applies the Deployment first. The Rollout is still there, so the count is held back and then restored.
			metered = s.Meter(s.NS)
			upgrade(scene.Guarded(3, "1").YAML())
			s.AwaitPods(3, 0)
			upgrade(scene.Guarded(4, "1").YAML())
			s.AwaitPods(4, 0)
			run("rollback", "shop", "2")
			s.AwaitCovered(3)
			run("rollback", "shop", "1")
			s.AwaitPods(3, 0)
			s.ExpectReady(metered(), 3)
		})
	}
}
