package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// readyToHandOver makes "web" a Deployment of this size, drained by standdown alone, beside a Rollout at 0.
func (s *scene) readyToHandOver(replicas int) {
	s.t.Helper()
	s.apply(bed.Deployment{Replicas: replicas, Annotations: drainAnnotation(pair.Progressively)}.YAML(), bed.Rollout{Replicas: 0}.YAML())
	s.awaitPods(replicas, 0)
	s.awaitAvailable(int32(replicas))
	s.awaitPhase(web, "Healthy")
}

// readyToHandBack makes "web" a Deployment at 0 behind a Rollout of this size.
func (s *scene) readyToHandBack(replicas int, strategy string) {
	s.t.Helper()
	s.apply(bed.Services(), bed.Deployment{Replicas: 0, Annotations: drainAnnotation(pair.OnSuccess)}.YAML(), bed.Rollout{Replicas: replicas, Strategy: strategy}.YAML())
	s.awaitPods(0, replicas)
	s.awaitPhase(web, "Healthy")
}

func (s *scene) expectBudget(timeline bed.Timeline, fewestReady, mostPods int) {
	s.t.Helper()
	s.expectReady(timeline, fewestReady)
	if timeline.MostPods() > mostPods {
		s.t.Fatalf("there were %d pods, want at most %d; %s", timeline.MostPods(), mostPods, timeline)
	}
}

func (s *scene) expectHold(want string) {
	s.t.Helper()
	if got := s.deployment(web).Annotations[pair.AnnotationHold]; got != want {
		s.t.Fatalf("the hold is %q, want %q", got, want)
	}
}

// spawnMove starts a move in the background.
func (s *scene) spawnMove(args ...string) *bed.Process {
	s.t.Helper()
	p, err := s.Spawn("move-"+s.ns, s.Standdown, nil, append(args, web, "--namespace="+s.ns)...)
	s.must(err)
	s.t.Cleanup(p.Kill)
	return p
}

func TestTenPodsMoveEachWayWithinTwelveWhileTheControllerRuns(t *testing.T) {
	t.Parallel()
	for _, quota := range []bool{false, true} {
		t.Run(fmt.Sprintf("quota %t", quota), func(t *testing.T) {
			s := newScene(t)
			s.readyToHandOver(10)
			if quota {
				s.apply("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: '12'}}}")
				s.kubectl("", "wait", "resourcequota", "pods", "--for=jsonpath={.status.used.pods}=10", "--timeout=2m")
			}
			c, metered := s.startController(), s.Meter(s.ns)
			s.awaitState(c, web, core.RolloutTooSmall)

			s.expect(s.standdown("handover", web, "--max-surge=2", "--max-unavailable=0"), 0, "handed over")
			s.awaitPods(0, 10)
			s.expectHold("")
			s.awaitState(c, web, core.Drained)

			s.expect(s.standdown("handback", web, "--max-surge=2", "--max-unavailable=0"), 0, "handed back")
			s.awaitPods(10, 0)
			s.expectBudget(metered(), 10, 12)
			s.expectHold("handback:10")
			s.awaitNoCondition(web, pair.ConditionHandedOver)

			// A sync gives the Rollout its count again, and still the Deployment is left alone.
			if !quota {
				s.apply(bed.Rollout{Replicas: 10}.YAML())
				s.awaitPhase(web, "Healthy")
			}
			s.drainBystander()
			s.expectNoScale()
		})
	}
}

func TestAPartitionStopsAMoveAndALaterCallGoesOnAtANewSize(t *testing.T) {
	s := newScene(t)
	s.readyToHandOver(10)
	metered := s.Meter(s.ns)
	s.expect(s.standdown("handover", web, "--partition=3"), 0, "stopped at the partition")
	s.awaitPods(7, 3)
	s.expect(s.standdown("status"), 0, "Held", "handover: 3 of 10 pods moved", "Surplus: none.")

	// The second of the resize's two writes meets a conflict.
	proxy := s.newProxy()
	proxy.onceBefore("/scale", func() {
		if err := s.Client.Patch(s.ctx, s.rolloutObject(web), mergePatch(`{"metadata": {"labels": {"tier": "web"}}}`)); err != nil {
			t.Error(err)
		}
	})
	s.expect(s.standdown("handover", web, "--partition=6", "--replicas=20", "--server="+proxy.URL), 0, "Deployment web from 7 to 14", "Rollout web from 3 to 6")
	s.awaitPods(14, 6)
	s.expectHold("handover:20")
	s.expect(s.standdown("handover", web, "--max-surge=50%"), 0, "handed over")
	s.awaitPods(0, 20)
	s.expectReady(metered(), 10)
	s.expect(s.standdown("handover", web), 0, "nothing to move")
}

