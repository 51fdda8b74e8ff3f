package simulation

import (
	"errors"
	"strings"
)

// This is the third oracle. No write fails that the plain cluster accepts, and a settled pair costs no write.

// judgeFailedWrites also allows no conflict with a drainer, though the plain cluster has those too.
func (r *run) judgeFailedWrites() *violation {
	for _, err := range r.guarded.deployer.failures {
		var conflict conflictError
		conflicts := errors.As(err, &conflict)
		// Nobody can take the field from Argo Rollouts while standdown is away, or is told to keep off.
		tended := !r.unseen && !r.held && r.guarded.managed()
		withDrainer := strings.HasPrefix(conflict.owner, "standdown") || (conflict.owner == argoRollouts && tended && r.floor.calm)
		switch {
		case conflicts && withDrainer:
			return violated("an apply conflicts with a drainer", "%v", err)
		case conflicts && conflict.owner == person:
			// Their scale stands, also where Argo Rollouts would have overwritten it.
		case len(r.plain.deployer.failures) == 0:
			return violated("a write fails that the plain cluster accepts", "%v", err)
		}
	}
	return nil
}

// judgeIdleWrites has standdown look again, as it does after a restart. A write now is either one
// too many, or one that it should have made unasked.
func (r *run) judgeIdleWrites() *violation {
	g := r.guarded
	g.standdown.reconcile()
	if g.changed == r.now {
		return violated("a settled pair costs a write", "standdown wrote when it looked again")
	}
	return nil
}

// judgeRestless allows a fight only if it is the plain cluster's too, and standdown has to keep off.
// It does so too while Argo Rollouts makes up for a first revision's missing pods with the Deployment.
func (r *run) judgeRestless() *violation {
	if r.now-r.plain.changed < quiet && (r.held || r.policy || r.starved || !r.guarded.managed()) {
		return nil
	}
	return violated("the pair never settles", "it is still being written")
}
