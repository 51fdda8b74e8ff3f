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
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// ignoreScope is needed on the shared bed, where other stories' guards leave every other pair out of their scope.
const ignoreScope = "--ignore-scope"

// awaitAudit waits until check accepts what `status` says. A pair that it does not list is Unpaired.
func awaitAudit(s *scene.Scene, check func(p audit.Pair, notes string) bool, args ...string) (p audit.Pair, notes string) {
	s.T.Helper()
	s.Await(func() error {
		r := s.Standdown(append([]string{"status", "--output=json", ignoreScope}, args...)...)
		s.Expect(r, 0)
		var a audit.Audit
		s.Must(json.Unmarshal([]byte(r.Stdout), &a))
		p, notes = append(a.Pairs, audit.Pair{State: core.Unpaired})[0], strings.Join(a.Notes, "\n")
		if !check(p, notes) {
			return fmt.Errorf("status says %s", r.Stdout)
		}
		return nil
	})
	return p, notes
}

// awaitNext waits until `status` shows "web" in a state, and returns its advice.
func awaitNext(s *scene.Scene, state core.Reason, args ...string) string {
	s.T.Helper()
	p, _ := awaitAudit(s, func(p audit.Pair, _ string) bool { return p.State == state }, args...)
	return p.Next
}

// awaitNote waits until `status` has a note with this text, and returns that note.
func awaitNote(s *scene.Scene, text string) string {
	s.T.Helper()
	_, notes := awaitAudit(s, func(_ audit.Pair, notes string) bool { return strings.Contains(notes, text) })
	lines := strings.Split(notes, "\n")
	return lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) })]
}

var suggested = regexp.MustCompile("`([^`]+)`")

// paste runs the first command in a text as a user would: in a shell, and in no particular namespace.
func paste(s *scene.Scene, text string) {
	s.T.Helper()
	command := suggested.FindStringSubmatch(text)
	if command == nil {
		s.T.Fatalf("there is no command in %q", text)
	}
	kubectl, err := tools.Kubectl.Path()
	s.Must(err)
	s.Expect(s.Run("", "sh", "-c", `PATH="$0:$PATH"; `+command[1], filepath.Dir(kubectl)), 0)
}

// beside makes "web" a Deployment of 2 beside a Healthy Rollout, which Argo Rollouts does not drain.
func beside(s *scene.Scene, rollout int, annotations map[string]string) {
	s.T.Helper()
	s.Apply(bed.Deployment{Replicas: 2, Annotations: annotations}.YAML(), bed.Rollout{Replicas: rollout}.YAML())
	s.AwaitPods(2, rollout)
	s.AwaitAvailable(2)
	s.AwaitPhase(web, "Healthy")
}

func TestStatusAdviceEndsTheStateWhenPasted(t *testing.T) {
	t.Parallel()
	managed := drainAnnotation(pair.OnSuccess)
	for name, c := range map[string]struct {
		arrange func(*scene.Scene)
		// states are those that the pair goes through, with one command between each and the next.
		states []core.Reason
	}{
		"nobody drains it": {func(s *scene.Scene) { beside(s, 2, nil) }, []core.Reason{core.Unmanaged, core.Doubled, core.Drained}},
		"too small":        {func(s *scene.Scene) { beside(s, 1, managed) }, []core.Reason{core.RolloutTooSmall, core.Doubled}},
		"held by a person": {func(s *scene.Scene) {
			beside(s, 2, managed)
			s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=incident")
		}, []core.Reason{core.Held, core.Doubled}},
		"half moved": {func(s *scene.Scene) {
			beside(s, 0, managed)
			s.Expect(s.Standdown("handover", web, "--partition=1"), 0)
		}, []core.Reason{core.Held, core.Drained}},
		"a paused canary": {func(s *scene.Scene) {
			s.DoubledPair(bed.PausedCanary)
			s.Apply(bed.Deployment{Replicas: 5, Tag: "3"}.YAML())
			s.AwaitPhase(web, "Paused")
			s.AwaitPods(5, 5)
		}, []core.Reason{core.RolloutNotHealthy, core.Drained}},
		"another writer": {func(s *scene.Scene) {
			beside(s, 2, managed)
			controller := s.StartController()
			for range 3 {
				s.AwaitCount(web, 0)
				s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)
				// A write through /scale would be taken for a person's, which stands.
				s.Kubectl("", "patch", "deployment", web, "--field-manager=night-shift", `--patch={"spec": {"replicas": 2}}`)
			}
			s.AwaitCondition(web, pair.ConditionDrainBlocked, core.Contested)
			controller.Kill()
		}, []core.Reason{core.Contested, core.Drained}},
		"a refused write": {func(s *scene.Scene) {
			beside(s, 2, managed)
			lift := s.Refuse("deployments/scale")
			s.Expect(s.Standdown("drain", web, s.Account(anything)), 1, "WriteRefused")
			lift()
		}, []core.Reason{core.WriteRefused, core.Drained}},
		"an orphan": {func(s *scene.Scene) {
			beside(s, 2, managed)
			s.Expect(s.Standdown("drain", web), 0)
			s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
		}, []core.Reason{core.Orphaned, core.Unpaired}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			c.arrange(s)
			next := awaitNext(s, c.states[0])
			for _, state := range c.states[1:] {
				paste(s, next)
				next = awaitNext(s, state)
			}
		})
	}
}