func TestADryRunPrintsTheStepsAndWritesNothing(t *testing.T) {
	s := newScene(t)
	as := s.account(anything)
	s.readyToHandOver(3)
	r := s.standdown("handover", web, "--max-surge=2", "--dry-run", as)
	if want := `handover of 3 pods, 3 of them to Rollout web: at most 5 pods, at least 3 available (dry run)
step 1: scale Rollout web from 0 to 2
step 2: scale Deployment web from 3 to 1
step 3: scale Rollout web from 2 to 3
step 4: scale Deployment web from 1 to 0
`; r.code != 0 || r.stdout != want || len(s.requests(bed.Request.Writes)) > 0 {
		t.Fatalf("got %s\nwrites: %v", r, s.requests(bed.Request.Writes))
	}
	s.expect(s.run("", "sh", "-c", "standdown handover web --dry-run -n "+s.ns+" 1</dev/null"), 1, "bad file descriptor")
}

func TestAMoveThatIsKilledAtEveryStepResumes(t *testing.T) {
	s := newScene(t)
	s.readyToHandOver(4)
	metered := s.Meter(s.ns)
	for _, direction := range []string{"handover", "handback"} {
		p, kills := s.spawnMove(direction, "--max-surge=1"), 0
		for steps := 0; ; kills++ {
			// Each start gets as far as one more step, or the end.
			ended := false
			s.await(func() error {
				log := p.Log()
				_, log, _ = strings.Cut(log, direction+" of")
				if ended = strings.Contains(log, "handed "); !ended && strings.Count(log, "scale ") == steps {
					return fmt.Errorf("no step after %d:\n%s", steps, log)
				}
				steps = strings.Count(log, "scale ")
				return nil
			})
			if p.Kill(); ended {
				break
			}
			s.must(p.Start())
		}
		if kills < 4 {
			t.Fatalf("%s was killed only %d times:\n%s", direction, kills, p.Log())
		}
	}
	s.awaitPods(4, 0)
	s.expectBudget(metered(), 4, 5)
}

func TestPodsThatNeverTurnReadyEndInATimeOut(t *testing.T) {
	s := newScene(t)
	s.readyToHandOver(4)
	s.SetGate(s.ns, notOfARollout)
	metered := s.Meter(s.ns)
	s.await(func() error {
		r := s.standdown("handover", web, "--timeout=3s")
		s.expect(r, 1, "timed out after 3s", "the same command resumes")
		if !strings.Contains(r.stderr, "pods to turn available; Deployment web has 4 of 4 available, Rollout web has 0 of 1") {
			return fmt.Errorf("got %s", r)
		}
		return nil
	})
	s.expectBudget(metered(), 4, 5)
}

func TestServicesAreReleasedBeforeTheFirstDeploymentPod(t *testing.T) {
	t.Parallel()
	for name, strategy := range map[string]string{"activeService": bed.BlueGreen, "stableService": bed.StableCanary} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.readyToHandBack(4, strategy)
			held := s.service()
			if held.Spec.Selector[bed.RolloutHashLabel] == "" {
				t.Fatalf("the Service is not held: %v", held.Spec.Selector)
			}
			s.expect(s.standdown("handback", web), 1, "holds Service web", "--release-services")
			s.expectHold("")

			changes, err := s.Clientset.CoreV1().Services(s.ns).Watch(s.ctx, metav1.ListOptions{FieldSelector: "metadata.name=web", ResourceVersion: held.ResourceVersion})
			s.must(err)
			defer changes.Stop()
			metered := s.Meter(s.ns)
			s.expect(s.standdown("handback", web, "--release-services"), 0, name+": web")
			s.awaitPods(4, 0)

			// The selector changed once. Until then the Rollout had all its pods; from then on it selects every pod.
			released, _ := (<-changes.ResultChan()).Object.(*corev1.Service)
			if now := s.service(); len(released.Spec.Selector) != 1 || now.ResourceVersion != released.ResourceVersion {
				t.Fatalf("the selector became %v, and is now %v", released.Spec.Selector, now.Spec.Selector)
			}
			if first := metered()[1]; s.version(first.Pod) < s.version(released) {
				t.Fatalf("pod %s changed at %s, before the Service did at %s", first.Pod.Name, first.Pod.ResourceVersion, released.ResourceVersion)
			}
			s.expectBudget(metered(), 4, 5)
		})
	}
}

// version orders writes: on one etcd, resourceVersions count up across kinds.
func (s *scene) version(o metav1.Object) int {
	s.t.Helper()
	version, err := strconv.Atoi(o.GetResourceVersion())
	s.must(err)
	return version
}

