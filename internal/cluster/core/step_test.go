package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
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
			if _, stays := StandbyOf(s.Deployment); stays != c.stays || d.Due.Equal(end) != c.stays {
				t.Errorf("the record stays: %t, after %+v", stays, d)
			}
		})
	}
}

func TestWhatARemovedRolloutLeavesTheDeployment(t *testing.T) {
	gone := func(fields string) change { return all(drainedByUs, noRollouts, standby(servedByWeb+fields)) }
	asked := func(replicas, at string) string {
		return `,"asked":{"replicas":` + replicas + `,"writer":"argocd-controller","at":"2030-01-01T` + at + `:00Z"}`
	}
	// The record was last written at 11:00, which is taken for the last change of the Rollout's count.
	current, outdated := asked("5", "11:00")+longGone, asked("5", "09:00")+longGone
	byArgo := ownedBy(owner("argocd-controller", metav1.ManagedFieldsOperationUpdate))
	starting := all(gone(asked("5", "11:00")+justRaised), at(5), ownedBy(scaledBy(pair.RestoreFieldManager, noon)))
	successor := func(wanted, available int32) change {
		return func(s *Snapshot) {
			s.Rollouts = []pair.Rollout{healthyRollout("next")}
			all(wants(wanted), status("Progressing", available))(s)
		}
	}
	for name, c := range map[string]struct {
		change change
		reason Reason
		scale  int32
		doubt  bool
	}{
		"just gone":                      {gone(""), Restoring, untouched, false},
		"being deleted":                  {all(drainedByUs, standby(servedByWeb), deletedAgo(time.Second)), Restoring, untouched, false},
		"git's count is not known":       {gone(longGone), Restored, 8, true},
		"git's count is current":         {gone(current), Restored, 5, true},
		"the Rollout was resized since":  {gone(outdated), Restored, 8, true},
		"format 2's declared count":      {gone(`,"declared":9` + longGone), Restored, 9, true},
		"declared by a render":           {all(gone(outdated), annotated(pair.AnnotationDeclaredReplicas, "3"), appliedAt(noon)), Restored, 3, false},
		"asked with the removal":         {all(gone(outdated), heldFor("helm", "11:59")), Restored, 6, false},
		"Argo CD's 0 may be the live 0":  {all(gone(current), lastApplied(`"replicas":0`), appliedAt(noon)), Restored, 5, true},
		"git's own 0":                    {all(gone(current), byArgo), Unpaired, untouched, false},
		"git has the default":            {gone(asked("1", "11:00") + longGone), Restored, 8, true},
		"autoscaled":                     {gone(current + `,"autoscaled":true`), Restored, 8, true},
		"autoscaled, and git came first": {all(gone(`,"autoscaled":true`+longGone), at(2), byArgo), Restored, 8, true},
		"KEDA came first":                {all(gone(current), at(1), ownedBy(scaledBy("keda", noon)), keda), Restored, 8, true},
		"git came first":                 {all(gone(longGone), at(5), byArgo), Unpaired, untouched, false},
		"a person came first":            {all(gone(current), at(2), ownedBy(scaledBy("kubectl", noon))), Unpaired, untouched, false},
		"a person's 0":                   {all(gone(current+`,"ownedZero":true`), ownedBy()), Orphaned, untouched, false},
		"half handed over":               {all(gone(current), running(2)), Restored, 5, true},
		"never seen serving":             {all(drainedByUs, noRollouts), Orphaned, untouched, false},
		"parked before it went":          {all(drainedByUs, noRollouts, standby(`"declared":5`)), Orphaned, untouched, false},
		"never restore":                  {all(gone(longGone), annotated(pair.AnnotationRestore, pair.Never)), Orphaned, untouched, false},
		"on hold":                        {all(gone(longGone), onHold), Orphaned, untouched, false},
		"deleted too":                    {all(gone(longGone), func(s *Snapshot) { s.Deployment.DeletionTimestamp = &metav1.Time{} }), Orphaned, untouched, false},
		"the Rollout lives on":           {all(gone(""), func(s *Snapshot) { s.Detached = []types.UID{"uid-web"} }), Orphaned, untouched, false},
		"a successor, and no old pod":    {all(gone(current), successor(5, 1)), Restored, 5, true},
		"a successor serves":             {all(gone(current), successor(5, 5)), Drained, untouched, false},
		"what remains is too small":      {all(gone(current), successor(1, 1)), Restored, 5, true},
		"its pods start":                 {starting, Unpaired, untouched, false},
		"the same sync says 0":           {all(starting, at(0), byArgo), Restored, 5, false},
		"a later sync says 0":            {all(gone(`,"left":"2030-01-01T11:58:00Z","restored":"2030-01-01T11:58:03Z"`), byArgo), Unpaired, untouched, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(c.change)
			d := Decide(s, watching, noon)
			if d.Reason != c.reason || scaleOf(d) != c.scale || tells(d, InDoubt) != c.doubt {
				t.Errorf("got %s and %d (%s) with %v, want %s, %d and doubt %t", d.Reason, scaleOf(d), d.Message, d.Events, c.reason, c.scale, c.doubt)
			}
			if once := Decide(s, Policy{}, noon); once.Writes() {
				t.Errorf("a caller that does not watch got %+v", once)
			}
			carryOut(&s, d, noon)
			if later := Decide(s, watching, noon.Add(time.Hour)); (later.Reason == Restored) != (c.reason == Restoring) {
				t.Errorf("an hour later it is %s", later.Reason)
			}
		})
	}
}

