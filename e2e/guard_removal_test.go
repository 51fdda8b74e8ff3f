package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

var (
	errNotYet = errors.New("not yet")
	blueGreen = bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: bed.BlueGreen}
	// plainCanary has no steps, for tests that are not about a release.
	plainCanary = bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {}}"}
)

func TestGuardedRemovalKeepsFivePodsReadyAndGitHasTheCountAgain(t *testing.T) {
	const background = "PrunePropagationPolicy=background"
	t.Parallel()
	for name, c := range map[string]struct {
		settings bed.AppSettings
		rollout  bed.Rollout
		revision int
		count    int
	}{
		"revision 1 foreground":             {bed.AppSettings{}, plainCanary, 1, 5},
		"revision 2 background server-side": {bed.AppSettings{SyncOptions: []string{background, serverSide}}, plainCanary, 2, 5},
		"revision 2 blue-green":             {bed.AppSettings{}, blueGreen, 2, 5},
		"revision 1 background blue-green":  {bed.AppSettings{SyncOptions: []string{background, outOfSyncOnly}}, blueGreen, 1, 5},
		"no count in git":                   {bed.AppSettings{}, plainCanary, 2, bed.NoCount},
		"respect ignore differences":        {bed.AppSettings{SyncOptions: []string{respectIgnores}}, plainCanary, 2, 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			c.settings.Source = bed.Native
			app := s.drainedApp(c.settings, guarded(c.count, ""), c.rollout, c.revision)
			tag := fmt.Sprint(c.revision)
			s.removeRollout(app, guarded(c.count, tag), s.Meter(s.ns))
			s.awaitServiceReleased()

			s.must(app.Commit(s.ctx, bed.Files(bed.Services(), guarded(6, tag).YAML())))
			s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Native, SyncOptions: c.settings.SyncOptions, SelfHeal: true}))
			s.awaitPods(6, 0)
			s.awaitNoCondition(web, pair.ConditionStandby)
		})
	}
}

// Under RespectIgnoreDifferences a sync reads the 0, prunes the Rollout, and applies that 0 later. The test
// makes those two writes itself, since Argo CD cannot be told how long to take between them.
func TestASlowSyncsOldZeroDoesNotUndoARestore(t *testing.T) {
	const argoCD = "argocd-controller"
	t.Parallel()
	for name, hasGuard := range map[string]bool{"guard": true, "controller": false} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			if hasGuard {
				s.guard()
			} else {
				s.startController()
			}
			sync := func(manifests ...string) {
				s.kubectl(strings.Join(manifests, ""), "apply", "--field-manager="+argoCD, "--filename=-")
			}
			sync(guarded(5, "").YAML(), plainCanary.YAML())
			s.awaitDrained()
			// Field managers are dated to the second, and the removal has to be later than the last apply.
			time.Sleep(time.Second)
			metered := s.Meter(s.ns)
			s.remove(metav1.DeletePropagationForeground)
			s.awaitPods(5, 0)

			sync(guarded(0, "").YAML())
			s.awaitCount(web, 5)
			s.awaitNoCondition(web, pair.ConditionStandby)
			s.awaitPods(5, 0)
			if timeline := metered(); hasGuard {
				s.expectReady(timeline, 5)
			}

			sync(guarded(0, "").YAML())
			s.awaitPods(0, 0)
		})
	}
}

func TestServicesSelectTheDeploymentBeforeItHasAPod(t *testing.T) {
	s := newScene(t)
	s.guard()
	s.drainedPair(blueGreen)
	changed, metered := s.nextServiceChange(), s.Meter(s.ns)
	s.remove(metav1.DeletePropagationForeground)
	s.awaitPods(5, 0)

	timeline, service := metered(), changed()
	s.expectReady(timeline, 5)
	first := timeline[slices.IndexFunc(timeline, func(sample bed.Sample) bool { return sample.Deployment > 0 })].Pod
	if service.Spec.Selector[bed.RolloutHashLabel] != "" || s.revisionOf(service) > s.revisionOf(first) {
		t.Fatalf("the Service selected %v from write %s on, and the first pod was write %s", service.Spec.Selector, service.ResourceVersion, first.ResourceVersion)
	}
	s.contains(s.awaitEvent(corev1.EventTypeNormal, core.Restored), "scaled from 0 to 5")
}

