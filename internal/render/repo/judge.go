package repo

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/argo"
	"github.com/standdown/standdown/transform"
)

// judge makes the report.
func (r *run) judge(units []*unit) (report finding.Report) {
	judged := filter(units, func(u *unit) bool { return u.part != nil })
	parts, settings := make([]*transform.Part, len(judged)), make([]transform.Setting, len(judged))
	notRead := unread(filter(units, func(u *unit) bool { return u.kind != finding.KindPath && !u.isWhole() }))
	argoCDs := sync.OnceValue(func() []argoCD { return r.findArgoCDs(units) })
	for i, u := range judged {
		parts[i], settings[i] = u.part, r.settingOf(u, judged, notRead, argoCDs)
	}
	applicationsOf := map[finding.Finding][]string{}
	verdicts := transform.Judge(parts, settings)
	for i, verdict := range verdicts {
		judged[i].note(verdict.Err)
		judged[i].hasPair = len(verdict.Pairs) > 0
	}
	for i, verdict := range verdicts {
		u := judged[i]
		for _, f := range verdict.Findings {
			if r.concernsNoPair(u, f) || r.mayNeedNoDrain(u, f, verdict.Pairs, notRead) {
				continue
			}
			if applicationsOf[f] = append(applicationsOf[f], u.name); u.app == nil || isDeclaration(f.Object) {
				applicationsOf[f] = []string{""}
			}
		}
		for _, p := range verdict.Pairs {
			report.Pairs = append(report.Pairs, finding.Pair{
				Cluster: u.cluster, Namespace: p.Namespace, Deployment: p.Deployment, Rollouts: p.Rollouts,
				Drainer: p.Drainer, Application: u.name, DeploymentRendered: p.DeploymentRendered,
			})
		}
	}
	for f, names := range applicationsOf {
		report.Findings = append(report.Findings, inApplications(f, names))
	}
	for _, u := range units {
		if !u.isWhole() || !u.isQuiet && u.kind != argo.KindApplicationSet {
			report.Applications = append(report.Applications, u.summary())
		}
	}
	report.Findings = finding.Sorted(report.Findings)
	slices.SortStableFunc(report.Applications, func(a, b finding.Application) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File))
	})
	slices.SortStableFunc(report.Pairs, func(a, b finding.Pair) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Deployment, b.Deployment), cmp.Compare(a.Application, b.Application))
	})
	return report
}

// concernsNoPair holds for the ignore rule of an Application that is known to have no pair. Most such
// rules are for an autoscaler. Whoever names the file itself is still told.
func (r *run) concernsNoPair(parent *unit, f finding.Finding) bool {
	if f.Name != finding.IgnoreRuleIncomplete.Name || r.namedFiles[identity(f.File)] {
		return false
	}
	owners := filter(parent.children, func(u *unit) bool { return u.kind == f.Object.Kind && u.name == f.Object.Name })
	return len(owners) > 0 && !slices.ContainsFunc(owners, mayHavePair)
}

func mayHavePair(u *unit) bool {
	return u.hasPair || !u.isWhole() || u.kind == argo.KindApplicationSet && slices.ContainsFunc(u.children, mayHavePair)
}

func isDeclaration(o finding.Object) bool {
	return o.Kind == argo.KindApplication || o.Kind == argo.KindApplicationSet
}

// inApplications says for which of the Applications that share a file a finding holds, unless a path has it too.
func inApplications(f finding.Finding, names []string) finding.Finding {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch {
	case names[0] == "":
	case len(names) == 1:
		f.Message += " (Application " + names[0] + ")"
	default:
		f.Message += " (Applications " + finding.Some(names, 3) + ")"
	}
	return f
}

// settingOf joins no path with another: nothing says where either is deployed.
func (r *run) settingOf(u *unit, judged []*unit, notRead unread, argoCDs func() []argoCD) transform.Setting {
	s := transform.Setting{Guarded: r.Guarded}
	s.Unread = func(namespace string) string { return alternatives(notRead.beside(u, namespace)) }
	if u.app == nil {
		return s
	}
	s.Replaces = u.app.Spec.HasSyncOption(argo.Replace)
	s.KeepsCount = func(deployment *manifest.Object, namespace, manager string) bool {
		if !u.app.Spec.HasSyncOption(argo.RespectIgnoreDifferences) {
			return false
		}
		o, err := placed(deployment, namespace)
		hides := func(rules []argo.IgnoreRule) bool {
			return slices.ContainsFunc(rules, func(rule argo.IgnoreRule) bool { return rule.HidesCount(o, manager) })
		}
		return err == nil && (hides(u.app.Spec.IgnoreDifferences) || holdsInNearest(u, argoCDs(), hides))
	}
	s.Nearness = func(i int) int {
		const sameClusterByName = 1 << 20
		switch other := judged[i]; {
		case other.app == nil || !argo.MayBeOneCluster(u.cluster, other.cluster):
			return -1
		case other.cluster == u.cluster:
			return sameClusterByName + u.nearness(other, other.at.File)
		default:
			return u.nearness(other, other.at.File)
		}
	}
	return s
}

// placed returns an object as Argo CD compares it: in the destination's namespace, if it names none.
func placed(o *manifest.Object, namespace string) (*unstructured.Unstructured, error) {
	data, err := o.JSON()
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &result.Object); err != nil {
		return nil, err
	}
	result.SetAPIVersion(o.APIVersion)
	result.SetKind(o.Kind)
	result.SetNamespace(cmp.Or(o.Namespace, namespace))
	return result, nil
}