func tells(d Decision, reason Reason) bool {
	return slices.ContainsFunc(d.Events, func(e Event) bool { return e.Reason == reason })
}

// carryOut does to the Deployment what a pass would.
func carryOut(s *Snapshot, d Decision, now time.Time) {
	write(s.Deployment, Conditions(*s, d, s.Deployment, now))
	if d.Scale != nil {
		at(*d.Scale)(s)
	}
	if d.Writes() {
		ownedBy(scaledBy(cmp.Or(d.Owner, pair.FieldManager), now))(s)
	}
}

func TestARecordIsStaleOnlyIfNobodySawTheRolloutGo(t *testing.T) {
	reinstalled := Policy{Restores: true, WatchedSince: noon.Add(-time.Minute)}
	s := doubled(drainedByUs, noRollouts, standby(servedByWeb))
	if d := Decide(s, reinstalled, noon); d.Reason != Orphaned || d.Owner != pair.RestoreFieldManager {
		t.Errorf("a retired service got %+v", d)
	}
	s = doubled(drainedByUs, standby(servedByWeb))
	carryOut(&s, Decide(s, reinstalled, noon), noon)
	noRollouts(&s)
	if d := Decide(s, reinstalled, noon); d.Reason != Restoring {
		t.Errorf("a Rollout that the new install had seen left it %s", d.Reason)
	}
}

