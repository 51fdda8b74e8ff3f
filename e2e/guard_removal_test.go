package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

var (
	errNotYet = errors.New("not yet")
	blueGreen = bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.BlueGreen}
	// plainCanary has no steps, for tests that are not about a release.
	plainCanary = bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {}}"}
)

// leastOfFive is what a rolling update leaves ready of five pods, with the default maxUnavailable.
const leastOfFive = 4

func TestGuardRemovalIsARollingUpdateAndGitHasTheCountAgain(t *testing.T) {
	const background = "PrunePropagationPolicy=background"
	t.Parallel()
	for name, c := range map[string]struct {
		settings bed.AppSettings
		rollout  bed.Rollout
		revision int
		count    int
	}{
		"revision 2 background server-side": {bed.AppSettings{SyncOptions: []string{background, serverSide}}, plainCanary, 2, 5},
		"revision 2 blue-green":             {bed.AppSettings{}, blueGreen, 2, 5},
		"revision 1 background blue-green":  {bed.AppSettings{SyncOptions: []string{background, outOfSyncOnly}}, blueGreen, 1, 5},
		"no count in git":                   {bed.AppSettings{}, plainCanary, 2, bed.NoCount},
		"respect ignore differences":        {bed.AppSettings{SyncOptions: []string{respectIgnores}}, plainCanary, 2, 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.Guard()
			c.settings.Source = bed.Native
			app := s.DrainedApp(c.settings, scene.Guarded(c.count, ""), c.rollout, c.revision)
			tag := fmt.Sprint(c.revision)
			metered := s.Meter(s.NS)
			s.Release(app, bed.Services(), scene.Guarded(c.count, tag).YAML())
			s.AwaitPods(5, 0)
			s.ExpectReady(metered(), leastOfFive)
			s.Must(app.AwaitGreen(s.Ctx))
			s.AwaitServiceFreed()

			s.Must(app.Commit(s.Ctx, bed.Files(bed.Services(), scene.Guarded(6, tag).YAML())))
			s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native, SyncOptions: c.settings.SyncOptions, SelfHeal: true}))
			s.AwaitPods(6, 0)
			s.AwaitNoCondition(web, pair.ConditionStandby)
		})
	}
}

// Under RespectIgnoreDifferences a sync reads the 0, prunes the Rollout, and applies that 0 later. The test
// makes those two writes itself, since Argo CD cannot be told how long to take between them.
func TestGuardKeepsASlowSyncsOldZeroFromUndoingARestore(t *testing.T) {
	const argoCD = "argocd-controller"
	t.Parallel()
	for name, hasGuard := range map[string]bool{"guard": true, "controller": false} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			if hasGuard {
				s.Guard()
			} else {
				s.StartController()
			}
			sync := func(manifests ...string) {
				s.Kubectl(strings.Join(manifests, ""), "apply", "--field-manager="+argoCD, "--filename=-")
			}
			sync(scene.Guarded(5, "").YAML(), plainCanary.YAML())
			s.AwaitDrained()
			// Field managers are dated to the second, and the removal has to be later than the last apply.
			time.Sleep(time.Second)
			metered := s.Meter(s.NS)
			s.Remove(metav1.DeletePropagationForeground)
			s.AwaitPods(5, 0)

			sync(scene.Guarded(0, "").YAML())
			s.AwaitCount(web, 5)
			s.AwaitNoCondition(web, pair.ConditionStandby)
			s.AwaitPods(5, 0)
			if timeline := metered(); hasGuard {
				s.ExpectReady(timeline, leastOfFive)
			}

			sync(scene.Guarded(0, "").YAML())
			s.AwaitPods(0, 0)
		})
	}
}

// awaitNothingLeft waits until the pods are gone, and fails if the Deployment started any.
func awaitNothingLeft(s *scene.Scene, metered func() bed.Timeline) {
	s.T.Helper()
	s.AwaitPods(0, 0)
	s.ExpectNoDeploymentPod(metered())
}

func TestGuardLetsANamespaceBeDeleted(t *testing.T) {
	s := scene.New(t)
	s.Guard()
	s.DrainedPair(plainCanary)
	metered, namespace := s.Meter(s.NS), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.NS}}
	s.Must(s.Client.Delete(s.Ctx, namespace))
	awaitNothingLeft(s, metered)
	s.AwaitGone(namespace)
}

