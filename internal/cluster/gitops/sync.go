package gitops

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/cluster/ownership"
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

	object           argocd.Object
	marked, replaced bool
	settings         Settings
}

// OfDeployment needs the Deployment's metadata whole, and its template if that has an argocd.RepeatedKey.
func (a ArgoCD) OfDeployment(d *appsv1.Deployment) Sync {
	return a.of(pair.GroupApps, kindDeployment, d, *d.Spec.Replicas)
}

// OfRollout needs the Rollout's metadata whole.
func (a ArgoCD) OfRollout(r *pair.Rollout) Sync {
	return a.of(pair.GroupArgo, kindRollout, r, r.Desired())
}

func (a ArgoCD) of(group, kind string, o metav1.Object, live int32) Sync {
	object := argocd.Resource{Group: group, Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName()}
	s := Sync{Manager: ManagerOf(o), object: argocd.Object{Resource: object}, marked: o.GetLabels()[pair.LabelMode] == pair.ModeMark}
	s.readDeclared(o, live)
	if s.Kind != KindApplication {
		return s
	}
	s.replaced = AsksForReplace(o)
	s.Application, s.Unread = a.find(s.Manager, object)
	if s.Application == nil {
		return s
	}
	// It was decoded from the API server's answer, so it can be encoded.
	s.object.Content, _ = json.Marshal(o)
	s.Namespace, s.settings = s.Application.Metadata.Namespace, a.Settings[s.Application.Home()]
	s.replaced = s.replaced || s.Application.Spec.HasSyncOption(argocd.Replace)
	// A sync that respects an ignore rule applies the live count, so what was applied need not be git's.
	if s.Declares == Yes && s.Rewrites(ownership.Writer(o)) != Yes {
		s.Count = nil
	}
	return s
}

// AsksForReplace reports whether an object has Replace=true among its own sync options.
func AsksForReplace(o metav1.Object) bool {
	options := strings.Split(o.GetAnnotations()[argocd.AnnotationSyncOptions], ",")
	return slices.ContainsFunc(options, func(option string) bool { return strings.TrimSpace(option) == argocd.Replace })
}

// find also asks that the Application lists the object: one of the same name may belong to another Argo CD.
func (a ArgoCD) find(m Manager, object argocd.Resource) (*Application, error) {
	var found []*Application
	for i := range a.Applications[m.Name] {
		app := &a.Applications[m.Name][i]
		if app.Metadata.Namespace == cmp.Or(m.Namespace, app.Home()) && app.StatusOf(object) != nil {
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
		return s.ignoredByKnownRules(writer).Or(Unknown)
	default:
		return s.ignoredByKnownRules(writer)
	}
}

func (s Sync) ignoredByKnownRules(writer string) Answer {
	rules := slices.Concat(s.Application.Spec.IgnoreDifferences, s.settings.rules)
	ignored, err := argocd.IgnoresCount(rules, s.object, writer)
	switch {
	case errors.Is(err, argocd.ErrOnlyAnnotated) && !s.Synced():
		// Argo CD's version is not known, but one that read the annotation would see no difference in the count.
		return No
	case err != nil:
		return Unknown
	default:
		return yesIf(ignored)
	}
}

// RuleNames reports whether argocd-cm has a rule that ignores whatever a field manager has set on the object.
func (s Sync) RuleNames(manager string) bool {
	return slices.ContainsFunc(s.settings.rules, func(r argocd.IgnoreRule) bool {
		return r.Selects(s.object.Resource) && slices.Contains(r.ManagedFieldsManagers, manager)
	})
}

// SettingsUnread says why the rules in argocd-cm are not known.
func (s Sync) SettingsUnread() error { return s.settings.Unread }

// Synced reports whether the Application is known to see no difference between the object and git.
func (s Sync) Synced() bool {
	return s.Application != nil && s.Application.StatusOf(s.object.Resource).Status == "Synced"
}

// Replaced reports whether Argo CD syncs the object by a replace, which drops all that git does not have.
func (s Sync) Replaced() bool { return s.replaced }

// SelfHeals reports whether the manager is an Application that is known to have self-heal on.
func (s Sync) SelfHeals() bool { return s.Application != nil && s.Application.SelfHeals() }

// Heals reports whether the manager puts git's count back unasked, once writer has set another.
func (s Sync) Heals(writer string) Answer {
	switch {
	case s.Kind == "" || s.Kind == KindPlainHelm:
		return No
	case s.Application == nil:
		// An unread Application may have self-heal on. Flux heals unless it is suspended or, for a HelmRelease, has no drift detection.
		return s.Declares.And(Unknown)
	default:
		return s.Declares.And(yesIf(s.SelfHeals())).And(s.Ignores(writer).Not())
	}
}

// HealsByKnownRules reports whether Heals is Yes, or would be if an argocd-cm that could not be read had no rule.
func (s Sync) HealsByKnownRules(writer string) bool {
	s.settings.Unread = nil
	return s.Heals(writer) == Yes
}

// Rewrites reports whether the next sync, such as that of an unrelated commit, changes a count that writer has set.
func (s Sync) Rewrites(writer string) Answer {
	spared := s.Ignores(writer)
	if s.Application != nil {
		spared = spared.And(yesIf(s.Application.Spec.HasSyncOption(argocd.RespectIgnoreDifferences)))
	}
	// A replace resets a count that the manifest leaves out.
	writesCount := s.Declares.Or(yesIf(s.replaced))
	return writesCount.And(spared.Not())
}

// Reapplies reports whether a sync with no new commit puts git's count back over one that writer has set.
func (s Sync) Reapplies(writer string) Answer {
	reapplies := s.Declares.And(s.Rewrites(writer))
	if s.Application != nil && s.Application.Spec.HasSyncOption(argocd.ApplyOutOfSyncOnly) {
		reapplies = reapplies.And(s.Ignores(writer).Not())
	}
	return reapplies
}
