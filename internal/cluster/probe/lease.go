package probe

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// The annotations on a controller's lease: its scope, and since when it has watched without a break.
const (
	annotationNamespace         = pair.Prefix + "namespace"
	annotationSelector          = pair.Prefix + "selector"
	annotationExcluded          = pair.Prefix + "exclude-namespaces"
	annotationNamespaceSelector = pair.Prefix + "namespace-selector"
	annotationMode              = pair.Prefix + "mode"
	annotationDryRun            = pair.Prefix + "dry-run"
	annotationWatchedSince      = pair.Prefix + "watched-since"
)

// scopeOf returns the scope of a lease's holder, and false for a lease that does not say.
func scopeOf(lease coordinationv1.Lease) (scope.Scope, bool) {
	notes := lease.Annotations
	namespace, found := notes[annotationNamespace]
	s, err := scope.New(scope.Settings{
		Namespace: namespace, Selector: notes[annotationSelector], NamespaceSelector: notes[annotationNamespaceSelector],
		ExcludeNamespaces: strings.Fields(notes[annotationExcluded]), Mode: notes[annotationMode], DryRun: notes[annotationDryRun] != "",
	})
	s.Pause = PauseOf(&lease)
	return s, found && err == nil
}

// PauseOf returns the pause on an install's lease. No GitOps tool manages a lease, so none undoes it.
func PauseOf(lease *coordinationv1.Lease) scope.Pause {
	value, paused := lease.Annotations[pair.AnnotationPaused]
	switch {
	case !paused:
		return scope.NotPaused
	case scope.Pause(value) == scope.Uninstalling:
		return scope.Uninstalling
	default:
		return scope.Paused
	}
}

// WatchedSince is when a lease's install began to watch without a break, or zero if the lease does not say.
func WatchedSince(lease *coordinationv1.Lease) time.Time {
	since, _ := time.Parse(time.RFC3339, lease.Annotations[annotationWatchedSince])
	return since
}

// HasHolder reports whether a lease has a holder who renews it.
func HasHolder(lease coordinationv1.Lease, now time.Time) bool {
	record := resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec)
	return record.HolderIdentity != "" && now.Sub(record.RenewTime.Time) < time.Duration(record.LeaseDurationSeconds)*time.Second
}

// Leases is a client for leader election. It writes the scope on the lease, and reports each copy of it
// that it gets. client-go's lock can add only labels, and a selector is not a valid label value.
type Leases struct {
	coordination.LeaseInterface
	Settings scope.Settings
	// WatchedSince returns the time to write, which the function WatchedSince reads back.
	WatchedSince func() time.Time
	// Saw is given the lease after each read and write. Every replica makes one of those every few seconds.
	Saw func(*coordinationv1.Lease)
}

// ConnectLeases returns a client for the leases of a namespace.
func ConnectLeases(config *rest.Config, namespace string) (coordination.LeaseInterface, error) {
	config = rest.CopyConfig(config)
	// This is half of the time that the leader has to renew in, so that one request that hangs does not lose the lease.
	config.Timeout = 5 * time.Second
	client, err := coordination.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("set up a client: %w", err)
	}
	return client.Leases(namespace), nil
}

// Lock returns a lock for leader election.
func (l Leases) Lock(namespace, name string) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("name the lease's holder: %w", err)
	}
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: name},
		Client:     l,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()},
	}, nil
}

// Leases implements coordination.LeasesGetter.
func (l Leases) Leases(string) coordination.LeaseInterface { return l }

// Get implements coordination.LeaseInterface.
func (l Leases) Get(ctx context.Context, name string, o metav1.GetOptions) (*coordinationv1.Lease, error) {
	return l.report(l.LeaseInterface.Get(ctx, name, o))
}

// Create implements coordination.LeaseInterface.
func (l Leases) Create(ctx context.Context, lease *coordinationv1.Lease, o metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.report(l.LeaseInterface.Create(ctx, l.annotate(lease), o))
}

// Update implements coordination.LeaseInterface.
func (l Leases) Update(ctx context.Context, lease *coordinationv1.Lease, o metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.report(l.LeaseInterface.Update(ctx, l.annotate(lease), o))
}

func (l Leases) report(lease *coordinationv1.Lease, err error) (*coordinationv1.Lease, error) {
	if err == nil {
		l.Saw(lease)
	}
	return lease, err
}

func (l Leases) annotate(lease *coordinationv1.Lease) *coordinationv1.Lease {
	set := func(key, value string) { metav1.SetMetaDataAnnotation(&lease.ObjectMeta, key, value) }
	set(annotationNamespace, l.Settings.Namespace)
	set(annotationSelector, l.Settings.Selector)
	set(annotationExcluded, strings.Join(l.Settings.ExcludeNamespaces, " "))
	set(annotationNamespaceSelector, l.Settings.NamespaceSelector)
	set(annotationMode, l.Settings.Mode)
	delete(lease.Annotations, annotationDryRun)
	if l.Settings.DryRun {
		set(annotationDryRun, "true")
	}
	since := l.WatchedSince()
	if !since.IsZero() {
		set(annotationWatchedSince, since.Format(time.RFC3339))
	}
	return lease
}
