package core

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// writeBy is an update of the snapshot's Deployment as the guard gets it: the writer owns what it changed.
func writeBy(s Snapshot, writer string, replicas int32, changes ...change) Write {
	incoming := Snapshot{Deployment: s.Deployment.DeepCopy()}
	if replicas != s.Replicas() {
		all(at(replicas), ownedBy(owner(writer, metav1.ManagedFieldsOperationUpdate)))(&incoming)
	}
	all(changes...)(&incoming)
	return Write{Live: s.Deployment, Incoming: incoming.Deployment}
}

func admit(s Snapshot, w Write, now time.Time) CountVerdict {
	if s.Deployment = w.Subject(); !w.DependsOnRollouts() {
		s.Rollouts = nil
	}
	return Admit(s, w, Policy{}, now)
}

func TestTheGuardsRows(t *testing.T) {
	const argo, rollouts = "argocd-controller", pair.RolloutsFieldManager
	stripped := func(s *Snapshot) { s.Deployment.Labels[pair.LabelManaged] = "true" }
	marked := all(stripped, func(s *Snapshot) { s.Deployment.Labels[pair.LabelMode] = pair.ModeMark })
	asleep := all(drainedByUs, wants(0), status("Healthy", 0))
	keda := func(s *Snapshot) {
		s.Autoscalers = []Autoscaler{{Kind: KindScaledObject, ToZero: true, Target: rolloutReference}}
	}
	migrating := revision(1)
	restoredLongAgo := restored(`,"left":"2030-01-01T11:58:57Z","restored":"2030-01-01T11:59:00Z"`)
	for name, c := range map[string]struct {
		live     change
		writer   string
		to       int32
		incoming change
		// want is the count that is stored, its owner, and the count that is remembered.
		want string
	}{
		"a release":                          {drainedByUs, argo, 5, all(), "0 standdown 5"},
		"a release, the status is stale":     {all(drainedByUs, stale, status("Paused", 1)), argo, 5, all(), "0 standdown 5"},
		"a replace":                          {drainedByUs, "argocd-application-controller", 5, all(), "0 standdown 5"},
		"Helm keeps the field":               {drainedByUs, "helm", 5, all(), "0 helm 5"},
		"an edit is not git":                 {drainedByUs, "kubectl-edit", 2, all(), "0 standdown 0"},
		"Argo Rollouts covers a pod":         {all(drainedByUs, migrating, status("Progressing", 4)), rollouts, 1, all(), "0 standdown 0"},
		"a migration that is not done":       {all(migrating, running(0), status("Progressing", 4)), argo, 5, all(), "5 argocd-controller 0"},
		"a further Rollout is starting":      {all(drainedByUs, standby(servedByWeb), further(5, 0)), argo, 5, all(), "0 standdown 5"},
		"it is running":                      {running(2), argo, 5, all(), "5 argocd-controller 0"},
		"no Rollout":                         {all(drainedByUs, noRollouts, heldFor(argo, "11:00")), argo, 5, all(), "5 argocd-controller 0"},
		"the Rollout has no pod":             {all(drainedByUs, status("Degraded", 0)), argo, 5, all(), "5 argocd-controller 0"},
		"the Rollout is losing its pods":     {all(drainedByUs, wants(0)), argo, 5, all(), "5 argocd-controller 0"},
		"the Rollout is being deleted":       {all(drainedByUs, deletedAgo(0)), argo, 5, all(), "5 argocd-controller 0"},
		"KEDA has it asleep":                 {all(asleep, keda), argo, 5, all(), "0 standdown 5"},
		"the write brings a hold":            {drainedByUs, argo, 5, onHold, "5 argocd-controller 0"},
		"the write opts out":                 {drainedByUs, argo, 5, annotated(pair.AnnotationDrain, pair.Never), "5 argocd-controller 0"},
		"stripped":                           {noRollouts, "helm", 1, stripped, "5 argocd-controller 0"},
		"stripped, and on hold":              {onHold, argo, 1, stripped, "5 argocd-controller 0"},
		"stripped, but it says 1":            {noRollouts, "helm", 1, all(stripped, lastApplied(`"replicas":1`)), "1 helm 0"},
		"marked":                             {noRollouts, "helm", 1, marked, "1 helm 0"},
		"Argo Rollouts goes through 1":       {all(migrating, stripped), rollouts, 1, all(), "1 standdown 5"},
		"Argo Rollouts drains":               {migrating, rollouts, 0, all(), "0 standdown 5"},
		"it drains for too few":              {all(migrating, running(15)), rollouts, 0, all(), "15 argocd-controller 0"},
		"it drains for none":                 {all(migrating, wasHandedOver, wants(0)), rollouts, 0, all(), "5 argocd-controller 0"},
		"it drains on the way back":          {all(migrating, deletedAgo(0)), rollouts, 0, all(), "5 argocd-controller 0"},
		"it drains by an old spec":           {all(migrating, scaleDown(pair.Never)), rollouts, 0, all(), "5 argocd-controller 0"},
		"it drains a pair that is on hold":   {all(migrating, onHold), rollouts, 0, all(), "5 argocd-controller 0"},
		"it drains in a move":                {all(migrating, running(15), annotated(pair.AnnotationHold, "handover:15")), rollouts, 0, all(), "0 standdown 15"},
		"it drains by an old status":         {all(migrating, status("Healthy", 2)), rollouts, 0, all(), "5 argocd-controller 0"},
		"it lowers by the ready pods":        {all(migrating, status("Progressing", 2)), rollouts, 3, all(), "3 standdown 5"},
		"it drains for one of two Rollouts":  {all(migrating, wants(2), status("Healthy", 2), further(5, 0)), rollouts, 0, all(), "5 argocd-controller 0"},
		"it drains a count that is recorded": {all(migrating, standby(`"declared":5`)), rollouts, 0, all(), "0 standdown 0"},
		"it drains a raise that was stored":  {all(migrating, wasHandedOver, standby(servedByWeb+`,"declared":5`), running(8)), rollouts, 0, all(), "8 argocd-controller 0"},
		"the removing sync's old 0":          {restored(justRaised), argo, 0, all(), "5 standdown-restore 0"},
		"that sync has applied already":      {all(restored(justRaised), appliedAt(noon.Add(-15*time.Second))), argo, 0, all(), "0 argocd-controller 0"},
		"a 0 a minute after a restore":       {restoredLongAgo, argo, 0, all(), "0 argocd-controller 0"},
		"a 0 that retires the service":       {restored(justRaised), argo, 0, annotated(pair.AnnotationRestore, pair.Never), "0 argocd-controller 0"},
		"Helm's 0 is never old":              {restored(justRaised), "helm", 0, all(), "0 helm 0"},
		"git lowers a restored count":        {restored(justRaised), argo, 3, all(), "3 argocd-controller 0"},
		"git lowers it":                      {running(15), "helm", 3, all(), "3 helm 0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(c.live)
			v := admit(s, writeBy(s, c.writer, c.to, c.incoming), noon)
			count := *v.Stored.Spec.Replicas
			if got := fmt.Sprint(count, " ", ownership.Writer(v.Stored), " ", askedInNote(v.Stored).Replicas); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if warns := strings.Contains(v.Warning, "standdown hold"); warns != (count != c.to) || len(v.Warning) > 256 {
				t.Errorf("the warning is %q", v.Warning)
			}
		})
	}
}

