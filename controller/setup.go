package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/guard"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
)

// AddToManager adds the controller to a manager that has not started. The lease, and the addresses
// of metrics and probes, are then the manager's, and those options are not read. The controller
// brings a cache and a scheme of its own, so it changes nothing that other controllers see.
func AddToManager(ctx context.Context, mgr manager.Manager, o Options) error {
	o.LeaseNamespace = ""
	return addToManager(ctx, mgr, mgr.GetConfig(), o)
}

func addToManager(ctx context.Context, mgr manager.Manager, restConfig *rest.Config, o Options) error {
	if o.Logger.GetSink() == nil {
		o.Logger = mgr.GetLogger()
	}
	install, err := newInstall(restConfig, o)
	if err != nil {
		return err
	}
	cluster, err := live.Connect(restConfig)
	if err != nil {
		return err
	}
	objects, err := cache.New(withoutTimeoutOrQPS(restConfig), cacheOptions(install.scope()))
	if err != nil {
		return fmt.Errorf("set up the caches: %w", err)
	}
	view := live.View{Cache: objects, Scope: install.scope, ReplicaSets: o.Guard != nil}
	// A controller for its own namespace has no right beyond it.
	view.Namespaces = o.Namespace == "" || o.Guard != nil || o.NamespaceSelector != ""
	if err := view.Fill(ctx, objects); err != nil {
		return fmt.Errorf("set up the caches: %w", err)
	}

	r := &reconciler{install: install, cluster: cluster, view: view, counters: metric.NewCounters(), log: o.Logger}
	install.changed = func() { r.enqueueAll(ctx, "") }
	asLeader := install.policy()
	asLeader.Follower = false
	r.metrics = metric.NewCollector(func() ([]core.Snapshot, error) {
		// Only the leader serves the pairs' metrics, so a sum counts each pod once.
		if !install.leads() {
			return nil, metric.ErrNotLeader
		}
		return view.Pairs(ctx)
	}, asLeader)
	collectors := append(registeredMetrics{r.metrics}, r.counters.OfPasses()...)
	collectors = append(collectors, metric.OfScope(install.scope)...)
	if o.Guard != nil {
		collectors = append(collectors, r.counters.OfGuard()...)
		g := &guard.Guard{Cluster: cluster, View: view, Policy: install.policy, Metrics: r.counters, Log: o.Logger.WithName("guard")}
		if err := serveGuard(mgr, restConfig, *o.Guard, g.Handlers(), install.known); err != nil {
			return err
		}
	}
	own := ownCache{objects}
	if err := errors.Join(mgr.Add(own), mgr.Add(install), r.watch(mgr, objects), mgr.Add(collectors), mgr.AddReadyzCheck("caches", own.filled)); err != nil {
		return fmt.Errorf("set up the controller: %w", err)
	}
	return nil
}

// ownCache is a cache that a manager fills before it starts anything that reads, leader or not.
type ownCache struct{ cache.Cache }

func (c ownCache) GetCache() cache.Cache { return c.Cache }

func (c ownCache) filled(request *http.Request) error {
	ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
	defer cancel()
	if !c.WaitForCacheSync(ctx) {
		return errors.New("the caches are not filled")
	}
	return nil
}

// registeredMetrics are metrics that are registered while the manager runs.
type registeredMetrics []prometheus.Collector

func (registeredMetrics) NeedLeaderElection() bool { return false }

func (s registeredMetrics) Start(ctx context.Context) error {
	for _, collector := range s {
		if err := metrics.Registry.Register(collector); err != nil {
			return err
		}
		defer metrics.Registry.Unregister(collector)
	}
	<-ctx.Done()
	return nil
}
