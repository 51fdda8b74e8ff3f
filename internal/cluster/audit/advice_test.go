package audit

import (
	"errors"
	"testing"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/pair"
)

func TestTheNextStep(t *testing.T) {
	const (
		drain     = "run `standdown drain web -n shop`"
		inGit     = "set the Deployment's replicas to 0 in git, or install the guard"
		undone    = "Application argocd/store would undo a drain; " + inGit
		syncAgain = "sync again: run `argocd app sync argocd/store`"
		respect   = "syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}"
	)
	type with = []change
	growing := autoscaled(core.Autoscaler{Kind: core.KindHPA, Active: true, Max: 20}, "Rollout")
	orphan := func(w *world) { counts(0, 0)(w); noRollout(w); setBy(pair.RolloutsFieldManager)(w) }
	unmanaged := func(w *world) { w.r.Spec.WorkloadRef.ScaleDown = "" }
	for name, c := range map[string]struct {
		changes with
		state   core.Reason
		next    string
	}{
		"drained":               {with{counts(0, 5), withGuard}, core.Drained, ""},
		"drained, unprotected":  {with{counts(0, 5)}, core.Drained, "install the guard"},
		"drained, with no rule": {with{counts(0, 5), withGuard, synced("")}, core.Drained, "add deploy/ignore-rule to Argo CD"},
		"doubled":               {nil, core.Doubled, drain},
		"doubled by Helm":       {with{annotated("meta.helm.sh/release-name", "store"), setBy("helm")}, core.Doubled, drain},
		"another context": {with{func(w *world) {
			w.Commands = paste.Commands{Program: "kubectl standdown", Flags: []string{"--context=eu"}}
		}},
			core.Doubled, "run `kubectl standdown drain web -n shop --context=eu`"},
		"synced by hand":           {with{synced("")}, core.Doubled, drain},
		"self-heal":                {with{synced(selfHeal)}, core.Doubled, undone},
		"self-heal, with the rule": {with{synced(selfHeal), withIgnoreRule}, core.Doubled, drain},
		"self-heal, guarded":       {with{synced(selfHeal), withGuard}, core.Doubled, drain},
		"self-heal, stripped":      {with{synced(selfHeal), stripped(5)}, core.Doubled, drain},
		"re-created at 1":          {with{synced(""), stripped(8), counts(1, 1)}, core.Doubled, "give the Rollout the 8 pods that git wants of the Deployment; then " + drain},
		"self-heal unknown": {with{synced(""), applicationUnread}, core.Doubled,
			inGit + "; if Application store does not put changes back by itself, `standdown drain web -n shop` will do until its next sync"},
		"Flux": {with{func(w *world) { w.d.Labels["kustomize.toolkit.fluxcd.io/name"] = "apps" }}, core.Doubled, "Kustomization apps would undo a drain; " + inGit},

		"paused":            {with{phase("Paused")}, core.RolloutNotHealthy, "run `standdown drain web --drain-when=serving -n shop`; or promote or abort Rollout web"},
		"paused, self-heal": {with{phase("Paused"), synced(selfHeal)}, core.RolloutNotHealthy, undone + "; or promote or abort Rollout web"},
		"degraded, and short of pods": {with{phase("Degraded"), func(w *world) { w.r.Status.AvailableReplicas = 4 }},
			core.RolloutNotHealthy, "fix or revert the release of Rollout web"},
		"starting": {with{phase("Progressing"), firstRevision}, core.RolloutNotHealthy, "it can drain once the Rollout is Healthy"},
		"parked":   {with{counts(5, 0)}, core.RolloutEmpty, "if the Rollout should serve, give it the Deployment's count"},

		"KEDA":                   {with{autoscaled(core.Autoscaler{Kind: core.KindScaledObject}, "Deployment")}, core.Contested, "point the scaleTargetRef of ScaledObject web at the Rollout"},
		"contested by self-heal": {with{blocked(core.Contested), synced(selfHeal)}, core.Contested, undone},
		"contested, and paused": {with{blocked(core.Contested), setBy("cron"), phase("Paused")}, core.Contested,
			"once cron no longer sets the Deployment's count, run `standdown drain web --drain-when=serving -n shop`"},
		"refused":    {with{blocked(core.WriteRefused)}, core.WriteRefused, "let standdown patch deployments/scale, in RBAC and in admission policies; then " + drain},
		"unreadable": {with{func(w *world) { w.s.Unread = errors.New("forbidden") }}, core.Unreadable, "get the right to list HorizontalPodAutoscalers and ScaledObjects in the namespace shop"},

		"too small": {with{counts(5, 1)}, core.RolloutTooSmall,
			"run `kubectl scale rollouts.argoproj.io web --replicas=5 -n shop`, or move the pods in steps with `standdown handover web -n shop`"},
		"too small, self-heal": {with{counts(5, 1), synced(selfHeal)}, core.RolloutTooSmall, "set replicas: 5 on Rollout web in git"},
		"too small, a low HPA": {with{counts(5, 2), autoscaled(core.Autoscaler{Kind: core.KindHPA, Active: true, Max: 2}, "Rollout")},
			core.RolloutTooSmall, "raise the minimum of HorizontalPodAutoscaler web to 5 until the Deployment is drained"},
		"too small, the old HPA": {with{counts(5, 2), autoscaled(core.Autoscaler{Kind: core.KindHPA}, "Deployment")},
			core.RolloutTooSmall, "point the scaleTargetRef of HorizontalPodAutoscaler web at the Rollout, and let it reach 5"},
		"too small no more":    {with{blocked(core.RolloutTooSmall)}, core.RolloutTooSmall, drain},
		"steps":                {with{counts(5, 2), growing}, core.Stepping, drain + " for the next step, or install the guard"},
		"steps, by themselves": {with{counts(5, 2), growing, withController}, core.Stepping, ""},
		"steps, self-heal":     {with{counts(5, 2), growing, withGuard, synced(selfHeal)}, core.Stepping, "Application argocd/store would undo each step; add deploy/ignore-rule to Argo CD"},

		"unmanaged":         {with{unmanaged}, core.Unmanaged, "run `kubectl annotate deployment web --overwrite standdown/drain=progressively -n shop`"},
		"unmanaged, in git": {with{unmanaged, synced("")}, core.Unmanaged, "set workloadRef.scaleDown to progressively in git"},
		"opted out":         {with{annotated(pair.AnnotationDrain, pair.Never)}, core.Unmanaged, ""},
		"held":              {with{annotated(pair.AnnotationHold, "incident")}, core.Held, "once it may drain again, run `standdown unhold web -n shop`"},
		"moving":            {with{counts(7, 3), annotated(pair.AnnotationHold, "handover:10")}, core.Held, "handover: 3 of 10 pods moved; `standdown handover web -n shop` goes on"},
		"handed back":       {with{counts(5, 0), annotated(pair.AnnotationHold, "handback:5")}, core.Held, "handed back; commit replicas: 5 for the Deployment, and remove the Rollout"},

		"reverted on revision 1":        {with{synced(""), withIgnoreRule, orphan}, core.Orphaned, syncAgain},
		"reverted, and syncs keep 0":    {with{synced(respect), withIgnoreRule, orphan, setBy(pair.FieldManager)}, core.Orphaned, "run `standdown handback web -n shop`"},
		"an orphan with no known count": {with{orphan}, core.Orphaned, "run `standdown handback web --replicas=1 -n shop`, with a larger count if it needs one"},
		"retired":                       {with{orphan, annotated(pair.AnnotationRestore, pair.Never)}, core.Unpaired, ""},
		"both at 0":                     {with{counts(0, 0), synced("")}, core.Drained, "nothing serves, though git wants 5 pods of the Deployment; " + syncAgain},
		"both at 0, stripped": {with{counts(0, 0), synced(""), stripped(6)}, core.Drained,
			"nothing serves, though git wants 6 pods of the Deployment; run `standdown handback web -n shop`"},
		"both at 0 on revision 1": {with{counts(0, 0), synced(""), firstRevision}, core.RolloutEmpty,
			"nothing serves, though git wants 5 pods of the Deployment; Argo Rollouts keeps it at 0 until you set scaleDown: never on Rollout web"},
		"scaled to 0 by KEDA": {with{counts(0, 0), withGuard, withIgnoreRule, synced(""), autoscaled(core.Autoscaler{Kind: core.KindScaledObject, ToZero: true}, "Rollout")}, core.Drained, ""},
	} {
		if p := newWorld(t, c.changes...).audit().Pairs[0]; p.State != c.state || p.Next != c.next {
			t.Errorf("%s:\ngot  %s %q\nwant %s %q", name, p.State, p.Next, c.state, c.next)
		}
	}
}
