package controller

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
)

// workers are many, because a slow admission webhook keeps one waiting for each pair that it guards.
const workers = 32

type reconciler struct {
	cluster  *live.Cluster
	view     live.View
	pass     live.Pass
	metrics  *metric.Collector
	counters *metric.Counters
	log      logr.Logger

	mu    sync.Mutex
	pairs map[client.ObjectKey]*history
}

// history is what the controller remembers of a pair. The queue gives a pair to one worker at a time.
type history struct {
	uid    types.UID
	memory core.Memory
	logged core.Reason
	// staleSince is zero while the Rollouts' status is up to date.
	staleSince time.Time
}

// staleGrace is how long a status may be behind before that is recorded. It is after every change
// of count, for milliseconds, and a write then would only get in the way of the drain.
const staleGrace = time.Second

// patience returns how much longer a pass can be put off.
func (h *history) patience(reason core.Reason) time.Duration {
	if reason != core.StatusStale {
		h.staleSince = time.Time{}
		return 0
	}
	if h.staleSince.IsZero() {
		h.staleSince = time.Now()
	}
	return staleGrace - time.Since(h.staleSince)
}

func (r *reconciler) watch(mgr manager.Manager, objects cache.Cache) error {
	r.pairs = map[client.ObjectKey]*history{}
	changed := predicate.Funcs{UpdateFunc: matters}
	b := builder.ControllerManagedBy(mgr).Named("standdown").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, SkipNameValidation: new(true)}).
		WatchesRawSource(source.Kind[client.Object](objects, &appsv1.Deployment{}, &handler.EnqueueRequestForObject{}, changed))
	toDeployment := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		if name := r.view.DeploymentOf(ctx, o); name != "" {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: name}}}
		}
		return nil
	})
	for _, kind := range live.Referrers() {
		b = b.WatchesRawSource(source.Kind(objects, kind, toDeployment, changed))
	}
	return b.Complete(r)
}

// matters passes over a change to nothing that the core reads. That includes the text of a refusal,
// which may differ on each try: recording it must not cause the next try.
func matters(e event.UpdateEvent) bool {
	essence := func(cached client.Object) client.Object {
		o, _ := cached.DeepCopyObject().(client.Object)
		o.SetResourceVersion("")
		if d, ok := o.(*appsv1.Deployment); ok {
			for i := range d.Status.Conditions {
				if c := &d.Status.Conditions[i]; c.Reason == string(core.WriteRefused) {
					c.Message, c.LastUpdateTime = "", c.LastTransitionTime
				}
			}
		}
		return o
	}
	return !equality.Semantic.DeepEqual(essence(e.ObjectOld), essence(e.ObjectNew))
}

// Reconcile makes one pass. It returns no error from a write, since that would mean back-off.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, d := request.NamespacedName, &appsv1.Deployment{}
	if err := r.view.Cache.Get(ctx, key, d); err != nil {
		r.forget(key)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	snapshot, err := r.view.Snapshot(ctx, d)
	if err != nil || !live.Concerns(snapshot) {
		r.forget(key)
		return reconcile.Result{}, err
	}

	h, pass := r.remember(key, d.UID), r.pass
	if wait := h.patience(core.Decide(snapshot, pass.Policy, time.Now()).Reason); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	pass.Memory = &h.memory
	o := r.cluster.Run(ctx, snapshot, pass)
	switch {
	case o.Scaled && o.Reason == core.Drained:
		r.metrics.CountDrain(core.Writer(o.Deployment))
	case o.Scaled && o.Reason == core.Restored:
		r.counters.Restores.Inc()
	}
	if o.Missing() || ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // A shutdown is no failed pass.
	}
	r.report(key, h, o)
	return reconcile.Result{RequeueAfter: again(o, time.Now())}, nil
}

// again returns when a pair needs another pass although nothing about it changes, or 0 for never.
func again(o live.Outcome, now time.Time) time.Duration {
	switch {
	case o.Err != nil || o.Reason.Blocks():
		return live.RetryInterval
	case o.Due.IsZero():
		return 0
	default:
		// A dry run's decision stays due for ever.
		return max(o.Due.Sub(now), time.Second)
	}
}

// report logs what was done, and each new state that is worth knowing of.
func (r *reconciler) report(key client.ObjectKey, h *history, o live.Outcome) {
	log := r.log.WithValues("namespace", key.Namespace, "deployment", key.Name)
	switch {
	case o.Err != nil:
		r.counters.FailedPasses.Inc()
		log.Error(o.Err, "pass failed; trying again in "+live.RetryInterval.String(), "scaled", o.Scaled)
	case o.Reason == core.StatusStale:
	case o.Scale != nil || (o.Reason != h.logged && o.Reason != core.Drained):
		log.Info(o.Summary(), "reason", o.Reason, "replicas", o.Replicas(), "scaled", o.Scaled)
		fallthrough
	default:
		h.logged = o.Reason
	}
}

func (r *reconciler) remember(key client.ObjectKey, uid types.UID) *history {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h := r.pairs[key]; h == nil || h.uid != uid {
		r.pairs[key] = &history{uid: uid}
	}
	return r.pairs[key]
}

func (r *reconciler) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pairs, key)
}
