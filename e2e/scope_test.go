package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

const heedScope = "--ignore-scope=false"

// drainedByUs is a Deployment that only standdown drains, so with plain Argo CD it always has its five pods.
func drainedByUs(tag string) bed.Deployment {
	return bed.Deployment{Replicas: 5, Tag: tag, Labels: map[string]string{"team": "shop"}, Annotations: drainAnnotation(pair.OnSuccess)}
}

// undraining takes no pod away by itself, not even in a release.
var undraining = bed.Rollout{Replicas: 5, Strategy: "{canary: {maxUnavailable: 0, maxSurge: 5}}"}

// reinstall stops a guard, applies its install again as self-heal would, and starts it with these flags.
func reinstall(s *scene.Scene, g *bed.Guard, args ...string) *bed.Guard {
	s.T.Helper()
	g.Signal(os.Interrupt)
	return s.StartOwnGuard(args...)
}

// onInstall runs a command for the scene's own guard.
func onInstall(s *scene.Scene, g *bed.Guard, args ...string) scene.Result {
	s.T.Helper()
	return s.Run("", s.Bed.Standdown, append(args, "--namespace="+g.Home)...)
}

func labelNamespace(s *scene.Scene, label string) {
	s.T.Helper()
	s.Kubectl("", "label", "namespace", s.NS, "--overwrite", label)
}

func awaitMode(s *scene.Scene, mode string) (audit.Pair, string) {
	s.T.Helper()
	return awaitAudit(s, func(p audit.Pair, _ string) bool { return p.Mode == mode }, heedScope)
}

// ownConditions lists the conditions of standdown's that "web" has.
func ownConditions(s *scene.Scene) (kinds []string) {
	for _, term := range pair.Conditions {
		if core.Condition(s.Deployment(web), term.Name) != nil {
			kinds = append(kinds, term.Name)
		}
	}
	return kinds
}

func awaitLetGo(s *scene.Scene) {
	s.T.Helper()
	s.Await(func() error {
		owner, left := ownership.Writer(s.Deployment(web)), ownConditions(s)
		if owner == pair.FieldManager || len(left) > 0 {
			return fmt.Errorf("the count belongs to %s, and these conditions are left: %v", owner, left)
		}
		return nil
	})
}

// ApplyOutOfSyncOnly is the hard case: a count that stays hidden from Argo CD is never applied again.
func TestScopeOrModeChangesAndNoReleaseOrRevertIsWorseThanPlainArgoCD(t *testing.T) {
	t.Parallel()
	restartWith := func(args ...string) func(*scene.Scene, *bed.Guard) {
		return func(s *scene.Scene, g *bed.Guard) {
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "NS", s.NS)
			}
			reinstall(s, g, args...)
		}
	}
	relabel := func(label string) func(*scene.Scene, *bed.Guard) {
		return func(s *scene.Scene, _ *bed.Guard) { labelNamespace(s, label) }
	}
	for name, c := range map[string]struct {
		flags  []string
		change func(*scene.Scene, *bed.Guard)
		mode   string
	}{
		"an excluded namespace": {nil, restartWith("--exclude-namespaces=NS"), "outside"},
		"a narrower selector":   {nil, restartWith("--selector=team=bank"), "outside"},
		"the namespace's label": {[]string{"--namespace-selector=tier=gold"}, relabel("tier-"), "outside"},
		"the install's mode":    {nil, restartWith("--mode=observe"), "observe"},
		"the namespace's mode":  {nil, relabel(pair.LabelMode + "=protect"), "protect"},
		"the Deployment's label": {[]string{"--selector=team=shop,!left"}, func(s *scene.Scene, _ *bed.Guard) {
			s.Kubectl("", "label", "deployment", web, "left=true")
		}, "outside"},
		"a pause and a self-heal": {nil, func(s *scene.Scene, g *bed.Guard) {
			s.Expect(onInstall(s, g, "pause"), 0, "paused")
			reinstall(s, g)
		}, "observe"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			labelNamespace(s, "tier=gold")
			g := s.StartOwnGuard(c.flags...)
			app := s.DrainedApp(bed.AppSettings{Source: bed.Native, SyncOptions: []string{outOfSyncOnly}}, drainedByUs("1"), undraining, 1)
			metered := s.Meter(s.NS)

			c.change(s, g)
			p, _ := awaitMode(s, c.mode)
			if protected := slices.Contains(p.Protection.By, "guard"); protected != (c.mode == "protect") {
				t.Fatalf("in the mode %s, status says %+v", c.mode, p.Protection)
			}
			if c.mode == "outside" {
				awaitLetGo(s)
				s.AwaitOutOfSync(app)
			}

			s.Ship(app, "2", drainedByUs(""), undraining)
			s.AwaitPods(5, 5)
			want := core.Doubled
			if c.mode == "outside" {
				want = core.OutOfScope
			}
			if awaitNext(s, want, heedScope) == "" {
				t.Fatal("status gives a doubled pair no next step")
			}

			s.Release(app, bed.Services(), drainedByUs("2").YAML())
			s.AwaitPods(5, 0)
			s.Must(app.AwaitGreen(s.Ctx))
			s.ExpectReady(metered(), 5)
		})
	}
}

func TestScopeAPausedGuardStillRestoresWhatItDrained(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard()
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native, SyncOptions: []string{outOfSyncOnly}}, drainedByUs("1"), undraining, 1)
	s.Expect(onInstall(s, g, "pause"), 0, "paused")
	traffic := s.StartTraffic()
	s.Release(app, bed.Services(), drainedByUs("1").YAML())
	s.AwaitPods(5, 0)
	traffic.ExpectNoFailure()
}

