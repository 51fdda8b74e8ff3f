package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/metric"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
)

// workers are many, because a slow admission webhook keeps one waiting for each pair that it guards.
const workers = 32

type reconciler struct {
	cluster  *live.Cluster
	view     live.View
	install  *install
	metrics  *metric.Collector
	counters *metric.Counters
	log      logr.Logger

	mu    sync.Mutex
	pairs map[client.ObjectKey]*history
	// queue is nil until the controller starts.
	queue workQueue
}

// history is what the controller remembers of a pair. The queue gives a pair to one worker at a time.
type history struct {
	uid    types.UID
	memory core.Memory
	logged core.Reason
	// staleSince is zero while the Rollouts' status is up to date.
	staleSince time.Time
}

// staleStatusDelay is how long a status may be behind before that is recorded. It is after every change
// of count, for milliseconds, and a write then would only get in the way of the drain.
const staleStatusDelay = time.Second

// delayFor returns how much longer a pass can be put off.
func (h *history) delayFor(reason core.Reason) time.Duration {
	if reason != core.StatusStale {
		h.staleSince = time.Time{}
		return 0
	}
	if h.staleSince.IsZero() {
		h.staleSince = time.Now()
	}
	return staleStatusDelay - time.Since(h.staleSince)
}

// Reconcile makes one pass. It returns no error from a write, since that would mean back-off.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	select {
	case <-r.install.known:
	case <-ctx.Done():
		return reconcile.Result{}, nil
	}
	key := request.NamespacedName
	snapshot, found, err := r.view.SnapshotOf(ctx, key)
	if err != nil || !found || !live.Concerns(snapshot) {
		r.forget(key)
		return reconcile.Result{}, err
	}
	if snapshot.Mode == scope.Outside {
		ours, askAgain := r.wasOurs(ctx, snapshot)
		if !ours {
			r.forget(key)
			return reconcile.Result{RequeueAfter: askAgain}, nil
		}
	}

	h, pass := r.remember(key, snapshot.Deployment.UID), r.install.pass()
	cached := core.Decide(snapshot, pass.Policy, time.Now())
	if pass.Follower && !cached.Urgent {
		return reconcile.Result{RequeueAfter: nextPassIn(live.Outcome{Decision: core.Decision{Due: cached.Due}}, time.Now())}, nil
	}
	wait := h.delayFor(cached.Reason)
	if wait > 0 && !cached.Urgent && !cached.ChangesRecords {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	pass.Memory = &h.memory
	o := r.cluster.Run(ctx, snapshot, pass)
	switch {
	case o.Scaled && o.Reason == core.Drained:
		r.metrics.CountDrain(ownership.Writer(o.Deployment))
	case o.Scaled && o.Reason == core.Restored:
		r.counters.Restores.Inc()
	}
	if o.Missing() || ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // A shutdown is no failed pass.
	}
	r.report(key, h, o)
	return reconcile.Result{RequeueAfter: nextPassIn(o, time.Now())}, nil
}

// wasOurs reports whether this install left the records on a Deployment that is outside its scope,
// and when to ask again if that may yet turn out so.
func (r *reconciler) wasOurs(ctx context.Context, s core.Snapshot) (ours bool, askAgain time.Duration) {
	if by := core.InstallOf(s.Deployment); by != "" {
		return r.install.inherits(ctx, by)
	}
	// Format 2 names no install. Its controllers kept to their selector, but not to the guard's namespaces.
	_, recorded := core.StandbyOf(s.Deployment)
	return recorded && r.view.Scope().Deployments().Matches(labels.Set(s.Deployment.Labels)), 0
}

// nextPassIn returns when a pair needs another pass although nothing about it changes, or 0 for never.
func nextPassIn(o live.Outcome, now time.Time) time.Duration {
	warns := o.Reason == core.Orphaned || slices.ContainsFunc(o.Events, func(e core.Event) bool { return e.Warning })
	observed := o.Reason == core.Doubled && o.Mode != scope.Enforce
	repeat := live.RepeatAfter + time.Second
	switch {
	case o.Err != nil || o.Reason.Blocks():
		return live.RetryInterval
	case (warns || observed) && (o.Due.IsZero() || o.Due.Sub(now) > repeat):
		// An event is repeated while its cause lasts.
		return repeat
	case o.Due.After(now):
		return o.Due.Sub(now)
	case !o.Due.IsZero():
		// A dry run's decision stays due for ever.
		return time.Second
	default:
		return 0
	}
}

// report logs what was done, and each new state that is worth knowing of.
func (r *reconciler) report(key client.ObjectKey, h *history, o live.Outcome) {
	log := r.log.WithValues("namespace", key.Namespace, "deployment", key.Name)
	for _, rs := range o.Pods.HandOver {
		log.Info("handed over ReplicaSet " + rs.Name)
	}
	for _, rs := range o.Pods.LetGo {
		log.Info("no longer keeps ReplicaSet " + rs.Name)
	}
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
	h := r.pairs[key]
	if h == nil || h.uid != uid {
		r.pairs[key] = &history{uid: uid}
	}
	return r.pairs[key]
}

func (r *reconciler) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pairs, key)
}
