package e2e

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// guardedScene is a scene under the shared guard that says what was recorded if it fails.
func guardedScene(t *testing.T) *scene.Scene {
	s := scene.New(t)
	s.DescribeOnFailure()
	s.Guard()
	return s
}

func TestCountsOneValueSwitchesBothSidesOffAndOn(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string]scene.Tool{
		"Argo CD":             scene.WithArgoCD(),
		"Argo CD server-side": scene.WithArgoCD(serverSide),
		"kubectl":             scene.WithKubectl(metav1.DeletePropagationBackground),
		"server-side apply":   scene.WithApply(metav1.DeletePropagationBackground),
		"Helm 3":              scene.WithHelm(tools.Helm3),
		"Helm 4":              scene.WithHelm(tools.Helm4),
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			deploy := tool(s)
			for _, tag := range []string{"1", "2"} {
				deploy(scene.Pair(2, 2, tag))
				s.AwaitCovered(2)
			}
			if name == "Helm 3" {
				// It sends no 0 over a 0, so only the age of its last count tells that git has changed.
				s.OutlastTheSync()
			}

			metered := s.Meter(s.NS)
			deploy(scene.Pair(0, 0, "2"))
			s.ExpectRetired(metered)

			deploy(scene.Pair(2, 2, "2"))
			s.AwaitCovered(2)
		})
	}
}

func TestCountsTheControllerAloneBelievesTheZeroOfAnAppThatHasUndoneADrain(t *testing.T) {
	s := scene.New(t)
	s.DescribeOnFailure()
	s.StartController()
	deploy := scene.WithArgoCD()(s)
	deploy(scene.Pair(2, 2, "1"))
	s.AwaitCovered(2)
	// Field managers are dated to the second, and the release has to be later than the drain.
	time.Sleep(time.Second)
	deploy(scene.Pair(2, 2, "2"))
	s.AwaitRevision(2)
	s.AwaitCovered(2)

	metered := s.Meter(s.NS)
	deploy(scene.Pair(0, 0, "2"))
	s.ExpectRetired(metered)
}

func TestCountsAZeroInGitIsNotRaisedWhenTheRolloutIsRetired(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tool scene.Tool
		// first is the count that git had before its 0.
		first int
	}{
		"Argo CD":                    {scene.WithArgoCD(), 0},
		"kubectl, after a drain":     {scene.WithKubectl(metav1.DeletePropagationBackground), 2},
		"server-side, after a drain": {scene.WithApply(metav1.DeletePropagationForeground), 2},
		"Helm 3":                     {scene.WithHelm(tools.Helm3), 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			deploy := c.tool(s)
			// With progressively, Argo Rollouts itself would raise the 0 while its pods start.
			r := bed.Rollout{Replicas: 2, ScaleDown: pair.OnSuccess, Strategy: plainCanary.Strategy}.YAML()
			deploy(scene.Guarded(c.first, "1").YAML(), r)
			if c.first > 0 {
				s.AwaitCovered(2)
				deploy(scene.Guarded(0, "1").YAML(), r)
			}
			s.AwaitPhase(web, "Healthy")
			s.AwaitPods(0, 2)
			s.AwaitRecord(func(r core.Standby) bool { return r.Asked.Writer != "" && r.Asked.Replicas == 0 })

			metered := s.Meter(s.NS)
			deploy(scene.Guarded(0, "1").YAML())
			s.ExpectRetired(metered)
		})
	}
}

// Under RespectIgnoreDifferences Argo CD sends the live 0, and nothing in the write tells that from a 0 in git.
func TestCountsArgoCDsZeroOverADrainIsInDoubtUntilTheNextSync(t *testing.T) {
	s := scene.New(t)
	s.StartOwnGuard(slowSync...)
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Release(app, pairForOwnGuard(2, 2))
	s.AwaitCovered(2)

	metered := s.Meter(s.NS)
	s.Release(app, bed.Deployment{Replicas: 0}.YAML())
	s.Contains(s.AwaitEvent(corev1.EventTypeWarning, core.InDoubt), "may have been only the live value")
	s.AwaitPods(2, 0)
	s.ExpectReady(metered(), 2)
	s.AwaitOutOfSync(app)
	s.Release(app, bed.Deployment{Replicas: 0}.YAML())
	s.AwaitPods(0, 0)
}

func TestCountsARestoreFollowsAResizeThatNoSyncSentTheDeployment(t *testing.T) {
	t.Parallel()
	for _, option := range []string{respectIgnores, outOfSyncOnly} {
		t.Run(option, func(t *testing.T) {
			s := guardedScene(t)
			app := s.NewApp(bed.AppSettings{Source: bed.Native, SyncOptions: []string{option}})
			s.Release(app, scene.Pair(2, 2, "1"))
			s.AwaitCovered(2)
			s.OutlastTheSync()
			s.Release(app, scene.Pair(4, 4, "1"))
			s.AwaitCovered(4)

			metered := s.Meter(s.NS)
			s.Release(app, scene.Guarded(4, "1").YAML())
			s.AwaitPods(4, 0)
			s.Must(app.AwaitGreen(s.Ctx))
			// One pod of four is the Deployment's own maxUnavailable.
			s.ExpectReady(metered(), 3)
		})
	}
}

