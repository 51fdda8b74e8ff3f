package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// What can protect a pair, or be missing.
const (
	guard      = "guard"
	controller = "controller"
	hooks      = "hooks"
	ignoreRule = "ignore-rule"
)

const addIgnoreRule = "add deploy/ignore-rule to Argo CD"

// Protection is what keeps a pair from doubling, or its pods from stopping too soon.
type Protection struct {
	// By has those of guard, controller and hooks that are at work, and Unknown those that could not be checked.
	By      []string `json:"by"`
	Unknown []string `json:"unknown,omitempty"`
	// Missing has those of guard, controller and ignore-rule that should be installed or repaired.
	Missing []string `json:"missing,omitempty"`
}

func (p Protection) String() string {
	switch {
	case slices.Contains(p.By, guard):
		// The guard is the controller, and more.
		return strings.Join(slices.DeleteFunc(slices.Clone(p.By), func(name string) bool { return name == controller }), ",")
	case len(p.By) > 0:
		return strings.Join(p.By, ",")
	case len(p.Unknown) > 0:
		return "unknown"
	default:
		return "nothing"
	}
}

// protection also returns what is wrong or unknown. Its words name no pair where they need not, so that one note serves many.
func (v view) protection() (p Protection, faults []fault) {
	p.By = []string{}
	if v.Guard.keepsPods() {
		p.By = append(p.By, guard)
	}
	// The controller and the hooks look after counts alone, and so only after managed pairs.
	if v.outOfScope() || (len(v.Rollouts) > 0 && !v.Drainer().Managed()) {
		return p, nil
	}
	if v.Controller.enforces() {
		p.By = append(p.By, controller)
	}
	for _, each := range []struct {
		Protector
		name, working string
	}{{v.Guard, guard, "in force"}, {v.Controller, controller, "running"}} {
		f := fault{note: each.note("The "+each.name, each.working)}
		switch {
		case each.Active == gitops.Unknown:
			p.Unknown = append(p.Unknown, each.name)
		case each.broken():
			p.Missing = append(p.Missing, each.name)
			f.remedy = "repair the " + each.name + ", as the note says"
		}
		faults = append(faults, f)
	}
	switch v.hooks() {
	case gitops.Yes:
		p.By = append(p.By, hooks)
	case gitops.Unknown:
		p.Unknown = append(p.Unknown, hooks)
	case gitops.No:
	}
	if v.sync.Unread != nil {
		faults = append(faults, fault{what: fmt.Sprint("The Application could not be read, so self-heal, hooks and ignore rules are unknown: ", v.sync.Unread)})
	}
	if len(v.Rollouts) == 0 {
		return p, faults
	}
	if len(p.By)+len(p.Unknown)+len(p.Missing) == 0 && v.mode() == scope.Enforce {
		p.Missing = append(p.Missing, guard)
		faults = append(faults, fault{what: "Nothing protects the pods from the next release, or from the removal of the Rollout", remedy: "install the guard"})
	}
	faults = append(faults, v.ruleFault(&p), v.tooWideRuleFault())
	return p, faults
}

// ruleFault is about the ignore rule, and adds that to what is missing or unknown.
func (v view) ruleFault(p *Protection) fault {
	lacks := v.lacksIgnoreRule()
	repeated := argocd.RepeatedKey(&v.Deployment.Spec.Template.Spec)
	switch {
	case len(p.By) == 0 && !v.belowEnforce():
		return fault{}
	case v.sync.RuleNames(pair.FieldManager) && v.Controller.Active == gitops.No && !v.Controller.broken():
		return fault{
			what:   "The ignore rule hides drained counts from Argo CD, and no controller runs to give them back, so a revert could leave the Deployment at 0 and Synced",
			remedy: "install the guard, or take managedFieldsManagers out of the ignore rule",
		}
	case lacks == gitops.Yes && repeated != "":
		p.Missing = append(p.Missing, ignoreRule)
		return fault{
			what:   "The ignore rule cannot work, because " + repeated + ", so Argo CD shows the drained Deployment as OutOfSync",
			remedy: argocd.RepeatedKeyRemedy(v.Deployment.Name),
		}
	case lacks == gitops.Yes && v.belowEnforce():
		return fault{what: "The mode enforce needs the ignore rule, which is missing; before you enforce, " + addIgnoreRule}
	case lacks == gitops.Yes:
		p.Missing = append(p.Missing, ignoreRule)
		return fault{what: "The ignore rule is missing, so Argo CD shows a drained Deployment as OutOfSync, and self-heal keeps trying to raise it", remedy: addIgnoreRule}
	case lacks == gitops.Unknown && v.sync.SettingsUnread() != nil:
		p.Unknown = append(p.Unknown, ignoreRule)
		return fault{what: fmt.Sprint("Whether the ignore rule is installed is unknown: ", v.sync.SettingsUnread())}
	default:
		return fault{}
	}
}

// tooWideRuleFault has no remedy for NEXT, because the rule harms only the pairs that the guard does not reach.
func (v view) tooWideRuleFault() fault {
	if !v.sync.RuleNames(pair.RolloutsFieldManager) {
		return fault{}
	}
	return fault{note: "The ignore rule still names " + pair.RolloutsFieldManager + ". That hides Argo Rollouts' 0 also where the guard does not reach, " +
		"so a revert there can leave a Deployment at 0 and Synced. Take that name out of the rule."}
}

// lacksIgnoreRule reports whether Argo CD sees a difference between a drained Deployment and git.
func (v view) lacksIgnoreRule() gitops.Answer {
	if v.sync.Kind != gitops.KindApplication || v.sync.Declares == gitops.No || v.gitSaysZero() {
		return gitops.No
	}
	// The guard and the controller take over the 0 that Argo Rollouts writes.
	_, takenOver := v.acting()
	drainer := pair.FieldManager
	if !takenOver && v.FirstRollout((*pair.Rollout).DrainsItself) != nil {
		drainer = pair.RolloutsFieldManager
	}
	ignored := v.sync.Ignores(drainer)
	// With nothing ignored, a Deployment that has been drained and is Synced has no count in git.
	if ignored == gitops.No && v.sync.Declares == gitops.Unknown && v.sync.Synced() {
		return gitops.No
	}
	return ignored.Not()
}

func (v view) gitSaysZero() bool { return v.sync.Count != nil && *v.sync.Count == 0 }
