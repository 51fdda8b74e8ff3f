package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

func inMode(mode scope.Mode, install Install) change {
	return func(w *world) {
		install.Home = "standdown"
		w.guard = Protector{Active: gitops.Yes, Mode: mode, Install: install}
		w.controller = w.guard
	}
}

func withCondition(kind string, reason core.Reason, message string) change {
	return func(w *world) {
		c := appsv1.DeploymentCondition{Type: appsv1.DeploymentConditionType(kind), Status: corev1.ConditionTrue, Reason: string(reason), Message: message}
		w.d.Status.Conditions = append(w.d.Status.Conditions, c)
	}
}

func recorded(record core.Standby) change {
	record.Format = 3
	text, _ := json.Marshal(record)
	return withCondition(pair.ConditionStandby, core.Drained, string(text))
}

func TestStatusCreditsAModeOnlyWithWhatItDoes(t *testing.T) {
	const label = "to enforce, run `kubectl label namespace shop --overwrite standdown/mode=enforce`"
	type with = []change
	observe := inMode(scope.Observe, Install{})
	leftOut := func(w *world) { w.leftOutBy = Install{Home: "standdown"} }
	for name, c := range map[string]struct {
		changes with
		// row has the state, what protects the pair, the mode, what enforce would do, and the pods that it would free.
		row, next string
	}{
		"enforce":             {with{withGuard, counts(0, 5)}, "Drained guard enforce [] 0", ""},
		"observe":             {with{observe}, "Doubled nothing observe [drain:5 hold-back keep:5] 5", label},
		"protect":             {with{inMode(scope.Protect, Install{})}, "Doubled guard protect [drain:5 hold-back] 5", label},
		"paused":              {with{inMode(scope.Observe, Install{Pause: scope.Paused})}, "Doubled nothing paused [drain:5 hold-back keep:5] 5", "run `standdown resume -n standdown`"},
		"a dry run":           {with{inMode(scope.Observe, Install{DryRun: true})}, "Doubled nothing observe [drain:5 hold-back keep:5] 5", "to enforce, take --dry-run off the controller"},
		"a label is not read": {with{inMode(scope.Observe, Install{IgnoresModeLabel: true})}, "Doubled nothing observe [drain:5 hold-back keep:5] 5", "to enforce, give the controller --mode=enforce"},
		"observe, drained":    {with{observe, counts(0, 5)}, "Drained nothing observe [hold-back keep:5] 0", ""},
		"observe, too small":  {with{observe, counts(5, 1)}, "RolloutTooSmall nothing observe [keep:5] 0", "set replicas: 5 on Rollout web in git"},
		"observe, opted out":  {with{observe, annotated(pair.AnnotationDrain, pair.Never)}, "Unmanaged nothing observe [keep:5] 0", ""},
		"out of scope":        {with{leftOut}, "OutOfScope nothing outside [] 0", "add it to the scope of the install in the namespace standdown, or set the Deployment's replicas to 0 in git"},
		"an orphan out of scope": {with{leftOut, counts(0, 0), noRollout, setBy(pair.RestoreFieldManager)}, "Orphaned nothing outside [] 0",
			"sync again: run `argocd app sync argocd/store`"},
	} {
		w := newWorld(t, append(with{synced(selfHeal)}, c.changes...)...)
		if w.guard.enforces() {
			withIgnoreRule(w)
		}
		a := w.audit()
		p := a.Pairs[0]
		row := fmt.Sprintf("%s %s %s %s %d", p.State, p.Protection, mode(p), p.Would.actions(), a.WouldFree.Pods)
		if row != c.row || p.Next != c.next {
			t.Errorf("%s:\ngot  %s %q\nwant %s %q", name, row, p.Next, c.row, c.next)
		}
	}
}

