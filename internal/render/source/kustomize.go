package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
)

// kustomizationFile returns the name of a directory's kustomization, if it has one.
func kustomizationFile(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if hasFile(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

// build is all that one run of Kustomize needs, in a form that can be sent to a worker.
type build struct {
	Repo  repository
	Flags buildFlags
	// Edited is the application's kustomization with the settings written in, if there are any.
	Edited  []byte
	Offline bool
	// CertificateFile has the certificate that git is to trust, if any.
	CertificateFile string
}

// buildResult is what a build made. A worker can return an error only as text, so those with a type are fields here.
type buildResult struct {
	Manifests []byte
	// Read lists the repository's files that the build read, in order.
	Read []string
	// Functions are the calls of standdown's own function that the build left out.
	Functions []ownFunction
	// Skipped is the first remote part that an offline build left out.
	Skipped *RemoteError
	// Unsupported is why there are no manifests, if it is set.
	Unsupported *UnsupportedError
}

var buildJob = boundary.NewJob("kustomize", func(ctx context.Context, b build) (buildResult, error) { return b.runUntilCancelled(ctx) })

func loadKustomization(ctx context.Context, r Request, repo repository) ([]manifest.File, error) {
	file := filepath.Join(r.Path, kustomizationFile(r.Path))
	result, err := buildKustomization(ctx, r, repo)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	switch {
	case result.Skipped != nil:
		err = fmt.Errorf("%s: %w", file, result.Skipped)
	case r.Checking && slices.ContainsFunc(result.Functions, func(f ownFunction) bool { return f.MayBeUndone }):
		err = fmt.Errorf("%s: %w", file, errFunctionMayBeUndone)
	}
	if err != nil && len(result.Manifests) == 0 {
		return nil, err
	}
	origins := &kustomizeOrigins{dir: r.Path, app: repo.App, kustomization: file, paths: result.Read}
	return []manifest.File{{Name: file + " (built)", Data: result.Manifests, Locate: origins.locate}}, err
}

func buildKustomization(ctx context.Context, r Request, repo repository) (buildResult, error) {
	b := build{Repo: repo, Offline: r.Offline, CertificateFile: r.gitCertificateFile()}
	var err error
	if b.Flags, err = r.buildFlags(); err != nil {
		return buildResult{}, err
	}
	if b.Edited, err = editedKustomization(r, repo); err != nil {
		return buildResult{}, err
	}
	result, err := buildJob.Do(ctx, boundary.RenderBudget(), b)
	if err != nil {
		return buildResult{}, err
	}
	if result.Unsupported != nil {
		return buildResult{}, result.Unsupported
	}
	for _, function := range result.Functions {
		if result.Manifests, err = function.run(result.Manifests, r.Getenv); err != nil {
			return buildResult{}, err
		}
	}
	return result, nil
}

// runUntilCancelled does not wait for a build that is no longer wanted. Kustomize cannot be stopped, but fails at its next read.
func (b build) runUntilCancelled(ctx context.Context) (buildResult, error) {
	var result buildResult
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = b.run(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return buildResult{}, context.Cause(ctx)
	}
}

// buildLock lets a process run one build at a time, since Kustomize takes its schema, its HTTP client
// and git's environment from the process.
var buildLock sync.Mutex

// setUpProcess returns the function that undoes what it did.
func (b build) setUpProcess(disk *kustomizeDisk) (undo func()) {
	const certificateVariable = "GIT_SSL_CAINFO"
	buildLock.Lock()
	transport := http.DefaultTransport
	if b.Offline {
		http.DefaultTransport = offlineTransport{disk}
	}
	if b.CertificateFile != "" {
		_ = os.Setenv(certificateVariable, b.CertificateFile)
	}
	return func() {
		defer buildLock.Unlock()
		if b.Offline {
			http.DefaultTransport = transport
		}
		if b.CertificateFile != "" {
			_ = os.Unsetenv(certificateVariable)
		}
		if disk.hasOwnSchema {
			openapi.ResetOpenAPI()
		}
	}
}

func (b build) run(ctx context.Context) (_ buildResult, err error) {
	disk := newKustomizeDisk(ctx, b)
	undo := b.setUpProcess(disk)
	defer undo()
	defer func() {
		// Some input makes Kustomize panic, such as a schema that it cannot read.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize: %v", cause)
		}
	}()
	// Plugins and Helm stay off. The disk renders the charts.
	options := krusty.MakeDefaultOptions()
	options.Reorder = cmp.Or(b.Flags.Reorder, krusty.ReorderOptionUnspecified)
	options.AddManagedbyLabel = b.Flags.ManagedBy
	if b.Flags.LoadAnywhere {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	resources, err := krusty.MakeKustomizer(options).Run(disk, b.Repo.App)
	if err != nil && disk.refusal == nil && disk.skipped != nil {
		// A patch may well fail for want of what was skipped.
		return buildResult{Skipped: disk.skipped}, nil
	}
	err = cmp.Or(disk.refusal, b.explain(err))
	if unsupported, found := errors.AsType[*UnsupportedError](err); found {
		return buildResult{Unsupported: unsupported}, nil
	}
	if remote, found := errors.AsType[*RemoteError](err); found {
		return buildResult{Skipped: remote}, nil
	}
	if err != nil {
		return buildResult{}, err
	}
	objects := resources.Resources()
	if err := cmp.Or(correctManagedBy(objects), correctChartOrigins(objects)); err != nil {
		return buildResult{}, err
	}
	data, err := asYAML(objects)
	return buildResult{Manifests: data, Read: disk.read, Functions: disk.functions, Skipped: disk.skipped}, err
}

// explain rewords the errors that ask for a flag of the kustomize command. The library has no types for them.
func (b build) explain(err error) error {
	text := fmt.Sprint(err)
	switch {
	case strings.Contains(text, "must specify --enable-helm") && b.Flags.Helm:
		return &UnsupportedError{Feature: "render a chart whose generator is in a directory or at a URL", Instead: "list the chart under helmCharts, or " + pipeKustomizeBuild}
	case strings.Contains(text, "must specify --enable-helm"):
		return errors.New("it has helmCharts; set the option kustomize-enable-helm")
	case strings.Contains(text, "external plugins disabled"):
		return &UnsupportedError{Feature: "run Kustomize plugins", Instead: fmt.Sprintf("%s (%s)", pipeKustomizeBuild, err)}
	default:
		return err
	}
}

// kustomizeVersion is that of the kustomize command that is built from this library.
const kustomizeVersion = "v5.8.1"

// correctManagedBy puts Kustomize's version into the managed-by label, where the library has put this program's.
func correctManagedBy(resources []*resource.Resource) error {
	wrong := "kustomize-" + provenance.GetProvenance().Semver()
	for _, r := range resources {
		if r.GetLabels()[konfig.ManagedbyLabelKey] != wrong {
			continue
		}
		if err := r.PipeE(kyaml.SetLabel(konfig.ManagedbyLabelKey, "kustomize-"+kustomizeVersion)); err != nil {
			return err
		}
	}
	return nil
}

// asYAML writes what the kustomize command does, but in parallel.
func asYAML(resources []*resource.Resource) ([]byte, error) {
	documents := make([][]byte, len(resources))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, r := range resources {
		group.Go(func() (err error) {
			if documents[i], err = r.AsYAML(); err != nil {
				return fmt.Errorf("%s %s: %w", r.GetKind(), r.GetName(), err)
			}
			return nil
		})
	}
	err := group.Wait()
	return bytes.Join(documents, []byte("---\n")), err
}