func TestWhatIsRestoredWhileTheRolloutStays(t *testing.T) {
	zeroBy := func(entry metav1.ManagedFieldsEntry) change {
		return func(s *Snapshot) {
			all(wants(0), status("Healthy", 0))(s)
			entry.Time = &metav1.Time{Time: noon}
			s.Rollouts[0].ManagedFields = []metav1.ManagedFieldsEntry{entry}
		}
	}
	zeroFrom := func(manager string) change { return zeroBy(owner(manager, update)) }
	noted := func(manager, replicas, at string) change {
		return annotated(pair.AnnotationHeldReplicas, `{"replicas":`+replicas+`,"writer":"`+manager+`","at":"2030-01-01T`+at+`:00Z"}`)
	}
	const argo, shown = "argocd-controller", pair.RestoreFieldManager
	const record = `"rollouts":[{"name":"web","uid":"uid-web"}],"replicas":5,"asked":{"replicas":5,"writer":"argocd-controller","at":"2030-01-01T11:00:00Z"%s}`
	released := func(s *Snapshot) {
		Condition(s.Deployment, pair.ConditionStandby).Message = "{" + fmt.Sprintf(record, `,"despiteRule":true`) + "}"
	}
	vouched := func(s *Snapshot) { s.SyncSentGitsCount = true }
	ended := scaleDown(pair.Never)
	sleeping := func(s *Snapshot) {
		s.Autoscalers = []Autoscaler{{Kind: KindScaledObject, ToZero: true, Target: rolloutReference}}
	}
	for name, c := range map[string]struct {
		change change
		scale  int32
		owner  string
	}{
		"it still drains":                 {noted(argo, "5", "12:00"), 0, pair.FieldManager},
		"no longer managed":               {ended, 5, shown},
		"the same sync wants no pod":      {all(noted(argo, "5", "12:00"), zeroFrom(argo)), 5, shown},
		"a sync that sent no count":       {zeroFrom(argo), 5, shown},
		"Argo CD sets both to 0":          {all(released, noted(argo, "0", "12:00"), zeroFrom(argo)), 0, shown},
		"its Application vouches for it":  {all(vouched, noted(argo, "0", "12:00"), zeroFrom(argo)), 0, shown},
		"Argo CD may be echoing the 0":    {all(noted(argo, "0", "12:00"), zeroFrom(argo)), 5, shown},
		"Argo CD has been echoing the 0":  {all(released, noted(argo, "0", "11:30"), zeroFrom(argo)), 5, shown},
		"Flux sets both to 0":             {all(noted("kustomize-controller", "0", "12:00"), zeroFrom("kustomize-controller")), 0, shown},
		"Helm asks in the same upgrade":   {all(noted("helm", "5", "12:00"), zeroFrom("helm")), 5, shown},
		"Helm 3 sets both to 0":           {all(noted("helm", "5", "11:30"), zeroFrom("helm")), 0, shown},
		"an edit switches it off":         {zeroFrom("kubectl-edit"), 0, pair.FieldManager},
		"kubectl scale switches it off":   {zeroBy(scaledBy("kubectl", noon)), 0, pair.FieldManager},
		"KEDA wants no pod":               {all(zeroFrom(argo), sleeping), 0, pair.FieldManager},
		"never restore":                   {all(ended, annotated(pair.AnnotationRestore, pair.Never)), 0, shown},
		"it leaves the scope":             {func(s *Snapshot) { s.Mode = scope.Outside }, 0, shown},
		"a pause finishes what was begun": {all(ended, func(s *Snapshot) { s.Mode = scope.Observe }), 5, shown},
		"Argo Rollouts owns the 0":        {ownedBy(owner(pair.RolloutsFieldManager, update)), 0, pair.FieldManager},
		"git raises it past the Rollout":  {noted(argo, "8", "12:00"), 8, shown},
		"git raises both":                 {all(noted(argo, "8", "12:00"), wants(8)), 0, pair.FieldManager},
		"and Argo Rollouts is down":       {all(noted(argo, "8", "12:00"), wants(8), stale), 8, shown},
		"git raises it beside too few":    {all(annotated(pair.AnnotationHeldReplicas, `{"replicas":8,"writer":"helm","at":"2030-01-01T12:00:00Z","short":true}`), wants(10), status("Progressing", 1)), 8, shown},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(drainedByUs, standby(fmt.Sprintf(record, "")), c.change)
			for now := noon; now.Before(noon.Add(time.Minute)); now = now.Add(time.Second) {
				d := Decide(s, watching, now)
				if d.Scale != nil && now.Before(noon.Add(DefaultGrace)) {
					t.Fatalf("it is scaled within the grace: %+v", d)
				}
				carryOut(&s, d, now)
			}
			if got := ownership.Writer(s.Deployment); s.Replicas() != c.scale || got != c.owner {
				t.Errorf("it ends at %d, owned by %s; want %d and %s", s.Replicas(), got, c.scale, c.owner)
			}
		})
	}
}

// runForAMinute makes a pass in each second, and returns whether one told of a doubt.
func runForAMinute(s *Snapshot) (doubted bool) {
	for now := noon; now.Before(noon.Add(time.Minute)); now = now.Add(time.Second) {
		d := Decide(*s, watching, now)
		doubted = doubted || tells(d, InDoubt)
		carryOut(s, d, now)
	}
	return doubted
}

