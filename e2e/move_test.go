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
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// readyToHandOver makes "web" a Deployment of this size, drained by standdown alone, beside a Rollout at 0.
func readyToHandOver(s *scene.Scene, replicas int) {
	s.T.Helper()
	s.Apply(bed.Deployment{Replicas: replicas, Annotations: drainAnnotation(pair.Progressively)}.YAML(), bed.Rollout{Replicas: 0}.YAML())
	s.AwaitPods(replicas, 0)
	s.AwaitAvailable(int32(replicas))
	s.AwaitPhase(web, "Healthy")
}

// readyToHandBack makes "web" a Deployment at 0 behind a Rollout of this size.
func readyToHandBack(s *scene.Scene, replicas int, strategy string) {
	s.T.Helper()
	s.Apply(bed.Services(), bed.Deployment{Replicas: 0, Annotations: drainAnnotation(pair.OnSuccess)}.YAML(), bed.Rollout{Replicas: replicas, Strategy: strategy}.YAML())
	s.AwaitPods(0, replicas)
	s.AwaitPhase(web, "Healthy")
}

func expectBudget(s *scene.Scene, timeline bed.Timeline, fewestReady, mostPods int) {
	s.T.Helper()
	s.ExpectReady(timeline, fewestReady)
	if timeline.MostPods() > mostPods {
		s.T.Fatalf("there were %d pods, want at most %d; %s", timeline.MostPods(), mostPods, timeline)
	}
}

func expectHold(s *scene.Scene, want string) {
	s.T.Helper()
	if got := s.Deployment(web).Annotations[pair.AnnotationHold]; got != want {
		s.T.Fatalf("the hold is %q, want %q", got, want)
	}
}

// spawnMove starts a move in the background.
func spawnMove(s *scene.Scene, args ...string) *bed.Process {
	s.T.Helper()
	p, err := s.Spawn("move-"+s.NS, s.Bed.Standdown, nil, append(args, web, "--namespace="+s.NS)...)
	s.Must(err)
	s.T.Cleanup(p.Kill)
	return p
}

func TestMoveTakesTenPodsEachWayWithinTwelveWhileTheControllerRuns(t *testing.T) {
	t.Parallel()
	for _, quota := range []bool{false, true} {
		t.Run(fmt.Sprintf("quota %t", quota), func(t *testing.T) {
			s := scene.New(t)
			readyToHandOver(s, 10)
			if quota {
				s.Apply("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: '12'}}}")
				s.Kubectl("", "wait", "resourcequota", "pods", "--for=jsonpath={.status.used.pods}=10", "--timeout=2m")
			}
			c, metered := s.StartController(), s.Meter(s.NS)
			s.AwaitState(c, web, core.RolloutTooSmall)

			s.Expect(s.Standdown("handover", web, "--max-surge=2", "--max-unavailable=0"), 0, "handed over")
			s.AwaitPods(0, 10)
			expectHold(s, "")
			s.AwaitState(c, web, core.Drained)

			s.Expect(s.Standdown("handback", web, "--max-surge=2", "--max-unavailable=0"), 0, "handed back")
			s.AwaitPods(10, 0)
			expectBudget(s, metered(), 10, 12)
			expectHold(s, "handback:10")
			s.AwaitNoCondition(web, pair.ConditionHandedOver)

			// A sync gives the Rollout its count again, and still the Deployment is left alone.
			if !quota {
				s.Apply(bed.Rollout{Replicas: 10}.YAML())
				s.AwaitPhase(web, "Healthy")
			}
			s.DrainBystander()
			s.ExpectNoScale()
		})
	}
}

