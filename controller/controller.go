// Package controller keeps drained Deployments at zero, brings them back when their Rollouts go, and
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
	"github.com/standdown/standdown/internal/cluster/probe"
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
	// StepInterval is the least time between two steps toward a smaller, autoscaled Rollout. Zero is two minutes.
	StepInterval time.Duration
	// Guard, if set, also serves the guard's admission webhooks.
	Guard *GuardOptions
}

func (o Options) selector() (labels.Selector, error) {
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("label selector %q: %w", o.Selector, err)
	}
	return selector, nil
}

// Run runs the controller until the context ends or the lease is lost.
func Run(ctx context.Context, restConfig *rest.Config, o Options) error {
	selector, err := o.selector()
	if err != nil {
		return err
	}
	mgr, err := newManager(restConfig, o, selector)
	if err != nil {
		return fmt.Errorf("set up the controller: %w", err)
	}
	if err := errors.Join(addToManager(ctx, mgr, restConfig, o), mgr.AddHealthzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// unhurried is a config for caches. A time-out would cut watches short, and a limit would slow the
// pages of the first list.
func unhurried(restConfig *rest.Config) *rest.Config {
	restConfig = rest.CopyConfig(restConfig)
	restConfig.Timeout, restConfig.QPS = 0, -1
	return restConfig
}

func newManager(restConfig *rest.Config, o Options, selector labels.Selector) (manager.Manager, error) {
	restConfig, lease := unhurried(restConfig), leaseName(o, selector)
	lock, err := probe.NewLock(restConfig, o.LeaseNamespace, lease, probe.Scope{Namespace: o.Namespace, Selector: o.Selector})
	if err != nil {
		return nil, err
	}
	return manager.New(restConfig, manager.Options{
		Logger: o.Logger,
		Scheme: live.NewScheme(),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return live.NewMapper(), nil
		},
		Metrics:                             metricsserver.Options{BindAddress: cmp.Or(o.MetricsAddress, "0")},
		HealthProbeBindAddress:              o.ProbeAddress,
		LeaderElection:                      o.LeaseNamespace != "" && !o.DryRun,
		LeaderElectionID:                    lease,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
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
