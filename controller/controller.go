// Package controller runs the core continuously.
package controller

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
)

// Options configure the controller. The zero value watches every Deployment and serves nothing.
type Options struct {
	// Namespace and Selector, a label selector, narrow the Deployments that it sees.
	Namespace, Selector string
	// DryRun logs decisions and serves metrics, and writes nothing, not even a lease.
	DryRun bool
	// DrainWhenServing also drains beside a later revision that is not Healthy but has all its pods.
	DrainWhenServing bool
	// LeaseNamespace turns leader election on, with its lease there.
	LeaseNamespace string
	// MetricsAddress and ProbeAddress are where to listen. Empty or "0" turns either off.
	MetricsAddress, ProbeAddress string
	Logger                       logr.Logger
}

// Run runs the controller until the context ends or the lease is lost.
func Run(ctx context.Context, restConfig *rest.Config, o Options) error {
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return fmt.Errorf("label selector %q: %w", o.Selector, err)
	}
	cluster, err := live.Connect(restConfig)
	if err != nil {
		return err
	}
	mgr, err := newManager(restConfig, o, selector)
	if err != nil {
		return fmt.Errorf("set up the controller: %w", err)
	}
	view, err := newView(ctx, mgr.GetCache())
	if err != nil {
		return fmt.Errorf("set up the caches: %w", err)
	}
	r := &reconciler{
		cluster: cluster, view: view, log: o.Logger,
		pass: live.Pass{Policy: core.Policy{WhenServing: o.DrainWhenServing}, DryRun: o.DryRun},
	}
	r.metrics = metric.NewCollector(func() ([]core.Snapshot, error) { return view.pairs(ctx) }, r.pass.Policy)

	// Only the leader serves the pairs' metrics, so a sum counts each pod once.
	serveMetrics := manager.RunnableFunc(func(ctx context.Context) error {
		if err := metrics.Registry.Register(r.metrics); err != nil {
			return err
		}
		<-ctx.Done()
		metrics.Registry.Unregister(r.metrics)
		return nil
	})
	synced := func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the caches are not filled")
		}
		return nil
	}
	if err := errors.Join(r.watch(mgr), mgr.Add(serveMetrics), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", synced)); err != nil {
		return fmt.Errorf("set up the controller: %w", err)
	}
	return mgr.Start(ctx)
}

func newManager(restConfig *rest.Config, o Options, selector labels.Selector) (manager.Manager, error) {
	restConfig = rest.CopyConfig(restConfig)
	// A time-out would cut watches short, and a limit would slow the pages of the first list.
	restConfig.Timeout, restConfig.QPS = 0, -1
	if o.MetricsAddress == "" {
		o.MetricsAddress = "0"
	}
	return manager.New(restConfig, manager.Options{
		Logger: o.Logger,
		Scheme: live.NewScheme(),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return live.NewMapper(), nil
		},
		Cache:                         cacheOptions(o.Namespace, selector),
		Controller:                    config.Controller{SkipNameValidation: new(true)},
		Metrics:                       metricsserver.Options{BindAddress: o.MetricsAddress},
		HealthProbeBindAddress:        o.ProbeAddress,
		LeaderElection:                o.LeaseNamespace != "" && !o.DryRun,
		LeaderElectionNamespace:       o.LeaseNamespace,
		LeaderElectionID:              leaseName(o, selector),
		LeaderElectionReleaseOnCancel: true,
	})
}

// leaseName differs between controllers that see different Deployments, so that both lead.
func leaseName(o Options, selector labels.Selector) string {
	if selector.Empty() && (o.Namespace == "" || o.Namespace == o.LeaseNamespace) {
		return "standdown"
	}
	scope := sha256.Sum256([]byte(o.Namespace + "/" + selector.String()))
	return fmt.Sprintf("standdown-%x", scope[:5])
}
