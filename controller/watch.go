package controller

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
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
)

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// watch runs the controller on every replica, since any of them hands over and restores.
func (r *reconciler) watch(mgr manager.Manager, objects cache.Cache) error {
	r.pairs = map[client.ObjectKey]*history{}
	changed := predicate.Funcs{UpdateFunc: matters}
	b := builder.ControllerManagedBy(mgr).Named("standdown").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, SkipNameValidation: new(true), NeedLeaderElection: new(false)}).
		WatchesRawSource(source.Func(r.rememberQueue)).
		WatchesRawSource(source.Kind[client.Object](objects, &appsv1.Deployment{}, &handler.EnqueueRequestForObject{}, changed))
	toDeployment := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		if name, _ := r.view.DeploymentOf(ctx, o); name != "" {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: name}}}
		}
		return nil
	})
	kinds := live.Referrers()
	if r.view.ReplicaSets {
		kinds = append(kinds, &appsv1.ReplicaSet{})
	}
	if r.view.Namespaces {
		relabelled := handler.Funcs{UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workQueue) { r.enqueueAll(ctx, e.ObjectNew.GetName()) }}
		b = b.WatchesRawSource(source.Kind[client.Object](objects, &corev1.Namespace{}, relabelled, changed))
	}
	for _, kind := range kinds {
		b = b.WatchesRawSource(source.Kind(objects, kind, toDeployment, changed))
	}
	return b.Complete(r)
}

func (r *reconciler) rememberQueue(_ context.Context, queue workQueue) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = queue
	return nil
}

// enqueueAll asks for a pass over each Deployment of a namespace, or of all. A controller that has not started makes one anyway.
func (r *reconciler) enqueueAll(ctx context.Context, namespace string) {
	r.mu.Lock()
	queue := r.queue
	r.mu.Unlock()
	var deployments appsv1.DeploymentList
	if queue == nil || r.view.Cache.List(ctx, &deployments, client.InNamespace(namespace)) != nil {
		return
	}
	for i := range deployments.Items {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&deployments.Items[i])})
	}
}

// matters passes over a change to nothing that the core reads. That includes the text of a refusal,
// which may differ on each try: recording it must not cause the next try.
func matters(e event.UpdateEvent) bool {
	essence := func(cached client.Object) client.Object {
		o, _ := cached.DeepCopyObject().(client.Object)
		o.SetResourceVersion("")
		if d, ok := o.(*appsv1.Deployment); ok {
			for i := range d.Status.Conditions {
				c := &d.Status.Conditions[i]
				if c.Reason == string(core.WriteRefused) || c.Reason == string(core.PolicyRefuses) {
					c.Message, c.LastUpdateTime = "", c.LastTransitionTime
				}
			}
		}
		return o
	}
	return !equality.Semantic.DeepEqual(essence(e.ObjectOld), essence(e.ObjectNew))
}