func TestMoveStopsAtAPartitionAndALaterCallGoesOnAtANewSize(t *testing.T) {
	s := scene.New(t)
	readyToHandOver(s, 10)
	metered := s.Meter(s.NS)
	s.Expect(s.Standdown("handover", web, "--partition=3"), 0, "stopped at the partition")
	s.AwaitPods(7, 3)
	s.Expect(s.Standdown("status", ignoreScope), 0, "Held", "handover: 3 of 10 pods moved", "Surplus: none.")

	// The second of the resize's two writes meets a conflict.
	proxy := s.NewProxy()
	proxy.OnceBefore("/scale", func() {
		if err := s.Client.Patch(s.Ctx, s.RolloutObject(web), scene.MergePatch(`{"metadata": {"labels": {"tier": "web"}}}`)); err != nil {
			t.Error(err)
		}
	})
	s.Expect(s.Standdown("handover", web, "--partition=6", "--replicas=20", "--server="+proxy.URL), 0, "Deployment web from 7 to 14", "Rollout web from 3 to 6")
	s.AwaitPods(14, 6)
	expectHold(s, "handover:20")
	s.Expect(s.Standdown("handover", web, "--max-surge=50%"), 0, "handed over")
	s.AwaitPods(0, 20)
	s.ExpectReady(metered(), 10)
	s.Expect(s.Standdown("handover", web), 0, "nothing to move")
}

func TestMoveDryRunPrintsTheStepsAndWritesNothing(t *testing.T) {
	s := scene.New(t)
	as := s.Account(anything)
	readyToHandOver(s, 3)
	r := s.Standdown("handover", web, "--max-surge=2", "--dry-run", as)
	if want := `handover of 3 pods, 3 of them to Rollout web: at most 5 pods, at least 3 available (dry run)
step 1: scale Rollout web from 0 to 2
step 2: scale Deployment web from 3 to 1
step 3: scale Rollout web from 2 to 3
step 4: scale Deployment web from 1 to 0
`; r.Code != 0 || r.Stdout != want || len(s.Requests(bed.Request.Writes)) > 0 {
		t.Fatalf("got %s\nwrites: %v", r, s.Requests(bed.Request.Writes))
	}
	s.Expect(s.Run("", "sh", "-c", "standdown handover web --dry-run -n "+s.NS+" 1</dev/null"), 1, "bad file descriptor")
}

func TestMoveThatIsKilledAtEveryStepResumes(t *testing.T) {
	s := scene.New(t)
	readyToHandOver(s, 4)
	metered := s.Meter(s.NS)
	for _, direction := range []string{"handover", "handback"} {
		p, kills := spawnMove(s, direction, "--max-surge=1"), 0
		for steps := 0; ; kills++ {
			// Each start gets as far as one more step, or the end.
			ended := false
			s.Await(func() error {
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
			s.Must(p.Start())
		}
		if kills < 4 {
			t.Fatalf("%s was killed only %d times:\n%s", direction, kills, p.Log())
		}
	}
	s.AwaitPods(4, 0)
	expectBudget(s, metered(), 4, 5)
}

func TestMoveTimesOutOnPodsThatNeverTurnReady(t *testing.T) {
	s := scene.New(t)
	readyToHandOver(s, 4)
	s.SetGate(s.NS, scene.NotOfARollout)
	metered := s.Meter(s.NS)
	s.Await(func() error {
		r := s.Standdown("handover", web, "--timeout=3s")
		s.Expect(r, 1, "timed out after 3s", "the same command resumes")
		if !strings.Contains(r.Stderr, "pods to turn available; Deployment web has 4 of 4 available, Rollout web has 0 of 1") {
			return fmt.Errorf("got %s", r)
		}
		return nil
	})
	expectBudget(s, metered(), 4, 5)
}

func TestMoveFreesServicesBeforeTheFirstDeploymentPod(t *testing.T) {
	t.Parallel()
	for name, strategy := range map[string]string{"activeService": bed.BlueGreen, "stableService": bed.StableCanary} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			readyToHandBack(s, 4, strategy)
			held := s.Service()
			if held.Spec.Selector[bed.RolloutHashLabel] == "" {
				t.Fatalf("the Service is not held: %v", held.Spec.Selector)
			}
			s.Expect(s.Standdown("handback", web), 1, "pins Service web", "--release-services")
			expectHold(s, "")

			changes, err := s.Clientset.CoreV1().Services(s.NS).Watch(s.Ctx, metav1.ListOptions{FieldSelector: "metadata.name=web", ResourceVersion: held.ResourceVersion})
			s.Must(err)
			defer changes.Stop()
			metered := s.Meter(s.NS)
			s.Expect(s.Standdown("handback", web, "--release-services"), 0, name+": web")
			s.AwaitPods(4, 0)

			// The selector changed once. Until then the Rollout had all its pods; from then on it selects every pod.
			freed, _ := (<-changes.ResultChan()).Object.(*corev1.Service)
			if now := s.Service(); len(freed.Spec.Selector) != 1 || now.ResourceVersion != freed.ResourceVersion {
				t.Fatalf("the selector became %v, and is now %v", freed.Spec.Selector, now.Spec.Selector)
			}
			if first := metered()[1]; version(s, first.Pod) < version(s, freed) {
				t.Fatalf("pod %s changed at %s, before the Service did at %s", first.Pod.Name, first.Pod.ResourceVersion, freed.ResourceVersion)
			}
			expectBudget(s, metered(), 4, 5)
		})
	}
}

