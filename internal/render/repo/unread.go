package repo

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/repo/argo"
	"github.com/standdown/standdown/transform"
)

// unread has the Applications and ApplicationSets that were not read whole.
type unread []*unit

// beside returns what may hold a Deployment that a unit lacks in a namespace. For a path that is only
// the path itself, since nothing says where it is deployed.
func (all unread) beside(u *unit, namespace string) []*unit {
	switch {
	case u.app != nil:
		return filter(all, func(other *unit) bool {
			return (other.cluster == "" || argo.MayBeOneCluster(u.cluster, other.cluster)) && (other.namespace == "" || other.namespace == namespace)
		})
	case !u.isWhole() && !u.isNamedFile:
		return []*unit{u}
	default:
		return nil
	}
}

func alternatives(units []*unit) string {
	var names []string
	for _, u := range units {
		names = append(names, strings.TrimPrefix(u.kind+" "+u.name, finding.KindPath+" "))
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > 3 {
		names = append(names[:3], "another")
	}
	return strings.Join(names, " or ")
}

// mayNeedNoDrain holds for never-drained if the Deployment was not read, and may be declared at 0.
// That is the other usual way to migrate, and only the chart knows which value is whose count.
func (r *run) mayNeedNoDrain(u *unit, f finding.Finding, pairs []transform.Pair, all unread) bool {
	return f.Name == finding.NeverDrained.Name && slices.ContainsFunc(pairs, func(p transform.Pair) bool {
		isItsPair := slices.Contains(p.Rollouts, f.Object.Name) && (f.Object.Namespace == "" || f.Object.Namespace == p.Namespace)
		return isItsPair && !p.DeploymentRendered && slices.ContainsFunc(all.beside(u, p.Namespace), r.setsACountToZero)
	})
}

// zeroCount finds a value, a Helm parameter, a patch or Kustomize's count, outside a comment.
var zeroCount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^#\n]*\b(replicas|replicaCount|count)[\s"',:]+(value[\s"':]+)?0\b`)
})

func (r *run) setsACountToZero(u *unit) bool {
	var settings []byte
	files := slices.Clone(u.reads)
	for _, o := range u.objects {
		if isRelease(o) && zeroCount().Match(o.Text()) {
			return true
		}
	}
	if u.app != nil {
		// It was decoded from JSON, so it can be encoded.
		settings, _ = yaml.Marshal(u.app.Spec.AllSources())
		files = append(files, valueFiles(u)...)
	} else if u.is != "" {
		files = r.closure(u.is)
	}
	return zeroCount().Match(settings) || slices.ContainsFunc(files, func(file string) bool { return zeroCount().Match(readText(file)) })
}

// valueFiles returns where an Application's value files are, if they are in the checkout.
func valueFiles(u *unit) (files []string) {
	for _, s := range u.app.Spec.AllSources() {
		if s.Helm == nil {
			continue
		}
		for _, name := range s.Helm.ValueFiles {
			dir := s.Path
			if first, rest, _ := strings.Cut(name, "/"); first == "" || strings.HasPrefix(first, "$") {
				dir, name = "", rest
			}
			files = append(files, filepath.Join(u.checkout.root, dir, name))
		}
	}
	return files
}
