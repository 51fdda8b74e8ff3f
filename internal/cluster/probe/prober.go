package probe

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
)

const (
	interval = 30 * time.Second
	// retryInterval is short because the first replica is unreachable until it is Ready.
	retryInterval = 5 * time.Second
)

// Prober probes one guard without end, and sets the metric.
type Prober struct {
	Client          kubernetes.Interface
	Namespace, Name string
	Log             logr.Logger
}

// NeedLeaderElection is false, so that the metric outlasts a change of leader.
func (Prober) NeedLeaderElection() bool { return false }

// Start probes until the context ends.
func (p Prober) Start(ctx context.Context) error {
	gauge := metric.NewGuardInForce()
	if err := metrics.Registry.Register(gauge); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(gauge)
	var last []string
	for first := true; ; first = false {
		unreached, err := Unreached(ctx, p.Client, p.Namespace, p.Name)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			unreached = webhooks
			p.Log.Error(err, "cannot tell whether the guard is in force")
		case !first && slices.Equal(unreached, last):
			// Only a change is logged.
		case len(unreached) > 0:
			p.Log.Info("the guard is not in force: the API server does not reach it", "webhooks", unreached)
		default:
			p.Log.Info("the guard is in force")
		}
		last = unreached
		wait := interval
		for _, webhook := range webhooks {
			inForce := 1.0
			if slices.Contains(unreached, webhook) {
				inForce, wait = 0, retryInterval
			}
			gauge.WithLabelValues(webhook).Set(inForce)
		}
		live.Sleep(ctx, wait)
	}
}
