// Package repo checks a whole GitOps repository: it finds the Applications, renders each as Argo CD
// would, and judges together what lands together. It writes nothing into a checkout.
package repo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Options say how to check.
type Options struct {
	// Values are the render options. Those for sources apply only to the paths that are named.
	Values option.Values
	// RepoURLs are further URLs that mean the checkout.
	RepoURLs []string
	// Fetch allows the network.
	Fetch bool
	// Guarded says that every cluster has the guard.
	Guarded bool
	// Stdin reads standard input.
	Stdin func() (manifest.File, error)
	// Progress, if set, is told how many renders have ended, of those found so far.
	Progress func(done, found int)
}

// run is one check.
type run struct {
	Options
	ctx        context.Context
	workingDir string
	// absolute is set if files are to be named by absolute paths, as the user did.
	absolute bool
	// adopting is set if a source for the plugin is to be refused wherever the installed plugin would refuse it.
	adopting bool

	checkouts map[string]*checkout
	topics    map[string]topics
	// known has each Application and ApplicationSet by its content, and applications counts the former.
	known        map[string]*unit
	applications int
	// namedFiles has the files that the user's own paths stand for.
	namedFiles map[string]bool

	// These are used while rendering, and so concurrently.
	bundles, fetched, temporary sync.Map
	generated                   atomic.Int64
	mu                          sync.Mutex
	done, found                 int
}

func newRun(ctx context.Context, paths []string, options Options) *run {
	return &run{
		Options: options, ctx: ctx, workingDir: realPath("."), absolute: slices.ContainsFunc(paths, filepath.IsAbs),
		checkouts: map[string]*checkout{}, topics: map[string]topics{}, known: map[string]*unit{}, namedFiles: map[string]bool{},
	}
}

// Check reports on the paths, and on all that their Applications lead to. What cannot be read is
// part of the report; the only error is that the context ended.
func Check(ctx context.Context, paths []string, options Options) (finding.Report, error) {
	r := newRun(ctx, paths, options)
	defer r.removeFetched()
	units := r.walk(paths)
	if ctx.Err() != nil {
		return finding.Report{}, context.Cause(ctx)
	}
	report := r.judge(units)
	if report.Count(finding.Failed)+finding.Warnings(report.Findings) == 0 && !readSomething(units) {
		failure := nothingRead(paths[0], units)
		isThatPath := func(a finding.Application) bool { return a.Kind == failure.Kind && a.Name == failure.Name }
		if i := slices.IndexFunc(report.Applications, isThatPath); i >= 0 {
			failure.Reason = strings.TrimPrefix(report.Applications[i].Reason+"; "+failure.Reason, "; ")
		}
		report.Applications = append(slices.DeleteFunc(report.Applications, isThatPath), failure)
	}
	return report, nil
}

// readSomething does not count Applications, nor the odd manifest beside them, such as a kind cluster's.
func readSomething(units []*unit) bool {
	following := slices.ContainsFunc(units, declaresApplications)
	return slices.ContainsFunc(units, func(u *unit) bool {
		return u.hasWorkload || u.app != nil && u.hasContent || len(u.objects) > 0 && (u.isNamedFile || !following)
	})
}

func declaresApplications(u *unit) bool { return len(u.children) > 0 }

func nothingRead(path string, units []*unit) finding.Application {
	if path == Stdin {
		path = StdinName
	}
	reason := "no manifest was read, so nothing was checked"
	if slices.ContainsFunc(units, declaresApplications) {
		reason = "no Application's manifests were read, so nothing was checked"
	}
	return finding.Application{Kind: finding.KindPath, Name: path, File: path, Line: 1, Status: finding.Failed, Reason: reason, Objects: []finding.Object{}}
}
