package hooks

import (
	"errors"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

var (
	errMissing = apierrors.NewNotFound(appsv1.Resource("deployments"), "web")
	errRefused = apierrors.NewForbidden(appsv1.Resource("deployments"), "web", errors.New("frozen"))
	errSilent  = errors.New("connection refused")
)

func entry(manager string, operation metav1.ManagedFieldsOperationType, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, FieldsV1: &metav1.FieldsV1{Raw: []byte(fields)}}
}

const ownsSpec = `{"f:spec":{"f:template":{}}}`

// serving returns a Deployment whose pods are all ready.
func serving(replicas int32, meta metav1.ObjectMeta) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: meta,
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas},
		Status:     appsv1.DeploymentStatus{ObservedGeneration: 1, ReadyReplicas: replicas, AvailableReplicas: replicas},
	}
}

func TestPreSyncStopsASyncOnlyIfItCouldShrinkWhatServes(t *testing.T) {
	five, one := serving(5, metav1.ObjectMeta{}), serving(1, metav1.ObjectMeta{})
	marked := serving(5, metav1.ObjectMeta{Labels: map[string]string{pair.LabelMode: pair.ModeMark}})
	replaced := serving(5, metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{entry("argocd-application-controller", "Update", ownsSpec)}})
	annotated := serving(5, metav1.ObjectMeta{Annotations: map[string]string{"argocd.argoproj.io/sync-options": "Prune=false, Replace=true"}})
	for _, c := range []struct {
		name   string
		d      *appsv1.Deployment
		err    error
		mark   bool
		method syncMethod
		want   Reason
		unsafe bool
	}{
		{name: "claimed", d: five, want: Claimed},
		{name: "missing", err: errMissing, want: Missing},
		{name: "refused", d: five, err: errRefused, want: ClaimRefused, unsafe: true},
		{name: "refused unread", err: errRefused, want: ClaimRefused, unsafe: true},
		{name: "refused at 1", d: one, err: errRefused, want: ClaimRefused},
		{name: "refused and marked already", d: marked, err: errRefused, mark: true, want: ClaimRefused},
		{name: "no answer", err: errSilent, want: Failed, unsafe: true},
		{name: "the first sync by replace", d: five, method: byReplace, want: SyncsByReplace, unsafe: true},
		{name: "replace at 1", d: one, method: byReplace, want: Claimed},
		{name: "replace with a mark", d: five, mark: true, method: byReplace, want: Claimed},
		{name: "the last sync replaced", d: replaced, want: SyncsByReplace, unsafe: true},
		{name: "the last sync replaced, and this one applies", d: replaced, method: byApply, want: Claimed},
		{name: "the live object asks for a replace", d: annotated, method: byApply, want: SyncsByReplace, unsafe: true},
	} {
		r := judge("web", live.Claimed{Deployment: c.d}, c.err, c.mark, func() syncMethod { return c.method })
		if r.Reason != c.want || r.Unsafe != c.unsafe || r.Summary == "" {
			t.Errorf("%s: got %+v", c.name, r)
		}
	}
}

