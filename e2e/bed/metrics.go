package bed

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

const metricsGroupVersion = "external.metrics.k8s.io/v1beta1"

const metricsService = `---
{apiVersion: v1, kind: Service, metadata: {name: metrics}, spec: {type: ExternalName, externalName: localhost}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: default, name: metrics, port: %s}
`

// Metrics is a pretend metrics API that gives every external metric the value of one, "load". A namespace's
// load is shared evenly among its ready pods, and the metric is the share of the Rollouts' pods.
type Metrics struct {
	loads sync.Map
}

// SetLoad gives a namespace as much load as so many pods can bear. With none, its HPAs are not active.
func (m *Metrics) SetLoad(namespace string, pods int) { m.loads.Store(namespace, pods) }

// LoadHPA renders an HPA that gives the Rollout "web" one pod for each pod's worth of load.
func LoadHPA(least, most int) string {
	return fmt.Sprintf(`---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: load}
spec:
  minReplicas: %d
  maxReplicas: %d
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}
  metrics: [{type: External, external: {metric: {name: load}, target: {type: AverageValue, averageValue: "1"}}}]
`, least, most)
}

// StartMetrics serves the pretend metrics API. Discovery fails for a moment meanwhile, so call it before any test starts.
func (b *Bed) StartMetrics(ctx context.Context) (*Metrics, error) {
	m, mux := &Metrics{}, http.NewServeMux()
	answer := func(w http.ResponseWriter, format string, args ...any) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, format, args...)
	}
	mux.HandleFunc("/apis/"+metricsGroupVersion, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, `{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": %q,
			"resources": [{"name": "load", "namespaced": true, "kind": "ExternalMetricValueList", "verbs": ["get"]}]}`, metricsGroupVersion)
	})
	mux.HandleFunc("/apis/"+metricsGroupVersion+"/namespaces/{namespace}/{metric}", func(w http.ResponseWriter, r *http.Request) {
		stored, _ := m.loads.Load(r.PathValue("namespace"))
		load, set := stored.(int)
		pods := b.Timeline(r.PathValue("namespace")).Last()
		if !set || pods.Total() == 0 {
			http.NotFound(w, r)
			return
		}
		answer(w, `{"kind": "ExternalMetricValueList", "apiVersion": %q, "items": [{"metricName": "load", "timestamp": %q, "value": "%dm"}]}`,
			metricsGroupVersion, time.Now().UTC().Format(time.RFC3339), 1000*load*pods.Rollout/pods.Total())
	})
	server := httptest.NewTLSServer(mux)
	b.onStop(server.Close)
	_, port, err := net.SplitHostPort(server.Listener.Addr().String())
	if err != nil {
		return nil, err
	}
	if err := b.Apply(ctx, "default", fmt.Sprintf(metricsService, port)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return m, Await(ctx, func() error {
		groups, _, err := b.Clientset.Discovery().ServerGroupsAndResources()
		for _, group := range groups {
			if group.PreferredVersion.GroupVersion == metricsGroupVersion {
				return err
			}
		}
		return fmt.Errorf("%s is not served: %w", metricsGroupVersion, err)
	})
}
