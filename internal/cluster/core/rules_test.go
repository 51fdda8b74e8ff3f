package core

import (
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

const untouched = -1

func TestTheFirstRuleThatMatchesDecides(t *testing.T) {
	labelled := func(s *Snapshot) { s.Rollouts[0].Labels = map[string]string{pair.LabelManaged: "true"} }
	second := func(phase string) change {
		return func(s *Snapshot) {
			s.Rollouts = append(s.Rollouts, healthyRollout("trial"))
			s.Rollouts[1].Status.Phase, s.Rollouts[1].Spec.WorkloadRef.ScaleDown = phase, ""
		}
	}
	recreated := func(s *Snapshot) { s.Rollouts[0].UID = "another" }
	thrice := undone("night-shift", 0, time.Minute, 9*time.Minute)
	for name, c := range map[string]struct {
		change change
		policy Policy
		reason Reason
		scale  int32
	}{
		"no Rollout":                        {noRollouts, Policy{}, Unpaired, untouched},
		"no Rollout, at 0":                  {all(noRollouts, at(0)), Policy{}, Unpaired, untouched},
		"KEDA has taken it over at 0":       {all(noRollouts, wasHandedOver, at(0), keda), Policy{}, Unpaired, untouched},
		"no Rollout, handed over, at 0":     {all(noRollouts, wasHandedOver, at(0), onHold), Policy{}, Orphaned, untouched},
		"no Rollout, handed over, running":  {all(noRollouts, wasHandedOver), Policy{}, Unpaired, untouched},
		"scaleDown never":                   {all(scaleDown(pair.Never), onHold), Policy{}, Unmanaged, untouched},
		"scaleDown misspelt":                {scaleDown("onSuccess"), Policy{}, Unmanaged, untouched},
		"opted out":                         {annotated(pair.AnnotationDrain, pair.Never), Policy{}, Unmanaged, untouched},
		"annotation alone":                  {all(scaleDown(""), annotated(pair.AnnotationDrain, pair.OnSuccess)), Policy{}, Drained, 0},
		"hold":                              {all(onHold, at(0)), Policy{IgnoreContest: true, IgnoreSize: true}, Held, untouched},
		"empty hold":                        {annotated(pair.AnnotationHold, ""), Policy{}, Held, untouched},
		"only the Rollout is labelled":      {labelled, Policy{}, HandingBack, untouched},
		"both are labelled":                 {all(labelled, func(s *Snapshot) { s.Deployment.Labels[pair.LabelManaged] = "true" }), Policy{}, Drained, 0},
		"Rollout is being deleted":          {func(s *Snapshot) { s.Rollouts[0].DeletionTimestamp = &metav1.Time{} }, Policy{}, HandingBack, untouched},
		"at 0 on a later revision":          {all(at(0), stale, keda, status("Degraded", 0)), Policy{}, Drained, untouched},
		"at 0, handed over, growing":        {all(takingOver, at(0), wasHandedOver, wants(10), status("Progressing", 5)), Policy{}, Drained, untouched},
		"at 0, Rollout made anew":           {all(revision(1), at(0), wasHandedOver, recreated, status("Progressing", 0)), Policy{}, RolloutNotHealthy, untouched},
		"Deployment is ahead":               {all(stale, keda), Policy{}, StatusStale, untouched},
		"Rollout is ahead":                  {func(s *Snapshot) { s.Rollouts[0].Generation++ }, Policy{}, StatusStale, untouched},
		"autoscalers unknown":               {func(s *Snapshot) { s.Unread = errors.New("forbidden") }, Policy{IgnoreContest: true}, Unreadable, untouched},
		"KEDA":                              {all(keda, revision(1), wants(1)), Policy{}, Contested, untouched},
		"KEDA, by hand":                     {keda, Policy{IgnoreContest: true}, Drained, 0},
		"KEDA on the Rollout":               {autoscaled(KindScaledObject, "Rollout"), Policy{}, Drained, 0},
		"undone three times":                {thrice, Policy{}, Contested, untouched},
		"undone three times, long ago":      {undone("night-shift", 0, time.Minute, 10*time.Minute), Policy{}, Drained, 0},
		"undone by two writers":             {all(undone("a", 0, 0), undone("b", 0, 0)), Policy{}, Drained, 0},
		"too small":                         {all(takingOver, wants(4), status("Progressing", 3)), Policy{}, RolloutTooSmall, untouched},
		"too small, no revision yet":        {func(s *Snapshot) { s.Rollouts[0].Annotations, s.Rollouts[0].Spec.Replicas = nil, nil }, Policy{}, RolloutTooSmall, untouched},
		"too small, forced":                 {all(revision(1), wants(4)), Policy{IgnoreSize: true}, Drained, 0},
		"too small, then released":          {all(wants(4), blockedBy(RolloutTooSmall)), Policy{}, RolloutTooSmall, untouched},
		"smaller on a later revision":       {wants(4), Policy{}, RolloutTooSmall, untouched},
		"smaller, handed over":              {all(revision(1), wants(4), wasHandedOver), Policy{}, Drained, 0},
		"two Rollouts are large enough":     {all(revision(1), wants(1), second("Healthy")), Policy{}, Drained, 0},
		"handing over":                      {all(takingOver, status("Progressing", 2)), Policy{}, HandingOver, 3},
		"handing over, more ready":          {all(takingOver, status("Progressing", 7)), Policy{}, HandingOver, 0},
		"handing over, never lowered":       {all(takingOver, at(2), status("Progressing", 1)), Policy{}, HandingOver, untouched},
		"handing over, lowered":             {all(takingOver, at(2), wasLowered, status("Progressing", 1)), Policy{}, HandingOver, 4},
		"handing over, lowered for another": {all(takingOver, at(2), wasLowered, recreated, status("Progressing", 1)), Policy{}, HandingOver, untouched},
		"handing over, none ready":          {all(takingOver, status("Progressing", 0)), Policy{}, RolloutNotHealthy, untouched},
		"handing over, HPA":                 {all(takingOver, status("Progressing", 2), autoscaled(KindHPA, "Deployment")), Policy{}, RolloutNotHealthy, untouched},
		"handing over, two Rollouts":        {all(takingOver, status("Progressing", 2), second("Healthy")), Policy{}, RolloutNotHealthy, untouched},
		"handing over, onsuccess":           {all(takingOver, annotated(pair.AnnotationDrain, pair.OnSuccess), status("Progressing", 2)), Policy{}, RolloutNotHealthy, untouched},
		"Rollouts is handing over":          {all(takingOver, scaleDown(pair.Progressively), status("Progressing", 2)), Policy{}, RolloutNotHealthy, untouched},
		"progressing later":                 {all(takingOver, revision(2), at(1), wasLowered, status("Progressing", 2)), Policy{}, RolloutNotHealthy, untouched},
		"second Rollout is degraded":        {second("Degraded"), Policy{}, RolloutNotHealthy, untouched},
		"paused":                            {status("Paused", 5), Policy{}, RolloutNotHealthy, untouched},
		"paused, when serving":              {status("Paused", 5), Policy{WhenServing: true}, Drained, 0},
		"paused, a pod short":               {status("Paused", 4), Policy{WhenServing: true}, RolloutNotHealthy, untouched},
		"paused on revision 1":              {all(revision(1), status("Paused", 5)), Policy{WhenServing: true}, RolloutNotHealthy, untouched},
		"Rollout at 0":                      {all(wants(0), status("Healthy", 0)), Policy{WhenServing: true, IgnoreSize: true}, RolloutEmpty, untouched},
		"doubled":                           {all(), Policy{}, Drained, 0},
		"Rollouts drained it":               {all(revision(1), at(0)), Policy{}, Drained, untouched},
	} {
		t.Run(name, func(t *testing.T) {
			d := Decide(doubled(c.change), c.policy, noon)
			scale := scaleOf(d)
			if d.Reason != c.reason || scale != c.scale {
				t.Errorf("got %s and %d (%s), want %s and %d", d.Reason, scale, d.Message, c.reason, c.scale)
			}
			if d.Reason.Blocks() && d.Next == "" {
				t.Errorf("%+v lacks a remedy", d)
			}
		})
	}
}

func TestMessagesNameTheOtherParty(t *testing.T) {
	for want, change := range map[string]change{
		"set by argocd-controller":        all(),
		"night-shift has undone 3 drains": undone("night-shift", 0, 0, 0),
		"take spec.replicas out of git":   undone("argocd-controller", 0, 0, 0),
		"ScaledObject auto":               keda,
		`standdown/drain is "Never"`:      all(scaleDown(""), annotated(pair.AnnotationDrain, "Never")),
	} {
		if got := Decide(doubled(change), Policy{}, noon).Explain(); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}