func TestGuardRestoresTheDeploymentWhenTheRolloutCRDIsDeleted(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.Rollouts)
	_, err := s.StartGuard(s.Ctx, "")
	s.Must(err)
	s.DrainedPair(plainCanary)
	metered := s.Meter(s.NS)
	s.Kubectl("", "delete", "crd", "rollouts.argoproj.io")
	s.AwaitAvailable(5)
	s.AwaitNoCondition(web, pair.ConditionStandby)
	s.ExpectReady(metered(), leastOfFive)
	s.AwaitPods(5, 0)
}

func TestGuardLetsARolloutThatIsMadeAnewOrRenamedTakeOverWithNoDip(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]bed.Rollout{
		"force":  {Annotations: map[string]string{"argocd.argoproj.io/sync-options": "Force=true,Replace=true"}},
		"rename": {Name: "shop", Deployment: web},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.StartOwnGuard(slowSync...)
			app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, five, plainCanary, 2)
			old, metered := s.Rollout(web).UID, s.Meter(s.NS)
			next.Replicas, next.ScaleDown, next.Strategy = 5, pair.Progressively, plainCanary.Strategy
			s.Release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), next.YAML())
			s.Await(func() error {
				if record, _ := core.StandbyOf(s.Deployment(web)); len(record.Rollouts) == 0 || record.Names(old) {
					return fmt.Errorf("the record is %+v", record)
				}
				return nil
			})
			s.AwaitPods(0, 5)
			s.ExpectReady(metered(), 5)
			s.Must(app.AwaitGreen(s.Ctx))
		})
	}
}

func TestGuardLetsGo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, during func(*scene.Scene)
	}{
		"never restore": {before: func(s *scene.Scene) { s.Kubectl("", "annotate", "deployment", web, pair.AnnotationRestore+"=never") }},
		"on hold":       {before: func(s *scene.Scene) { s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=true") }},
		"scaled to 0":   {during: func(s *scene.Scene) { s.Scale(web, "kubectl", 0) }},
		"deleted too":   {during: func(s *scene.Scene) { s.Must(s.Client.Delete(s.Ctx, s.Deployment(web))) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.Guard()
			s.Apply(scene.Guarded(5, "").YAML(), plainCanary.YAML())
			s.AwaitDrained()
			if c.before != nil {
				c.before(s)
			} else {
				s.ShutGate()
			}
			s.Remove(metav1.DeletePropagationForeground)
			if c.during != nil {
				s.AwaitKept("rolling update")
				c.during(s)
			}
			s.AwaitPods(0, 0)
			if name != "deleted too" {
				s.AwaitAtRest()
				s.ExpectCount(web, 0)
			}
		})
	}
}

func TestGuardRestoresTheCountAndOrphanedReplicaSetsAreAdopted(t *testing.T) {
	s := scene.New(t)
	s.Guard()
	s.DrainedPair(plainCanary)
	s.Remove(metav1.DeletePropagationOrphan)
	s.AwaitCount(web, 5)
	s.AwaitPods(5, 0)

	orphans, err := s.Clientset.AppsV1().ReplicaSets(s.NS).List(s.Ctx, metav1.ListOptions{LabelSelector: bed.RolloutHashLabel})
	s.Must(err)
	s.ExpectSame("the ReplicaSets of the Rollout's two revisions", len(orphans.Items), 2)
	for _, orphan := range orphans.Items {
		if !metav1.IsControlledBy(&orphan, s.Deployment(web)) {
			t.Errorf("ReplicaSet %s belongs to %+v", orphan.Name, orphan.OwnerReferences)
		}
	}
}

func TestGuardWakesNothingForARolloutThatGetsATemplateOfItsOwn(t *testing.T) {
	s := scene.New(t)
	s.Guard()
	s.Apply(scene.Guarded(1, bed.BrokenTag).YAML())
	s.Play(scene.Serving)
	s.AwaitCondition(web, pair.ConditionStandby, core.Drained)
	s.Must(s.Client.Patch(s.Ctx, s.RolloutObject(web), scene.MergePatch(`{"spec": {"workloadRef": null}}`)))
	s.AwaitAtRest()
	s.ExpectCount(web, 0)
}
