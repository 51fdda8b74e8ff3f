package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/pair"
)

// What can protect a pair, or be missing.
const (
	guard      = "guard"
	controller = "controller"
	hooks      = "hooks"
	ignoreRule = "ignore-rule"
)

// Protection is what keeps a pair from doubling.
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

func (v view) hooks() gitops.Answer {
	switch {
	case v.Deployment.Labels[pair.LabelManaged] != "true" || v.sync.Kind != gitops.KindApplication:
		return gitops.No
	case v.sync.Application == nil:
		return gitops.Unknown
	default:
		return v.sync.Application.RunsHooks()
	}
}

// protection also returns sentences on what is missing or unknown, which are the same for every pair that has the fault.
func (v view) protection() (p Protection, notes []string) {
	p.By = []string{}
	// A pair that nobody drains is left alone by all three.
	if len(v.Rollouts) > 0 && !v.Drainer().Managed() {
		return p, nil
	}
	for _, each := range []struct {
		name string
		Protector
	}{{guard, v.guard}, {controller, v.controller}, {hooks, Protector{Active: v.hooks()}}} {
		switch {
		case each.Active == gitops.Yes:
			p.By = append(p.By, each.name)
		case each.Active == gitops.Unknown:
			p.Unknown = append(p.Unknown, each.name)
		case each.broken():
			p.Missing = append(p.Missing, each.name)
		}
	}
	notes = append(v.guard.notes("The guard", "in force"), v.controller.notes("The controller", "running")...)
	if v.sync.Unread != nil {
		notes = append(notes, fmt.Sprintf("The Application could not be read, so self-heal, hooks and ignore rules are unknown: %v.", v.sync.Unread))
	}
	if len(v.Rollouts) == 0 {
		return p, notes
	}
	if len(p.By)+len(p.Unknown)+len(p.Missing) == 0 {
		p.Missing = append(p.Missing, guard)
		notes = append(notes, "Nothing protects the pods from the next release, or from the removal of the Rollout. Install the guard, as docs/install.md describes.")
	}
	switch lacks := v.lacksIgnoreRule(); {
	case len(p.By) == 0:
	case v.sync.HidesDrains() && v.controller.Active == gitops.No && !v.controller.broken():
		notes = append(notes, "The ignore rule hides drained counts from Argo CD, and no controller runs to give them back, so a revert could leave the Deployment at 0 and Synced. "+
			"Install the guard, or take managedFieldsManagers out of the rule.")
	case lacks == gitops.Yes:
		p.Missing = append(p.Missing, ignoreRule)
		notes = append(notes, "The ignore rule is missing, so Argo CD shows a drained Deployment as OutOfSync, and self-heal keeps trying to raise it. Add deploy/ignore-rule to Argo CD, as docs/install.md describes.")
	case lacks == gitops.Unknown && v.sync.SettingsUnread() != nil:
		p.Unknown = append(p.Unknown, ignoreRule)
		notes = append(notes, fmt.Sprintf("Whether the ignore rule is installed is unknown: %v.", v.sync.SettingsUnread()))
	}
	return p, notes
}

func (p Protector) notes(name, working string) []string {
	switch {
	case p.broken():
		return []string{fmt.Sprintf("%s is installed, but not %s. %s", name, working, p.Detail)}
	case p.Active == gitops.Unknown && p.Detail != "":
		return []string{fmt.Sprintf("%s may or may not be %s. %s", name, working, p.Detail)}
	default:
		return nil
	}
}

// GuardNote says where the guard stands, for when there is no pair to say it of.
func (p Protector) GuardNote() string {
	if p.Active == gitops.Yes {
		return "The guard is in force."
	}
	return strings.Join(p.notes("The guard", "in force"), "")
}

// lacksIgnoreRule reports whether Argo CD sees a difference between a drained Deployment and git.
func (v view) lacksIgnoreRule() gitops.Answer {
	if v.sync.Kind != gitops.KindApplication || v.sync.Declares == gitops.No || (v.sync.Count != nil && *v.sync.Count == 0) {
		return gitops.No
	}
	drainer := pair.FieldManager
	if v.FirstRollout((*pair.Rollout).DrainsItself) != nil {
		drainer = pair.RolloutsFieldManager
	}
	ignored := v.sync.Ignores(drainer)
	// With nothing ignored, a Deployment that has been drained and is Synced has no count in git.
	if ignored == gitops.No && v.sync.Declares == gitops.Unknown && v.sync.Synced() {
		return gitops.No
	}
	return -ignored
}

// needsHooks reports whether a sync without them could shrink or double the pair.
func (v view) needsHooks() bool {
	if v.Deployment.Labels[pair.LabelManaged] != "true" || v.guard.Active == gitops.Yes {
		return false
	}
	// Once a stripped manifest has been applied there is nothing left to claim, and no sync raises the count.
	staysDown := v.sync.Rewrites(core.Writer(v.Deployment)) == gitops.No || v.controller.Active == gitops.Yes
	return v.report.State != core.Drained || !staysDown
}

// hookPatience is how long a sync may run before a hook that it waits for is worth a word.
const hookPatience = time.Minute

// hookNotes says which Applications wait for a hook, and which can do without.
func hookNotes(views []view) (notes []string) {
	var order []*gitops.Application
	pairsOf := map[*gitops.Application][]view{}
	for _, v := range views {
		if app := v.sync.Application; app != nil {
			if pairsOf[app] = append(pairsOf[app], v); len(pairsOf[app]) == 1 {
				order = append(order, app)
			}
		}
	}
	for _, app := range order {
		v := pairsOf[app][0]
		if job, since, running := app.RunningHook(); running && v.now.Sub(since.Time) > hookPatience {
			notes = append(notes, fmt.Sprintf("%s waits for the hook Job %s/%s, and applies no commit meanwhile. If its pod cannot start, end the sync with %s.",
				v.sync, job.Namespace, job.Name, paste.ArgoCD("app", "terminate-op", v.sync.Key())))
		}
		if app.RunsHooks() == gitops.Yes && v.facts.seesAllOf(app) && !slices.ContainsFunc(pairsOf[app], view.needsHooks) {
			notes = append(notes, fmt.Sprintf("%s no longer needs its hooks. Set the option hooks to never, so that no sync waits for them.", v.sync))
		}
	}
	return notes
}

func (f *Facts) seesAllOf(app *gitops.Application) bool {
	return !f.Selected && !slices.ContainsFunc(app.Status.Resources, func(r gitops.ResourceStatus) bool {
		return r.Kind == "Deployment" && f.Namespace != "" && r.Namespace != f.Namespace
	})
}
