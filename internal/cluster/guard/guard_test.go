package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus/testutil"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
	"github.com/standdown/standdown/internal/cluster/scope"
)

// brokenCache answers every read with what its function does.
type brokenCache func() error

func (c brokenCache) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return c()
}

func (c brokenCache) List(context.Context, client.ObjectList, ...client.ListOption) error { return c() }

// Each request is of the kind that the guard holds, if its cache shows a drained pair.
var requests = map[string]string{
	"deployments": `"oldObject": {"metadata": {"name": "web"}, "spec": {"replicas": 0}},
		"object": {"metadata": {"name": "web"}, "spec": {"replicas": 5}}, "options": {"fieldManager": "argocd-controller"}`,
	"replicasets": `"oldObject": {"metadata": {"ownerReferences": [{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web", "uid": "1", "controller": true}]}}`,
	"replicaset-counts": `"oldObject": {"metadata": {"ownerReferences": [{"kind": "Deployment", "name": "web", "uid": "1", "controller": true}]}, "spec": {"replicas": 5}},
		"object": {"spec": {"replicas": 0}}`,
}

func ask(t *testing.T, g *Guard, webhook, fields string) *admissionv1.AdmissionResponse {
	t.Helper()
	body := fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "a", "namespace": "shop", %s}}`, fields)
	request, recorder := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	g.Handlers()["/"+webhook].ServeHTTP(recorder, request)
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil {
		t.Fatal(err)
	}
	return review.Response
}

func TestWhatCannotBeJudgedIsAllowedUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		cache     brokenCache
		fields    string
		namespace string
		faults    float64
	}{
		"a panic":            {cache: func() error { panic("a slip") }, faults: 1},
		"a failed read":      {cache: func() error { return errors.New("no index") }, faults: 1},
		"no cache yet":       {cache: func() error { return &cache.ErrCacheNotStarted{} }, faults: 1},
		"an empty cache":     {cache: func() error { return nil }},
		"a request cut down": {cache: func() error { return nil }, fields: `"oldObject": null`, faults: 1},
		"another namespace":  {cache: func() error { panic("it should not look") }, namespace: "other"},
	} {
		for webhook, fields := range requests {
			t.Run(name+"/"+webhook, func(t *testing.T) {
				covered, err := scope.New(scope.Settings{Namespace: c.namespace})
				if err != nil {
					t.Fatal(err)
				}
				view := live.View{Cache: c.cache, Scope: func() scope.Scope { return covered }}
				g := &Guard{View: view, Policy: func() core.Policy { return core.Policy{} }, Metrics: metric.NewCounters(), Log: logr.Discard()}
				if c.fields != "" {
					fields = c.fields
				}
				if response := ask(t, g, webhook, fields); !response.Allowed || len(response.Patch) > 0 || len(response.Warnings) > 0 {
					t.Errorf("the answer is %+v", response)
				}
				if faults := testutil.ToFloat64(g.Metrics.GuardErrors.WithLabelValues(webhook)); faults != c.faults {
					t.Errorf("it counted %v errors, want %v", faults, c.faults)
				}
			})
		}
	}
}
