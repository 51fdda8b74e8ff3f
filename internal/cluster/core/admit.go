package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// CountVerdict is what the guard makes of a write.
type CountVerdict struct {
	// Reason says why the live count stays, and Warning says so to the writer. Both are empty if it does not.
	Reason  Reason
	Warning string
	// Observed says that the count is stored all the same, because of the mode.
	Observed bool
	// Stored is the Deployment to store. It can differ from the incoming one in its count, its
	// annotations and its field managers.
	Stored *appsv1.Deployment
	// ProtectsOldPods says that the write lowers the count while pods that were handed over still serve. Kubernetes
	// would cut those in proportion, whatever is available, unless its ReplicaSets first lose AnnotationDeploymentCount.
	ProtectsOldPods bool
}

// Admit judges a write by the snapshot of its Subject. It asks for facts and not for Decide's
// reason, because Argo Rollouts scales before it writes its status.
func Admit(s Snapshot, w Write, p Policy, now time.Time) CountVerdict {
	in := newInput(s, p, now)
	stored := *w.Incoming
	stored.Annotations = maps.Clone(stored.Annotations)
	v := CountVerdict{Stored: &stored}
	if s.Mode == scope.Outside || w.Manager == pair.DryRunFieldManager {
		return v
	}
	reason, why := in.reasonToHoldBack(w)
	switch {
	case reason == "":
		in.pass(w, &stored)
	case s.Mode != scope.Enforce && reason != Restored:
		v.Reason, v.Observed = reason, true
		v.Warning = fmt.Sprintf("the mode is %s, and in enforce standdown would keep spec.replicas at %d, not %d: %s.", s.Mode, w.from(), w.to(), why)
	default:
		v.Reason = reason
		v.Warning = fmt.Sprintf("standdown kept spec.replicas at %d, not %d: %s. To set it anyway, use `standdown hold --replicas`.",
			w.from(), w.to(), why)
		in.holdBack(w, reason, &stored)
	}
	count := *stored.Spec.Replicas
	v.ProtectsOldPods = 0 < count && count < w.from() && in.handedOverPods() > 0
	return v
}

func (in input) reasonToHoldBack(w Write) (Reason, string) {
	// A further Rollout on its first revision does not undo the migration.
	covered := in.pastMigration() || (in.standby.Phase == Covered && !in.rolloutMissing())
	switch {
	case w.from() == w.to():
		return "", ""
	case w.resetsToDefault():
		return CountStripped, "the manifest has no count, and 1 is only the default"
	case w.to() == 0 && ownership.IsArgoCD(w.Writer()) && in.expectsOldZero() && in.mayRestore():
		return Restored, "its Rollouts have just gone, and this sync may have read the 0 before that; if git says 0, sync again"
	case len(in.Rollouts) == 0:
		return "", ""
	case w.byArgoRollouts() && w.to() < w.from():
		return in.withAskedUpdated().reasonToRefuseArgoRollouts(w.to())
	case w.from() > 0 || in.onHold() || !in.managed() || in.whyRolloutIsGoing() != "" || in.PolicyRefusal != "":
		return "", ""
	case in.Desired() > 0 && in.Available() > 0 && (covered || in.fullyAvailable()):
		return Drained, "its pods run in " + in.rolloutNames()
	case in.autoscaledToZero() && !w.Creates():
		return Drained, "an autoscaler has scaled " + in.rolloutNames() + " to zero, and will wake it"
	case in.standby.Phase == Covered && in.switchedOff():
		return Drained, "its pods run in " + in.rolloutNames() + ", which is switched off"
	default:
		return "", ""
	}
}

func (in input) reasonToRefuseArgoRollouts(to int32) (Reason, string) {
	justRestored := in.standby.Phase != Idle && ownership.Writer(in.Deployment) == pair.RestoreFieldManager
	_, moving := in.Move()
	switch {
	case moving:
		return "", ""
	case in.FirstRollout(func(r *pair.Rollout) bool { return pair.Drains(r.Spec.WorkloadRef.ScaleDown) }) == nil:
		// Its reconcile began before the Rollout was changed.
		return Unmanaged, "no Rollout asks for a drain any more"
	case !in.managed():
		return "", ""
	case in.onHold():
		return Held, "it is on hold"
	case in.standby.Phase == Leaving || justRestored:
		return Restored, "it is being restored"
	case in.whyRolloutIsGoing() != "":
		return HandingBack, in.whyRolloutIsGoing()
	case in.Desired() == 0:
		return RolloutEmpty, "no pod is wanted of " + in.rolloutNames()
	case !in.scaleStandsUntil().IsZero():
		return ScaledByHand, "a person has scaled it"
	case in.stepping():
		return RolloutTooSmall, "its pods move in steps, so that the autoscaler of " + in.rolloutNames() + " can follow"
	case in.tooSmall():
		return RolloutTooSmall, fmt.Sprintf("%d pods are needed, and the count of %s is %d", in.neededPods(), in.rolloutNames(), in.Desired())
	case to+in.Available() < in.Desired():
		// It goes by one Rollout, and by a status that may be that of a smaller count.
		return RolloutNotHealthy, fmt.Sprintf("%d of %d pods are available in %s", in.Available(), in.Desired(), in.rolloutNames())
	default:
		return "", ""
	}
}

// holdBack stores the live count in the place of the writer's.
func (in input) holdBack(w Write, reason Reason, stored *appsv1.Deployment) {
	stored.Spec.Replicas = new(w.from())
	writer := w.Writer()
	switch {
	case w.byArgoRollouts():
		// It changes nothing but the count, and tries on every reconcile, so nothing at all may be stored.
		stored.ManagedFields = w.Live.ManagedFields
		return
	case reason != Drained || (!w.byDeployTool() && !w.Creates()):
		stored.ManagedFields = ownership.WithOwners(stored.ManagedFields, ownership.Owners(w.Subject())...)
		return
	case ownership.Forces(writer):
		stored.ManagedFields = ownership.WithOwners(stored.ManagedFields, ownership.DrainEntry(w.Subject(), in.now))
	default:
		// The writer keeps the field: an apply that does not force would conflict with any other owner.
	}
	in.note(w, stored)
}

// pass edits what goes with a count that is stored as it is.
func (in input) pass(w Write, stored *appsv1.Deployment) {
	enforced := in.Mode == scope.Enforce && in.managed()
	switch {
	case w.from() != w.to() && w.byDeployTool():
		delete(stored.Annotations, pair.AnnotationHeldReplicas)
	case w.from() != w.to() && w.byArgoRollouts() && enforced:
		// The ignore rule names standdown alone, and a tool that does not force would conflict with any owner.
		var owners []ownership.Entry
		if !ownership.AppliedUnforced(stored) {
			owners = append(owners, ownership.DrainEntry(w.Live, in.now))
		}
		stored.ManagedFields = ownership.WithOwners(stored.ManagedFields, owners...)
		// Argo Rollouts can be quicker than the controller, which would then never see git's count.
		asked := in.withAskedUpdated().standby.Asked
		if asked.Replicas != in.standby.Asked.Replicas {
			setNote(stored, asked)
		}
	case in.standby.Phase != Idle && in.asksForZeroAgain(w):
		in.note(w, stored)
	}
	// A claim that outlived its app's use of the plugin would hide the count from Argo CD for good.
	if !w.Creates() && labelledManaged(w.Live) && !labelledManaged(w.Incoming) && ownership.OwnedBy(stored, ownership.IsClaim) {
		others := slices.DeleteFunc(ownership.Owners(stored), ownership.IsClaim)
		stored.ManagedFields = ownership.WithOwners(stored.ManagedFields, others...)
	}
}
