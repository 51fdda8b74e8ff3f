package repo

import (
	"cmp"
	"slices"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/transform"
)

// isHarmless knows the circumstances that only a whole repository shows.
func (j *judging) isHarmless(u *unit, f finding.Finding, pairs []transform.Pair) bool {
	kind := finding.Named(f.Name)
	return kind.IsSilencedBy(finding.NoPair) && hasNoPair(u, f.Object) ||
		kind.IsSilencedBy(finding.MayBeAtZero) && j.mayBeAtZero(u, f.Object, pairs, j.notRead) ||
		kind.IsSilencedBy(finding.CountIgnored) && j.isCountIgnored(u, f.Object)
}

// hasNoPair is true of a declaration that is known to lead to no pair. Its ignore rule is most likely for an autoscaler.
func hasNoPair(parent *unit, declaration finding.Object) bool {
	owners := filter(parent.children, func(u *unit) bool { return u.kind == declaration.Kind && u.name == declaration.Name })
	return len(owners) > 0 && !slices.ContainsFunc(owners, mayHavePair)
}

// isCountIgnored is true of all that Flux deploys, which Argo CD does not look at.
func (j *judging) isCountIgnored(u *unit, deployment finding.Object) bool {
	if u.app == nil {
		return u.plan != nil
	}
	i := slices.IndexFunc(u.objects, func(o *manifest.Object) bool { return findingObject(o) == deployment })
	return i >= 0 && j.ignoresCount(u, u.objects[i], pair.FieldManager)
}

// ignoresCount asks the Application's rules and those of its Argo CD. A rule that cannot be evaluated hides nothing
// here, so that no warning is lost, and the Application counts as not covered.
func (j *judging) ignoresCount(u *unit, deployment *manifest.Object, writer string) bool {
	o, err := withNamespace(deployment, u.namespace)
	if err != nil {
		return false
	}
	var unknown error
	hides := func(rules []argocd.IgnoreRule) bool {
		hidden, err := argocd.IgnoresCount(rules, o, writer)
		unknown = cmp.Or(unknown, err)
		return hidden
	}
	if hides(u.app.Spec.IgnoreDifferences) || nearestAgrees(u, j.argoCDs(), hides) {
		return true
	}
	if unknown != nil {
		u.record(finding.Gap(unknown.Error()))
	}
	return false
}

func mayHavePair(u *unit) bool {
	return u.hasPair || !u.isWhole() || u.kind == argocd.KindApplicationSet && slices.ContainsFunc(u.children, mayHavePair)
}

// withNamespace returns an object as Argo CD compares it: in the destination's namespace, if it names none.
func withNamespace(o *manifest.Object, namespace string) (argocd.Object, error) {
	content, err := o.JSON()
	resource := argocd.Resource{Group: pair.Group(o.APIVersion), Kind: o.Kind, Namespace: cmp.Or(o.Namespace, namespace), Name: o.Name}
	return argocd.Object{Resource: resource, Content: content}, err
}
