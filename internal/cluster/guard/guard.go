// Package guard answers the admission webhooks. It only reads requests and writes answers: the
// rules are the core's.
package guard

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
)

// Each webhook answers a little before the time-out in its shipped configuration.
const (
	deploymentTime = 2500 * time.Millisecond
	replicaSetTime = 4500 * time.Millisecond
	// readTime leaves a webhook time to decide by its cache, and to write, after a read that hangs.
	readTime = 2 * time.Second
)

// Guard has what the webhooks need.
type Guard struct {
	Cluster *live.Cluster
	View    live.View
	// Policy returns the controller's.
	Policy  func() core.Policy
	Metrics *metric.Counters
	Log     logr.Logger

	// eventWriters bounds the events that are being written.
	eventWriters errgroup.Group
}

// Handlers returns the webhooks by their paths.
func (g *Guard) Handlers() map[string]http.Handler {
	g.eventWriters.SetLimit(mostEvents)
	return map[string]http.Handler{
		"/deployments":       g.failOpen("deployments", deploymentTime, g.deploymentWrite),
		"/rollouts":          g.failOpen("rollouts", deploymentTime, g.rolloutWrite),
		"/replicasets":       g.failOpen("replicasets", replicaSetTime, g.deletion),
		"/replicaset-counts": g.failOpen("replicaset-counts", replicaSetTime, g.lowering),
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
			duration.Observe(time.Since(start).Seconds())
			if err != nil {
				faults.Inc()
				g.Log.Error(err, "the guard let a request through that it could not judge", "webhook", webhook, "namespace", request.Namespace, "name", request.Name)
				response = allowed()
			}
		}(time.Now())
		// The cache of a single namespace can answer for no other.
		only := g.View.Scope().Namespace
		if only != "" && request.Namespace != only {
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
