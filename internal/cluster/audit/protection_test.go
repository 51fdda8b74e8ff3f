package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/pair"
)

func TestWhatProtectsAPairAndWhatTheNotesSay(t *testing.T) {
	const (
		noRule  = "shop/web: The ignore rule is missing"
		noHooks = "Application argocd/store no longer needs its hooks"
	)
	type with = []change
	drained := counts(0, 5)
	waiting := func(w *world) {
		if err := yaml.Unmarshal([]byte(`{phase: Running, startedAt: "2026-01-01T11:55:00Z",
			syncResult: {resources: [{kind: Job, namespace: shop, name: standdown-1, hookType: PreSync, hookPhase: Running}]}}`), &w.ArgoCD.Applications["store"][0].Status.OperationState); err != nil {
			t.Fatal(err)
		}
	}
	for name, c := range map[string]struct {
		changes with
		// cell is followed by what is missing.
		cell  string
		notes []string
	}{
		"nothing":             {nil, "nothing [guard]", []string{"shop/web: Nothing protects"}},
		"the guard":           {with{withGuard, synced(""), withIgnoreRule}, "guard []", nil},
		"the guard, no rule":  {with{withGuard, synced("")}, "guard [ignore-rule]", []string{noRule}},
		"the guard, for Helm": {with{withGuard, annotated("meta.helm.sh/release-name", "store")}, "guard []", nil},
		"the guard, not in force": {with{withController, func(w *world) { w.guard.Detail = "Open its port." }},
			"controller [guard]", []string{"shop/web: The guard is installed, but not in force. Open its port."}},
		"a controller that has died": {with{func(w *world) { w.controller.Detail = "Look." }}, "nothing [controller]", []string{"shop/web: The controller is installed, but not running. Look."}},
		"a pair that nobody drains":  {with{withGuard, annotated(pair.AnnotationDrain, pair.Never)}, "guard []", nil},

		"the guard unread":       {with{func(w *world) { w.guard = Protector{Detail: "No."} }}, "unknown []", []string{"shop/web: The guard may or may not be in force. No."}},
		"the Application unread": {with{synced(""), stripped(5), applicationUnread}, "unknown []", []string{"shop/web: The Application could not be read"}},
		"argocd-cm unread": {with{withGuard, synced(""), func(w *world) {
			w.ArgoCD.Settings = map[string]gitops.Settings{"argocd": {Unread: errors.New("forbidden")}}
		}},
			"guard []", []string{"shop/web: Whether the ignore rule is installed is unknown: forbidden."}},

		"hooks, still needed":                 {with{synced(plugin), stripped(5)}, "hooks []", nil},
		"hooks, done":                         {with{synced(plugin), stripped(5), drained}, "hooks []", []string{noHooks}},
		"hooks, done as far as selected":      {with{synced(plugin), stripped(5), drained, func(w *world) { w.Selected = true }}, "hooks []", nil},
		"hooks beside the guard":              {with{synced(plugin), stripped(5), withGuard}, "guard,hooks []", []string{noHooks}},
		"hooks that drain a marked pair":      {with{synced(plugin), marked, drained}, "hooks [ignore-rule]", []string{noRule}},
		"hooks beside the controller":         {with{synced(plugin), marked, drained, withIgnoreRule, withController}, "controller,hooks []", []string{noHooks}},
		"hooks alone, under the guard's rule": {with{synced(plugin), marked, withIgnoreRule}, "hooks []", []string{"shop/web: The ignore rule hides drained counts"}},
		"a hook that cannot start": {with{synced(plugin), stripped(5), waiting}, "hooks []",
			[]string{"Application argocd/store waits for the hook Job shop/standdown-1, and applies no commit meanwhile. If its pod cannot start, end the sync with `argocd app terminate-op argocd/store`."}},

		"git wants more": {with{synced(plugin), stripped(8), counts(5, 1)}, "hooks []",
			[]string{"shop/web: Git wants 8 pods, but the Deployment stays at 5, because the render leaves its count out; while it still serves, run `kubectl scale deployment web --replicas=8 -n shop`."}},
		"git wants more, and so does an HPA": {with{synced(plugin), stripped(8), counts(5, 1), autoscaled(core.Autoscaler{Kind: core.KindHPA}, "Deployment")}, "hooks []", nil},
	} {
		a := newWorld(t, c.changes...).audit()
		p := a.Pairs[0].Protection
		if got := fmt.Sprint(p, p.Missing); got != c.cell || !slices.EqualFunc(a.Notes, c.notes, strings.HasPrefix) {
			t.Errorf("%s:\ngot  %s %q\nwant %s %q", name, got, a.Notes, c.cell, c.notes)
		}
	}
}

func TestANoteIsSaidOnceForAFleet(t *testing.T) {
	w := newWorld(t)
	w.Snapshots = slices.Repeat(w.Snapshots, 5)
	if a := w.audit(); len(a.Notes) != 1 || !strings.HasPrefix(a.Notes[0], "shop/web, shop/web, shop/web and 2 more: ") || a.Surplus.Pods != 25 {
		t.Fatalf("got %q, %+v", a.Notes, a.Surplus)
	}
}

func TestARowNamesTheManagerAndMarksAnIdlePair(t *testing.T) {
	p := newWorld(t, synced(""), counts(0, 0), withGuard).audit().Pairs[0]
	if got, want := strings.Join(Layout{}.Row(p, now)[:9], " "), "web 0/0 0/0 0 - Drained,Idle - Application/store guard"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}
