package preflight

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

const (
	wholeSpec       = `"f:spec":{"f:replicas":{},"f:selector":{}}`
	ownsRelease     = `"f:metadata":{"f:annotations":{"f:` + annotationHelmRelease + `":{}}}`
	ownsLastApplied = `"f:metadata":{"f:annotations":{"f:` + corev1.LastAppliedConfigAnnotation + `":{}}}`
)

func updated(manager string, minute int64, fields ...string) entry {
	return entry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, Time: &metav1.Time{Time: time.Unix(60*minute, 0)},
		APIVersion: "apps/v1", FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{Raw: []byte("{" + strings.Join(fields, ",") + "}")},
	}
}

func applied(manager string, minute int64, fields ...string) entry {
	e := updated(manager, minute, fields...)
	e.Operation = metav1.ManagedFieldsOperationApply
	return e
}

// ofFive returns a Deployment of 5 with the annotations that its entries own.
func ofFive(entries ...entry) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{ManagedFields: entries, Annotations: map[string]string{}}}
	d.Spec.Replicas = new(int32(5))
	for _, e := range entries {
		for key, value := range map[string]string{annotationHelmRelease: "shop", corev1.LastAppliedConfigAnnotation: `{"spec": {"replicas": 5}}`} {
			if strings.Contains(string(e.FieldsV1.Raw), key) {
				d.Annotations[key] = value
			}
		}
	}
	return d
}

func TestWhatAStrippedManifestDoesAfterEachHistory(t *testing.T) {
	kubectl := updated("kubectl-client-side-apply", 1, ownsLastApplied, wholeSpec)
	helm := updated("helm", 1, ownsRelease, wholeSpec)
	fromBackup := ofFive()
	fromBackup.Annotations[annotationHelmRelease] = "shop"
	strippedBefore := ofFive(helm)
	strippedBefore.Annotations[pair.AnnotationDeclaredReplicas] = "5"

	for name, c := range map[string]struct {
		live                    *appsv1.Deployment
		asked, apply            string
		withoutClaim, withClaim int32
	}{
		"kubectl apply":                {ofFive(kubectl), Auto, "client-side", 1, 5},
		"kubectl create":               {ofFive(updated("kubectl-create", 1, wholeSpec)), Auto, "client-side", 5, 5},
		"a Flux Kustomization":         {ofFive(applied("kustomize-controller", 1, wholeSpec)), Auto, "server-side as kustomize-controller", 1, 5},
		"a replace by Argo CD":         {ofFive(updated("argocd-application-controller", 1, wholeSpec)), Auto, "replace", 1, 1},
		"Helm, client-side":            {ofFive(helm), Auto, "helm3", 1, 1},
		"Helm, stripped before":        {strippedBefore, Auto, "helm3", 5, 5},
		"Helm, server-side":            {ofFive(applied("helm", 1, ownsRelease, wholeSpec)), Auto, "server-side as helm", 1, 5},
		"Helm turns server-side":       {ofFive(helm), ServerSide, "server-side as helm", 1, 5},
		"Helm has turned client-side":  {ofFive(applied("helm", 1, ownsRelease, wholeSpec), updated("helm", 2, `"f:spec":{"f:paused":{}}`)), Auto, "helm3", 1, 1},
		"helm-controller, client-side": {ofFive(updated("helm-controller", 1, ownsRelease, wholeSpec)), Auto, "helm3", 1, 1},
		"helm-controller, server-side": {ofFive(applied("helm-controller", 1, ownsRelease, wholeSpec)), Auto, "server-side as helm-controller", 1, 5},
		"Helm inside another program":  {ofFive(updated("terraform-provider-helm_v2", 1, ownsRelease, wholeSpec)), Auto, "helm3", 1, 1},
		"Helm adopted kubectl's":       {ofFive(kubectl, updated("helm", 2, ownsRelease)), Auto, "helm3", 1, 1},
		"Argo CD adopted Helm's":       {ofFive(helm, updated("argocd-controller", 2, ownsLastApplied)), Auto, "client-side", 1, 5},
		"Flux adopted Helm's":          {ofFive(helm, applied("kustomize-controller", 2, wholeSpec)), Auto, "server-side as kustomize-controller", 5, 5},
		"annotated for Helm, by hand":  {ofFive(kubectl, updated("kubectl-annotate", 2, ownsRelease)), Auto, "client-side", 1, 5},
		"a Helm release from a backup": {fromBackup, Auto, "helm3", 1, 1},
	} {
		p, err := Predict(Target{Namespace: "shop", Name: "web"}, c.live, Apply{Kind: c.asked})
		if err != nil || p.String() != c.apply || p.WithoutClaim != c.withoutClaim || p.WithClaim != c.withClaim {
			t.Errorf("%s: got %s, %d and %d with a claim, %v; want %s, %d and %d", name, p.Apply, p.WithoutClaim, p.WithClaim, err, c.apply, c.withoutClaim, c.withClaim)
		}
		if advisesClaim := strings.Contains(p.Advice(), "standdown claim"); advisesClaim != (c.withoutClaim < c.withClaim) || p.Shrinks() != (c.withoutClaim < 5) {
			t.Errorf("%s: shrinks: %t, advice: %q", name, p.Shrinks(), p.Advice())
		}
	}
}

func TestAnUnreadableLastAppliedIsAnError(t *testing.T) {
	live := ofFive()
	live.Annotations[corev1.LastAppliedConfigAnnotation] = "{"
	if _, err := Predict(Target{Namespace: "shop", Name: "web"}, live, Apply{Kind: Auto}); err == nil || !strings.Contains(err.Error(), "shop/web") {
		t.Fatalf("got %v", err)
	}
}

func TestOnlyManagedDeploymentsAreTargets(t *testing.T) {
	targets, err := Targets([]byte(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: plain}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: stripped, labels: {standdown/managed: "true"}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: marked, namespace: own, labels: {standdown/managed: "true"}}, spec: {replicas: 3}}
`), "shop")
	if err != nil || len(targets) != 2 || targets[0] != (Target{Namespace: "shop", Name: "stripped"}) || targets[1].Namespace != "own" || *targets[1].Declared != 3 {
		t.Fatalf("got %+v, %v", targets, err)
	}
}
