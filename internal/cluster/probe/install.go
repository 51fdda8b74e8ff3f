package probe

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/standdown/standdown/internal/cluster/scope"
)

// Install is a controller, with or without the guard, as its lease shows it.
type Install struct {
	// Home is the namespace of the lease.
	Home, Lease string
	// Scope means something only if ScopeKnown.
	Scope      scope.Scope
	ScopeKnown bool
	// Outdated says that it is an older version with no modes, which cannot be paused.
	Outdated bool
	// Running says that a replica holds the lease.
	Running bool

	renewed time.Time
}

func (i Install) String() string { return i.Home + "/" + i.Lease }

func installOf(lease coordinationv1.Lease, now time.Time) Install {
	_, hasModes := lease.Annotations[annotationMode]
	i := Install{Home: lease.Namespace, Lease: lease.Name, Outdated: !hasModes, Running: HasHolder(lease, now)}
	i.Scope, i.ScopeKnown = scopeOf(lease)
	if lease.Spec.RenewTime != nil {
		i.renewed = lease.Spec.RenewTime.Time
	}
	return i
}

var leaseName = regexp.MustCompile(`^standdown(-[0-9a-f]{10})?$`)

// Installs lists the installs that have their lease in a namespace, or in any.
func Installs(ctx context.Context, client kubernetes.Interface, home string) ([]Install, error) {
	list, err := client.CoordinationV1().Leases(home).List(ctx, metav1.ListOptions{FieldSelector: "metadata.namespace!=" + corev1.NamespaceNodeLease})
	if err != nil {
		return nil, fmt.Errorf("list the leases, which show a running controller: %w", err)
	}
	return installsOf(list.Items, time.Now()), nil
}

func installsOf(leases []coordinationv1.Lease, now time.Time) (current []Install) {
	var all []Install
	for _, lease := range leases {
		if leaseName.MatchString(lease.Name) {
			all = append(all, installOf(lease, now))
		}
	}
	for _, i := range all {
		// A new selector gives an install a new lease, and the old one stays behind.
		replaced := slices.ContainsFunc(all, func(other Install) bool { return other.Home == i.Home && other.renewed.After(i.renewed) })
		if i.Running || !replaced {
			current = append(current, i)
		}
	}
	return current
}
