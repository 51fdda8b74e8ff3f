package repo

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/argo"
)

// remainder returns what is left under a path. If there are Applications, or the path is an application
// itself, the rest may never be deployed, or only with other values: what could hold a pair is only listed.
func (r *run) remainder(n *named, following bool, isLeft func(*unit) bool) (units []*unit) {
	reason := "it has a workloadRef, but no Application that was read leads to it; name it to check it by itself"
	listOnly := following
	if !following && (n.hasWorkload || !n.isPlain) && n.checkout != nil && realPath(n.name) != n.checkout.root {
		reason, listOnly = "it has a workloadRef, but is no part of "+n.name+"; name it to check it", true
	}
	list := func(name, reason string) {
		u := r.pathUnit(n.checkout, name)
		u.note(argo.NotCovered(reason))
		units = append(units, u)
	}
	for _, u := range filter(n.bundles, isLeft) {
		if !listOnly {
			units = append(units, u)
		} else if u.topics.workloadRef && !u.topics.applications {
			list(u.name, reason)
		}
	}
	dirs := map[string]bool{}
	for _, u := range filter(n.loose, isLeft) {
		switch dir := filepath.Dir(u.name); {
		case u.topics.applications && !u.isWhole():
			broken := r.pathUnit(n.checkout, u.name)
			broken.gaps, broken.failures = u.gaps, u.failures
			units = append(units, broken)
		case u.topics.applications:
			file := r.pathUnit(n.checkout, u.name)
			file.isQuiet = !u.hasWorkload
			file.read = func() { r.readInputs(file, []manifest.File{{Name: u.name, Data: readText(u.is)}}, nil) }
			units = append(units, file)
		case n.isNamedFile:
		case listOnly:
			list(u.name, reason)
		case marker(dir) != "":
			list(u.name, "it has a workloadRef, but is no part of "+marker(dir)+"; name it to check it")
		case !dirs[dir]:
			dirs[dir], units = true, append(units, r.foundPath(n.checkout, dir))
		}
	}
	return units
}

// foundPath is a chart, a kustomization or a directory that nobody named.
func (r *run) foundPath(c *checkout, dir string) *unit {
	u := r.pathUnit(c, dir)
	u.read = func() {
		inputs, err := r.load(r.pathRequest(dir))
		if marker(dir) == "" {
			inputs = slices.DeleteFunc(inputs, func(f manifest.File) bool { return isForAnotherTool(f, false) })
		}
		r.readInputs(u, inputs, err)
		u.note(unreadReleases(u))
		if u.isWhole() && !u.hasWorkloadRef && isChart(u.is) && slices.ContainsFunc(r.closure(u.is), isRolloutTemplate) {
			u.note(argo.NotCovered("its own values leave out a Rollout with a workloadRef; name it, and pass the values that turn that on with --helm-value-files"))
		}
	}
	return u
}

// unreadReleases keeps a repository for Flux from passing as if its charts had been read.
func unreadReleases(u *unit) error {
	var names []string
	for _, o := range u.objects {
		if isRelease(o) {
			names = append(names, o.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return argo.NotCovered(fmt.Sprintf("standdown does not render the chart of a Flux HelmRelease (%s)", finding.Some(names, 3)))
}

func isRelease(o *manifest.Object) bool {
	return o.Kind == "HelmRelease" && pair.Group(o.APIVersion) == "helm.toolkit.fluxcd.io"
}

// isRolloutTemplate is false for the Rollout's CRD, which has both words too.
func isRolloutTemplate(file string) bool {
	text := readText(file)
	return bytes.Contains(text, []byte("workloadRef")) && bytes.Contains(text, []byte("\nkind: Rollout"))
}
