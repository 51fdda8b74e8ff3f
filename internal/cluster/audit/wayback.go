package audit

import (
	"fmt"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/pair"
)

// neverRestore returns the command that forbids a restore. It names a field manager,
// because Flux removes an annotation that one of kubectl's own has set.
func neverRestore(commands paste.Commands, s core.Snapshot) string {
	d := s.Deployment
	return commands.Kubectl(d.Namespace, "annotate", "deployment", d.Name, "--overwrite", "--field-manager=on-call", pair.AnnotationRestore+"="+pair.Never)
}

func (v view) awaitRestore() string {
	if v.Controller.Active == gitops.No && v.Guard.Active == gitops.No {
		return "no controller runs to restore it; " + v.restore()
	}
	return "it is restored in a moment; if not, " + v.restore()
}

func (v view) repairNewPods() string {
	return "if this lasts, see why the new pods do not turn ready with " + v.facts.Commands.Kubectl(v.Deployment.Namespace, "describe", "deployment", v.Deployment.Name) + ", and fix the release"
}

func (v view) endKeep() string {
	return "if this lasts, find out why the new pods do not turn ready; to stop the old ones anyway, run " + neverRestore(v.facts.Commands, v.Snapshot)
}

// restore says how to give its count back to a Deployment at 0 that should serve.
func (v view) restore() string {
	switch {
	case v.gitSaysZero() && v.sync.Kind != "" && v.sync.Declares == gitops.Yes:
		return "git declares 0; give the Deployment a count there, or restore the Rollout"
	case v.sync.Kind == gitops.KindApplication && v.sync.Reapplies(ownership.Writer(v.Deployment)) == gitops.Yes:
		return "sync again: run " + paste.ArgoCD("app", "sync", v.sync.Key())
	case v.RestoreCount() > 0:
		return "run " + v.standdown("handback")
	default:
		return "run " + v.standdown("handback", "--replicas=1") + ", with a larger count if it needs one"
	}
}

// switchOn is the next step for a pair with no pod on either side, which may have been switched off on purpose.
func (v view) switchOn() string {
	first := &v.Rollouts[0]
	sync := v.facts.ArgoCD.OfRollout(first)
	if sync.Count != nil && *sync.Count > 0 {
		return "nothing serves; to switch it on again, run " + v.scale("rollouts.argoproj.io", first.Name, *sync.Count)
	}
	wanted := v.RestoreCount()
	if v.sync.Count != nil {
		wanted = *v.sync.Count
	}
	if wanted == 0 {
		return "nothing serves; to switch it on again, give the Rollout a count"
	}
	prefix := fmt.Sprintf("nothing serves, though git wants %d pods of the Deployment; ", wanted)
	if r := v.FirstRollout((*pair.Rollout).DrainsItself); r != nil {
		return prefix + "Argo Rollouts keeps it at 0 until you set scaleDown: never on Rollout " + r.Name
	}
	return prefix + v.restore()
}
