package controller

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/scope"
)

// How often a kind is looked for whose CRD is absent, and one that the install has no right to.
const absentRetry, forbiddenRetry = 5 * time.Second, 30 * time.Second

// cacheOptions has every Deployment cached, since one that leaves the scope still has to be let go of.
func cacheOptions(s scope.Scope) cache.Options {
	var labelKeys []string
	requirements, _ := s.Deployments().Requirements()
	for _, requirement := range requirements {
		labelKeys = append(labelKeys, requirement.Key())
	}
	trim := func(object any) any { return live.Trim(object, labelKeys...) }
	o := cache.Options{
		Scheme: live.NewScheme(), Mapper: live.NewMapper(),
		DefaultTransform: func(object any) (any, error) { return trim(object), nil },
		// Nothing changes what it reads from the cache.
		DefaultUnsafeDisableDeepCopy: new(true),
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			lean := leanSource{source: toolscache.ToListerWatcherWithContext(source), trim: trim, optional: isOptional(kind, s)}
			return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: lean.list, WatchFuncWithContext: lean.watch}, kind, resync, indexers)
		},
	}
	if s.Namespace != "" {
		o.DefaultNamespaces = map[string]cache.Config{s.Namespace: {}}
	}
	return o
}

// isOptional reports whether the controller can do without a kind. An earlier version's Role has no right to these.
func isOptional(kind runtime.Object, s scope.Scope) bool {
	switch kind.(type) {
	case *appsv1.ReplicaSet:
		return true
	case *corev1.Namespace:
		return s.NamespaceSelector == ""
	default:
		return false
	}
}

// leanSource fills a cache a trimmed page at a time, and leaves out what is needless. It takes a kind
// with no CRD, and an optional one that it may not read, for one with no objects.
type leanSource struct {
	source   toolscache.ListerWatcherWithContext
	trim     func(any) any
	optional bool
}

func (s leanSource) missing(err error) bool {
	return apierrors.IsNotFound(err) || (s.optional && apierrors.IsForbidden(err))
}

func (s leanSource) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	// Given a resourceVersion, the API server ignores the limit, and a whole fleet is decoded at once.
	options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", live.PageSize
	page, err := s.source.ListWithContext(ctx, options)
	if s.missing(err) {
		return &metav1.List{}, nil
	}
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(page)
	if err != nil {
		return nil, err
	}
	var needed []runtime.Object
	for _, item := range items {
		trimmed, ok := s.trim(item).(runtime.Object)
		if ok && !live.Needless(trimmed) {
			needed = append(needed, trimmed)
		}
	}
	return page, meta.SetList(page, needed)
}

func (s leanSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	for {
		w, err := s.source.WatchWithContext(ctx, options)
		if err == nil {
			return watch.Filter(w, forgetNeedless), nil
		}
		if !s.missing(err) {
			return nil, err
		}
		// The kind has gone since the last list: another one empties the cache.
		if options.ResourceVersion != "" {
			return nil, apierrors.NewResourceExpired(err.Error())
		}
		retry := absentRetry
		if apierrors.IsForbidden(err) {
			retry = forbiddenRetry
		}
		// Trying the watch needs no right to read CRDs, and one from no resourceVersion starts with all there is.
		if !live.Sleep(ctx, retry) {
			// An error would be logged as one, and this is a clean shutdown.
			return watch.NewProxyWatcher(nil), nil
		}
	}
}

// forgetNeedless tells the cache that a needless object has gone, as a selector on the server would.
func forgetNeedless(event watch.Event) (watch.Event, bool) {
	if (event.Type == watch.Added || event.Type == watch.Modified) && live.Needless(event.Object) {
		event.Type = watch.Deleted
	}
	return event, true
}
