package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/paste"
)

func (v view) hooks() gitops.Answer {
	switch {
	case !v.rendered() || v.sync.Kind != gitops.KindApplication:
		return gitops.No
	case v.sync.Application == nil:
		return gitops.Unknown
	default:
		return v.sync.Application.RunsHooks()
	}
}

// needsHooks reports whether a sync without them could shrink or double the pair.
func (v view) needsHooks() bool {
	if !v.rendered() || v.Guard.enforces() {
		return false
	}
	// Once a stripped manifest has been applied there is nothing left to claim, and no sync raises the count.
	staysDown := v.sync.Rewrites(ownership.Writer(v.Deployment)) == gitops.No || v.Controller.enforces()
	return v.report.State != core.Drained || !staysDown
}

// slowHookAfter is how long a sync may run before a hook that it waits for is worth a word.
const slowHookAfter = time.Minute

// hookNotes says which Applications wait for a hook, and which can do without.
func hookNotes(views []view) (notes []string) {
	var order []*gitops.Application
	pairsOf := map[*gitops.Application][]view{}
	for _, v := range views {
		app := v.sync.Application
		if app == nil {
			continue
		}
		if len(pairsOf[app]) == 0 {
			order = append(order, app)
		}
		pairsOf[app] = append(pairsOf[app], v)
	}
	for _, app := range order {
		v := pairsOf[app][0]
		job, since, running := app.RunningHook()
		if running && v.now.Sub(since.Time) > slowHookAfter {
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
	return !f.Selected && !slices.ContainsFunc(app.Status.Resources, func(r argocd.ResourceStatus) bool {
		return r.Kind == "Deployment" && f.Namespace != "" && r.Namespace != f.Namespace
	})
}
