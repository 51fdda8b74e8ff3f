package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// awaitAudit waits until check accepts what `status` says. A pair that it does not list is Unpaired.
func (s *scene) awaitAudit(check func(p audit.Pair, notes string) bool, args ...string) (p audit.Pair, notes string) {
	s.t.Helper()
	s.await(func() error {
		r := s.standdown(append([]string{"status", "--output=json"}, args...)...)
		s.expect(r, 0)
		var a audit.Audit
		s.must(json.Unmarshal([]byte(r.stdout), &a))
		if p, notes = append(a.Pairs, audit.Pair{State: core.Unpaired})[0], strings.Join(a.Notes, "\n"); !check(p, notes) {
			return fmt.Errorf("status says %s", r.stdout)
		}
		return nil
	})
	return p, notes
}

// awaitNext waits until `status` shows "web" in a state, and returns its advice.
func (s *scene) awaitNext(state core.Reason, args ...string) string {
	s.t.Helper()
	p, _ := s.awaitAudit(func(p audit.Pair, _ string) bool { return p.State == state }, args...)
	return p.Next
}

// awaitNote waits until `status` has a note with this text, and returns that note.
func (s *scene) awaitNote(text string) string {
	s.t.Helper()
	_, notes := s.awaitAudit(func(_ audit.Pair, notes string) bool { return strings.Contains(notes, text) })
	lines := strings.Split(notes, "\n")
	return lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) })]
}

var suggested = regexp.MustCompile("`([^`]+)`")

// paste runs the first command in a text as a user would: in a shell, and in no particular namespace.
func (s *scene) paste(text string) {
	s.t.Helper()
	command := suggested.FindStringSubmatch(text)
	if command == nil {
		s.t.Fatalf("there is no command in %q", text)
	}
	kubectl, err := tools.Kubectl.Path()
	s.must(err)
	s.expect(s.run("", "sh", "-c", `PATH="$0:$PATH"; `+command[1], filepath.Dir(kubectl)), 0)
}

// beside makes "web" a Deployment of 2 beside a Healthy Rollout, which Argo Rollouts does not drain.
func (s *scene) beside(rollout int, annotations map[string]string) {
	s.t.Helper()
	s.apply(bed.Deployment{Replicas: 2, Annotations: annotations}.YAML(), bed.Rollout{Replicas: rollout}.YAML())
	s.awaitPods(2, rollout)
	s.awaitAvailable(2)
	s.awaitPhase(web, "Healthy")
}

func TestPastingTheAdviceEndsTheState(t *testing.T) {
	t.Parallel()
	managed := drainAnnotation(pair.OnSuccess)
	for name, c := range map[string]struct {
		arrange func(*scene)
		// states are those that the pair goes through, with one command between each and the next.
		states []core.Reason
	}{
		"nobody drains it": {func(s *scene) { s.beside(2, nil) }, []core.Reason{core.Unmanaged, core.Doubled, core.Drained}},
		"too small":        {func(s *scene) { s.beside(1, managed) }, []core.Reason{core.RolloutTooSmall, core.Doubled}},
		"held by a person": {func(s *scene) {
			s.beside(2, managed)
			s.kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=incident")
		}, []core.Reason{core.Held, core.Doubled}},
		"half moved": {func(s *scene) {
			s.beside(0, managed)
			s.expect(s.standdown("handover", web, "--partition=1"), 0)
		}, []core.Reason{core.Held, core.Drained}},
		"a paused canary": {func(s *scene) {
			s.doubledPair(bed.PausedCanary)
			s.apply(bed.Deployment{Replicas: 5, Tag: "3"}.YAML())
			s.awaitPhase(web, "Paused")
			s.awaitPods(5, 5)
		}, []core.Reason{core.RolloutNotHealthy, core.Drained}},
		"another writer": {func(s *scene) {
			s.beside(2, managed)
			controller := s.startController()
			for range 3 {
				s.awaitCount(web, 0)
				s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)
				s.scale(web, "night-shift", 2)
			}
			s.awaitCondition(web, pair.ConditionDrainBlocked, core.Contested)
			controller.Kill()
		}, []core.Reason{core.Contested, core.Drained}},
		"a refused write": {func(s *scene) {
			s.beside(2, managed)
			lift := s.refuse("deployments/scale")
			s.expect(s.standdown("drain", web, s.account(anything)), 1, "WriteRefused")
			lift()
		}, []core.Reason{core.WriteRefused, core.Drained}},
		"an orphan": {func(s *scene) {
			s.beside(2, managed)
			s.expect(s.standdown("drain", web), 0)
			s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
		}, []core.Reason{core.Orphaned, core.Unpaired}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.arrange(s)
			next := s.awaitNext(c.states[0])
			for _, state := range c.states[1:] {
				s.paste(next)
				next = s.awaitNext(state)
			}
		})
	}
}

