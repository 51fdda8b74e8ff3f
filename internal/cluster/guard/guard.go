// Package guard answers the two admission webhooks. It only reads requests and writes answers: the
// rules are the core's.
package guard

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
)

// Each webhook answers a little before the time-out in its shipped configuration.
const (
	updateTime   = 2500 * time.Millisecond
	deletionTime = 4500 * time.Millisecond
)

// Guard holds what both webhooks need.
type Guard struct {
	Cluster *live.Cluster
	View    live.View
	// Pass is the controller's. Under its DryRun, the guard only logs what it would hold.
	Pass live.Pass
	// Namespace and Selector narrow the Deployments, as they do for the controller.
	Namespace string
	Selector  labels.Selector
	Metrics   *metric.Counters
	Log       logr.Logger
}

// Handlers returns the webhooks by their paths.
func (g *Guard) Handlers() map[string]http.Handler {
	return map[string]http.Handler{
		"/deployments": g.failOpen("deployments", updateTime, g.update),
		"/replicasets": g.failOpen("replicasets", deletionTime, g.deletion),
	}
}

type judge func(context.Context, admission.Request) (admission.Response, error)

// failOpen allows every request that cannot be judged. controller-runtime would turn an error or a
// panic into a denial, whatever the failurePolicy says.
func (g *Guard) failOpen(webhook string, limit time.Duration, judge judge) http.Handler {
	faults, duration := g.Metrics.GuardErrors.WithLabelValues(webhook), g.Metrics.GuardDuration.WithLabelValues(webhook)
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) (response admission.Response) {
		var err error
		defer func(start time.Time) {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v", cause)
			}
			if duration.Observe(time.Since(start).Seconds()); err != nil {
				faults.Inc()
				g.Log.Error(err, "the guard let a request through that it could not judge", "webhook", webhook, "namespace", request.Namespace, "name", request.Name)
				response = allowed()
			}
		}(time.Now())
		if g.Namespace != "" && request.Namespace != g.Namespace {
			return allowed()
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		response, err = judge(ctx, request)
		return response
	})}
}

func allowed() admission.Response { return admission.Allowed("") }

func isDryRun(request admission.Request) bool { return request.DryRun != nil && *request.DryRun }
