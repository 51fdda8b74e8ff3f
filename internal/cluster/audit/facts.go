package audit

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/pair"
)

// Facts are all that an audit rests on.
type Facts struct {
	// Snapshots have their objects' metadata whole.
	Snapshots []core.Snapshot
	// Namespace is the one that they come from, or "" for all. Selected says that a selector may have left some out.
	Namespace string
	Selected  bool
	ArgoCD    gitops.ArgoCD
	// Guard and Controller say whether each is at work for a Deployment.
	Guard, Controller func(metav1.Object) Protector
	Commands          paste.Commands
}

// Protector is the guard or the controller.
type Protector struct {
	Active gitops.Answer
	// Detail is a sentence on why one that is installed is not active, or why that is not known.
	Detail string
}

func (p Protector) broken() bool { return p.Active == gitops.No && p.Detail != "" }

// view is the facts about one pair.
type view struct {
	core.Snapshot
	facts    *Facts
	now      time.Time
	decision core.Decision
	report   core.Report
	// sync is the Deployment's.
	sync              gitops.Sync
	guard, controller Protector
}

func (f *Facts) view(s core.Snapshot, now time.Time) view {
	d := s.Deployment
	v := view{Snapshot: s, facts: f, now: now, sync: f.ArgoCD.OfDeployment(d), guard: f.Guard(d), controller: f.Controller(d)}
	v.decision = core.Decide(s, core.Policy{}, now)
	v.report = core.Describe(s, v.decision)
	if v.report.State == core.Unpaired && LeftAtZero(s) {
		v.report.State = core.Orphaned
		v.report.Message = "no Rollout refers to it, and it is still at the 0 that " + core.Writer(d) + " set, so nothing serves"
	}
	if v.idle() {
		v.report.Message = "neither the Deployment nor a Rollout wants a pod, so nothing serves"
	}
	return v
}

// LeftAtZero reports whether a Deployment was drained for Rollouts that are gone. On revision 1 Argo Rollouts
// drains alone, and then the owner of the count is the only trace.
func LeftAtZero(s core.Snapshot) bool {
	d := s.Deployment
	if len(s.Rollouts) > 0 || s.Detached || s.Replicas() > 0 || d.DeletionTimestamp != nil || d.Annotations[pair.AnnotationRestore] == pair.Never {
		return false
	}
	writer := core.Writer(d)
	return writer == pair.RolloutsFieldManager || writer == pair.FieldManager
}

// idle reports whether both sides are at 0, with no autoscaler to wake either.
func (v view) idle() bool {
	return len(v.Rollouts) > 0 && v.Replicas() == 0 && v.Desired() == 0 && !v.anyAutoscaler(func(a core.Autoscaler) bool { return a.ToZero })
}
