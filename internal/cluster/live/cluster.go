// Package live is the two ends of the core that touch a cluster: it observes pairs, and carries
// out decisions with writes that hold only on what was seen.
package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/pair"
)

// The custom kinds that standdown reads.
var (
	RolloutKind      = schema.GroupVersionKind{Group: pair.GroupArgo, Version: "v1alpha1", Kind: "Rollout"}
	scaledObjectKind = schema.GroupVersionKind{Group: pair.GroupKEDA, Version: "v1alpha1", Kind: "ScaledObject"}
)

const requestTimeout = 30 * time.Second

// Cluster reads and writes without a cache.
type Cluster struct {
	client    client.Client
	discovery rest.Interface
	// recentEvents are those that were written lately.
	recentEvents *cache.LRUExpireCache
}

// Connect returns a Cluster. It makes no request.
func Connect(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	if config.QPS == 0 {
		// The API server's priority and fairness does the limiting.
		config.QPS = -1
	}
	config.WarningHandlerWithContext = rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: NewScheme(), Mapper: NewMapper()})
	if err != nil {
		return nil, fmt.Errorf("set up a client: %w", err)
	}
	d, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("set up a client: %w", err)
	}
	return &Cluster{client: client.WithFieldOwner(c, pair.FieldManager), discovery: d.RESTClient(), recentEvents: cache.NewLRUExpireCache(mostRecentEvents)}, nil
}

// NewScheme returns the kinds that standdown reads and writes.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builtIn := runtime.NewSchemeBuilder(appsv1.AddToScheme, corev1.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme)
	utilruntime.Must(builtIn.AddToScheme(scheme))
	scheme.AddKnownTypes(RolloutKind.GroupVersion(), &pair.Rollout{}, &pair.RolloutList{})
	scheme.AddKnownTypes(scaledObjectKind.GroupVersion(), &pair.ScaledObject{}, &pair.ScaledObjectList{})
	metav1.AddToGroupVersion(scheme, RolloutKind.GroupVersion())
	metav1.AddToGroupVersion(scheme, scaledObjectKind.GroupVersion())
	return scheme
}

// NewMapper knows those kinds without discovery, so a CRD that is absent is a plain "not found",
// and one that arrives needs no reload.
func NewMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []schema.GroupVersionKind{
		appsv1.SchemeGroupVersion.WithKind("Deployment"),
		appsv1.SchemeGroupVersion.WithKind("ReplicaSet"),
		corev1.SchemeGroupVersion.WithKind("Pod"),
		corev1.SchemeGroupVersion.WithKind("Service"),
		corev1.SchemeGroupVersion.WithKind("Event"),
		autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"),
		RolloutKind,
		scaledObjectKind,
	} {
		mapper.Add(kind, meta.RESTScopeNamespace)
		// A cache of one namespace asks for the scope of the list's kind.
		mapper.Add(kind.GroupVersion().WithKind(kind.Kind+"List"), meta.RESTScopeNamespace)
	}
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	return mapper
}

// absent reports whether a list failed because the cluster lacks the kind. RBAC answers before
// routing does, so a user with no rule for a kind that does not exist is told "forbidden".
func (c *Cluster) absent(ctx context.Context, kind schema.GroupVersionKind, listErr error) bool {
	if !apierrors.IsForbidden(listErr) {
		return apierrors.IsNotFound(listErr)
	}
	var served metav1.APIResourceList
	if err := c.discovery.Get().AbsPath("/apis", kind.Group, kind.Version).Do(ctx).Into(&served); err != nil {
		return apierrors.IsNotFound(err)
	}
	for _, resource := range served.APIResources {
		if resource.Kind == kind.Kind {
			return false
		}
	}
	return true
}

// Refusal reports whether the API server turned a request down, as RBAC and admission do. An expired
// token, a server's fault and an object that has changed are no refusals: trying again can end them.
func Refusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch code := status.Status().Code; code {
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return false
	default:
		return code < http.StatusInternalServerError
	}
}