func TestCountsARaiseInGitIsRestoredUnlessTheRolloutCoversIt(t *testing.T) {
	t.Parallel()
	t.Run("the Rollout is raised too, and then lowered", func(t *testing.T) {
		s := guardedScene(t)
		app := s.NewApp(bed.AppSettings{Source: bed.Native})
		s.Release(app, scene.Pair(2, 2, "1"))
		s.AwaitCovered(2)

		metered := s.Meter(s.NS)
		s.Release(app, scene.Pair(3, 3, "1"))
		s.AwaitCovered(3)
		s.ExpectNoDeploymentPod(metered())

		s.Release(app, scene.Pair(4, 1, "1"))
		s.AwaitPods(4, 1)
		s.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall)
		s.Must(app.AwaitGreen(s.Ctx))
		s.ExpectCount(web, 4)
	})
	t.Run("the Rollout is short of pods", func(t *testing.T) {
		s := guardedScene(t)
		// On revision 1, Argo Rollouts itself makes up for pods that are not ready.
		for _, tag := range []string{"1", "2"} {
			s.Apply(scene.Pair(2, 3, tag))
			s.AwaitCovered(3)
		}
		setReady := func(ready bool) {
			var pods corev1.PodList
			s.Must(s.Client.List(s.Ctx, &pods, client.InNamespace(s.NS), client.HasLabels{bed.RolloutHashLabel}))
			s.Must(s.SetReady(s.Ctx, &pods.Items[0], ready))
			s.Must(s.SetReady(s.Ctx, &pods.Items[1], ready))
		}
		setReady(false)
		s.AwaitPhase(web, "Progressing")

		s.Apply(scene.Pair(3, 3, "2"))
		s.AwaitExactly(bed.Pods{Deployment: 3, Rollout: 3, Ready: 4})
		s.AwaitCondition(web, pair.ConditionDrained, core.RolloutNotHealthy)
		setReady(true)
		s.AwaitCovered(3)
	})
	t.Run("Argo Rollouts is down", func(t *testing.T) {
		s := guardedScene(t)
		s.Apply(scene.Guarded(2, "1").YAML())
		s.Play(scene.Script{Replicas: 2, Available: 2, ScaleDown: pair.Progressively})
		s.AwaitCount(web, 0)
		s.AwaitRecord(func(r core.Standby) bool { return r.Phase == core.Covered })

		s.Apply(scene.Guarded(4, "1").YAML())
		s.ExpectCount(web, 0)
		s.Must(s.Client.Patch(s.Ctx, s.RolloutObject(web), scene.MergePatch(`{"spec": {"replicas": 4}}`)))
		s.AwaitPods(4, 0)
	})
}

func TestCountsADeploymentThatIsCreatedAnewBesideAPausedCanaryStartsNoPod(t *testing.T) {
	s := guardedScene(t)
	const anew = "argocd.argoproj.io/sync-options=Force=true,Replace=true"
	r := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.PausedCanary}
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, scene.Guarded(5, "", anew), r, 1)

	metered := s.Meter(s.NS)
	for _, tag := range []string{"2", bed.BadTag} {
		before := s.Deployment(web).UID
		s.Release(app, bed.Services(), scene.Guarded(5, tag, anew).YAML(), r.YAML())
		if s.Deployment(web).UID == before {
			t.Fatal("the sync did not create the Deployment anew")
		}
		s.AwaitPhase(web, "Paused")
		s.AwaitRecord(func(r core.Standby) bool { return r.Phase == core.Covered })
	}
	s.ExpectNoDeploymentPod(metered())

	s.Remove(metav1.DeletePropagationBackground)
	s.AwaitPods(5, 0)
}

func TestCountsTheAdvisedRuleSyncsADeploymentWithAVariableTwice(t *testing.T) {
	s := guardedScene(t)
	deployment := func(tag string) string {
		return scene.Guarded(2, tag).YAML() + "          env: [{name: MODE, value: a}, {name: MODE, value: b}]\n"
	}
	r := bed.Rollout{Replicas: 2, ScaleDown: pair.Progressively, Strategy: plainCanary.Strategy}
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Release(app, deployment("1"), r.YAML())
	s.AwaitCovered(2)
	s.AwaitOutOfSync(app)

	rule := regexp.MustCompile(`\{.*\}`).FindString(argocd.RepeatedKeyRemedy(web))
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native, IgnoreDifferences: fmt.Sprintf("[%s]", rule)}))
	s.Must(app.AwaitGreen(s.Ctx))

	metered := s.Meter(s.NS)
	s.Release(app, deployment("2"), r.YAML())
	s.AwaitCovered(2)
	s.Must(app.AwaitGreen(s.Ctx))
	s.ExpectNoDeploymentPod(metered())

	s.Release(app, deployment("2"))
	s.AwaitPods(2, 0)
}

func TestCountsAnIgnoreRuleThatStillNamesArgoRolloutsWorks(t *testing.T) {
	s := guardedScene(t)
	const oldRule = "[{group: apps, kind: Deployment, managedFieldsManagers: [standdown, rollouts-controller]}]"
	app := s.NewApp(bed.AppSettings{Source: bed.Native, IgnoreDifferences: oldRule, SyncOptions: []string{outOfSyncOnly}})
	s.Release(app, scene.Pair(2, 2, "1"))
	s.AwaitCovered(2)
	s.Must(app.AwaitGreen(s.Ctx))

	metered := s.Meter(s.NS)
	s.Release(app, scene.Pair(2, 2, "2"))
	s.AwaitCovered(2)
	s.ExpectNoDeploymentPod(metered())

	s.Release(app, scene.Guarded(2, "2").YAML())
	s.AwaitPods(2, 0)
	// Only a count that the rule no longer hides is out of sync.
	s.Release(app, scene.Guarded(3, "2").YAML())
	s.AwaitPods(3, 0)
}