func TestDoingWhatTheAdviceSaysEndsTheState(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 2}.YAML())
	s.play(script{scaleDown: pair.Progressively})
	s.contains(s.awaitNext(core.RolloutEmpty), "give it the Deployment's count")
	two := script{replicas: 2, available: 2, scaleDown: pair.Progressively}
	s.play(two)
	s.awaitNext(core.Doubled)

	s.play(script{replicas: 2, available: 1, phase: "Degraded", scaleDown: pair.Progressively})
	s.contains(s.awaitNext(core.RolloutNotHealthy), "fix or revert the release of Rollout web")
	s.play(two)
	s.apply(bed.Deployment{Replicas: 2, Tag: "2"}.YAML())
	s.contains(s.awaitNext(core.StatusStale), "check that Argo Rollouts is running")
	s.play(two)

	as := s.account(`[{apiGroups: [apps, argoproj.io], resources: ["*"], verbs: [list]}]`)
	s.contains(s.awaitNext(core.Unreadable, as), "list HorizontalPodAutoscalers and ScaledObjects in the namespace "+s.ns)
	s.awaitNext(core.Doubled, s.account(readOnly))
}

// syncAsAdvised does what `argocd app sync` does, which needs a server that the bed does not run.
func (s *scene) syncAsAdvised(app *bed.App, advice string) {
	s.t.Helper()
	s.contains(advice, "sync again: run `argocd app sync argocd/"+app.Name+"`")
	_, err := app.Sync(s.ctx)
	s.must(err)
}

func TestAfterARevertOnRevisionOneStatusSaysToSyncAgain(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin()})
	s.takeOver(app, five, progressive)
	s.release(app, bed.Services(), five.YAML())
	s.awaitPods(0, 0)
	s.syncAsAdvised(app, s.awaitNext(core.Orphaned))
	s.awaitPods(5, 0)
	s.awaitNext(core.Unpaired)
}

func TestStatusSaysThatNothingServesWhenACommitMovesThePodsBackOnRevisionOne(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin()})
	s.takeOver(app, five, progressive)
	six := bed.Deployment{Replicas: 6}
	s.release(app, bed.Services(), six.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}.YAML())
	s.awaitPods(0, 0)
	p, _ := s.awaitAudit(func(p audit.Pair, _ string) bool { return p.Idle })
	s.contains(p.Next, "nothing serves, though git wants 6 pods", "set scaleDown: never on Rollout web")

	s.release(app, bed.Services(), six.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Never}.YAML())
	s.awaitPhase(web, "Healthy")
	// Argo Rollouts may have drained it once more, between the two applies.
	if p, _ = s.awaitAudit(func(audit.Pair, string) bool { return true }); p.Idle {
		s.syncAsAdvised(app, p.Next)
	}
	s.awaitPods(6, 0)
}

func TestStatusSaysHowToReachGitsCountWhileATakeOverIsBlocked(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("take-over=true", "hooks=presync")})
	manifests := []string{bed.Services(), bed.Rollout{Replicas: 1, ScaleDown: pair.Progressively}.YAML(), bed.Deployment{Replicas: 8}.YAML()}
	s.release(app, manifests...)
	s.awaitPods(5, 1)
	s.contains(s.awaitNext(core.RolloutTooSmall), "set replicas: 5 on Rollout web in git")
	s.paste(s.awaitNote("Git wants 8 pods, but the Deployment stays at 5"))
	s.awaitPods(8, 1)
	s.awaitAudit(func(_ audit.Pair, notes string) bool { return !strings.Contains(notes, "Git wants") })

	s.kubectl("", "delete", "deployment", web)
	s.release(app, manifests...)
	s.paste(s.awaitNote("Git wants 8 pods, but the Deployment stays at 1"))
	s.awaitPods(8, 1)
}