func TestWhereTheRecordLeadsAfterAMinute(t *testing.T) {
	const (
		idle    = `"standdown":3,"phase":"Idle"`
		covered = `"standdown":3,"phase":"Covered",` + servedByWeb
	)
	asked := func(replicas string) string {
		return `,"asked":{"replicas":` + replicas + `,"writer":"helm","at":"2030-01-01T10:00:00Z"}`
	}
	byHelm := ownedBy(owner(ownership.Helm, update))
	appliedByHelm := ownedBy(metav1.ManagedFieldsEntry{
		Manager: ownership.Helm, Operation: metav1.ManagedFieldsOperationApply, Time: &metav1.Time{Time: noon},
		FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:replicas":{},"f:selector":{}}}`)},
	})
	byPerson := ownedBy(scaledBy(ownership.Kubectl, noon))
	emptiedByArgo := func(s *Snapshot) {
		all(wants(0), status("Healthy", 0))(s)
		s.Rollouts[0].ManagedFields = []metav1.ManagedFieldsEntry{{Manager: ownership.ArgoCDApply, Time: &metav1.Time{Time: noon}, FieldsV1: ownership.OnlyReplicas}}
	}
	argoSaysZero := annotated(pair.AnnotationHeldReplicas, `{"replicas":0,"writer":"argocd-controller","at":"2030-01-01T12:00:00Z"}`)
	handedOverPods := func(s *Snapshot) {
		s.ReplicaSets = []ReplicaSet{{Replicas: 8, Available: 8, Handed: HandOverMark{UID: "uid-old"}}}
		s.Deployment.Status.AvailableReplicas = 0
	}
	for name, c := range map[string]struct {
		change change
		count  int32
		phase  Phase
		doubt  bool
	}{
		"a count is held back, and the Rollout goes before a pass": {all(running(0), byHelm, heldFor("helm", "12:00"), standby(idle+asked("0")), noRollouts), 6, Idle, false},
		"Helm 4 has stored a count of its own":                     {all(running(1), appliedByHelm, standby(covered+asked("5")), noRollouts), 1, Idle, false},
		"a backup brings the note with its 0":                      {all(running(0), byHelm, heldFor("argocd-controller", "09:00")), 0, Covered, false},
		"a note is older than git's 0":                             {all(running(0), byHelm, heldFor("helm", "09:00")), 0, Idle, false},
		"git's raise was stored while the guard was away":          {all(running(8), byHelm, wasHandedOver, standby(covered+asked("5"))), 8, Covered, false},
		"git's old count was stored while the guard was away":      {all(running(8), byHelm, wasHandedOver, standby(covered+asked("8"))), 0, Covered, false},
		"pods that were handed over outnumber the Rollout":         {all(at(8), handedOverPods, standby(idle)), 8, Idle, false},
		"a person scales what git has at 0":                        {all(byPerson, wasHandedOver, standby(idle+asked("0"))), 5, Idle, false},
		"a person scaled it before there was a record":             {byPerson, 0, Covered, false},
		"the draining ends, and git has no count":                  {all(drainedByUs, standby(covered), scaleDown(pair.Never)), 0, Covered, false},
		"the smaller Rollout goes, and git has the default":        {all(drainedByUs, standby(`"standdown":3,"phase":"Covered","rollouts":[{"uid":"uid-web"},{"uid":"uid-old"}],"replicas":7`+asked("1"))), 0, Covered, false},
		"Argo CD's first 0 comes with the Rollout's":               {all(drainedByUs, standby(covered+asked("5")), argoSaysZero, emptiedByArgo), 5, Idle, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(c.change)
			doubted := runForAMinute(&s)
			if record, _ := StandbyOf(s.Deployment); s.Replicas() != c.count || record.Phase != c.phase || doubted != c.doubt {
				t.Errorf("it ends at %d with doubt %t and %+v; want %d, %t and %s", s.Replicas(), doubted, record, c.count, c.doubt, c.phase)
			}
		})
	}
}

func TestAFurtherRolloutCountsOnceItHasItsPods(t *testing.T) {
	for available, want := range map[int32]int32{0: 5, 3: 8} {
		s := doubled(drainedByUs, standby(`"rollouts":[{"name":"web","uid":"uid-web"}],"replicas":5`), further(3, available))
		runForAMinute(&s)
		if record, _ := StandbyOf(s.Deployment); record.Replicas != want || !record.Resized.Before(noon) {
			t.Errorf("with %d available, the record is %+v; want %d, and the old time", available, record, want)
		}
	}
}

