package core

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

const (
	apply  = metav1.ManagedFieldsOperationApply
	update = metav1.ManagedFieldsOperationUpdate
)

func ownedBy(entries ...metav1.ManagedFieldsEntry) change {
	return func(s *Snapshot) { s.Deployment.ManagedFields = entries }
}

func TestLastAppliedLosesOnlyTheCount(t *testing.T) {
	for before, after := range map[string]string{
		`{"kind":"Deployment","spec":{"replicas":5,"x":9007199254740993,"y":{"replicas":2}}}`: `{"kind":"Deployment","spec":{"x":9007199254740993,"y":{"replicas":2}}}` + "\n",
		`{"spec":{"replicas":null}}`: `{"spec":{}}` + "\n",
		`{"spec":{"paused":true}}`:   "",
		`{"spec":null}`:              "",
		`null`:                       "",
		`not JSON`:                   "",
	} {
		if got := PlanClaim(doubled(annotated(corev1.LastAppliedConfigAnnotation, before)).Deployment, false).LastApplied; got != after {
			t.Errorf("%s became %q, want %q", before, got, after)
		}
	}
}

func TestOnlyAnApplyByStanddownIsAClaim(t *testing.T) {
	drain := owner(pair.FieldManager, update)
	drain.Subresource = "scale"
	if !PlanClaim(doubled(ownedBy(drain)).Deployment, false).Apply || !PlanClaim(doubled(ownedBy(owner(pair.FieldManager, apply))).Deployment, false).Done() {
		t.Error("a scale counts as a claim, or an apply does not")
	}
}

func TestTheWriterIsWhoeverChangedTheValue(t *testing.T) {
	other := owner("labeller", update)
	other.FieldsV1 = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:template":{"f:replicas":{}}},"f:status":{"f:replicas":{}}}`)}
	claim := owner(pair.FieldManager, apply)
	for want, owners := range map[string]change{
		"kubectl":               ownedBy(claim, owner("argocd-controller", apply), other, owner("kubectl", update)),
		"argocd-controller":     ownedBy(claim, owner("argocd-controller", apply)),
		ownership.UnknownWriter: ownedBy(claim, other),
	} {
		if got := ownership.Writer(doubled(owners).Deployment); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSyncsByReplaceUntilALaterApply(t *testing.T) {
	replace, sameTime, later := owner("argocd-application-controller", update), owner("argocd-controller", apply), owner("argocd-controller", apply)
	later.Time = &metav1.Time{Time: noon}
	for name, c := range map[string]struct {
		change change
		want   bool
	}{
		"replaced":                  {ownedBy(replace), true},
		"applied no later":          {ownedBy(sameTime, replace), true},
		"applied server-side since": {ownedBy(later, replace), false},
		"applied client-side since": {all(ownedBy(replace), annotated(corev1.LastAppliedConfigAnnotation, "{}")), false},
		"only applied":              {ownedBy(later), false},
	} {
		if got := SyncsByReplace(doubled(c.change).Deployment); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
