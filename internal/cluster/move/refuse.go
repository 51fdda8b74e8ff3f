package move

import (
	"slices"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

func refusePair(l layout) error {
	name := l.Deployment.Name
	if l.direction == pair.Handover && len(l.Rollouts) == 0 {
		return stopf("no Rollout refers to Deployment %s; create one with replicas: 0 and scaleDown: never first", name)
	}
	if l.direction == pair.Handover && len(l.Rollouts) > 1 {
		return stopf("%d Rollouts refer to Deployment %s, and a handover fills one; remove the others first", len(l.Rollouts), name)
	}
	if r := l.FirstRollout((*pair.Rollout).DrainsItself); r != nil {
		return stopf("Argo Rollouts is draining Deployment %s itself, because Rollout %s is on revision 1 with scaleDown: %s, and would undo each step; "+
			"set scaleDown: never, or render with take-over", name, r.Name, r.Spec.WorkloadRef.ScaleDown)
	}
	if r := l.FirstRollout(func(r *pair.Rollout) bool { return r.DeletionTimestamp != nil }); r != nil {
		return stopf("Rollout %s is being deleted; once it is gone, run `standdown handback %s`", r.Name, name)
	}
	return nil
}

func refuseRelease(l layout) error {
	if r := l.FirstRollout((*pair.Rollout).MidRelease); r != nil {
		return stopf("Rollout %s is in the middle of a release, so the Deployment's template is not the stable one; "+
			"promote the release, or put the stable template back, first", r.Name)
	}
	return nil
}

func refuseAutoscalers(l layout, steps []plan.State) error {
	if l.Unread != nil {
		return stopf("an autoscaler cannot be ruled out: %w", l.Unread)
	}
	for i, pool := range l.pools() {
		if !slices.ContainsFunc(steps, func(s plan.State) bool { return l.sized(s)[i].Size != pool.Size }) {
			continue
		}
		for _, a := range l.Autoscalers {
			targeted := a.Target.TargetsDeployment()
			if pool.rollout != nil {
				targeted = a.Target.TargetsRollout() && a.Target.Name == pool.rollout.Name
			}
			if targeted {
				return stopf("%s sets the count of %s, which has to move; remove it for the move, and afterwards point it at %s", a, pool.Name, l.target.Name)
			}
		}
	}
	return nil
}

// undone stops a move whose steps someone reverses, since a fight could take pods away.
func (m *mover) undone(l layout) error {
	if m.hold == nil {
		return nil
	}
	if l.Deployment.Annotations[pair.AnnotationHold] != m.hold.String() {
		return stopf("stopped: %s on Deployment %s was removed or changed (by %s); run the same command to resume",
			pair.AnnotationHold, l.Deployment.Name, core.WriterOf(l.Deployment, "metadata", "annotations", pair.AnnotationHold))
	}
	pools := l.pools()
	for _, pool := range pools {
		switch left, known := m.sizes[pool.uid]; {
		case !known || len(pools) != len(m.sizes):
			return stopf("stopped: the Rollouts of Deployment %s changed during the move; run the same command to resume", l.Deployment.Name)
		case left != pool.Size:
			return stopf("stopped: %s undid a step by setting %s from %d to %d; keep it from writing that count (for Argo CD, turn self-heal off), then run the same command",
				core.Writer(pool.object), pool.Name, left, pool.Size)
		}
	}
	return nil
}
