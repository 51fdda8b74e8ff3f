package move

import (
	"slices"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/plan"
	"github.com/standdown/standdown/internal/pair"
)

func (o Options) refusePair(l layout) error {
	namespace, name := l.Deployment.Namespace, l.Deployment.Name
	// A handback leaves a person's hold as it is, so only a handover is refused.
	hold := l.personsHold()
	if hold != nil && l.direction == pair.Handover {
		return stopf("Deployment %s is held: %s set %s to %q. A handover would scale it down; once it may, run %s", name,
			l.holdWriter(), pair.AnnotationHold, *hold,
			o.Commands.Standdown(namespace, "unhold", name))
	}
	if l.direction == pair.Handover && len(l.Rollouts) == 0 {
		return stopf("no Rollout refers to Deployment %s; create one with scaleDown: never and no replicas first", name)
	}
	if l.direction == pair.Handover && len(l.Rollouts) > 1 {
		return stopf("%d Rollouts refer to Deployment %s, and a handover fills one; remove the others first", len(l.Rollouts), name)
	}
	if r := l.FirstRollout((*pair.Rollout).DrainsItself); r != nil {
		return stopf("Argo Rollouts is draining Deployment %s itself, because Rollout %s is on revision 1 with scaleDown: %s, and would undo each step; "+
			"set scaleDown: never, or render with take-over", name, r.Name, r.Spec.WorkloadRef.ScaleDown)
	}
	if r := l.FirstRollout(func(r *pair.Rollout) bool { return r.DeletionTimestamp != nil }); r != nil {
		return stopf("Rollout %s is being deleted; once it is gone, run %s", r.Name, o.Commands.Standdown(namespace, "handback", name))
	}
	return nil
}

func refuseMidRelease(l layout) error {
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

// refuseIfUndone stops a move whose steps someone reverses, since a fight could take pods away.
func refuseIfUndone(l layout, p *progress) error {
	if p == nil {
		return nil
	}
	hold, set := l.Deployment.Annotations[pair.AnnotationHold]
	if !set || hold != p.hold(l.direction) {
		return stopf("stopped: %s on Deployment %s was removed or changed (by %s); to resume, run the same command with --replicas %d",
			pair.AnnotationHold, l.Deployment.Name, l.holdWriter(), p.goal.Total)
	}
	pools := l.pools()
	for _, pool := range pools {
		size, known := p.sizes[pool.uid]
		switch {
		case !known || len(pools) != len(p.sizes):
			return stopf("stopped: the Rollouts of Deployment %s changed during the move; %s", l.Deployment.Name, p.howToResume())
		case size != pool.Size:
			return stopf("stopped: %s undid a step by setting %s from %d to %d; keep it from writing that count (for Argo CD, turn self-heal off), and %s",
				ownership.Writer(pool.object), pool.Name, size, pool.Size, p.howToResume())
		}
	}
	return nil
}
