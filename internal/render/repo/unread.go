package repo

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/transform"
)

// unread has the units, other than paths, that were not read whole.
type unread []*unit

// mayHaveDeploymentOf returns what may have a Deployment that a unit lacks in a namespace. For a path that is only
// the path itself and its HelmReleases, since nothing says where it is deployed.
func (all unread) mayHaveDeploymentOf(u *unit, namespace string) []*unit {
	found := filter(all, func(other *unit) bool {
		if !u.isDeployed() {
			return u.declaresHelmRelease(other)
		}
		return other == u || other.mayDeployTo(u.cluster, namespace)
	})
	if u.kind == finding.KindPath && !u.isWhole() && !u.isNamedFile {
		found = append(found, u)
	}
	return found
}

// mayDeployTo also goes by the objects that were read, since a kustomization may set another namespace than the destination's.
func (u *unit) mayDeployTo(cluster, namespace string) bool {
	if u.cluster != "" && !argocd.MayBeOneCluster(cluster, u.cluster) {
		return false
	}
	return u.namespace == "" || u.namespace == namespace ||
		slices.ContainsFunc(u.objects, func(o *manifest.Object) bool { return o.Namespace == namespace })
}

func namesWithOr(units []*unit) string {
	var names []string
	for _, u := range units {
		names = append(names, strings.TrimPrefix(u.kind+" "+u.name, finding.KindPath+" "))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > 3 {
		names = append(names[:3], "another")
	}
	return strings.Join(names, " or ")
}

// recordMissingDeployments is for the pairs whose count nobody checked, unless something unread accounts for that already.
func recordMissingDeployments(u *unit, verdict transform.Verdict, notRead unread) {
	reported := map[string]bool{}
	for _, f := range verdict.Findings {
		if f.Name == finding.DeploymentNotRendered.Name {
			reported[f.Object.Name] = true
		}
	}
	var missing []string
	for _, p := range verdict.Pairs {
		isReported := slices.ContainsFunc(p.Rollouts, func(name string) bool { return reported[name] })
		if !p.DeploymentRendered && isReported && len(notRead.mayHaveDeploymentOf(u, p.Namespace)) == 0 {
			missing = append(missing, p.Deployment)
		}
	}
	if len(missing) > 0 {
		u.record(finding.Gap("a workloadRef names a Deployment that was not found beside it, so its count was not checked: " + finding.Some(missing, 3)))
	}
}

// mayBeAtZero reports whether a Rollout's Deployment was not read, and may be declared at 0.
// That is the other usual way to migrate, and only the chart knows which value is whose count.
func (r *run) mayBeAtZero(u *unit, rollout finding.Object, pairs []transform.Pair, all unread) bool {
	return slices.ContainsFunc(pairs, func(p transform.Pair) bool {
		isItsPair := slices.Contains(p.Rollouts, rollout.Name) && (rollout.Namespace == "" || rollout.Namespace == p.Namespace)
		return isItsPair && !p.DeploymentRendered && slices.ContainsFunc(all.mayHaveDeploymentOf(u, p.Namespace), r.setsACountToZero)
	})
}

// zeroCount finds a value, a Helm parameter, a patch or Kustomize's count, outside a comment.
var zeroCount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^#\n]*\b(replicas|replicaCount|count)[\s"',:]+(value[\s"':]+)?0\b`)
})

func (r *run) setsACountToZero(u *unit) bool {
	var settings []byte
	files := slices.Clone(u.reads)
	// The settings were decoded from JSON, so they can be encoded.
	switch {
	case u.app != nil:
		settings, _ = yaml.Marshal(u.app.Spec.AllSources())
		files = append(files, valueFiles(u)...)
	case u.plan != nil:
		settings, _ = yaml.Marshal(u.plan)
	case u.standsFor != "":
		files = r.closure(u.standsFor)
	}
	return zeroCount().Match(settings) || slices.ContainsFunc(files, func(file string) bool { return zeroCount().Match(r.readText(file)) })
}

// valueFiles returns where an Application's value files are, if they are in the checkout.
func valueFiles(u *unit) (files []string) {
	for _, s := range u.app.Spec.AllSources() {
		spec, err := specOf(s)
		if err != nil || spec.Helm == nil {
			continue
		}
		for _, name := range spec.Helm.ValueFiles {
			dir := s.Path
			first, rest, _ := strings.Cut(name, "/")
			if first == "" || strings.HasPrefix(first, "$") {
				dir, name = "", rest
			}
			files = append(files, filepath.Join(u.checkout.root, dir, name))
		}
	}
	return files
}
