// Package transform takes the replica count of a Deployment behind an Argo Rollout out of git's
// hands, and reports what would keep it from being drained. Bytes go in and bytes come out; it never
// talks to a cluster.
package transform

import (
	"fmt"
	"slices"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// Input is a named stream of YAML or JSON documents: set Name and Data.
type Input = manifest.File

// Options are the render options of the reference. The zero value has the defaults.
type Options = option.Transform

// Finding is something doubtful in the manifests: Name, Severity, File, Line, Object, Message and Remedy.
type Finding = finding.Finding

// Request is what to transform, and for whom.
type Request struct {
	Inputs  []Input
	Options Options
	// Plugin is set when Argo CD reads the result. It shows no stderr, so warnings are also written
	// to the objects, and a count is not stripped without hooks unless Options.Hooks is "never".
	Plugin bool
	// Function is set when the inputs are the items of a Kustomize build that is still going on.
	// References may use former names, and a later layer may rename the hooks.
	Function bool
	// PostRenderer is set when the inputs come through a pipe from Helm or another renderer. As with
	// Function, a count that is stripped with no hook to claim it gets a note.
	PostRenderer bool
}

// Result is a finished render.
type Result struct {
	Manifests []byte
	Findings  []Finding
	// Hooks reports whether hooks were added.
	Hooks bool
	// Pairs are those in the inputs, by namespace and name.
	Pairs []Pair
}

// Render transforms the inputs into one stream. Documents that need no edit keep their bytes.
// With an error there are no manifests, but there are findings if they are the cause.
func Render(request Request) (Result, error) {
	a, err := load(request)
	if err != nil {
		return Result{}, err
	}
	findings := a.findings(finding.InRender, a.strippedWithoutClaim())
	result := Result{Findings: report(findings), Pairs: a.listPairs()}
	warnings := finding.Warnings(result.Findings)
	if a.Options.Strict && warnings > 0 {
		return result, fmt.Errorf("strict is set and there are warnings (%d); follow their remedies, or silence one with the annotation standdown/ignore", warnings)
	}
	result.Hooks, err = a.addHooks()
	if err != nil {
		return Result{}, err
	}
	for _, p := range a.pairs {
		p.edit(a.Options.TakeOver, result.Hooks)
	}
	if request.Plugin {
		a.annotateWarnings(findings)
	}
	result.Manifests, err = a.stream.Bytes()
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

// Check returns the findings in manifests as they are, without transforming them.
func Check(request Request) ([]Finding, error) {
	result, err := Inspect(request)
	return result.Findings, err
}

// Inspect is Check with the pairs beside the findings. The result has no manifests.
func Inspect(request Request) (Result, error) {
	a, err := load(request)
	if err != nil {
		return Result{}, err
	}
	if err := a.verifyEarlierHooks(); err != nil {
		return Result{}, err
	}
	return Result{Findings: report(a.findings(finding.InInspect)), Pairs: a.listPairs()}, nil
}

// app is the objects of one render.
type app struct {
	Request
	stream *manifest.Stream
	// objects has those that matter to standdown, in order.
	objects []*object
	pairs   []*workloadPair
	// unpaired are the Rollouts that name a Deployment which is not here.
	unpaired []unpairedRollout
	// refused are the Rollouts whose workloadRef Argo Rollouts does not accept.
	refused []*object
}

func load(request Request) (*app, error) {
	a := &app{Request: request}
	var err error
	if a.Options, err = request.Options.WithDefaults(); err != nil {
		return nil, err
	}
	if a.stream, a.objects, err = manifest.Parse(request.Inputs, readObject); err != nil {
		return nil, err
	}
	a.objects = slices.DeleteFunc(a.objects, func(o *object) bool { return o == nil })
	return a, a.findPairs()
}