// version orders writes: on one etcd, resourceVersions count up across kinds.
func version(s *scene.Scene, o metav1.Object) int {
	s.T.Helper()
	version, err := strconv.Atoi(o.GetResourceVersion())
	s.Must(err)
	return version
}

func TestMoveBackEmptiesSeveralRollouts(t *testing.T) {
	s := scene.New(t)
	readyToHandBack(s, 3, bed.Canary)
	s.Apply(bed.Rollout{Name: "trial", Deployment: web, Replicas: 1}.YAML() + "  selector: {matchLabels: {app: web}}\n")
	s.AwaitPods(0, 4)
	metered := s.Meter(s.NS)
	s.Expect(s.Standdown("handover", web), 1, "2 Rollouts refer to Deployment web")
	s.Expect(s.Standdown("handback", web), 0, "Rollout trial from 1 to 0")
	s.AwaitPods(4, 0)
	expectBudget(s, metered(), 4, 5)
}

func TestMoveBackRestoresAnOrphan(t *testing.T) {
	s := scene.New(t)
	readyToHandBack(s, 2, bed.BlueGreen)
	s.Expect(s.Standdown("drain", web), 0)
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
	s.Expect(s.Standdown("drain", web), 0)
	s.AwaitCondition(web, pair.ConditionDrained, core.Orphaned)
	s.Expect(s.Standdown("status", ignoreScope), 0, "Orphaned", "standdown handback web")
	s.Expect(s.Standdown("handback", web), 1, "give --replicas")

	s.Kubectl("", "annotate", "deployment", web, pair.AnnotationDeclaredReplicas+"=3")
	s.Expect(s.Standdown("handback", web), 0, "handed back")
	s.AwaitPods(3, 0)
	s.AwaitServiceFreed()
	s.Expect(s.Standdown("handback", web, "--replicas=4"), 0, "handed back")
	s.AwaitPods(4, 0)
	if warnings := s.Events(corev1.EventTypeWarning, core.Orphaned); len(warnings) == 0 {
		t.Fatal("no Warning event told of the orphan")
	}
}

func TestMoveBackFindsAnOrphansCountInTheControllersRecordAndLetsGitSeeIt(t *testing.T) {
	s := scene.New(t)
	readyToHandBack(s, 3, bed.Canary)
	c := s.StartController()
	s.AwaitCondition(web, pair.ConditionStandby, "CountsKept")
	c.Kill()
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
	s.Expect(s.Standdown("handback", web), 0, "handed back")
	s.AwaitPods(3, 0)
	if d := s.Deployment(web); ownership.OwnedBy(d, ownership.HidesFromGit) {
		t.Fatalf("the count belongs to %s", ownership.Writer(d))
	}
}

