package core

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

var watching = Policy{Restores: true}

// These are format 2: every later release has to read them.
const (
	servedByWeb = `"rollouts":[{"name":"web","uid":"uid-web"}],"replicas":8`
	longGone    = `,"left":"2030-01-01T11:59:00Z"`
	justRaised  = `,"left":"2030-01-01T11:59:45Z","restored":"2030-01-01T11:59:50Z"`
)

func standby(fields string) change {
	return has(pair.ConditionStandby, corev1.ConditionTrue, Drained, "{"+fields+"}")
}

func heldFor(writer, at string) change {
	return annotated(pair.AnnotationHeldReplicas, `{"replicas":6,"writer":"`+writer+`","at":"2030-01-01T`+at+`:00Z"}`)
}

func lastApplied(spec string) change {
	return annotated(corev1.LastAppliedConfigAnnotation, `{"spec":{`+spec+`}}`)
}

func deletedAgo(ago time.Duration) change {
	return func(s *Snapshot) { s.Rollouts[0].DeletionTimestamp = &metav1.Time{Time: noon.Add(-ago)} }
}

var drainedByUs = all(running(0), wasHandedOver, ownedBy(scaledBy(pair.FieldManager, noon.Add(-time.Hour))))

// restored serves again, and Argo CD has not written it since its Rollout went.
func restored(times string) change {
	return all(noRollouts, running(5), standby(servedByWeb+times), ownedBy(scaledBy(pair.RestoreFieldManager, noon)), appliedAt(noon.Add(-time.Hour)))
}

func TestTheRecordOutlastsTheSyncThatRemovedTheRollout(t *testing.T) {
	end := noon.Add(50 * time.Second)
	for name, c := range map[string]struct {
		change change
		now    time.Time
		stays  bool
	}{
		"it may still apply":     {all(), noon, true},
		"it has applied":         {appliedAt(noon), noon, false},
		"its time is over":       {all(), end, false},
		"Argo CD does not apply": {ownedBy(scaledBy(pair.RestoreFieldManager, noon)), noon, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(restored(justRaised), c.change)
			d := Decide(s, watching, c.now)
			write(s.Deployment, Conditions(s, d, s.Deployment, c.now))
			if _, stays := StandbyOf(s.Deployment); stays != c.stays || d.Due.Equal(end) != c.stays || d.KeepsPods {
				t.Errorf("the record stays: %t, after %+v", stays, d)
			}
		})
	}
}

