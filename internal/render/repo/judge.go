package repo

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/transform"
)

// judging is the work on one report.
type judging struct {
	*run
	// judged are the units that have manifests.
	judged  []*unit
	notRead unread
	// argoCDs searches the checkouts, so it waits until a rule is asked for.
	argoCDs func() []argoCD
}

// judge makes the report.
func (r *run) judge(units []*unit) finding.Report {
	j := &judging{
		run:     r,
		judged:  filter(units, func(u *unit) bool { return u.part != nil }),
		notRead: filter(units, func(u *unit) bool { return u.kind != finding.KindPath && !u.isWhole() }),
		argoCDs: sync.OnceValue(func() []argoCD { return r.findArgoCDs(units) }),
	}
	verdicts := j.verdicts()
	report := finding.Report{Findings: j.findings(verdicts), Pairs: j.pairs(verdicts)}
	for i, u := range j.judged {
		recordMissingDeployments(u, verdicts[i], j.notRead)
	}
	for _, u := range units {
		if !u.isWhole() || !u.isUnlisted && u.kind != argocd.KindApplicationSet {
			report.Applications = append(report.Applications, u.summary())
		}
	}
	slices.SortStableFunc(report.Applications, func(a, b finding.Application) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File))
	})
	return report
}

func (j *judging) verdicts() []transform.Verdict {
	var parts []*transform.Part
	var settings []transform.Setting
	for _, u := range j.judged {
		parts = append(parts, u.part)
		settings = append(settings, j.settingOf(u))
	}
	verdicts := transform.Judge(parts, settings)
	for i, u := range j.judged {
		u.record(verdicts[i].Err)
		u.hasPair = len(verdicts[i].Pairs) > 0
	}
	return verdicts
}

func (j *judging) findings(verdicts []transform.Verdict) (all []finding.Finding) {
	unitsOf := map[finding.Finding][]*unit{}
	for i, u := range j.judged {
		for _, f := range verdicts[i].Findings {
			if !j.isHarmless(u, f, verdicts[i].Pairs) {
				unitsOf[f] = append(unitsOf[f], u)
			}
		}
	}
	for f, units := range unitsOf {
		isDeclaration := f.Object.Kind == argocd.KindApplication || f.Object.Kind == argocd.KindApplicationSet
		inPath := slices.ContainsFunc(units, func(u *unit) bool { return !u.isDeployed() })
		// Several Applications may share the file, and the finding need not be true of all.
		if !isDeclaration && !inPath {
			f.Message += " (" + namesByKind(units) + ")"
		}
		all = append(all, f)
	}
	return finding.Sorted(all)
}

// namesByKind names units by kind, as in "Applications eu, us".
func namesByKind(units []*unit) string {
	namesOf := map[string][]string{}
	for _, u := range units {
		namesOf[u.kind] = append(namesOf[u.kind], u.name)
	}
	var groups []string
	for _, kind := range slices.Sorted(maps.Keys(namesOf)) {
		names := slices.Compact(slices.Sorted(slices.Values(namesOf[kind])))
		if len(names) > 1 {
			kind += "s"
		}
		groups = append(groups, kind+" "+finding.Some(names, 3))
	}
	return strings.Join(groups, "; ")
}

func (j *judging) pairs(verdicts []transform.Verdict) (all []finding.Pair) {
	for i, u := range j.judged {
		for _, p := range verdicts[i].Pairs {
			all = append(all, finding.Pair{
				Cluster: u.cluster, Namespace: p.Namespace, Deployment: p.Deployment, Rollouts: p.Rollouts,
				Drainer: p.Drainer, Application: u.name, DeploymentRendered: p.DeploymentRendered,
			})
		}
	}
	slices.SortStableFunc(all, func(a, b finding.Pair) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Deployment, b.Deployment), cmp.Compare(a.Application, b.Application))
	})
	return all
}

func (j *judging) settingOf(u *unit) transform.Setting {
	s := transform.Setting{
		Guarded:  j.Guarded,
		Unread:   func(namespace string) string { return namesWithOr(j.notRead.mayHaveDeploymentOf(u, namespace)) },
		Nearness: func(i int) int { return rankAsNeighbour(u, j.judged[i]) },
	}
	if u.app != nil {
		s.Replaces = u.app.Spec.HasSyncOption(argocd.Replace)
		s.KeepsCount = func(deployment *manifest.Object, _, writer string) bool {
			return u.app.Spec.HasSyncOption(argocd.RespectIgnoreDifferences) && j.ignoresCount(u, deployment, writer)
		}
	}
	return s
}

// rankAsNeighbour ranks another unit as the place of what one refers to and lacks. It is negative if the two are not
// known to land together, as two paths never are.
func rankAsNeighbour(u, other *unit) int {
	const sameClusterByName = 1 << 20
	switch {
	case u.declaresHelmRelease(other) || other.declaresHelmRelease(u):
		return sameClusterByName
	case !u.isDeployed() || !other.isDeployed() || !argocd.MayBeOneCluster(u.cluster, other.cluster):
		return -1
	case other.cluster == u.cluster:
		return sameClusterByName + u.nearness(other, other.at.File)
	default:
		return u.nearness(other, other.at.File)
	}
}
