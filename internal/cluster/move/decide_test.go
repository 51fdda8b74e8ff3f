package move

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// play carries out decisions until the move is done, and returns its writes.
func (w *world) play() string {
	var (
		c      *progress
		writes []string
	)
	for range 100 {
		d, err := w.decide(w.layout(), c, now)
		if err != nil || d.waitFor != "" {
			w.t.Fatalf("after %v: waits for %q, %v", writes, d.waitFor, err)
		}
		if !d.conditions.Empty() {
			w.deployment.Status.Conditions = d.conditions.Set
			writes = append(writes, "conditions")
		}
		for _, s := range d.scales {
			count := w.deployment.Spec.Replicas
			if s.rollout != nil {
				count = s.rollout.Spec.Replicas
			}
			*count, c.sizes[s.uid] = s.to, s.to
			writes = append(writes, fmt.Sprint(s.uid, s.to))
		}
		switch {
		case d.setHold != nil:
			w.hold(d.setHold.String())
			w.deployment.ManagedFields = nil
			writes = append(writes, d.setHold.String())
		case d.removeHold:
			delete(w.deployment.Annotations, pair.AnnotationHold)
			writes = append(writes, "unhold")
		}
		if d.progress != nil {
			c = d.progress
		}
		if d.done {
			return strings.Join(writes, " ")
		}
	}
	w.t.Fatalf("the move does not end: %v", writes)
	return ""
}

func lapsedHold(w *world) {
	w.hold("handback:4")
	w.deployment.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: pair.HoldFieldManager, Time: &metav1.Time{Time: now.Add(-time.Hour)}}}
	w.rollout.CreationTimestamp.Time = now
}