func TestWhatTheGuardCannotReleaseIsNamedInAnEvent(t *testing.T) {
	// Argo Rollouts would clean the Service of a Rollout that it does not run.
	s := newOwnBed(t, bed.APIServer)
	s.must(s.InstallCRDs(s.ctx, tools.Rollouts))
	s.startOwnGuard()
	s.apply(guarded(0, "").YAML(), fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: active, annotations: {%s: web}}, spec: {selector: {role: active, %s: abc}, ports: [{port: 80}]}}
`, pair.AnnotationManagedBy, pair.LabelPodHash))
	s.play(serving)
	s.must(s.Client.Patch(s.ctx, s.rolloutObject(web), mergePatch(`{"spec": {"strategy": {"canary": {"trafficRouting": {"istio":
		{"destinationRule": {"name": "routes", "canarySubsetName": "new", "stableSubsetName": "old"}}}}}}}`)))
	s.await(func() error {
		if record, _ := core.StandbyOf(s.deployment(web)); len(record.Rollouts) == 0 || record.Rollouts[0].Subsets == "" {
			return fmt.Errorf("the record is %+v", record)
		}
		return nil
	})
	s.remove(metav1.DeletePropagationBackground)
	s.contains(s.awaitEvent(corev1.EventTypeWarning, core.TrafficNotReleased), "DestinationRule routes", "Service active")
	s.awaitCount(web, 5)
}

// awaitNothingLeft waits until the pods are gone, and fails if the Deployment started any.
func (s *scene) awaitNothingLeft(metered func() bed.Timeline) {
	s.t.Helper()
	s.awaitPods(0, 0)
	s.expectNoDeploymentPod(metered())
}

func TestDeletingAGuardedAppStartsNoPod(t *testing.T) {
	s := newScene(t)
	s.guard()
	app, err := s.NewApp(s.ctx, s.ns)
	s.must(err)
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Native}))
	s.release(app, guarded(5, "").YAML(), plainCanary.YAML())
	s.awaitDrained()
	s.patchApp(app, `{"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}`)

	metered := s.Meter(s.ns)
	s.must(app.Delete(s.ctx))
	s.awaitNothingLeft(metered)
	s.await(func() error {
		if _, err := app.Status(s.ctx); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the Application is still there: %w", err)
		}
		return nil
	})
}

func TestDeletingAGuardedNamespaceEnds(t *testing.T) {
	s := newScene(t)
	s.guard()
	s.drainedPair(plainCanary)
	metered, namespace := s.Meter(s.ns), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}
	s.must(s.Client.Delete(s.ctx, namespace))
	s.awaitNothingLeft(metered)
	s.await(func() error {
		if err := s.Client.Get(s.ctx, client.ObjectKey{Name: s.ns}, namespace); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the namespace is still there: %+v", namespace.Status)
		}
		return nil
	})
}

func TestDeletingTheRolloutCRDBringsTheDeploymentBack(t *testing.T) {
	s := newOwnBed(t, bed.Rollouts)
	_, err := s.StartGuard(s.ctx, "")
	s.must(err)
	s.drainedPair(plainCanary)
	metered := s.Meter(s.ns)
	s.kubectl("", "delete", "crd", "rollouts.argoproj.io")
	s.awaitAvailable(5)
	s.awaitNoCondition(web, pair.ConditionStandby)
	s.expectReady(metered(), 5)
	s.awaitPods(5, 0)
}

