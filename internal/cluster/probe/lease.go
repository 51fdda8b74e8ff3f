package probe

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/standdown/standdown/internal/pair"
)

// The annotations on a controller's lease that hold its Scope.
const (
	annotationNamespace = pair.Prefix + "namespace"
	annotationSelector  = pair.Prefix + "selector"
)

// Scope is the Deployments that a controller sees. The zero value is all of them.
type Scope struct {
	Namespace, Selector string
}

func (s Scope) covers(d metav1.Object) bool {
	selector, err := labels.Parse(s.Selector)
	return err == nil && selector.Matches(labels.Set(d.GetLabels())) && (s.Namespace == "" || s.Namespace == d.GetNamespace())
}

// scopeOf reports false for a lease that does not say.
func scopeOf(lease coordinationv1.Lease) (Scope, bool) {
	namespace, found := lease.Annotations[annotationNamespace]
	return Scope{namespace, lease.Annotations[annotationSelector]}, found
}

func held(lease coordinationv1.Lease, now time.Time) bool {
	record := resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec)
	return record.HolderIdentity != "" && now.Sub(record.RenewTime.Time) < time.Duration(record.LeaseDurationSeconds)*time.Second
}

// NewLock returns a lock for leader election whose lease says what its holder sees.
func NewLock(config *rest.Config, namespace, name string, scope Scope) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("name the lease's holder: %w", err)
	}
	config = rest.CopyConfig(config)
	// Half of the time to renew in, so that one request that hangs does not lose the lease.
	config.Timeout = 5 * time.Second
	client, err := coordination.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("set up a client: %w", err)
	}
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: name},
		Client:     scopedLeases{client.Leases(namespace), scope},
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()},
	}, nil
}

// scopedLeases adds the annotations to each write. client-go's lock can add only labels, which cannot hold a selector.
type scopedLeases struct {
	coordination.LeaseInterface
	scope Scope
}

func (l scopedLeases) Leases(string) coordination.LeaseInterface { return l }

func (l scopedLeases) Create(ctx context.Context, lease *coordinationv1.Lease, o metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Create(ctx, l.annotate(lease), o)
}

func (l scopedLeases) Update(ctx context.Context, lease *coordinationv1.Lease, o metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Update(ctx, l.annotate(lease), o)
}

func (l scopedLeases) annotate(lease *coordinationv1.Lease) *coordinationv1.Lease {
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationNamespace, l.scope.Namespace)
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationSelector, l.scope.Selector)
	return lease
}
