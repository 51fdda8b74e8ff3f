package controller

import (
	"context"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/probe"
	"github.com/standdown/standdown/internal/cluster/scope"
)

const (
	// longestRestart is the longest break in watching that is still a restart or an upgrade, and not a new install.
	longestRestart = time.Hour
	// After a start, a replica waits this long for the holder of an earlier lease to end, and looks this often.
	predecessorWait, predecessorPoll = 10 * time.Minute, 5 * time.Second

	leaseDuration, renewDeadline, retryPeriod = 15 * time.Second, 10 * time.Second, 2 * time.Second
)

// install is what one replica knows of the install that it belongs to: who leads, whether it is paused,
// and since when it has watched. All of that is on the lease, if there is one.
type install struct {
	options   Options
	leaseName string
	leases    coordination.LeaseInterface
	started   time.Time
	// known is closed once the lease has been read.
	known chan struct{}
	// changed is called when decisions may come out differently.
	changed func()
	// abandoned remembers for a moment which other leases have no holder.
	abandoned *cache.Expiring

	mu           sync.Mutex
	current      scope.Scope
	leader       bool
	watchedSince time.Time
}

func newInstall(restConfig *rest.Config, o Options) (*install, error) {
	s, err := o.scope()
	if err != nil {
		return nil, err
	}
	i := &install{
		options: o, current: s, leaseName: leaseName(o, s.Deployments()),
		started: time.Now().UTC().Truncate(time.Second), known: make(chan struct{}), abandoned: cache.NewExpiring(),
	}
	if o.LeaseNamespace == "" {
		// With no lease to tell, a record is trusted only if it is recent.
		i.watchedSince = i.started.Add(-longestRestart)
		close(i.known)
		return i, nil
	}
	i.leases, err = probe.ConnectLeases(restConfig, o.LeaseNamespace)
	return i, err
}

func (i *install) scope() scope.Scope {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.current
}

func (i *install) leads() bool { return !i.policy().Follower }

func (i *install) name() string { return i.options.LeaseNamespace + "/" + i.leaseName }

func (i *install) policy() core.Policy {
	i.mu.Lock()
	defer i.mu.Unlock()
	o := i.options
	return core.Policy{
		WhenServing: o.DrainWhenServing, Restores: true, Guarded: o.Guard != nil, LeaveUnpaired: o.Guard != nil && o.Guard.LeaveUnpaired,
		Follower: !i.leader, Install: i.name(), WatchedSince: i.watchedSince,
		Grace: o.Grace, StepInterval: o.StepInterval, ScaleStandsFor: o.ScaleStandsFor,
	}
}

func (i *install) pass() live.Pass {
	return live.Pass{Policy: i.policy(), DryRun: i.options.writesNothing()}
}

// NeedLeaderElection is true where the lease is somebody else's manager's, which then starts the install only on its leader.
func (i *install) NeedLeaderElection() bool { return i.leases == nil }

// Start stands for election until the context ends. The manager's own election would end the process with the lease.
func (i *install) Start(ctx context.Context) error {
	if i.leases == nil {
		i.setLeader(true)
		<-ctx.Done()
		return nil
	}
	if !i.readLease(ctx) {
		return nil
	}
	close(i.known)
	client := probe.Leases{LeaseInterface: i.leases, Settings: i.scope().Settings, Saw: i.takeFromLease, WatchedSince: func() time.Time { return i.policy().WatchedSince }}
	lock, err := client.Lock(i.options.LeaseNamespace, i.leaseName)
	if err != nil {
		return err
	}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { i.setLeader(true) },
			OnStoppedLeading: func() { i.setLeader(false) },
		},
	})
	for err == nil && ctx.Err() == nil {
		elector.Run(ctx)
	}
	return err
}

// readLease finds out, before any pass, whether the install is paused and whether it has been away.
func (i *install) readLease(ctx context.Context) bool {
	for {
		lease, err := i.leases.Get(ctx, i.leaseName, metav1.GetOptions{})
		if err == nil || apierrors.IsNotFound(err) {
			i.mu.Lock()
			defer i.mu.Unlock()
			i.current.Pause, i.watchedSince = probe.PauseOf(lease), i.started
			if lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < longestRestart {
				i.watchedSince = probe.WatchedSince(lease)
			}
			return true
		}
		i.options.Logger.Error(err, "cannot read the lease")
		if !live.Sleep(ctx, retryPeriod) {
			return false
		}
	}
}

func (i *install) takeFromLease(lease *coordinationv1.Lease) {
	pause := probe.PauseOf(lease)
	i.mu.Lock()
	changed := pause != i.current.Pause
	i.current.Pause = pause
	if probe.HasHolder(*lease, time.Now()) {
		// Replicas that start together must agree.
		i.watchedSince = probe.WatchedSince(lease)
	}
	i.mu.Unlock()
	if changed {
		i.options.Logger.Info("the lease has changed the mode", "paused", pause)
		i.changed()
	}
}

func (i *install) setLeader(leader bool) {
	i.mu.Lock()
	i.leader = leader
	i.mu.Unlock()
	if leader {
		i.changed()
	}
}

// inherits reports whether records that name an install are this one's to remove, and when to ask again.
// A new selector gives an install a new lease, so it inherits from those in its namespace that nobody holds.
func (i *install) inherits(ctx context.Context, other string) (inherits bool, askAgain time.Duration) {
	namespace, name, _ := strings.Cut(other, "/")
	if other == i.name() || i.leases == nil || namespace != i.options.LeaseNamespace {
		return other == i.name(), 0
	}
	abandoned, remembered := i.abandoned.Get(name)
	if !remembered {
		lease, err := i.leases.Get(ctx, name, metav1.GetOptions{})
		abandoned = apierrors.IsNotFound(err) || (err == nil && !probe.HasHolder(*lease, time.Now()))
		i.abandoned.Set(name, abandoned, predecessorPoll/2)
	}
	if time.Since(i.started) < predecessorWait {
		askAgain = predecessorPoll
	}
	return abandoned == true, askAgain
}
