package audit

import (
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestWhatAnUninstallWaitsFor(t *testing.T) {
	type with = []change
	pods := func(sets ...core.ReplicaSet) change {
		return func(w *world) { w.d.UID, w.r.UID, w.s.ReplicaSets = "d", "r", sets }
	}
	kept := core.ReplicaSet{Owner: "d", Replicas: 5, Available: 5, Kept: core.KeptMark{Since: now}}
	handed := core.ReplicaSet{Owner: "d", Replicas: 4, Available: 4, Handed: core.HandOverMark{UID: "gone"}}
	ofRollout := func(available int32) core.ReplicaSet {
		return core.ReplicaSet{Owner: "r", Replicas: 5, Available: available}
	}
	covered := recorded(core.Standby{Phase: core.Covered})
	for name, c := range map[string]struct {
		changes        with
		running, alone string
	}{
		"drained":               {with{covered, pods(ofRollout(5))}, "", ""},
		"short of pods":         {with{covered, pods(ofRollout(2))}, "", ""},
		"kept":                  {with{pods(kept, ofRollout(2))}, "5 old pods serve", "5 old pods serve"},
		"kept, and not needed":  {with{pods(kept, ofRollout(5))}, "5 old pods serve", ""},
		"handed over":           {with{counts(5, 0), noRollout, pods(handed)}, "4 old pods serve", "4 old pods serve"},
		"its Rollout went":      {with{covered, noRollout}, "about to be restored", "`standdown handback web -n shop`"},
		"retired":               {with{covered, noRollout, annotated(pair.AnnotationRestore, pair.Never)}, "", ""},
		"handed back meanwhile": {with{covered, noRollout, counts(5, 0), annotated(pair.AnnotationHold, "handback:5")}, "", ""},
	} {
		w := newWorld(t, append(with{counts(0, 5)}, c.changes...)...)
		running, alone := UninstallWaitsFor(*w.s, true, w.Commands, now), UninstallWaitsFor(*w.s, false, w.Commands, now)
		if !has(running, c.running) || !has(alone, c.alone) {
			t.Errorf("%s: got %q with a controller, and %q without", name, running, alone)
		}
	}
}

func TestWhatHappensAfterAnUninstall(t *testing.T) {
	type with = []change
	const ownRule = "syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}, ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"
	for want, changes := range map[string]with{
		"the next sync of Application argocd/store gives it git's 5 pods beside the Rollout's 5": {synced(""), withIgnoreRule},
		"self-heal of Application argocd/store, at once, gives it git's 5 pods":                  {synced(selfHeal), withIgnoreRule},
		"since syncs of Application argocd/store leave the count alone":                          {synced(ownRule)},
		"it stays at 0, which git does not raise":                                                {annotated("kubectl.kubernetes.io/last-applied-configuration", `{"spec": {"replicas": 0}}`)},
		"while its manifest is rendered through standdown":                                       {synced(plugin), stripped(5)},
		"nothing serves until the next sync":                                                     {synced(""), noRollout},
		"it stays at 12":                                                                         {counts(12, 5)},
	} {
		w := newWorld(t, append(with{counts(0, 5)}, changes...)...)
		if got := AfterUninstall(*w.s, w.ArgoCD); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatWouldUndoAHoldsCount(t *testing.T) {
	type with = []change
	flux := func(w *world) { w.d.Labels["kustomize.toolkit.fluxcd.io/name"] = "apps" }
	for name, c := range map[string]struct {
		changes with
		want    string
	}{
		"synced by hand": {with{synced("")}, ""},
		"self-heal":      {with{synced(selfHeal), withIgnoreRule}, "has self-heal on, and will put git's count back; turn that off, or commit replicas: 9"},
		"stripped":       {with{synced(selfHeal), stripped(5)}, ""},
		"Flux":           {with{flux}, "at the next interval of Kustomization apps"},
		"a replace":      {with{synced("syncPolicy: {syncOptions: [Replace=true]}")}, "its next sync removes the hold"},
		"revision 1":     {with{firstRevision}, "unless the guard enforces here, Argo Rollouts will scale it down again"},
	} {
		w := newWorld(t, c.changes...)
		if got := strings.Join(HoldWarnings(*w.s, w.ArgoCD, new(int32(9))), "\n"); !has(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