func TestHandbackEmptiesSeveralRollouts(t *testing.T) {
	s := newScene(t)
	s.readyToHandBack(3, bed.Canary)
	s.apply(bed.Rollout{Name: "trial", Deployment: web, Replicas: 1}.YAML() + "  selector: {matchLabels: {app: web}}\n")
	s.awaitPods(0, 4)
	metered := s.Meter(s.ns)
	s.expect(s.standdown("handover", web), 1, "2 Rollouts refer to Deployment web")
	s.expect(s.standdown("handback", web), 0, "Rollout trial from 1 to 0")
	s.awaitPods(4, 0)
	s.expectBudget(metered(), 4, 5)
}

func TestHandbackBringsAnOrphanBack(t *testing.T) {
	s := newScene(t)
	s.readyToHandBack(2, bed.BlueGreen)
	s.expect(s.standdown("drain", web), 0)
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)
	s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
	s.expect(s.standdown("drain", web), 0)
	s.awaitCondition(web, pair.ConditionDrained, core.Orphaned)
	s.expect(s.standdown("status"), 0, "Orphaned", "standdown handback web")
	s.expect(s.standdown("handback", web), 1, "give --replicas")

	s.kubectl("", "annotate", "deployment", web, pair.AnnotationDeclaredReplicas+"=3")
	s.expect(s.standdown("handback", web), 0, "handed back")
	s.awaitPods(3, 0)
	s.awaitServiceReleased()
	s.expect(s.standdown("handback", web, "--replicas=4"), 0, "handed back")
	s.awaitPods(4, 0)
	if warnings := s.events(corev1.EventTypeWarning, core.Orphaned); len(warnings) == 0 {
		t.Fatal("no Warning event told of the orphan")
	}
}

func TestHandbackFindsAnOrphansCountInTheControllersRecordAndLetsGitSeeIt(t *testing.T) {
	s := newScene(t)
	s.readyToHandBack(3, bed.Canary)
	c := s.startController()
	s.awaitCondition(web, pair.ConditionStandby, core.Drained)
	c.Kill()
	s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
	s.expect(s.standdown("handback", web), 0, "handed back")
	s.awaitPods(3, 0)
	if writer := core.Writer(s.deployment(web)); writer != pair.RestoreFieldManager {
		t.Fatalf("the count belongs to %s", writer)
	}
}

func TestAHandbackLeavesAPersonsHoldAsItIs(t *testing.T) {
	s := newScene(t)
	s.readyToHandBack(4, bed.Canary)
	s.kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=incident")
	s.expect(s.standdown("handback", web, "--partition=2"), 0, "stopped at the partition")
	s.expect(s.standdown("handback", web), 1, "a move may be under way", "give --replicas")
	s.expect(s.standdown("handback", web, "--replicas=4"), 0, "handed back")
	s.awaitPods(4, 0)
	s.expectHold("incident")

	refused := s.standdown("handover", web)
	s.expect(refused, 1, `kubectl-annotate set standdown/hold to "incident"`)
	s.expectHold("incident")
	s.paste(refused.stderr)
	s.expect(s.standdown("handover", web, "--dry-run"), 0, "step 1")
}

func TestAnOldHandbackHoldsNeitherALaterMigrationNorItsWayBack(t *testing.T) {
	s := newScene(t)
	s.startController()
	s.readyToHandBack(2, bed.Canary)
	for range 2 {
		s.expect(s.standdown("handback", web), 0, "handed back")
		s.awaitPods(2, 0)
		if _, held := s.snapshot().Hold(); !held {
			t.Fatal("the hold of a handback that has just ended does not count")
		}
		s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
		// The API server's times have whole seconds.
		time.Sleep(time.Second)
		s.apply(bed.Rollout{Replicas: 2}.YAML())
		s.awaitPods(0, 2)
		s.awaitCondition(web, pair.ConditionStandby, core.Drained)
	}
	s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
	s.awaitPods(2, 0)
}

func (s *scene) snapshot() core.Snapshot {
	s.t.Helper()
	_, snapshot := s.observe()
	return snapshot
}

func TestAHandoverIsWarnedOfASyncAndRefusedUnderSelfHeal(t *testing.T) {
	s := newScene(t)
	app := s.newApp(bed.AppSettings{Source: bed.Native})
	s.release(app, bed.Deployment{Replicas: 2}.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Never}.YAML())
	s.must(app.AwaitGreen(s.ctx))
	manager := "Application argocd/" + s.ns
	s.expect(s.standdown("handover", web, "--dry-run"), 0, "warning: until replicas: 2 is committed, any sync by "+manager+" would set Rollout web back to 0")

	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Native, SelfHeal: true}))
	for _, args := range [][]string{{"handover", web}, {"handover", web, "--dry-run"}} {
		s.expect(s.standdown(args...), 1, manager+" has self-heal on", "take replicas out of the Rollout's manifest")
	}
	s.expectHold("")
	s.expect(s.standdown("handover", web, "--dry-run", s.account(anything)), 0, "warning: cannot tell whether Application "+s.ns+" has self-heal on", "forbidden")

	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Native}))
	s.expect(s.standdown("handover", web), 0, "would set Rollout web back to 0", "handed over")
}

