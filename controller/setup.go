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
	return addToManager(ctx, mgr, mgr.GetConfig(), o)
}

func addToManager(ctx context.Context, mgr manager.Manager, restConfig *rest.Config, o Options) error {
	selector, err := o.selector()
	if err != nil {
		return err
	}
	if o.Logger.GetSink() == nil {
		o.Logger = mgr.GetLogger()
	}
	cluster, err := live.Connect(restConfig)
	if err != nil {
		return err
	}
	objects, err := cache.New(unhurried(restConfig), cacheOptions(o.Namespace, selector))
	if err != nil {
		return fmt.Errorf("set up the caches: %w", err)
	}
	view, err := live.NewView(ctx, objects)
	if err != nil {
		return fmt.Errorf("set up the caches: %w", err)
	}
	r := &reconciler{cluster: cluster, view: view, pass: o.pass(), counters: metric.NewCounters(), log: o.Logger}
	r.metrics = metric.NewCollector(func() ([]core.Snapshot, error) { return view.Pairs(ctx) }, r.pass.Policy)

	// Only the leader serves the pairs' metrics, so a sum counts each pod once.
	leaders := served{collectors: []prometheus.Collector{r.metrics}, leaderOnly: true}
	if o.Guard == nil {
		leaders.collectors = append(leaders.collectors, r.counters.OfPasses()...)
	} else {
		g := &guard.Guard{Cluster: cluster, View: view, Pass: r.pass, Namespace: o.Namespace, Selector: selector, Metrics: r.counters, Log: o.Logger.WithName("guard")}
		everyones := served{collectors: append(r.counters.OfPasses(), r.counters.OfGuard()...)}
		if err := errors.Join(serveGuard(mgr, restConfig, *o.Guard, g.Handlers()), mgr.Add(everyones)); err != nil {
			return err
		}
	}
	own := ownCache{objects}
	if err := errors.Join(mgr.Add(own), r.watch(mgr, objects), mgr.Add(leaders), mgr.AddReadyzCheck("caches", own.filled)); err != nil {
		return fmt.Errorf("set up the controller: %w", err)
	}
	return nil
}

func (o Options) pass() live.Pass {
	p := live.Pass{Policy: core.Policy{WhenServing: o.DrainWhenServing, StepInterval: o.StepInterval, Restores: true}, DryRun: o.DryRun}
	if o.Guard != nil {
		// Only the guard's install has the right to change Services.
		p.GiveUpAfter, p.ReleaseServices = o.Guard.GiveUpAfter, true
	}
	return p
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

// served are metrics that are registered while the manager runs.
type served struct {
	collectors []prometheus.Collector
	leaderOnly bool
}

func (s served) NeedLeaderElection() bool { return s.leaderOnly }

func (s served) Start(ctx context.Context) error {
	for _, collector := range s.collectors {
		if err := metrics.Registry.Register(collector); err != nil {
			return err
		}
		defer metrics.Registry.Unregister(collector)
	}
	<-ctx.Done()
	return nil
}