func TestAPersonsScaleStandsForHalfAnHour(t *testing.T) {
	s := doubled(standby(servedByWeb), wasHandedOver, ownedBy(scaledBy("kubectl", noon)))
	d := Decide(s, watching, noon)
	if d.Reason != ScaledByHand || !tells(d, ScaledByHand) || !d.Due.Equal(noon.Add(30*time.Minute)) {
		t.Fatalf("got %+v", d)
	}
	carryOut(&s, d, noon)
	for name, c := range map[string]struct {
		policy Policy
		after  time.Duration
		scale  int32
	}{
		"the controller":       {watching, 29 * time.Minute, untouched},
		"a hook":               {Policy{}, 29 * time.Minute, untouched},
		"drain":                {Policy{IgnoreContest: true}, 0, 0},
		"when its time is out": {watching, 30 * time.Minute, 0},
	} {
		if got := scaleOf(Decide(s, c.policy, noon.Add(c.after))); got != c.scale {
			t.Errorf("%s scales to %d, want %d", name, got, c.scale)
		}
	}
}

func TestABlockedDrainThatArgoRolloutsMadeAnywayIsPutBack(t *testing.T) {
	guarded := Policy{Restores: true, Guarded: true}
	s := doubled(running(8), revision(1), wants(3), status("Healthy", 3))
	carryOut(&s, Decide(s, guarded, noon), noon)
	all(running(0), ownedBy(owner(pair.RolloutsFieldManager, update)))(&s)
	if d := Decide(s, watching, noon); d.Scale != nil {
		t.Errorf("with no guard to keep it there, it is scaled to %d", *d.Scale)
	}
	d := Decide(s, guarded, noon)
	if scaleOf(d) != 8 || !tells(d, PutBack) {
		t.Fatalf("got %+v", d)
	}
	carryOut(&s, d, noon)
	if d := Decide(s, guarded, noon); d.Reason != RolloutTooSmall {
		t.Errorf("while its pods start, it is %s", d.Reason)
	}
}

func TestOnlyAnEnforcingLeaderDrainsAndOnlyWhatAPolicyAllows(t *testing.T) {
	for want, c := range map[string]struct {
		change   change
		follower bool
		reason   Reason
	}{
		"would scale it from 5 to 0": {change: func(s *Snapshot) { s.Mode = scope.Protect }, reason: Doubled},
		"holds the lease":            {change: all(), follower: true, reason: Doubled},
		"two-replicas denied":        {change: func(s *Snapshot) { s.PolicyRefusal = "two-replicas denied" }, reason: PolicyRefuses},
	} {
		d := Decide(doubled(c.change), Policy{Restores: true, Follower: c.follower}, noon)
		if d.Writes() || d.Reason != c.reason || !strings.Contains(d.Message, want) {
			t.Errorf("got %+v, want %s", d, want)
		}
	}
}

func TestTheRecordIsWrittenWithTheDrainAndInFormatThree(t *testing.T) {
	s := doubled(autoscaled(KindHPA, "Deployment"))
	carryOut(&s, Decide(s, watching, noon), noon)
	const want = `{"standdown":3,"phase":"Covered","rollouts":[{"name":"web","uid":"uid-web"}],"replicas":5,"resized":"2030-01-01T12:00:00Z","autoscaled":true,` +
		`"asked":{"replicas":5,"writer":"argocd-controller","at":"2030-01-01T11:00:00Z"},"ownedZero":true,"seen":"2030-01-01T12:00:00Z"}`
	if c := Condition(s.Deployment, pair.ConditionStandby); c == nil || c.Message != want || c.Status != corev1.ConditionTrue {
		t.Fatalf("got %+v, want %s", c, want)
	}
	for _, p := range []Policy{watching, {}} {
		d := Decide(s, p, noon.Add(time.Hour))
		if again := Conditions(s, d, s.Deployment, noon.Add(time.Hour)); !again.Empty() || d.Writes() || d.ChangesRecords {
			t.Errorf("a settled pair is written to: %+v after %+v", again, d)
		}
	}
}
