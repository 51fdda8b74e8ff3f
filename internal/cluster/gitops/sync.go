package gitops

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const (
	kindDeployment = "Deployment"
	kindRollout    = "Rollout"
)

// ArgoCD is what could be read of Argo CD in a cluster. The zero value is a cluster without it.
type ArgoCD struct {
	// Applications are by name, and Settings by Argo CD's namespace.
	Applications map[string][]Application
	Settings     map[string]Settings
	// Unread says why Applications may be incomplete.
	Unread error
}

// Sync is what the next sync of a Deployment or a Rollout does to its count.
type Sync struct {
	Manager
	// Application is the manager, if that is an Application and could be read. Otherwise Unread says why not.
	Application *Application
	Unread      error
	// Declares says whether the applied manifest has a count.
	Declares Answer
	// Count is the one in git, if that is known. A render may have stripped it.
	Count *int32

	object           Resource
	marked, replaced bool
	settings         Settings
}

// OfDeployment needs the Deployment's metadata whole.
func (a ArgoCD) OfDeployment(d *appsv1.Deployment) Sync {
	return a.of(Resource{pair.GroupApps, kindDeployment, d.Namespace, d.Name}, d, *d.Spec.Replicas)
}

// OfRollout needs the Rollout's metadata whole.
func (a ArgoCD) OfRollout(r *pair.Rollout) Sync {
	return a.of(Resource{pair.GroupArgo, kindRollout, r.Namespace, r.Name}, r, r.Desired())
}

func (a ArgoCD) of(object Resource, o metav1.Object, live int32) Sync {
	s := Sync{Manager: ManagerOf(o), object: object, marked: o.GetLabels()[pair.LabelMode] == pair.ModeMark}
	s.readDeclared(o, live)
	if s.Kind != KindApplication {
		return s
	}
	for option := range strings.SplitSeq(o.GetAnnotations()["argocd.argoproj.io/sync-options"], ",") {
		s.replaced = s.replaced || strings.TrimSpace(option) == "Replace=true"
	}
	if s.Application, s.Unread = a.find(s.Manager, object); s.Application == nil {
		return s
	}
	s.Namespace, s.settings = s.Application.Metadata.Namespace, a.Settings[s.Application.Home()]
	s.replaced = s.replaced || s.Application.hasOption("Replace=true")
	// Such a sync applies the live count in the place of git's.
	if s.Declares == Yes && s.Rewrites(core.Writer(o)) != Yes {
		s.Count = nil
	}
	return s
}

// find also asks that the Application lists the object: one of the same name may belong to another Argo CD.
func (a ArgoCD) find(m Manager, object Resource) (*Application, error) {
	var found []*Application
	for i := range a.Applications[m.Name] {
		app := &a.Applications[m.Name][i]
		if app.Metadata.Namespace == cmp.Or(m.Namespace, app.Home()) && app.statusOf(object) != nil {
			found = append(found, app)
		}
	}
	switch len(found) {
	case 0:
		return nil, cmp.Or(a.Unread, errors.New("it is not in this cluster"))
	case 1:
		return found[0], nil
	default:
		return nil, errors.New("several Applications have that name")
	}
}

// Ignores reports whether the manager overlooks a count that the field manager writer has set.
func (s Sync) Ignores(writer string) Answer {
	switch {
	case s.Kind != KindApplication:
		return No
	case s.Application == nil:
		return Unknown
	case s.settings.Unread != nil:
		return or(s.ignoredByKnownRules(writer), Unknown)
	default:
		return s.ignoredByKnownRules(writer)
	}
}

func (s Sync) ignoredByKnownRules(writer string) Answer {
	answer := No
	for _, r := range slices.Concat(s.Application.Spec.IgnoreDifferences, s.settings.rules) {
		if r.covers(s.object) {
			answer = or(answer, r.ignoresCount(writer, s.marked))
		}
	}
	return answer
}

// HidesDrains reports whether argocd-cm has the rule that ignores every count that standdown has set.
func (s Sync) HidesDrains() bool {
	return slices.ContainsFunc(s.settings.rules, func(r rule) bool {
		return r.covers(s.object) && slices.Contains(r.ManagedFieldsManagers, pair.FieldManager)
	})
}

// SettingsUnread says why the rules in argocd-cm are not known.
func (s Sync) SettingsUnread() error { return s.settings.Unread }

// Synced reports whether the Application is known to see no difference between the object and git.
func (s Sync) Synced() bool {
	return s.Application != nil && s.Application.statusOf(s.object).Status == "Synced"
}

// SelfHeals reports whether the manager is an Application that is known to have self-heal on.
func (s Sync) SelfHeals() bool { return s.Application != nil && s.Application.selfHeals() }

// Heals reports whether the manager puts git's count back unasked, once writer has set another.
func (s Sync) Heals(writer string) Answer {
	switch {
	case s.Kind == "" || s.Kind == KindRelease:
		return No
	case s.Application == nil:
		// Flux does unless it is suspended or, for a HelmRelease, has no drift detection.
		return and(s.Declares, Unknown)
	default:
		return and(and(s.Declares, is(s.SelfHeals())), not(s.Ignores(writer)))
	}
}

// ShowsHealing reports whether the Application itself shows that it does: only a rule in an argocd-cm that
// could not be read might say otherwise.
func (s Sync) ShowsHealing(writer string) bool {
	s.settings.Unread = nil
	return s.Heals(writer) == Yes
}

// Rewrites reports whether the next sync, such as that of an unrelated commit, changes a count that writer has set.
func (s Sync) Rewrites(writer string) Answer {
	kept := s.Ignores(writer)
	if s.Application != nil {
		kept = and(kept, is(s.Application.hasOption("RespectIgnoreDifferences=true")))
	}
	// A replace resets a count that the manifest leaves out.
	return and(or(s.Declares, is(s.replaced)), not(kept))
}

// Restores reports whether a sync with no new commit puts git's count back over one that writer has set.
func (s Sync) Restores(writer string) Answer {
	restores := and(s.Declares, s.Rewrites(writer))
	if s.Application != nil && s.Application.hasOption("ApplyOutOfSyncOnly=true") {
		restores = and(restores, not(s.Ignores(writer)))
	}
	return restores
}
