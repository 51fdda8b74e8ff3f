package transform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/standdown/standdown/internal/sample"
	"github.com/standdown/standdown/transform"
)

// jobs spells each hook Job as its namespace and arguments.
func jobs(t *testing.T, manifests []byte) []string {
	t.Helper()
	var all []string
	for _, job := range sample.Read(t, manifests).OfKind("Job") {
		if strings.HasPrefix(job.GetName(), "standdown-") {
			all = append(all, job.GetNamespace()+sample.Field(job, "spec", "template", "spec", "containers", "args"))
		}
	}
	return all
}

func TestOneSetOfHooksForEachNamespace(t *testing.T) {
	options := transform.Options{HookImage: sample.Image, HookTimeout: 90 * time.Second, Namespace: "home"}
	got := jobs(t, render(t, request(options,
		sample.Pair("web"),
		sample.Deployment("api", annotated("argocd.argoproj.io/sync-options: Replace=true")), sample.Rollout("api", "namespace: home"),
		sample.Deployment("web", "namespace: other"), sample.Rollout("web", "namespace: other"),
		sample.Deployment("web", "namespace: unmanaged"), sample.With(undrained, "name: web", "name: web\n  namespace: unmanaged"),
	)).Manifests)
	want := []string{
		"[hook presync --mark=api -- api web]", "[hook postsync --timeout=1m30s -- api web]",
		"other[hook presync -- web]", "other[hook postsync --timeout=1m30s -- web]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPostSyncIsAddedOnlyWhereNothingElseWouldDrain(t *testing.T) {
	alone := sample.Deployment("web", annotated("standdown/drain: progressively"))
	const smoke = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: smoke, annotations: {argocd.argoproj.io/hook: PostSync}}\n"
	for _, c := range []struct {
		name    string
		options transform.Options
		in      []string
		jobs    int
	}{
		{name: "strip", in: []string{web, webRollout}, jobs: 1},
		{name: "always", options: transform.Options{Hooks: "always"}, in: []string{web, webRollout}, jobs: 2},
		{name: "the app has one", in: []string{web, webRollout, smoke}, jobs: 2},
		{name: "mark", options: transform.Options{Mode: "mark"}, in: []string{web, webRollout}, jobs: 2},
		{name: "standdown alone", in: []string{alone, undrained}, jobs: 2},
		{name: "standdown after Argo Rollouts", in: []string{alone, webRollout}, jobs: 1},
		{name: "take-over", options: transform.Options{TakeOver: true}, in: []string{web, webRollout}, jobs: 1},
		{name: "take-over of standdown alone", options: transform.Options{TakeOver: true}, in: []string{alone, undrained}, jobs: 1},
		{name: "the Rollout at 0", options: transform.Options{Hooks: "always"}, in: []string{web, atZero}},
		{name: "a marked pair whose Rollout is at 0", in: []string{sample.Deployment("web", annotated("standdown/mode: mark")), atZero, sample.Pair("api")}, jobs: 1},
	} {
		c.options.HookImage = sample.Image
		if got := jobs(t, render(t, request(c.options, c.in...)).Manifests); len(got) != c.jobs {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestAUsersObjectWithTheHooksLabelStays(t *testing.T) {
	const asHook = ", annotations: {argocd.argoproj.io/hook: PreSync}"
	for _, c := range []struct{ apiVersion, kind, name, more string }{
		{"networking.k8s.io/v1", "NetworkPolicy", "standdown-0123456789", asHook},
		{"example.com/v1", "Job", "standdown-0123456789", asHook},
		{"batch/v1", "Job", "standdown-smoke", asHook},
		{"v1", "ServiceAccount", "standdown-0123456789", ""},
		{"rbac.authorization.k8s.io/v1", "Role", "reader", ""},
	} {
		own := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, %s%s}\nrules: [{resourceNames: [other]}]\n", c.apiVersion, c.kind, c.name, hookLabel, c.more)
		for _, options := range []transform.Options{withHooks, {}} {
			if out := render(t, request(options, web, webRollout, own)).Manifests; !strings.Contains(string(out), own) {
				t.Errorf("%+v is not in:\n%s", c, out)
			}
		}
	}
}

func TestPostSyncIsLeftOutWhereItWouldDelayTheSync(t *testing.T) {
	hook := func(annotations string) string {
		return "apiVersion: batch/v1\nkind: Job\nmetadata: {name: smoke, " + annotated(annotations) + "}\n"
	}
	const endless = "canary: {steps: [{pause: {}}]}"
	for _, c := range []struct {
		strategy, hooks, other string
		jobs                   int
	}{
		{strategy: "canary: {steps: [{setWeight: 5}, {pause: {duration: 4m}}, {pause: {duration: '30'}}, {pause: {duration: 30}}]}", jobs: 2},
		{strategy: "canary: {steps: [{pause: {duration: 4m}}, {pause: {duration: 61}}]}", jobs: 1},
		{strategy: endless, jobs: 1},
		{strategy: "canary: {steps: [{analysis: {}}]}", jobs: 1},
		{strategy: "canary: {steps: [{experiment: {}}]}", jobs: 1},
		{strategy: "canary: {analysis: {}}", jobs: 1},
		{strategy: "canary: {}\n  paused: true", jobs: 1},
		{strategy: "blueGreen: {autoPromotionSeconds: 300}", jobs: 2},
		{strategy: "blueGreen: {autoPromotionSeconds: 301}", jobs: 1},
		{strategy: "blueGreen: {autoPromotionEnabled: no}", jobs: 1},
		{strategy: "blueGreen: {postPromotionAnalysis: {}}", jobs: 1},
		{strategy: "canary: {}", other: sample.With(sample.Rollout("other"), "canary: {}", endless), jobs: 1},
		{strategy: endless, other: hook("argocd.argoproj.io/hook: 'PreSync, PostSync'"), jobs: 2},
		{strategy: endless, other: hook("helm.sh/hook: post-upgrade"), jobs: 2},
		{strategy: endless, other: hook("helm.sh/hook: post-upgrade, argocd.argoproj.io/hook: PreSync"), jobs: 1},
		{strategy: endless, hooks: "always", jobs: 2},
		{strategy: "canary: {}", hooks: "presync", jobs: 1},
		{strategy: "canary: {}", hooks: "never", jobs: 0},
	} {
		r := request(transform.Options{HookImage: sample.Image, Hooks: c.hooks, Mode: "mark"}, web, sample.With(webRollout, "canary: {}", c.strategy), c.other)
		if got := jobs(t, render(t, r).Manifests); len(got) != c.jobs {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestPluginDoesNotStripWithoutHooksUnlessTold(t *testing.T) {
	for _, c := range []struct {
		options transform.Options
		rollout string
		refused bool
	}{
		{transform.Options{}, webRollout, true},
		{transform.Options{}, undrained, false},
		{transform.Options{Hooks: "never"}, webRollout, false},
		{transform.Options{Mode: "mark"}, webRollout, false},
	} {
		r := request(c.options, web, c.rollout)
		r.Plugin = true
		if _, err := transform.Render(r); strings.Contains(fmt.Sprint(err), "STANDDOWN_HOOK_IMAGE") != c.refused || (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c.options, err)
		}
	}
}

func TestHooksOfARenamedDeploymentAreReplacedOrRefused(t *testing.T) {
	once := render(t, request(withHooks, web, webRollout)).Manifests
	renamed := strings.ReplaceAll(string(once), "name: web", "name: eu-web")
	var items []string
	for _, o := range sample.Read(t, []byte(renamed)) {
		item, err := o.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, string(item))
	}
	for _, in := range []string{renamed, `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(items, ",") + "]}"} {
		want := []string{"[hook presync -- eu-web]"}
		out := render(t, request(withHooks, in)).Manifests
		if got := jobs(t, out); !slices.Equal(got, want) || len(sample.Read(t, out)) != len(items) {
			t.Errorf("got %q among %v", got, sample.Read(t, out).Names())
		}
		if _, err := transform.Check(request(transform.Options{}, in)); !strings.Contains(fmt.Sprint(err), "for Deployment web, which was renamed") {
			t.Errorf("check: got %v", err)
		}
	}
}
