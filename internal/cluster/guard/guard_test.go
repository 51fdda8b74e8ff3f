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
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
)

// brokenCache answers every read with what its function does.
type brokenCache func() error

func (c brokenCache) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return c()
}

func (c brokenCache) List(context.Context, client.ObjectList, ...client.ListOption) error { return c() }

// Both requests are of the kind that the guard holds, if its cache shows a drained pair.
var requests = map[string]string{
	"deployments": `"oldObject": {"metadata": {"name": "web"}, "spec": {"replicas": 0}},
		"object": {"metadata": {"name": "web"}, "spec": {"replicas": 5}}, "options": {"fieldManager": "argocd-controller"}`,
	"replicasets": `"oldObject": {"metadata": {"ownerReferences": [{"kind": "Rollout", "name": "web", "uid": "1", "controller": true}]}}`,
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
				g := &Guard{View: live.View{Cache: c.cache}, Namespace: c.namespace, Selector: labels.Everything(), Metrics: metric.NewCounters(), Log: logr.Discard()}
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
