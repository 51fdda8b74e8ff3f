package controller

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/live"
)

// absentRetry is how often a kind whose CRD is absent is looked for.
const absentRetry = 5 * time.Second

func cacheOptions(namespace string, selector labels.Selector) cache.Options {
	o := cache.Options{
		Scheme: live.NewScheme(), Mapper: live.NewMapper(),
		DefaultTransform: func(object any) (any, error) { return live.Trim(object), nil },
		ByObject:         map[client.Object]cache.ByObject{&appsv1.Deployment{}: {Label: selector}},
		// Nothing changes what it reads from the cache.
		DefaultUnsafeDisableDeepCopy: new(true),
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			lean := leanSource{toolscache.ToListerWatcherWithContext(source)}
			return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: lean.list, WatchFuncWithContext: lean.watch}, kind, resync, indexers)
		},
	}
	if namespace != "" {
		o.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return o
}

// leanSource fills a cache a trimmed page at a time, and takes a kind with no CRD for one with no objects.
type leanSource struct {
	source toolscache.ListerWatcherWithContext
}

func (s leanSource) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	// Given a resourceVersion, the API server ignores the limit, and a whole fleet is decoded at once.
	options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", live.PageSize
	page, err := s.source.ListWithContext(ctx, options)
	if apierrors.IsNotFound(err) {
		return &metav1.List{}, nil
	}
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(page)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if trimmed, ok := live.Trim(item).(runtime.Object); ok {
			items[i] = trimmed
		}
	}
	return page, meta.SetList(page, items)
}

func (s leanSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	for {
		w, err := s.source.WatchWithContext(ctx, options)
		if !apierrors.IsNotFound(err) {
			return w, err
		}
		// The CRD has gone since the last list: another one empties the cache.
		if options.ResourceVersion != "" {
			return nil, apierrors.NewResourceExpired(err.Error())
		}
		// Trying the watch needs no right to read CRDs, and one from no resourceVersion starts with all there is.
		if !live.Sleep(ctx, absentRetry) {
			// An error would be logged as one, and this is a clean shutdown.
			return watch.NewProxyWatcher(nil), nil
		}
	}
}
