// Package repo checks a whole GitOps repository: it finds the Applications, renders each as Argo CD
// would, and judges together what lands together. It writes nothing into a checkout.
//
// Start with walk, which finds and renders the units, and then judge, which makes the report. The words here are:
//
//   - A unit is what is rendered in one go, such as an Application or a path.
//   - A bundle is a chart or a kustomization, and its marker is its Chart.yaml or kustomization.yaml.
//   - A loose file is one that belongs to no bundle.
//   - A gap is why something is not covered, although nothing is wrong with it.
package repo

import (
	"context"
	"path/filepath"
	"slices"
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

	// checkouts are by their root, and topics by file.
	checkouts map[string]*checkout
	topics    map[string]topics
	// known has each declared unit by its content, and applications counts those that deploy something.
	known        map[string]*unit
	applications int
	// namedFiles has the files that the user's own paths stand for.
	namedFiles map[string]bool
	// referredFiles has what Flux may read among each checkout's files.
	referredFiles map[*checkout]referred

	// Renders run concurrently, and share the rest.
	bundles   sync.Map     // each bundle, by its marker
	fetched   sync.Map     // what fetches once, by remote
	temporary sync.Map     // the directories to remove at the end, as keys
	generated atomic.Int64 // how many Applications the sets have made
	// mu protects the progress, and namedFiles during the renders.
	mu          sync.Mutex
	done, found int
}

func newRun(ctx context.Context, paths []string, options Options) *run {
	return &run{
		Options:       options,
		ctx:           ctx,
		workingDir:    realPath("."),
		absolute:      slices.ContainsFunc(paths, filepath.IsAbs),
		checkouts:     map[string]*checkout{},
		topics:        map[string]topics{},
		known:         map[string]*unit{},
		namedFiles:    map[string]bool{},
		referredFiles: map[*checkout]referred{},
	}
}

// Check reports on the paths, and on all that their Applications lead to. What cannot be read is
// part of the report. It is an error if one of the paths is a link out of the checkout, or the context ends.
func Check(ctx context.Context, paths []string, options Options) (finding.Report, error) {
	if err := refuseLinksOut(paths...); err != nil {
		return finding.Report{}, err
	}
	r := newRun(ctx, paths, options)
	defer r.removeFetched()
	units := r.walk(paths)
	if ctx.Err() != nil {
		return finding.Report{}, context.Cause(ctx)
	}
	report := r.judge(units)
	if report.Count(finding.Failed)+finding.Warnings(report.Findings) == 0 && !readSomething(units) {
		report.Applications = withFailure(report.Applications, nothingRead(paths[0], units))
	}
	return report, nil
}

// withFailure puts a failure last, in the place of what the list has for the same path, and joins their reasons.
func withFailure(all []finding.Application, failure finding.Application) []finding.Application {
	isSame := func(a finding.Application) bool { return a.Kind == failure.Kind && a.Name == failure.Name }
	if i := slices.IndexFunc(all, isSame); i >= 0 && all[i].Reason != "" {
		failure.Reason = all[i].Reason + "; " + failure.Reason
	}
	return append(slices.DeleteFunc(all, isSame), failure)
}

// readSomething does not count Applications, nor the odd manifest beside them, such as a kind cluster's.
func readSomething(units []*unit) bool {
	following := slices.ContainsFunc(units, declaresApplications)
	return slices.ContainsFunc(units, func(u *unit) bool {
		return u.hasWorkload || u.isDeployed() && u.hasContent || len(u.objects) > 0 && (u.isNamedFile || !following)
	})
}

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