func TestScopeTheIgnoreRuleHidesNothingInAnAppThatNoGuardCovers(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Native, SyncOptions: []string{outOfSyncOnly}})
	s.TakeOver(app, five, progressive)
	s.AwaitOutOfSync(app)
	s.Release(app, bed.Services(), five.YAML())
	// Argo Rollouts may write its 0 once more before it goes, as it does with no rule. Argo CD then has to see that.
	s.Await(func() error {
		if *s.Deployment(web).Spec.Replicas == 5 {
			return nil
		}
		_, err := app.Sync(s.Ctx)
		return fmt.Errorf("the Deployment was at 0, and another sync gave: %w", err)
	})
	s.AwaitPods(5, 0)
}

func TestScopePauseStopsTheGuardAndTheControllerAndResumeStartsThem(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard()
	s.Apply(drainedByUs("1").YAML(), undraining.YAML())
	s.AwaitDrained()

	s.Expect(onInstall(s, g, "pause", "--dry-run"), 0, "paused (dry run)")
	awaitMode(s, "enforce")
	s.Expect(onInstall(s, g, "pause"), 0, g.Home+"/standdown", ": paused")
	// The command has waited, so the very next write passes.
	s.Apply(drainedByUs("1").YAML())
	s.ExpectCount(web, 5)
	s.AwaitCondition(web, pair.ConditionDrained, core.Doubled)
	s.AwaitMetrics(g.Controller, "standdown_paused 1", `standdown_mode{mode="observe"} 1`)
	s.Expect(onInstall(s, g, "pause"), 0, "nothing to change")
	s.AwaitPods(5, 5)

	next := awaitNext(s, core.Doubled)
	s.Expect(s.Standdown("status"), 0, "paused", "standdown is paused")
	paste(s, next)
	s.AwaitDrained()
	s.AwaitMetrics(g.Controller, "standdown_paused 0")
}

func TestScopePauseSaysWhyItCannot(t *testing.T) {
	s := scene.New(t)
	s.Expect(s.Standdown("pause"), 1, "no controller has a lease in the namespace "+s.NS, pair.LabelMode+"=observe")
	s.Expect(s.Run("", s.Bed.Standdown, "pause", "--dry-run", s.Account(readOnly)), 1, "list the leases", "--namespace")

	s.Apply(`{apiVersion: coordination.k8s.io/v1, kind: Lease,
metadata: {name: standdown, annotations: {standdown/namespace: ` + s.NS + `, standdown/selector: ""}},
spec: {holderIdentity: old, leaseDurationSeconds: 15, renewTime: "2100-01-01T00:00:00.000000Z"}}`)
	s.Expect(s.Standdown("pause"), 1, "is an older version", "to 0")
	s.Expect(s.Standdown("uninstall"), 1, "is an older version")
}

func TestScopeADryRunSaysWhatItWouldDoAndClaimsNothing(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard("--dry-run")
	s.Expect(s.Standdown("status"), 0, "No pairs found", "in the mode observe")
	s.Apply(drainedByUs("1").YAML(), undraining.YAML())
	s.AwaitPods(5, 5)
	s.AwaitPhase(web, "Healthy")
	s.Contains(s.AwaitEvent(corev1.EventTypeNormal, core.Observed), "enforce would scale it from 5 to 0")
	s.AwaitMetrics(g.Controller, `standdown_mode{mode="observe"} 1`)
	s.Contains(awaitNext(s, core.Doubled), "take --dry-run off")

	r := s.Standdown("status")
	s.Expect(r, 0, "nothing        observe   drain:5,hold-back,keep:5", "The mode enforce would free 5 pods, requesting 1250m CPU and 320Mi of memory.", "Last observed: ")
	s.ExpectCount(web, 5)
}

// The guard is installed as it is shipped, for every namespace, so this needs a cluster of its own.
func TestScopeOneNamespaceOfAClusterWideInstallInStages(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.Rollouts)
	everywhere := func(args ...string) scene.Result { return s.Run("", s.Bed.Standdown, args...) }
	s.Expect(everywhere("pause"), 1, "no controller has a lease in this cluster")
	_, err := s.StartGuard(s.Ctx, "", "--namespace="+s.NS, "--mode=observe")
	s.Must(err)
	other := scene.On(t, s.Bed)
	s.Must(s.CreateNamespace(s.Ctx, other.NS))
	for _, each := range []*scene.Scene{s, other} {
		each.Apply(drainedByUs("1").YAML(), undraining.YAML())
	}
	awaitNext(other, core.OutOfScope, heedScope)
	s.AwaitPods(5, 5)
	next := awaitNext(s, core.Doubled)
	s.Expect(everywhere("status", "-A"), 0, "Surplus: 10 pods", "would free 5 pods")

	paste(s, next)
	s.AwaitDrained()
	p, notes := awaitMode(s, "enforce")
	if p.Protection.String() != "guard" || p.Next != "" || notes != "" {
		t.Fatalf("status says %+v and %q", p, notes)
	}
	s.Expect(everywhere("uninstall"), 0, s.NS+"/web: the next apply", other.NS+"/web: it stays at 5", "standdown/standdown")
	s.ExpectSame("the conditions that are left", append(ownConditions(s), ownConditions(other)...), []string(nil))
	other.ExpectCount(web, 5)
}