func TestARolloutThatIsMadeAnewOrRenamedTakesOverWithNoDip(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]bed.Rollout{
		"force":  {Annotations: map[string]string{"argocd.argoproj.io/sync-options": "Force=true,Replace=true"}},
		"rename": {Name: "shop", Deployment: web},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			app := s.drainedApp(bed.AppSettings{Source: bed.Native}, guarded(5, ""), plainCanary, 2)
			old, metered := s.rollout(web).UID, s.Meter(s.ns)
			next.Replicas, next.ScaleDown, next.Strategy = 5, pair.Progressively, plainCanary.Strategy
			s.release(app, bed.Services(), guarded(5, "2").YAML(), next.YAML())
			s.await(func() error {
				if record, _ := core.StandbyOf(s.deployment(web)); len(record.Rollouts) == 0 || record.Names(old) {
					return fmt.Errorf("the record is %+v", record)
				}
				return nil
			})
			s.awaitPods(0, 5)
			s.expectReady(metered(), 5)
			s.must(app.AwaitGreen(s.ctx))
		})
	}
}

func TestTheGuardLetsGo(t *testing.T) {
	const quota = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: 5}}}\n"
	t.Parallel()
	for name, c := range map[string]struct {
		before, during func(*scene)
		end            bed.Pods
	}{
		"never restore": {before: func(s *scene) { s.kubectl("", "annotate", "deployment", web, pair.AnnotationRestore+"=never") }},
		"on hold":       {before: func(s *scene) { s.kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=true") }},
		"scaled to 0":   {during: func(s *scene) { s.scale(web, "kubectl", 0) }},
		"deleted too":   {during: func(s *scene) { s.must(s.Client.Delete(s.ctx, s.deployment(web))) }},
		"full quota": {end: bed.Pods{Deployment: 5, Ready: 5}, before: func(s *scene) {
			s.apply(quota)
			s.kubectl("", "wait", "--for=jsonpath={.status.used.pods}=5", "resourcequota/pods", "--timeout=2m")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.guard()
			s.apply(guarded(5, "").YAML(), plainCanary.YAML())
			s.awaitDrained()
			if c.before != nil {
				c.before(s)
			} else {
				s.SetGate(s.ns, func(*corev1.Pod) bool { return false })
			}
			s.remove(metav1.DeletePropagationForeground)
			if c.during != nil {
				s.awaitExactly(bed.Pods{Deployment: 5, Rollout: 5, Ready: 5})
				c.during(s)
			}
			s.awaitExactly(c.end)
			if name != "deleted too" {
				s.awaitAtRest()
				s.expectCount(web, int32(c.end.Deployment))
			}
		})
	}
}

func TestTheGuardGivesUpOnADeploymentThatNeverServes(t *testing.T) {
	s := newScene(t)
	g := s.startOwnGuard("--guard-give-up-after=15s")
	s.apply(five.YAML(), plainCanary.YAML())
	s.awaitDrained()
	s.SetGate(s.ns, func(*corev1.Pod) bool { return false })
	s.remove(metav1.DeletePropagationBackground)
	s.awaitExactly(bed.Pods{Deployment: 5, Rollout: 5, Ready: 5})
	s.contains(s.awaitEvent(corev1.EventTypeWarning, core.RestoreTimedOut), "0 of 5 pods are available 15s after")
	s.awaitExactly(bed.Pods{Deployment: 5})
	s.awaitMetrics(g.Controller, "standdown_restores_total 1\n")
}

func TestOrphanedReplicaSetsAreAdoptedAndTheCountIsRestored(t *testing.T) {
	s := newScene(t)
	s.guard()
	s.drainedPair(plainCanary)
	s.remove(metav1.DeletePropagationOrphan)
	s.awaitCount(web, 5)
	s.awaitAvailable(5)
}

func TestARolloutThatGetsATemplateOfItsOwnWakesNothing(t *testing.T) {
	s := newScene(t)
	s.guard()
	s.apply(guarded(0, "").YAML())
	s.play(serving)
	s.awaitCondition(web, pair.ConditionStandby, core.Drained)
	s.must(s.Client.Patch(s.ctx, s.rolloutObject(web), mergePatch(`{"spec": {"workloadRef": null}}`)))
	s.awaitAtRest()
	s.expectCount(web, 0)
}
