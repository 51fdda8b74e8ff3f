package hooks

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
)

// syncMethod is how the sync that is under way writes objects.
type syncMethod int

const (
	unknownMethod syncMethod = iota
	byApply
	byReplace
)

// method asks the hook's own Job, which this sync has written just as it will write the Deployment.
// A Role that an earlier version rendered does not allow that.
func (a argoWrites) method(ctx context.Context, name string) syncMethod {
	if name == "" {
		return unknownMethod
	}
	job, err := a.jobs.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return unknownMethod
	}
	return methodOf(job)
}

// methodOf rests on Argo CD using a plain create for a new object under Replace=true, which leaves
// the traces of neither kind of apply.
func methodOf(job metav1.Object) syncMethod {
	_, clientSide := job.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	owners := ownership.OwnersOf(job, "spec")
	switch {
	case clientSide || slices.ContainsFunc(owners, ownership.IsApply):
		return byApply
	case len(owners) == 0:
		return unknownMethod
	default:
		return byReplace
	}
}

// replaces reports whether the sync will replace d.
func (m syncMethod) replaces(d *appsv1.Deployment) bool {
	// From 3.3 on, Argo CD obeys this on the live object even once git has dropped it.
	if gitops.AsksForReplace(d) {
		return true
	}
	return m == byReplace || (m == unknownMethod && core.SyncsByReplace(d))
}