func TestStatusGivesTheWayOutOfAHookThatCannotStartAndSaysThatItIsNotNeeded(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin()})
	s.takeOver(app, five, progressive)
	s.awaitNote("Application argocd/" + s.ns + " no longer needs its hooks")
	s.awaitAudit(func(p audit.Pair, _ string) bool { return slices.Contains(p.Protection.By, "hooks") })
	stranger, _ := s.awaitAudit(func(audit.Pair, string) bool { return true }, s.account(readOnly))
	if stranger.Protection.String() != "unknown" || stranger.ManagedBy.Name != s.ns {
		t.Fatalf("a user who may not read the Application is told %+v", stranger)
	}

	metered := s.Meter(s.ns)
	editOperation := func(field, value string) {
		s.must(s.Client.Patch(s.ctx, s.applicationObject(), mergePatch(`{"status": {"operationState": {%q: %q}}}`, field, value)))
	}
	s.must(app.Commit(s.ctx, bed.Files(bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), progressive.YAML())))
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin("hook-image=registry.example.com/standdown:" + bed.BrokenTag), SelfHeal: true}))
	s.awaitHookJob(app)
	s.awaitAudit(func(_ audit.Pair, notes string) bool {
		// A sync is worth a note only after a while.
		editOperation("startedAt", time.Now().Add(-2*time.Minute).UTC().Format(time.RFC3339))
		return strings.Contains(notes, "end the sync with `argocd app terminate-op argocd/"+s.ns+"`")
	})
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin("hooks=never"), SelfHeal: true}))
	editOperation("phase", "Terminating")
	s.awaitRevision(2)
	s.must(app.AwaitGreen(s.ctx))
	s.expectNoDeploymentPod(metered())
	s.awaitAudit(func(p audit.Pair, notes string) bool {
		return p.State == core.Drained && !strings.Contains(notes, " hook")
	})
}

func (s *scene) applicationObject() *unstructured.Unstructured {
	o := s.rolloutObject(s.ns)
	o.SetKind("Application")
	o.SetNamespace(bed.ArgoNamespace)
	return o
}

func (s *scene) awaitHookJob(app *bed.App) {
	s.t.Helper()
	s.await(func() error {
		status, err := app.Status(s.ctx)
		if operation := status.OperationState; err == nil && (operation.Phase != "Running" || !strings.Contains(operation.Message, "batch/Job")) {
			err = fmt.Errorf("no sync waits for a hook: %+v", operation)
		}
		return err
	})
}

// The ignore rule is for a whole Argo CD, so this test needs one of its own.
func TestStatusLeadsASelfHealingAppToTheGuardAndTellsWhenThatFails(t *testing.T) {
	s := newOwnBed(t, bed.ArgoCD)
	putBack := s.removeIgnoreRule()
	awaitProtection := func(want string) {
		s.t.Helper()
		s.awaitAudit(func(p audit.Pair, _ string) bool { return fmt.Sprint(p.Protection, p.Protection.Missing) == want })
	}

	app := s.newApp(bed.AppSettings{Source: bed.Native, SelfHeal: true})
	d, r := bed.Deployment{Replicas: 2, Annotations: drainAnnotation(pair.OnSuccess)}, bed.Rollout{Replicas: 2}
	s.release(app, d.YAML(), r.YAML())
	manager := "Application argocd/" + s.ns
	if next := s.awaitNext(core.Doubled); next != manager+" would undo a drain; set the Deployment's replicas to 0 in git, or install the guard" {
		t.Fatalf("the advice is %q", next)
	}
	awaitProtection("nothing [guard]")
	s.expect(s.standdown("drain", web), 0, "scaled from 2 to 0")
	s.awaitCount(web, 2)

	guard, err := s.StartGuard(s.ctx, "")
	s.must(err)
	s.awaitNext(core.Drained)
	awaitProtection("guard [ignore-rule]")
	putBack()
	awaitProtection("guard []")
	s.expect(s.standdown("status"), 0, "Application/"+s.ns+"   guard")
	s.expect(s.run("", s.Standdown, "status"), 0, "No pairs found in namespace default. The guard is in force.")

	guard.Kill()
	s.awaitNote("The guard is installed, but not in force.")
}