func TestTheManualsHandoverNeverFallsBelowTenThroughUnrelatedCommits(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			d := bed.Deployment{Replicas: 10, Annotations: drainAnnotation(pair.OnSuccess)}
			r := bed.Rollout{Replicas: bed.NoCount, ScaleDown: pair.Never}
			app := s.newApp(bed.AppSettings{Source: bed.Native, SyncOptions: options, SelfHeal: true})
			s.release(app, d.YAML(), r.YAML())
			s.awaitPods(10, 1)
			s.must(app.AwaitGreen(s.ctx))
			metered := s.Meter(s.ns)

			moved := s.standdown("handover", web, "--max-surge=3")
			if s.expect(moved, 0, "handed over"); moved.stderr != "" {
				t.Fatalf("a safe move was warned of: %s", moved)
			}
			s.expectBudget(metered(), 10, 13)
			s.release(app, bed.Services(), d.YAML(), r.YAML())
			if count := s.rollout(web).Desired(); count != 10 {
				t.Fatalf("an unrelated commit set the Rollout to %d", count)
			}
			d.Replicas, r.Replicas = 0, 10
			s.release(app, bed.Services(), d.YAML(), r.YAML())
			s.awaitPods(0, 10)
			s.expectReady(metered(), 10)
		})
	}
}

func TestAMoveIsRefusedBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*scene)
		args    []string
		says    []string
	}{
		"Rollouts drains": {
			func(s *scene) { s.apply(bed.Rollout{Replicas: 2, ScaleDown: pair.OnSuccess}.YAML()) },
			[]string{"handback"}, []string{"Argo Rollouts is draining", "scaleDown: never"},
		},
		"HPA on the Rollout": {
			func(s *scene) { s.apply(hpa("argoproj.io/v1alpha1", "Rollout")) },
			[]string{"handback"}, []string{"HorizontalPodAutoscaler web sets the count of Rollout web", "remove it"},
		},
		"HPA on the Deployment": {
			func(s *scene) { s.apply(hpa("apps/v1", "Deployment")) },
			[]string{"handback"}, []string{"HorizontalPodAutoscaler web sets the count of Deployment web"},
		},
		"mid-release": {
			func(s *scene) {
				s.apply(bed.Deployment{Replicas: 0, Tag: "2"}.YAML())
				s.awaitPhase(web, "Paused")
			},
			[]string{"handback"}, []string{"in the middle of a release", "promote"},
		},
		"a selector of the user's own": {
			func(s *scene) {
				s.kubectl("", "set", "selector", "service", web, bed.RolloutHashLabel+"="+s.rollout(web).Status.StableRS)
			},
			[]string{"handback", "--release-services"}, []string{"Service web selects a Rollout's pods", "change its selector"},
		},
		"a partition past the total": {func(*scene) {}, []string{"handback", "--partition=3"}, []string{"there are 2 pods in all"}},
		"a surge that is no number":  {func(*scene) {}, []string{"handback", "--max-surge=lots"}, []string{`--max-surge is "lots"`}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			as := s.account(anything)
			s.readyToHandBack(2, bed.PausedCanary)
			c.arrange(s)
			s.expect(s.standdown(append(c.args, web, as)...), 1, c.says...)
			if writes := s.requests(bed.Request.Writes); len(writes) > 0 {
				t.Fatalf("a refused move wrote: %v", writes)
			}
		})
	}
}

func TestAMoveStopsAndSaysWhoUndidAStep(t *testing.T) {
	s := newScene(t)
	s.readyToHandOver(4)
	s.admitRolloutPods()(1)
	p := s.spawnMove("handover", "--max-surge=1")
	s.awaitCount(web, 3)
	s.scale(web, "night-shift", 4)
	select {
	case <-p.Ended():
	case <-s.ctx.Done():
	}
	s.contains(p.Log(), "night-shift undid a step by setting Deployment web from 3 to 4")
	s.expectCount(web, 4)
}

func TestTheHoldSurvivesAClaimAndAServerSideApply(t *testing.T) {
	s := newScene(t)
	s.kubectl(five.YAML(), applies["client-side"]...)
	s.apply(bed.Rollout{Replicas: 0}.YAML())
	s.expect(s.standdown("handover", web, "--partition=0"), 0)
	s.expect(s.standdown("claim", web), 0, "last-applied")
	s.kubectl(bed.Deployment{Replicas: bed.NoCount}.YAML(), applies["server-side"]...)
	s.expectHold("handover:5")
}