func TestADryRunBringsNoTimeAndShowsOnlyANewCount(t *testing.T) {
	for want, c := range map[string]struct {
		live change
		to   int32
	}{
		"": {all(), 6},
		`{"replicas":6,"writer":"argocd-controller","at":"2030-01-01T09:00:00Z"}`: {heldFor("argocd-controller", "09:00"), 6},
		`{"replicas":7,"writer":"argocd-controller","at":"0001-01-01T00:00:00Z"}`: {heldFor("argocd-controller", "09:00"), 7},
	} {
		s := doubled(drainedByUs, c.live)
		w := writeBy(s, "argocd-controller", c.to)
		w.DryRun = true
		if v := admit(s, w, noon); v.Stored.Annotations[pair.AnnotationHeldReplicas] != want || *v.Stored.Spec.Replicas != 0 {
			t.Errorf("got %d and %v, want 0 and %s", *v.Stored.Spec.Replicas, v.Stored.Annotations, want)
		}
	}
}

func TestOnlyACountThatArgoCDSendsDespiteTheIgnoreRuleIsNotedAsSuch(t *testing.T) {
	const argo = "argocd-controller"
	shown := ownedBy(scaledBy(pair.RestoreFieldManager, noon))
	for name, c := range map[string]struct {
		live   change
		writer string
		want   bool
	}{
		"the count is hidden":         {all(), argo, true},
		"just after the same request": {heldFor(argo, "12:00"), argo, true},
		"the count is shown to git":   {shown, argo, false},
		"another tool":                {all(), "kustomize-controller", false},
	} {
		s := doubled(drainedByUs, c.live)
		if note := askedInNote(admit(s, writeBy(s, c.writer, 6), noon).Stored); note.Replicas != 6 || note.DespiteRule != c.want {
			t.Errorf("%s: the note is %+v", name, note)
		}
	}
}

func TestAReplaceThatKeepsTheZeroIsNoted(t *testing.T) {
	s := doubled(running(0), standby(servedByWeb), ownedBy(scaledBy(pair.FieldManager, noon), metav1.ManagedFieldsEntry{Manager: ownership.ArgoCDReplace}))
	if note := askedInNote(admit(s, writeBy(s, "", 0), noon).Stored); note.Writer != ownership.ArgoCDReplace {
		t.Errorf("a replace left the note %+v", note)
	}
	update := writeBy(s, "", 0, annotated(annotationDeploymentRevision, "3"))
	if note := askedInNote(admit(s, update, noon).Stored); note.known() {
		t.Errorf("another program's update left the note %+v", note)
	}
}

func TestADeploymentThatIsCreatedAnewGetsBackWhatItsRolloutsLack(t *testing.T) {
	for count, want := range map[int32]int32{5: 0, 8: 8} {
		s := doubled(at(count))
		w := Write{Incoming: s.Deployment, Manager: ownership.ArgoCDApply}
		s.Deployment = w.Subject()
		s.Deployment = Admit(s, w, Policy{}, noon).Stored
		if s.Replicas() != 0 {
			t.Fatalf("one of %d is created at %d", count, s.Replicas())
		}
		runForAMinute(&s)
		if s.Replicas() != want {
			t.Errorf("one of %d ends at %d, want %d", count, s.Replicas(), want)
		}
	}
}

func TestTakingTheCountLeavesAManagersOtherFields(t *testing.T) {
	applied := owner("argocd-controller", metav1.ManagedFieldsOperationApply)
	applied.FieldsV1 = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:paused":{},"f:replicas":{}}}`)}
	s := doubled(drainedByUs)
	v := admit(s, writeBy(s, "", 5, ownedBy(applied)), noon)
	var got []string
	for _, e := range v.Stored.ManagedFields {
		got = append(got, e.Manager+"/"+e.Subresource+string(e.FieldsV1.Raw))
	}
	if want := []string{`argocd-controller/{"f:spec":{"f:paused":{}}}`, `standdown/scale{"f:spec":{"f:replicas":{}}}`}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