func TestTheWayBack(t *testing.T) {
	gone := func(fields string) change { return all(drainedByUs, noRollouts, standby(servedByWeb+fields)) }
	starting := all(gone(`,"declared":5`+justRaised), at(5), ownedBy(scaledBy(pair.RestoreFieldManager, noon)))
	byArgo := ownedBy(owner("argocd-controller", metav1.ManagedFieldsOperationUpdate))
	successor := func(available int32) change {
		return func(s *Snapshot) {
			s.Rollouts = []pair.Rollout{healthyRollout("next")}
			status("Progressing", available)(s)
		}
	}
	for name, c := range map[string]struct {
		change change
		reason Reason
		scale  int32
		keeps  bool
	}{
		"just gone":                      {gone(""), Restoring, untouched, true},
		"deleted a second ago":           {all(drainedByUs, standby(servedByWeb), deletedAgo(time.Second)), Restoring, untouched, true},
		"deleted a while ago":            {all(drainedByUs, standby(servedByWeb), deletedAgo(time.Minute)), Restored, 8, true},
		"declared":                       {gone(`,"declared":5` + longGone), Restored, 5, true},
		"declared by a render":           {all(gone(`,"declared":5`+longGone), annotated(pair.AnnotationDeclaredReplicas, "3")), Restored, 3, true},
		"declared by a held write":       {all(gone(`,"declared":5`+longGone), heldFor("helm", "09:00")), Restored, 6, true},
		"an applied 0 says nothing":      {all(gone(`,"declared":5`+longGone), lastApplied(`"replicas":0`)), Restored, 5, true},
		"declared 1":                     {gone(`,"declared":1` + longGone), Restored, 8, true},
		"autoscaled":                     {gone(`,"declared":2,"autoscaled":true` + longGone), Restored, 8, true},
		"autoscaled, and git came first": {all(gone(`,"autoscaled":true`+longGone), at(2), byArgo), Restored, 8, true},
		"git came first":                 {all(gone(""), at(5), byArgo), Restoring, untouched, true},
		"a person came first":            {all(gone(`,"declared":5`+longGone), at(2), ownedBy(scaledBy("kubectl", noon))), Restoring, untouched, true},
		"half handed over":               {all(gone(`,"declared":5`+longGone), running(2)), Restored, 5, true},
		"never seen serving":             {all(drainedByUs, noRollouts), Orphaned, untouched, false},
		"parked before it went":          {all(drainedByUs, noRollouts, standby(`"declared":5`)), Orphaned, untouched, false},
		"opted out":                      {all(gone(longGone), annotated(pair.AnnotationRestore, pair.Never)), Orphaned, untouched, false},
		"on hold":                        {all(gone(longGone), onHold), Orphaned, untouched, false},
		"deleted too":                    {all(gone(longGone), func(s *Snapshot) { s.Deployment.DeletionTimestamp = &metav1.Time{} }), Orphaned, untouched, false},
		"the Rollout lives on":           {all(gone(longGone), func(s *Snapshot) { s.Detached = true }), Orphaned, untouched, false},
		"a successor starts":             {all(gone(longGone), successor(1)), Restored, 8, true},
		"a successor serves":             {all(gone(longGone), successor(5)), Drained, untouched, false},
		"its pods start":                 {starting, Restoring, untouched, true},
		"it serves":                      {all(starting, running(5)), Unpaired, untouched, false},
		"its status is old":              {all(starting, running(5), stale), Restoring, untouched, true},
		"the quota is full":              {all(starting, has("ReplicaFailure", corev1.ConditionTrue, "FailedCreate", "")), Unpaired, untouched, false},
		"a person says 0":                {all(starting, at(0), ownedBy()), Orphaned, untouched, false},
		"the same sync says 0":           {all(starting, at(0), byArgo), Restored, 5, true},
		"a later sync says 0":            {all(gone(`,"left":"2030-01-01T11:58:00Z","restored":"2030-01-01T11:58:03Z"`), byArgo), Orphaned, untouched, false},
		"five minutes have passed":       {all(gone(`,"left":"2030-01-01T11:55:00Z","restored":"2030-01-01T11:55:03Z"`), at(5)), RestoreTimedOut, untouched, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(c.change)
			d := Decide(s, watching, noon)
			if d.Reason != c.reason || scaleOf(d) != c.scale || d.KeepsPods != c.keeps {
				t.Errorf("got %s, %d and %t (%s), want %s, %d and %t", d.Reason, scaleOf(d), d.KeepsPods, d.Message, c.reason, c.scale, c.keeps)
			}
			if once := Decide(s, Policy{}, noon); once.Writes() || once.KeepsPods {
				t.Errorf("a caller that does not watch got %+v", once)
			}
			if write(s.Deployment, Conditions(s, d, s.Deployment, noon)); !c.keeps && Decide(s, watching, noon.Add(time.Hour)).Scale != nil {
				t.Error("it is scaled later")
			}
		})
	}
}

