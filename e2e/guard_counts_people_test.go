package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestCountsTheWayBackByHandKeepsItsPods(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tool scene.Tool
		tags []string
	}{
		"Argo CD, revision 1":           {scene.WithArgoCD(), []string{"1"}},
		"server-side apply, revision 1": {scene.WithApply(metav1.DeletePropagationBackground), []string{"1"}},
		"kubectl, revision 2":           {scene.WithKubectl(metav1.DeletePropagationBackground), []string{"1", "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			deploy := c.tool(s)
			for _, tag := range c.tags {
				deploy(scene.Pair(3, 3, tag))
				s.AwaitCovered(3)
			}

			metered := s.Meter(s.NS)
			s.Kubectl("", "scale", "deployment", web, "--replicas=3")
			s.Contains(s.AwaitEvent(corev1.EventTypeNormal, core.ScaledByHand), "leaves it at 3 until")
			s.AwaitPods(3, 3)
			s.Kubectl("", "scale", "rollout", web, "--replicas=0")
			s.AwaitPhase(web, "Healthy")
			s.AwaitPods(3, 0)
			s.ExpectReady(metered(), 3)
			s.ExpectCount(web, 3)
		})
	}
}

func TestCountsAPersonsScaleEndsWithItsTimeButNotBehindAnEmptyRollout(t *testing.T) {
	s := scene.New(t)
	s.DescribeOnFailure()
	s.StartOwnGuard("--scale-stands-for=2s")
	s.Apply(pairForOwnGuard(2, 2))
	s.AwaitCovered(2)
	s.Scale(web, "kubectl", 2)
	s.AwaitEvent(corev1.EventTypeNormal, core.ScaledByHand)
	s.AwaitCount(web, 0)
	s.AwaitCovered(2)

	s.Kubectl("", "scale", "rollout", web, "--replicas=0")
	s.AwaitPods(0, 0)
	s.Scale(web, "kubectl", 1)
	s.AwaitPods(1, 0)
	s.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall)
	s.ExpectCount(web, 1)
}

func TestCountsARolloutThatIsSwitchedOffStartsNoPodOfABadCanary(t *testing.T) {
	s := guardedScene(t)
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.PausedCanary}
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, scene.Guarded(5, ""), r, 1)
	bad := []string{bed.Services(), scene.Guarded(5, bed.BadTag).YAML(), r.YAML()}
	metered := s.Meter(s.NS)
	s.Release(app, bad...)
	s.AwaitPhase(web, "Paused")
	awaitOff := func() {
		s.AwaitPods(0, 0)
		s.AwaitRecord(func(r core.Standby) bool { return r.Phase == core.Covered && r.Replicas == 0 })
	}

	// A sync by hand sends the Deployment's count too.
	s.Must(s.Client.Patch(s.Ctx, s.RolloutObject(web), scene.MergePatch(`{"spec": {"replicas": 0}}`), client.FieldOwner("kube-downscaler")))
	awaitOff()
	s.Release(app, bad...)
	s.AwaitPods(0, 5)

	s.Kubectl("", "scale", "rollout", web, "--replicas=0")
	awaitOff()
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native, SelfHeal: true}))
	s.AwaitPods(0, 5)
	s.AwaitRecord(func(r core.Standby) bool { return r.Phase == core.Covered && r.Replicas == 5 })
	s.ExpectNoDeploymentPod(metered())
}

func TestCountsAnEditInArgoCDsUIIsNotGit(t *testing.T) {
	s := guardedScene(t)
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Release(app, scene.Pair(4, 4, "1"))
	s.AwaitCovered(4)
	// With a smaller Rollout, only git's count can give the 4.
	s.Release(app, scene.Pair(4, 3, "1"))
	s.AwaitCovered(3)

	s.Must(s.Client.Patch(s.Ctx, s.Deployment(web), scene.MergePatch(`{"spec": {"replicas": 2}}`), client.FieldOwner("argocd-server")))
	s.ExpectCount(web, 0)
	s.Remove(metav1.DeletePropagationForeground)
	s.AwaitPods(4, 0)
}