func TestWhatAPairStillNeedsIsSaidAndIsItsNextStep(t *testing.T) {
	type with = []change
	hpa, keda := core.Autoscaler{Kind: core.KindHPA}, core.Autoscaler{Kind: core.KindScaledObject}
	selecting := func(selector map[string]string) change {
		return func(w *world) {
			w.d.Spec.Template.Labels = map[string]string{"app": "web"}
			w.r.Spec.Strategy = []byte(`{"canary": {"stableMetadata": {"labels": {"role": "stable"}}}}`)
			w.Neighbours.Services = map[string][]report.Service{"shop": {{Name: "front", Selector: selector}}}
		}
	}
	rule := func(managers string) change {
		return func(w *world) {
			data := map[string]string{"resource.customizations.ignoreDifferences.apps_Deployment": "managedFieldsManagers: " + managers}
			w.ArgoCD.Settings = map[string]gitops.Settings{"argocd": gitops.ParseSettings(data)}
		}
	}
	twice := func(w *world) {
		w.d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Env: []corev1.EnvVar{{Name: "MODE"}, {Name: "MODE"}}}}
	}
	for name, c := range map[string]struct {
		changes    with
		state      core.Reason
		note, next string
	}{
		"an HPA":              {with{autoscaled(hpa, "Deployment")}, core.Drained, "nothing autoscales the Rollout", "point the scaleTargetRef of HorizontalPodAutoscaler web"},
		"KEDA, and its HPA":   {with{autoscaled(hpa, "Deployment"), autoscaled(keda, "Deployment")}, core.Drained, "would wake", "point the scaleTargetRef of ScaledObject web"},
		"an HPA on each side": {with{autoscaled(hpa, "Deployment"), autoscaled(hpa, "Rollout")}, core.Drained, "runs neither", "remove the HorizontalPodAutoscaler web that targets the Deployment"},
		"the Rollout's HPA":   {with{autoscaled(hpa, "Rollout")}, core.Drained, "", ""},
		"a VPA": {with{func(w *world) {
			w.Neighbours.VPAs = map[types.NamespacedName]string{{Namespace: "shop", Name: "web"}: "size"}
		}},
			core.Drained, "does not size", "point the targetRef of VerticalPodAutoscaler size"},
		"a Service":             {with{selecting(map[string]string{"app": "web", "role": "stable", pair.LabelPodHash: "1"})}, core.Drained, "selects the label role", "take role out of the selector of Service front"},
		"another app's Service": {with{selecting(map[string]string{"app": "db", "role": "stable"})}, core.Drained, "", ""},
		"a variable twice":      {with{synced(""), withIgnoreRule, twice}, core.Drained, "container app has the variable MODE twice", "jsonPointers: [/spec/replicas]"},
		"and its own rule":      {with{synced("ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"), twice}, core.Drained, "", ""},
		"too wide a rule":       {with{synced(""), rule("[standdown, rollouts-controller]")}, core.Drained, "still names rollouts-controller", ""},
		"revision 1":            {with{synced(""), withIgnoreRule, firstRevision}, core.Drained, "", ""},
		"a veto":                {with{annotated(pair.AnnotationRestore, pair.Never)}, core.Drained, "not restored, because it has standdown/restore: never", ""},

		"kept":             {with{counts(0, 0), withCondition(pair.ConditionPodsKept, core.PodsKept, "")}, core.PodsKept, "", "--field-manager=on-call standdown/restore=never"},
		"handed over":      {with{counts(5, 0), noRollout, withCondition(pair.ConditionPodsKept, core.PodsHandedOver, "")}, core.PodsHandedOver, "", "`kubectl describe deployment web -n shop`"},
		"restoring":        {with{noRollout, recorded(core.Standby{Phase: core.Leaving, Replicas: 5})}, core.Restoring, "", "`standdown handback web -n shop`"},
		"restored, no pod": {with{counts(5, 0), noRollout, setBy(pair.RestoreFieldManager), func(w *world) { w.d.Status.AvailableReplicas = 0 }}, core.Restored, "", "fix the release"},
		"a policy":         {with{counts(5, 5), withCondition(pair.ConditionDrainBlocked, core.PolicyRefuses, "'two-replicas' denied it; exempt it")}, core.PolicyRefuses, "", "two-replicas"},
		"scaled by hand": {with{counts(5, 5), setBy("kubectl"), func(w *world) { w.d.ManagedFields[0].Subresource = "scale" },
			recorded(core.Standby{Phase: core.Covered, ByHand: core.ByHand{Replicas: 5, Until: now.Add(time.Minute)}})},
			core.ScaledByHand, "", "until 2026-01-01T12:01:00Z; `standdown drain web -n shop` ends that early, and `standdown hold web -n shop` makes it last"},
	} {
		a := newWorld(t, append(with{withGuard, counts(0, 5)}, c.changes...)...).audit()
		p, notes := a.Pairs[0], strings.Join(a.Notes, "\n")
		if p.State != c.state || !has(notes, c.note) || !has(p.Next, c.next) {
			t.Errorf("%s:\ngot  %s %q %q\nwant %s %q %q", name, p.State, notes, p.Next, c.state, c.note, c.next)
		}
	}
}

// has wants no text at all if the part is empty.
func has(text, part string) bool { return strings.Contains(text, part) && (text == "") == (part == "") }

func TestAContextThatDropsOutIsARowAndItsPairsAreNotCalledGone(t *testing.T) {
	var before, after Audit
	before.Add("eu", newWorld(t).audit())
	before.Add("us", newWorld(t).audit())
	after.Add("eu", newWorld(t).audit())
	after.Unreachable = []Unreachable{{Context: "us", Error: "refused"}}
	var rows []string
	for _, p := range Changes(before, after) {
		rows = append(rows, strings.Join(Layout{Contexts: true}.Row(p, now), " "))
	}
	if want := []string{"us - - - - - Unreachable - - - refused"}; !slices.Equal(rows, want) || before.Surplus.Pods != 10 {
		t.Fatalf("got %q and %+v", rows, before.Surplus)
	}
}