func TestStatusAdviceEndsTheStateWhenFollowed(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 2}.YAML())
	s.Play(scene.Script{ScaleDown: pair.Progressively})
	s.Contains(awaitNext(s, core.RolloutEmpty), "give it the Deployment's count")
	two := scene.Script{Replicas: 2, Available: 2, ScaleDown: pair.Progressively}
	s.Play(two)
	awaitNext(s, core.Doubled)

	s.Play(scene.Script{Replicas: 2, Available: 1, Phase: "Degraded", ScaleDown: pair.Progressively})
	s.Contains(awaitNext(s, core.RolloutNotHealthy), "fix or revert the release of Rollout web")
	s.Play(two)
	s.Apply(bed.Deployment{Replicas: 2, Tag: "2"}.YAML())
	s.Contains(awaitNext(s, core.StatusStale), "check that Argo Rollouts is running")
	s.Play(two)

	as := s.Account(`[{apiGroups: [apps, argoproj.io], resources: ["*"], verbs: [list]}]`)
	s.Contains(awaitNext(s, core.Unreadable, as), "list HorizontalPodAutoscalers and ScaledObjects in the namespace "+s.NS)
	awaitNext(s, core.Doubled, s.Account(readOnly))
}

// syncAsAdvised does what `argocd app sync` does, which needs a server that the bed does not run.
func syncAsAdvised(s *scene.Scene, app *bed.App, advice string) {
	s.T.Helper()
	s.Contains(advice, "sync again: run `argocd app sync argocd/"+app.Name+"`")
	_, err := app.Sync(s.Ctx)
	s.Must(err)
}

func TestStatusSaysToSyncAgainAfterARevertOnRevisionOne(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin()})
	s.TakeOver(app, five, progressive)
	s.Release(app, bed.Services(), five.YAML())
	s.AwaitPods(0, 0)
	syncAsAdvised(s, app, awaitNext(s, core.Orphaned))
	s.AwaitPods(5, 0)
	awaitNext(s, core.Unpaired)
}

func TestStatusSaysThatNothingServesWhenACommitMovesThePodsBackOnRevisionOne(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin()})
	s.TakeOver(app, five, progressive)
	six := bed.Deployment{Replicas: 6}
	s.Release(app, bed.Services(), six.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}.YAML())
	s.AwaitPods(0, 0)
	p, _ := awaitAudit(s, func(p audit.Pair, _ string) bool { return p.Idle })
	s.Contains(p.Next, "nothing serves, though git wants 6 pods", "set scaleDown: never on Rollout web")

	s.Release(app, bed.Services(), six.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Never}.YAML())
	s.AwaitPhase(web, "Healthy")
	// Argo Rollouts may have drained it once more, between the two applies.
	p, _ = awaitAudit(s, func(audit.Pair, string) bool { return true })
	if p.Idle {
		syncAsAdvised(s, app, p.Next)
	}
	s.AwaitPods(6, 0)
}

func TestStatusSaysHowToReachGitsCountWhileATakeOverIsBlocked(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("take-over=true", "hooks=presync")})
	manifests := []string{bed.Services(), bed.Rollout{Replicas: 1, ScaleDown: pair.Progressively}.YAML(), bed.Deployment{Replicas: 8}.YAML()}
	s.Release(app, manifests...)
	s.AwaitPods(5, 1)
	s.Contains(awaitNext(s, core.RolloutTooSmall), "set replicas: 5 on Rollout web in git")
	paste(s, awaitNote(s, "Git wants 8 pods, but the Deployment stays at 5"))
	s.AwaitPods(8, 1)
	awaitAudit(s, func(_ audit.Pair, notes string) bool { return !strings.Contains(notes, "Git wants") })

	s.Kubectl("", "delete", "deployment", web)
	s.Release(app, manifests...)
	paste(s, awaitNote(s, "Git wants 8 pods, but the Deployment stays at 1"))
	s.AwaitPods(8, 1)
}

