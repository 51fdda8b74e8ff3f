// Package controller keeps drained Deployments at zero, restores them when their Rollouts go, and
// can serve the guard. Run is a whole program, and AddToManager a part of somebody else's.
package controller

import (
	"cmp"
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
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/scope"
)

// Options configure the controller. The zero value watches every Deployment and serves nothing.
type Options struct {
	// Namespace and Selector, a label selector, narrow the Deployments that it looks after.
	Namespace, Selector string
	// ExcludeNamespaces and NamespaceSelector, a label selector, narrow the namespaces.
	ExcludeNamespaces []string
	NamespaceSelector string
	// Mode is observe, protect or enforce, unless a namespace's label says otherwise. Empty is enforce.
	Mode string
	// DryRun logs decisions and serves metrics, and writes nothing, not even a lease. With a Guard it
	// is the mode observe, whatever a namespace's label says.
	DryRun bool
	// DrainWhenServing also drains beside a later revision that is not Healthy but has all its pods.
	DrainWhenServing bool
	// LeaseNamespace turns leader election on, with its lease there.
	LeaseNamespace string
	// MetricsAddress and ProbeAddress are where to listen. Empty or "0" turns either off.
	MetricsAddress, ProbeAddress string
	Logger                       logr.Logger
	// StepInterval is the least time between two steps toward a smaller, autoscaled Rollout. Zero is two minutes.
	StepInterval time.Duration
	// Grace is the time in which two writes count as one sync's. Zero is five seconds.
	Grace time.Duration
	// ScaleStandsFor is how long a person's scale of a drained Deployment is left alone. Zero is half an hour.
	ScaleStandsFor time.Duration
	// Guard, if set, also serves the guard's admission webhooks.
	Guard *GuardOptions
}

func (o Options) scope() (scope.Scope, error) {
	return scope.New(scope.Settings{
		Namespace: o.Namespace, ExcludeNamespaces: o.ExcludeNamespaces,
		NamespaceSelector: o.NamespaceSelector, Selector: o.Selector, Mode: o.Mode,
		DryRun: o.DryRun && !o.writesNothing(),
	})
}

// writesNothing is false with a guard, whose webhooks know a pair only by the record on its Deployment.
func (o Options) writesNothing() bool { return o.DryRun && o.Guard == nil }

// Run runs the controller until the context ends. A replica that loses the lease only stops draining.
func Run(ctx context.Context, restConfig *rest.Config, o Options) error {
	if _, err := o.scope(); err != nil {
		return err
	}
	if o.writesNothing() {
		o.LeaseNamespace = ""
	}
	mgr, err := manager.New(withoutTimeoutOrQPS(restConfig), manager.Options{
		Logger: o.Logger,
		Scheme: live.NewScheme(),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return live.NewMapper(), nil
		},
		Metrics:                metricsserver.Options{BindAddress: cmp.Or(o.MetricsAddress, "0")},
		HealthProbeBindAddress: o.ProbeAddress,
	})
	if err != nil {
		return fmt.Errorf("set up the controller: %w", err)
	}
	if err := errors.Join(addToManager(ctx, mgr, restConfig, o), mgr.AddHealthzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// withoutTimeoutOrQPS is a config for caches. A time-out would cut watches short, and a limit would
// slow the pages of the first list.
func withoutTimeoutOrQPS(restConfig *rest.Config) *rest.Config {
	restConfig = rest.CopyConfig(restConfig)
	restConfig.Timeout, restConfig.QPS = 0, -1
	return restConfig
}

// leaseName differs between controllers that see different Deployments, so that both lead.
func leaseName(o Options, selector labels.Selector) string {
	if selector.Empty() && (o.Namespace == "" || o.Namespace == o.LeaseNamespace) {
		return "standdown"
	}
	digest := sha256.Sum256([]byte(o.Namespace + "/" + selector.String()))
	return fmt.Sprintf("standdown-%x", digest[:5])
}
