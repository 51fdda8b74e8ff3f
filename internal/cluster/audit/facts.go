package audit

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// Facts are all that an audit rests on.
type Facts struct {
	// Snapshots have all of their objects' metadata, which tells who manages them.
	Snapshots []core.Snapshot
	// Namespace is the one that they come from, or "" for all. Selected says that a selector may have left some out.
	Namespace  string
	Selected   bool
	ArgoCD     gitops.ArgoCD
	Neighbours report.Neighbours
	// Coverage says what is installed for a Deployment.
	Coverage func(metav1.Object) Coverage
	// Observed has, by Deployment, what the guard has lately said it would have done, newest first.
	Observed map[types.UID][]string
	Commands paste.Commands
}

// view is the facts about one pair.
type view struct {
	core.Snapshot
	Coverage
	facts *Facts
	now   time.Time
	// decision is what the mode enforce decides. report is about the pair's own mode.
	decision core.Decision
	report   report.Report
	// sync is what the next sync does to the Deployment.
	sync gitops.Sync
}

func (f *Facts) view(s core.Snapshot, now time.Time) view {
	d := s.Deployment
	v := view{Snapshot: s, Coverage: f.Coverage(d), facts: f, now: now, sync: f.ArgoCD.OfDeployment(d)}
	v.decision = core.Decide(s, core.Policy{}, now)
	if v.belowEnforce() {
		s.Mode = v.mode()
	}
	v.report = report.Describe(s, core.Decide(s, core.Policy{}, now))
	r := &v.report
	switch {
	case v.changingSides():
		// The controller's record says more than any case below.
	case r.State == core.Unpaired && leftAtZero(s):
		r.State = core.Orphaned
		r.Message = "no Rollout refers to it, and it is still at the 0 that " + ownership.Writer(d) + " set, so nothing serves"
	case r.State == core.Unpaired && restoredWithoutPods(s):
		r.State, r.Message = core.Restored, "it was restored, and has no available pod yet"
	case v.idle():
		r.Message = "neither the Deployment nor a Rollout wants a pod, so nothing serves"
	case v.outOfScope():
		r.State, r.Message = core.OutOfScope, "it is outside the scope of the install in the namespace "+v.LeftOutBy.Home
	}
	return v
}

// changingSides reports whether the controller has recorded a way in or back that is not over.
func (v view) changingSides() bool {
	state := v.report.State
	return state == core.Restoring || state == core.PodsKept || state == core.PodsHandedOver
}

// outOfScope reports whether nothing of standdown's acts on the pair. The hooks and the moves act in any scope.
func (v view) outOfScope() bool {
	_, moving := v.Move()
	return v.mode() == scope.Outside && len(v.Rollouts) > 0 && !moving && !v.rendered()
}

// rendered reports whether the Deployment's manifest went through a render that found it managed.
func (v view) rendered() bool { return v.Deployment.Labels[pair.LabelManaged] == "true" }

// LeftWithoutPods reports whether a Deployment that has no Rollout and no record is still worth a row: nothing serves.
func LeftWithoutPods(s core.Snapshot) bool { return leftAtZero(s) || restoredWithoutPods(s) }

// leftAtZero reports whether a Deployment was drained for Rollouts that are gone. On revision 1 Argo Rollouts
// drains alone, and then the owner of the count is the only trace.
func leftAtZero(s core.Snapshot) bool {
	d := s.Deployment
	if len(s.Rollouts) > 0 || len(s.Detached) > 0 || s.Replicas() > 0 || retired(d) {
		return false
	}
	switch ownership.Writer(d) {
	case pair.RolloutsFieldManager, pair.FieldManager:
		return true
	case pair.RestoreFieldManager:
		// A 0 that is shown to git may be git's own.
		applied, _ := core.LastAppliedCount(d)
		return applied > 0
	default:
		return false
	}
}

// retired reports whether a Deployment is meant to stay down when its Rollouts go.
func retired(d *appsv1.Deployment) bool {
	return d.DeletionTimestamp != nil || d.Annotations[pair.AnnotationRestore] == pair.Never
}

func restoredWithoutPods(s core.Snapshot) bool {
	d := s.Deployment
	return len(s.Rollouts) == 0 && s.Replicas() > 0 && d.Status.AvailableReplicas == 0 && ownership.Writer(d) == pair.RestoreFieldManager
}

// idle reports whether both sides are at 0, with no autoscaler to wake either.
func (v view) idle() bool {
	asleep := v.anyAutoscaler(func(a core.Autoscaler) bool { return a.ToZero })
	return len(v.Rollouts) > 0 && v.Replicas() == 0 && v.Desired() == 0 && !asleep && !v.changingSides()
}