func TestWhatWasHeldIsGivenBackWhenTheSameChangeEndsTheDraining(t *testing.T) {
	zeroBy := func(entry metav1.ManagedFieldsEntry) change {
		return func(s *Snapshot) {
			all(wants(0), status("Healthy", 0))(s)
			s.Rollouts[0].ManagedFields = []metav1.ManagedFieldsEntry{entry}
		}
	}
	update := func(manager string) metav1.ManagedFieldsEntry {
		return owner(manager, metav1.ManagedFieldsOperationUpdate)
	}
	argo, ended := heldFor("argocd-controller", "11:59"), scaleDown(pair.Never)
	sharesTheZero := func(s *Snapshot) {
		s.Deployment.ManagedFields = append(s.Deployment.ManagedFields, owner("argocd-controller", metav1.ManagedFieldsOperationApply))
	}
	sleeping := func(s *Snapshot) {
		s.Autoscalers = []Autoscaler{{Kind: KindScaledObject, ToZero: true, Target: rolloutReference}}
	}
	for name, c := range map[string]struct {
		change change
		scale  int32
		owner  string
	}{
		"it still drains":            {argo, untouched, ""},
		"no longer managed":          {all(argo, ended), 6, pair.RestoreFieldManager},
		"the same sync wants no pod": {all(argo, zeroBy(update("argocd-controller"))), 6, pair.RestoreFieldManager},
		"it replaced the Deployment": {all(heldFor("argocd-application-controller", "11:59"), zeroBy(update("argocd-controller"))), 6, pair.RestoreFieldManager},
		"a person wants no pod":      {all(argo, zeroBy(update("kubectl-edit"))), untouched, pair.RestoreFieldManager},
		"kubectl scale":              {all(heldFor("kubectl", "11:59"), zeroBy(scaledBy("kubectl", noon))), untouched, pair.RestoreFieldManager},
		"KEDA wants no pod":          {all(argo, zeroBy(update("argocd-controller")), sleeping), untouched, ""},
		"Helm asked a moment ago":    {all(heldFor("helm", "11:51"), ended), 6, pair.RestoreFieldManager},
		"Helm asked long ago":        {all(heldFor("helm", "11:50"), ended), untouched, pair.RestoreFieldManager},
		"Argo CD asked long ago":     {all(heldFor("argocd-controller", "01:00"), ended), 6, pair.RestoreFieldManager},
		"0 was applied since":        {all(argo, ended, lastApplied(`"replicas":0`)), untouched, pair.RestoreFieldManager},
		"the same, server-side":      {all(argo, ended, sharesTheZero), untouched, pair.RestoreFieldManager},
		"a render declares 0 since":  {all(argo, ended, annotated(pair.AnnotationDeclaredReplicas, "0")), untouched, pair.RestoreFieldManager},
		"opted out":                  {all(argo, ended, annotated(pair.AnnotationRestore, pair.Never)), untouched, pair.RestoreFieldManager},
		"on hold":                    {all(argo, ended, onHold), untouched, ""},
		"it drains again":            {ownedBy(scaledBy(pair.RestoreFieldManager, noon)), untouched, pair.FieldManager},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(drainedByUs, standby(servedByWeb), c.change)
			d := Decide(s, watching, noon)
			if scaleOf(d) != c.scale || d.Owner != c.owner {
				t.Errorf("got %d and %q (%s), want %d and %q", scaleOf(d), d.Owner, d.Message, c.scale, c.owner)
			}
			// The count stays 0 here, as if somebody had put it back.
			if write(s.Deployment, Conditions(s, d, s.Deployment, noon)); Decide(s, watching, noon).Scale != nil {
				t.Error("it is given back again")
			}
		})
	}
}

func TestTheRecordIsWrittenOnceAndInFormatTwo(t *testing.T) {
	s := doubled(autoscaled(KindHPA, "Deployment"))
	d := Decide(s, watching, noon)
	write(s.Deployment, Conditions(s, d, s.Deployment, noon))
	const want = `{"rollouts":[{"name":"web","uid":"uid-web"}],"replicas":5,"autoscaled":true,"declared":5,` +
		`"asked":{"replicas":5,"writer":"argocd-controller","at":"2030-01-01T11:00:00Z"}}`
	if c := Condition(s.Deployment, pair.ConditionStandby); c == nil || c.Message != want || c.Status != corev1.ConditionTrue {
		t.Fatalf("got %+v, want %s", c, want)
	}
	all(running(0), ownedBy(scaledBy(pair.FieldManager, noon)))(&s)
	for _, p := range []Policy{watching, {}} {
		if again := Conditions(s, Decide(s, p, noon), s.Deployment, noon.Add(time.Hour)); !again.Empty() {
			t.Errorf("a settled pair is written to: %+v", again)
		}
	}
}