func TestMoveBackLeavesAPersonsHoldAsItIs(t *testing.T) {
	s := scene.New(t)
	readyToHandBack(s, 4, bed.Canary)
	s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=incident")
	s.Expect(s.Standdown("handback", web, "--partition=2"), 0, "stopped at the partition")
	s.Expect(s.Standdown("handback", web), 1, "a move may be under way", "give --replicas")
	s.Expect(s.Standdown("handback", web, "--replicas=4"), 0, "handed back")
	s.AwaitPods(4, 0)
	expectHold(s, "incident")

	refused := s.Standdown("handover", web)
	s.Expect(refused, 1, `kubectl-annotate set standdown/hold to "incident"`)
	expectHold(s, "incident")
	paste(s, refused.Stderr)
	s.Expect(s.Standdown("handover", web, "--dry-run"), 0, "step 1")
}

func TestMoveBackOfLongAgoStopsNeitherALaterMigrationNorItsWayBack(t *testing.T) {
	s := scene.New(t)
	s.StartController()
	readyToHandBack(s, 2, bed.Canary)
	for range 2 {
		s.Expect(s.Standdown("handback", web), 0, "handed back")
		s.AwaitPods(2, 0)
		if _, held := snapshot(s).Hold(); !held {
			t.Fatal("the hold of a handback that has just ended does not count")
		}
		s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
		// The API server's times have whole seconds.
		time.Sleep(time.Second)
		s.Apply(bed.Rollout{Replicas: 2}.YAML())
		s.AwaitPods(0, 2)
		s.AwaitCondition(web, pair.ConditionStandby, core.Drained)
	}
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
	s.AwaitPods(2, 0)
}

func snapshot(s *scene.Scene) core.Snapshot {
	s.T.Helper()
	_, snapshot := observe(s)
	return snapshot
}

func TestMoveIsWarnedOfASyncAndRefusedUnderSelfHeal(t *testing.T) {
	s := scene.New(t)
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Release(app, bed.Deployment{Replicas: 2}.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Never}.YAML())
	s.Must(app.AwaitGreen(s.Ctx))
	manager := "Application argocd/" + s.NS
	s.Expect(s.Standdown("handover", web, "--dry-run"), 0, "warning: until replicas: 2 is committed, any sync by "+manager+" would set Rollout web back to 0")

	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native, SelfHeal: true}))
	for _, args := range [][]string{{"handover", web}, {"handover", web, "--dry-run"}} {
		s.Expect(s.Standdown(args...), 1, manager+" has self-heal on", "take replicas out of the Rollout's manifest")
	}
	expectHold(s, "")
	s.Expect(s.Standdown("handover", web, "--dry-run", s.Account(anything)), 0, "warning: cannot tell whether Application "+s.NS+" has self-heal on", "forbidden")

	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native}))
	s.Expect(s.Standdown("handover", web), 0, "would set Rollout web back to 0", "handed over")
}

func TestMoveByTheManualNeverFallsBelowTenThroughUnrelatedCommits(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			d := bed.Deployment{Replicas: 10, Annotations: drainAnnotation(pair.OnSuccess)}
			r := bed.Rollout{Replicas: bed.NoCount, ScaleDown: pair.Never}
			app := s.NewApp(bed.AppSettings{Source: bed.Native, SyncOptions: options, SelfHeal: true})
			s.Release(app, d.YAML(), r.YAML())
			s.AwaitPods(10, 1)
			s.Must(app.AwaitGreen(s.Ctx))
			metered := s.Meter(s.NS)

			moved := s.Standdown("handover", web, "--max-surge=3")
			if s.Expect(moved, 0, "handed over"); moved.Stderr != "" {
				t.Fatalf("a safe move was warned of: %s", moved)
			}
			expectBudget(s, metered(), 10, 13)
			s.Release(app, bed.Services(), d.YAML(), r.YAML())
			if count := s.Rollout(web).Desired(); count != 10 {
				t.Fatalf("an unrelated commit set the Rollout to %d", count)
			}
			d.Replicas, r.Replicas = 0, 10
			s.Release(app, bed.Services(), d.YAML(), r.YAML())
			s.AwaitPods(0, 10)
			s.ExpectReady(metered(), 10)
		})
	}
}

func TestMoveIsRefusedBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*scene.Scene)
		args    []string
		says    []string
	}{
		"Rollouts drains": {
			func(s *scene.Scene) { s.Apply(bed.Rollout{Replicas: 2, ScaleDown: pair.OnSuccess}.YAML()) },
			[]string{"handback"}, []string{"Argo Rollouts is draining", "scaleDown: never"},
		},
		"HPA on the Rollout": {
			func(s *scene.Scene) { s.Apply(hpa("argoproj.io/v1alpha1", "Rollout")) },
			[]string{"handback"}, []string{"HorizontalPodAutoscaler web sets the count of Rollout web", "remove it"},
		},
		"HPA on the Deployment": {
			func(s *scene.Scene) { s.Apply(hpa("apps/v1", "Deployment")) },
			[]string{"handback"}, []string{"HorizontalPodAutoscaler web sets the count of Deployment web"},
		},
		"mid-release": {
			func(s *scene.Scene) {
				s.Apply(bed.Deployment{Replicas: 0, Tag: "2"}.YAML())
				s.AwaitPhase(web, "Paused")
			},
			[]string{"handback"}, []string{"in the middle of a release", "promote"},
		},
		"a selector of the user's own": {
			func(s *scene.Scene) {
				s.Kubectl("", "set", "selector", "service", web, bed.RolloutHashLabel+"="+s.Rollout(web).Status.StableRS)
			},
			[]string{"handback", "--release-services"}, []string{"Service web selects a Rollout's pods", "change its selector"},
		},
		"a partition past the total": {func(*scene.Scene) {}, []string{"handback", "--partition=3"}, []string{"there are 2 pods in all"}},
		"a surge that is no number":  {func(*scene.Scene) {}, []string{"handback", "--max-surge=lots"}, []string{`--max-surge is "lots"`}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			as := s.Account(anything)
			readyToHandBack(s, 2, bed.PausedCanary)
			c.arrange(s)
			s.Expect(s.Standdown(append(c.args, web, as)...), 1, c.says...)
			if writes := s.Requests(bed.Request.Writes); len(writes) > 0 {
				t.Fatalf("a refused move wrote: %v", writes)
			}
		})
	}
}

func TestMoveStopsAndSaysWhoUndidAStep(t *testing.T) {
	s := scene.New(t)
	readyToHandOver(s, 4)
	s.AdmitRolloutPods()(1)
	p := spawnMove(s, "handover", "--max-surge=1")
	s.AwaitCount(web, 3)
	s.Scale(web, "night-shift", 4)
	select {
	case <-p.Ended():
	case <-s.Ctx.Done():
	}
	s.Contains(p.Log(), "night-shift undid a step by setting Deployment web from 3 to 4")
	s.ExpectCount(web, 4)
}

func TestMoveKeepsItsHoldThroughAClaimAndAServerSideApply(t *testing.T) {
	s := scene.New(t)
	s.Kubectl(five.YAML(), applies["client-side"]...)
	s.Apply(bed.Rollout{Replicas: 0}.YAML())
	s.Expect(s.Standdown("handover", web, "--partition=0"), 0)
	s.Expect(s.Standdown("claim", web), 0, "last-applied")
	s.Kubectl(bed.Deployment{Replicas: bed.NoCount}.YAML(), applies["server-side"]...)
	expectHold(s, "handover:5")
}
