package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
)

// kustomizationFile returns the name of a directory's kustomization, if it has one.
func kustomizationFile(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if isMarker(filepath.Join(dir, name)) {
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
	// Lenient is for a second try offline, in which a patch of a missing object is passed over.
	Lenient bool
	// Authority is a file with the certificate that git is to trust, if any.
	Authority string
	// Scratch is a worker's directory. It is empty for a build in the asking process.
	Scratch string
}

// built is what a build made.
type built struct {
	Manifests []byte
	// Read lists the repository's files that the build read, in order.
	Read []string
	// Functions are the calls of standdown's own function that the build left out.
	Functions []ownFunction
	// Skipped is the first remote part that an offline build left out.
	Skipped *RemoteError
}

func loadKustomization(ctx context.Context, r Request, repo repository) ([]manifest.File, error) {
	file := filepath.Join(r.Path, kustomizationFile(r.Path))
	result, err := buildKustomization(ctx, r, repo)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if result.Skipped != nil {
		err = fmt.Errorf("%s: %w", file, result.Skipped)
	}
	origins := &kustomizeOrigins{dir: r.Path, app: repo.App, kustomization: file, paths: result.Read}
	return []manifest.File{{Name: file + " (built)", Data: result.Manifests, Locate: origins.locate}}, err
}

func buildKustomization(ctx context.Context, r Request, repo repository) (built, error) {
	b := build{Repo: repo, Offline: r.Offline, Authority: r.gitAuthority()}
	var err error
	if b.Flags, err = r.buildFlags(); err != nil {
		return built{}, err
	}
	if b.Edited, err = editedKustomization(r, repo); err != nil {
		return built{}, err
	}
	result, err := b.anywhere(ctx)
	if errors.As(err, new(*RemoteError)) {
		b.Lenient = true
		result, err = b.anywhere(ctx)
	}
	for _, function := range result.Functions {
		if err == nil {
			result.Manifests, err = function.run(result.Manifests, r.Getenv)
		}
	}
	return result, err
}

func (b build) anywhere(ctx context.Context) (built, error) {
	result, err := b.untilCancelled(ctx)
	if errors.Is(err, errNeedsWorker) {
		return b.inWorker(ctx)
	}
	return result, err
}

// untilCancelled does not wait for a build that is no longer wanted. Kustomize cannot be stopped, but fails at its next read.
func (b build) untilCancelled(ctx context.Context) (built, error) {
	var result built
	done := make(chan error, 1)
	go func() {
		defer shareSchema()()
		var err error
		result, err = b.run(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return built{}, context.Cause(ctx)
	}
}

var (
	schemaInUse  sync.Mutex
	schemaLoaded atomic.Bool
)

// shareSchema makes builds safe side by side. Kustomize loads its one schema when a build first needs
// it, while others may read it with no lock. Loading is slow, so a build that runs alone is spared it.
func shareSchema() (release func()) {
	if schemaLoaded.Load() {
		return func() {}
	}
	if schemaInUse.TryLock() {
		return schemaInUse.Unlock
	}
	schemaInUse.Lock()
	defer schemaInUse.Unlock()
	openapi.Schema()
	schemaLoaded.Store(true)
	return func() {}
}

func (b build) run(ctx context.Context) (result built, err error) {
	defer func() {
		// Some input makes Kustomize panic, such as a schema that it cannot read.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionNone
	options.AddManagedbyLabel = b.Flags.ManagedBy
	if b.Flags.LoadAnywhere {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	// In the asking process Helm is off, so that nothing can start it there.
	if b.Flags.Helm && b.Scratch != "" {
		options.PluginConfig.HelmConfig = types.HelmConfig{
			Enabled: true, Command: filepath.Join(b.Scratch, helmShimName),
			KubeVersion: b.Flags.KubeVersion, ApiVersions: b.Flags.APIVersions,
		}
	}
	disk := newKustomizeDisk(ctx, b)
	// With any other value Kustomize warns that the kustomization's order overrides it.
	disk.onOwnOrder = func() { options.Reorder = krusty.ReorderOptionUnspecified }
	resources, err := krusty.MakeKustomizer(options).Run(disk, b.Repo.App)
	skipped := cmp.Or(disk.skipped, b.refusedFetch())
	if err = cmp.Or(disk.refusal, b.explain(err)); err != nil {
		// A patch may well fail for want of what was skipped.
		if skipped != nil && disk.refusal == nil && !errors.Is(err, errNeedsWorker) {
			err = skipped
		}
		return built{}, err
	}
	objects := resources.Resources()
	if options.Reorder == krusty.ReorderOptionNone && b.Flags.Reorder != krusty.ReorderOptionNone {
		sortAsKustomize(objects)
	}
	if err := correctManagedBy(objects); err != nil {
		return built{}, err
	}
	data, err := asYAML(objects)
	return built{Manifests: data, Read: disk.read, Functions: disk.functions, Skipped: skipped}, err
}

// explain words the errors that ask for a flag of the kustomize command. The library has no types for them.
func (b build) explain(err error) error {
	switch text := fmt.Sprint(err); {
	case strings.Contains(text, "must specify --enable-helm") && b.Flags.Helm:
		return errNeedsWorker
	case strings.Contains(text, "must specify --enable-helm"):
		return errors.New("it has helmCharts; set the option kustomize-enable-helm")
	case strings.Contains(text, "external plugins disabled"):
		return fmt.Errorf("%w (%w)", &UnsupportedError{Feature: "run Kustomize plugins", Instead: "pipe the output of kustomize build into standdown"}, err)
	default:
		return err
	}
}

// kustomizeVersion is the release of the kustomize command that has this version of the library.
const kustomizeVersion = "v5.8.1"

// correctManagedBy replaces the label for which the library takes this program's version for Kustomize's.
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

// asYAML writes what the kustomize command does, but with every processor.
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