func TestTheWritesOfAMove(t *testing.T) {
	for name, c := range map[string]struct {
		world   *world
		arrange func(*world)
		want    string
	}{
		"a handover":            {newWorld(t, pair.Handover, 4, 0), func(*world) {}, "handover:4 r2 d2 r4 d0 conditions unhold"},
		"a handback":            {newWorld(t, pair.Handback, 0, 4), func(*world) {}, "handback:4 d2 r2 d4 r0"},
		"resumed":               {newWorld(t, pair.Handback, 2, 2), func(w *world) { w.hold("handback:4") }, "d4 r0"},
		"resized":               {newWorld(t, pair.Handback, 2, 2), func(w *world) { w.hold("handback:4"); w.Replicas = 2 }, "r1 d1 handback:2 d2 r0"},
		"under a person's hold": {newWorld(t, pair.Handback, 0, 4), func(w *world) { w.hold("incident") }, "d2 r2 d4 r0"},
		"under an empty hold":   {newWorld(t, pair.Handback, 0, 4), func(w *world) { w.hold("") }, "d2 r2 d4 r0"},
		"after an earlier one":  {newWorld(t, pair.Handback, 0, 4), lapsedHold, "unhold handback:4 d2 r2 d4 r0"},
		"a dry run":             {newWorld(t, pair.Handback, 0, 4), func(w *world) { lapsedHold(w); w.DryRun = true }, ""},
	} {
		c.arrange(c.world)
		if got := c.world.play(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatIsSaidBeforeAMoveStarts(t *testing.T) {
	const (
		heal     = "syncPolicy: {automated: {selfHeal: true}}, "
		respect  = "syncPolicy: {automated: {selfHeal: true}, syncOptions: [RespectIgnoreDifferences=true]}, "
		ignore   = "ignoreDifferences: [{group: '*', kind: '*', jsonPointers: [/spec/replicas]}]"
		managers = "ignoreDifferences: [{group: apps, kind: Deployment, managedFieldsManagers: [standdown]}]"
	)
	forbidden := errors.New("forbidden")
	for name, c := range map[string]struct {
		direction pair.Direction
		arrange   func(*world)
		// want is the start of the refusal, or of the warnings after "warning: ".
		want string
	}{
		"no manager":      {pair.Handover, func(*world) {}, ""},
		"a person's hold": {pair.Handover, func(w *world) { w.hold("incident") }, `Deployment web is held: an unknown writer set standdown/hold to "incident"`},
		"an empty hold":   {pair.Handover, func(w *world) { w.hold("") }, "Deployment web is held"},
		"a held handback that was cut short": {pair.Handback, func(w *world) {
			w.hold("incident")
			*w.deployment.Spec.Replicas = 2
			w.deployment.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: pair.RestoreFieldManager, FieldsV1: ownership.OnlyReplicas}}
		}, "a move may be under way"},
		"autoscalers unread":   {pair.Handover, func(w *world) { w.snapshot.Unread = forbidden }, "an autoscaler cannot be ruled out"},
		"Argo Rollouts drains": {pair.Handover, func(w *world) { w.rollout.Spec.WorkloadRef.ScaleDown = pair.OnSuccess }, "Argo Rollouts is draining"},

		"git has the Rollout at 0": {pair.Handover, func(w *world) { w.sync("", "10", "0") },
			"warning: until replicas: 10 is committed, any sync by Application argocd/store would set Rollout web back to 0, and take away the pods that have moved; " +
				"allow none until then, or first take replicas out of the Rollout's manifest"},
		"git has it at 0, half-way": {pair.Handover, func(w *world) { w.sync("", "10", "0"); *w.rollout.Spec.Replicas = 4 },
			"warning: until replicas: 10 is committed, any sync by Application argocd/store would set Rollout web back to 0, and take away the pods that have moved; " +
				"allow none until then, or first add /spec/replicas of Rollout web"},
		"git has no count for it":     {pair.Handover, func(w *world) { w.sync("", "10", "null") }, ""},
		"a replace resets it":         {pair.Handover, func(w *world) { w.sync("syncPolicy: {syncOptions: [Replace=true]}", "10", "null") }, "warning: until replicas: 10"},
		"git has the Deployment at 0": {pair.Handback, func(w *world) { w.sync("", "0", "10") }, "warning: until replicas: 10 is committed, any sync by Application argocd/store would set Deployment web back to 0"},
		"git has it at its count":     {pair.Handback, func(w *world) { w.sync("", "10", "10") }, ""},

		"self-heal":                          {pair.Handover, func(w *world) { w.sync(heal, "10", "null") }, "Application argocd/store has self-heal on and git declares the count of Deployment web"},
		"self-heal of the Rollout":           {pair.Handover, func(w *world) { w.sync(heal+managers, "10", "0") }, "Application argocd/store has self-heal on and git declares the count of Rollout web"},
		"self-heal with nothing to heal":     {pair.Handover, func(w *world) { w.sync(heal+managers, "10", "null") }, ""},
		"self-heal sees a handback's count":  {pair.Handback, func(w *world) { w.sync(heal+managers, "10", "null") }, "Application argocd/store has self-heal on and git declares the count of Deployment web"},
		"self-heal ignores, a sync does not": {pair.Handover, func(w *world) { w.sync(heal+ignore, "10", "0") }, "warning: until replicas: 10"},
		"both ignore":                        {pair.Handover, func(w *world) { w.sync(respect+ignore, "10", "0") }, ""},
		"self-heal of a strategy": {pair.Handback, func(w *world) {
			w.sync(respect+ignore, "10", "10")
			w.ReleaseServices, w.rollout.Spec.Strategy = true, []byte(`{"blueGreen": {"activeService": "web"}}`)
		}, "Application argocd/store has self-heal on, so it would put the strategy of Rollout web back"},
		"self-heal, with argocd-cm unread": {pair.Handover, func(w *world) {
			w.sync(heal, "10", "null")
			w.argo.Settings = map[string]gitops.Settings{"argocd": {Unread: forbidden}}
		}, "Application argocd/store has self-heal on"},
		"the Application unread": {pair.Handover, func(w *world) {
			w.sync("", "10", "null")
			w.argo = gitops.ArgoCD{Unread: forbidden}
		}, "warning: cannot tell whether Application store has self-heal on, which would undo a step and leave pods missing: forbidden"},
	} {
		for _, dryRun := range []bool{false, true} {
			w := newWorld(t, pair.Handover, 10, 0)
			if c.direction == pair.Handback {
				w = newWorld(t, pair.Handback, 0, 10)
			}
			c.arrange(w)
			w.DryRun = dryRun
			d, err := w.decide(w.layout(), nil, now)
			got := ""
			switch {
			case errors.As(err, &stop{}):
				got = err.Error()
			case err != nil:
				t.Fatal(err)
			case len(d.warnings) > 0:
				got = "warning: " + strings.Join(d.warnings, "\n")
			}
			if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("%s, dry run %t:\ngot  %q\nwant %q", name, dryRun, got, c.want)
			}
		}
	}
}

func TestAMoveStopsWhenWhatItLeftHasChanged(t *testing.T) {
	for want, change := range map[string]func(*world){
		"undid a step by setting Rollout web from 0 to 3":                         func(w *world) { *w.rollout.Spec.Replicas = 3 },
		"was removed or changed (by an unknown writer); to resume, run the same ": func(w *world) { delete(w.deployment.Annotations, pair.AnnotationHold) },
		"the Rollouts of Deployment web changed":                                  func(w *world) { w.rollout.UID = "another" },
	} {
		w := newWorld(t, pair.Handover, 4, 0)
		begun, err := w.decide(w.layout(), nil, now)
		if err != nil {
			t.Fatal(err)
		}
		w.hold(begun.setHold.String())
		change(w)
		if _, err := w.decide(w.layout(), begun.progress, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