func TestStatusGivesTheWayOutOfAHookThatCannotStartAndSaysThatItIsNotNeeded(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin()})
	s.TakeOver(app, five, progressive)
	awaitNote(s, "Application argocd/"+s.NS+" no longer needs its hooks")
	awaitAudit(s, func(p audit.Pair, _ string) bool { return slices.Contains(p.Protection.By, "hooks") })
	stranger, _ := awaitAudit(s, func(audit.Pair, string) bool { return true }, s.Account(readOnly))
	if stranger.Protection.String() != "unknown" || stranger.ManagedBy.Name != s.NS {
		t.Fatalf("a user who may not read the Application is told %+v", stranger)
	}

	metered := s.Meter(s.NS)
	s.Must(app.Commit(s.Ctx, bed.Files(bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), progressive.YAML())))
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin("hook-image=registry.example.com/standdown:" + bed.BrokenTag), SelfHeal: true}))
	awaitHookJob(s, app)
	awaitAudit(s, func(_ audit.Pair, notes string) bool {
		// A sync is worth a note only after a while.
		started := time.Now().Add(-2 * time.Minute).UTC().Format(time.RFC3339)
		s.Must(s.Client.Patch(s.Ctx, applicationObject(s), scene.MergePatch(`{"status": {"operationState": {"startedAt": %q}}}`, started)))
		return strings.Contains(notes, "end the sync with `argocd app terminate-op argocd/"+s.NS+"`")
	})
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin("hooks=never"), SelfHeal: true}))
	s.Must(app.Terminate(s.Ctx))
	s.AwaitRevision(2)
	s.Must(app.AwaitGreen(s.Ctx))
	s.ExpectNoDeploymentPod(metered())
	awaitAudit(s, func(p audit.Pair, notes string) bool {
		return p.State == core.Drained && !strings.Contains(notes, " hook")
	})
}

func applicationObject(s *scene.Scene) *unstructured.Unstructured {
	o := s.RolloutObject(s.NS)
	o.SetKind("Application")
	o.SetNamespace(bed.ArgoNamespace)
	return o
}

func awaitHookJob(s *scene.Scene, app *bed.App) {
	s.T.Helper()
	s.Await(func() error {
		status, err := app.Status(s.Ctx)
		if operation := status.OperationState; err == nil && (operation.Phase != "Running" || !strings.Contains(operation.Message, "batch/Job")) {
			err = fmt.Errorf("no sync waits for a hook: %+v", operation)
		}
		return err
	})
}

// The ignore rule is for a whole Argo CD, so this test needs one of its own.
func TestStatusLeadsASelfHealingAppToTheGuardAndTellsWhenThatFails(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.ArgoCD)
	putBack := s.RemoveIgnoreRule()
	awaitProtection := func(want string) {
		s.T.Helper()
		awaitAudit(s, func(p audit.Pair, _ string) bool { return fmt.Sprint(p.Protection, p.Protection.Missing) == want })
	}

	app := s.NewApp(bed.AppSettings{Source: bed.Native, SelfHeal: true})
	d, r := bed.Deployment{Replicas: 2, Annotations: drainAnnotation(pair.OnSuccess)}, bed.Rollout{Replicas: 2}
	s.Release(app, d.YAML(), r.YAML())
	manager := "Application argocd/" + s.NS
	if next := awaitNext(s, core.Doubled); next != manager+" would undo a drain; set the Deployment's replicas to 0 in git, or install the guard" {
		t.Fatalf("the advice is %q", next)
	}
	awaitProtection("nothing [guard]")
	s.Expect(s.Standdown("drain", web), 0, "scaled from 2 to 0")
	s.AwaitCount(web, 2)

	guard, err := s.StartGuard(s.Ctx, "")
	s.Must(err)
	awaitNext(s, core.Drained)
	awaitProtection("guard [ignore-rule]")
	putBack()
	awaitProtection("guard []")
	s.Expect(s.Standdown("status"), 0, "Application/"+s.NS+"   guard")
	s.Expect(s.Run("", s.Bed.Standdown, "status"), 0, "No pairs found in namespace default. The guard is in force.")

	guard.Kill()
	awaitNote(s, "The guard is installed, but not in force.")
}