func TestTheJobShowsHowTheSyncWrites(t *testing.T) {
	created := entry("argocd-application-controller", "Update", ownsSpec)
	for _, c := range []struct {
		name        string
		annotations map[string]string
		entries     []metav1.ManagedFieldsEntry
		want        syncMethod
	}{
		{"client-side", map[string]string{corev1.LastAppliedConfigAnnotation: "{}"}, []metav1.ManagedFieldsEntry{entry(ownership.ArgoCDApply, "Update", ownsSpec)}, byApply},
		{"server-side", nil, []metav1.ManagedFieldsEntry{entry(ownership.ArgoCDApply, "Apply", ownsSpec)}, byApply},
		{"created", nil, []metav1.ManagedFieldsEntry{created}, byReplace},
		{"created, and labelled by an apply", nil, []metav1.ManagedFieldsEntry{created, entry("labeller", "Apply", `{"f:metadata":{"f:labels":{"f:a":{}}}}`)}, byReplace},
		{"no record", nil, nil, unknownMethod},
	} {
		if got := methodOf(&metav1.ObjectMeta{Annotations: c.annotations, ManagedFields: c.entries}); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestTheMarkIsGivenToArgoCDOnce(t *testing.T) {
	const ownsMark = `{"f:metadata":{"f:labels":{"f:standdown/mode":{}}}}`
	meta := metav1.ObjectMeta{
		Annotations:   map[string]string{corev1.LastAppliedConfigAnnotation: `{"spec":{"big":9007199254740993}}`},
		ManagedFields: []metav1.ManagedFieldsEntry{entry(pair.FieldManager, "Update", ownsMark), entry(ownership.ArgoCDApply, "Apply", ownsSpec), entry("kubectl-label", "Update", ownsMark)},
	}
	edit, needed := markGiven(meta)
	var owners []string
	for _, e := range ownership.OwnersOf(&metav1.ObjectMeta{ManagedFields: edit.ManagedFields}, "metadata", "labels", pair.LabelMode) {
		owners = append(owners, e.Manager)
	}
	if got := strings.Join(owners, " "); !needed || got != "argocd-controller kubectl-label" {
		t.Errorf("needed: %t; the label belongs to %q", needed, got)
	}
	if got, want := edit.Annotations[corev1.LastAppliedConfigAnnotation], `{"metadata":{"labels":{"standdown/mode":"mark"}},"spec":{"big":9007199254740993}}`+"\n"; got != want {
		t.Errorf("last-applied is %s", got)
	}
	if _, again := markGiven(metav1.ObjectMeta{ManagedFields: edit.ManagedFields}); again {
		t.Error("it is given twice")
	}
	meta.Annotations = nil
	if edit, _ := markGiven(meta); edit.Annotations != nil {
		t.Errorf("an object that had no last-applied gets %v", edit.Annotations)
	}
}

func outcome(reason core.Reason, replicas int32, phase string) live.Outcome {
	r := pair.Rollout{Spec: pair.RolloutSpec{Replicas: &replicas}, Status: pair.RolloutStatus{Phase: phase}}
	return live.Outcome{Snapshot: core.Snapshot{Deployment: serving(5, metav1.ObjectMeta{}), Rollouts: []pair.Rollout{r}}, Decision: core.Decision{Reason: reason}}
}

func TestPostSyncWaitsOnlyForWhatCanStillDrain(t *testing.T) {
	scaling := func(reason core.Reason, err error) live.Outcome {
		o := outcome(reason, 5, "Healthy")
		o.Scale, o.Scaled, o.Err = new(int32(0)), err == nil, err
		return o
	}
	for _, c := range []struct {
		name    string
		outcome live.Outcome
		want    Reason
		waits   bool
	}{
		{"missing", live.Outcome{Err: errMissing}, Missing, false},
		{"no answer", live.Outcome{Err: errSilent}, Failed, true},
		{"drained", scaling(core.Drained, nil), Drained, false},
		{"the drain got no answer", scaling(core.Drained, errSilent), Failed, true},
		{"half-way to 0", scaling(core.HandingOver, nil), "HandingOver", true},
		{"held", outcome(core.Held, 5, "Healthy"), "Held", false},
		{"progressing", outcome(core.RolloutNotHealthy, 5, "Progressing"), "RolloutNotHealthy", true},
		{"degraded", outcome(core.RolloutNotHealthy, 5, "Degraded"), "RolloutNotHealthy", false},
		{"an invalid spec", outcome(core.StatusStale, 5, "Degraded"), "StatusStale", false},
		{"no pod yet", outcome(core.RolloutEmpty, 5, "Healthy"), "RolloutEmpty", true},
		{"no pod wanted", outcome(core.RolloutEmpty, 0, "Healthy"), "RolloutEmpty", false},
		{"refused", outcome(core.WriteRefused, 5, "Healthy"), "WriteRefused", true},
	} {
		if reason, waits := reasonOf(c.outcome), !converged(c.outcome); reason != c.want || waits != c.waits {
			t.Errorf("%s: reason %s, waits: %t", c.name, reason, waits)
		}
	}
}

func TestALastingBlockCostsOnlyOneSyncItsWait(t *testing.T) {
	start := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	blocked := func(reason core.Reason, since time.Duration) live.Outcome {
		o := outcome(reason, 5, "Healthy")
		o.Deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: pair.ConditionDrainBlocked, LastTransitionTime: metav1.NewTime(start.Add(since))}}
		return o
	}
	for _, c := range []struct {
		name    string
		outcome live.Outcome
		want    time.Duration
	}{
		{"nothing read", live.Outcome{Err: errSilent}, time.Minute},
		{"no block", outcome(core.RolloutNotHealthy, 5, "Paused"), time.Minute},
		{"blocked since this sync", blocked(core.WriteRefused, time.Second), time.Minute},
		{"blocked a little earlier", blocked(core.WriteRefused, -20*time.Second), 40 * time.Second},
		{"blocked long ago", blocked(core.WriteRefused, -time.Hour), -59 * time.Minute},
		{"blocked long ago, and not tried yet", blocked(core.StatusStale, -time.Hour), live.FreshStatusWait},
	} {
		if got := deadline(c.outcome, start, time.Minute).Sub(start); got != c.want {
			t.Errorf("%s: the deadline is after %s, want %s", c.name, got, c.want)
		}
	}
}
