package source

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
)

// kustomizeDisk is the disk as Kustomize sees it: confined to the repository, with the settings written
// into the kustomization, and with the charts that it pulled. Argo CD writes to its own clone; this is the user's.
type kustomizeDisk struct {
	filesys.FileSystem
	build
	functionFinder
	ctx context.Context
	// onOwnOrder is called if the application's kustomization has sortOptions.
	onOwnOrder func()

	// layers has the directory of each kustomization by its real path, which may have any name.
	layers map[string]string
	// read lists the repository's files that the build read, in order.
	read    []string
	size    int
	skipped *RemoteError
	// refusal is kept because Kustomize buries or drops the error of a read.
	refusal error
}

func newKustomizeDisk(ctx context.Context, b build) *kustomizeDisk {
	return &kustomizeDisk{FileSystem: filesys.MakeFsOnDisk(), build: b, ctx: ctx, layers: map[string]string{}}
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// onDisk returns where a path's contents are, which for a pulled chart is outside the checkout.
func (d *kustomizeDisk) onDisk(path string) string {
	if pulled := pulledPath(d.Scratch, path); d.Scratch != "" && !exists(path) && exists(pulled) {
		return pulled
	}
	return path
}

func (d *kustomizeDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if pulled := d.onDisk(path); pulled != path {
		dir, file, err := d.FileSystem.CleanedAbs(pulled)
		return filesys.ConfirmedDir(strings.TrimPrefix(dir.String(), pulledPath(d.Scratch, ""))), file, err
	}
	dir, file, err := d.FileSystem.CleanedAbs(path)
	if err == nil && isKustomization(path) {
		d.layers[dir.Join(file)] = filepath.Dir(path)
	}
	return dir, file, err
}

func (d *kustomizeDisk) ReadFile(path string) ([]byte, error) {
	target, err := realPath(d.onDisk(path))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		// Kustomize tries each resource as a file first.
		return d.FileSystem.ReadFile(target)
	}
	data, err := d.readChecked(path, target)
	if err != nil && d.refusal == nil {
		d.refusal = err
	}
	return data, err
}

func (d *kustomizeDisk) readChecked(path, target string) ([]byte, error) {
	switch {
	case d.ctx.Err() != nil:
		return nil, context.Cause(d.ctx)
	case d.Scratch != "" && within(d.Scratch, target):
		// A remote base or a pulled chart.
	case within(d.Repo.Root, target) || d.Repo.Guessed:
		d.read = append(d.read, target)
	default:
		return nil, d.Repo.outside(path)
	}
	data, err := readFile(target)
	if err != nil {
		return nil, err
	}
	if d.size += len(data); d.size > manifest.MaxBytes {
		return nil, manifest.ErrTooLarge
	}
	// Kustomize would expand aliases and descend without bound.
	if err := manifest.WithinLimits(manifest.File{Name: path, Data: data}); err != nil {
		return nil, err
	}
	if d.Flags.LoadAnywhere && isKustomization(path) {
		// With no restriction Kustomize reads a file without asking where it really is.
		d.layers[target] = filepath.Dir(path)
	}
	if dir := d.layers[target]; dir != "" {
		return d.readLayer(dir, data)
	}
	if d.Scratch == "" && mayFetch(data) {
		return nil, errNeedsWorker
	}
	return d.withoutFunctions(target, data), nil
}

// readLayer looks at a kustomization before Kustomize acts on it.
func (d *kustomizeDisk) readLayer(dir string, data []byte) ([]byte, error) {
	if dir == d.Repo.App && d.Edited != nil {
		data = d.Edited
	}
	var k types.Kustomization
	if k.Unmarshal(data) != nil {
		return data, nil //nolint:nilerr // Kustomize says what is wrong with it.
	}
	k.FixKustomization()
	if dir == d.Repo.App && k.SortOptions != nil {
		d.onOwnOrder()
	}
	if d.Offline && d.makePartial(dir, &k) {
		var err error
		if data, err = yaml.Marshal(k); err != nil {
			return nil, err
		}
	}
	needsWorker := len(k.OpenAPI) > 0 || len(k.HelmCharts) > 0 && d.Flags.Helm
	for _, reference := range references(&k) {
		remote := remoteReference.MatchString(reference)
		if remote && d.Offline {
			return nil, &RemoteError{What: "remote base or file", URL: reference}
		}
		needsWorker = needsWorker || remote || mayFetch([]byte(reference))
	}
	if needsWorker && d.Scratch == "" {
		return nil, errNeedsWorker
	}
	return d.noteLayer(dir, &k, data)
}

var errNeedsWorker = errors.New("the build needs a process of its own")

// remoteReference matches what Kustomize would clone or download.
var remoteReference = regexp.MustCompile(`(?i)^(git::)?((https?|ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:\s]+[/:])`)

// mayFetch is true of any configuration of a built-in plugin that could name a remote file.
func mayFetch(config []byte) bool {
	return bytes.Contains(config, []byte(konfig.BuiltinPluginApiVersion)) && bytes.Contains(config, []byte("://"))
}

// references lists what a kustomization has Kustomize load. Some entries may be YAML instead of a path.
func references(k *types.Kustomization) []string {
	all := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Kustomize still reads it.
		all = append(all, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Kustomize still reads it.
		all = append(all, string(patch))
	}
	for _, replacement := range k.Replacements {
		all = append(all, replacement.Path)
	}
	var generated []types.KvPairSources
	for _, generator := range k.ConfigMapGenerator {
		generated = append(generated, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		generated = append(generated, generator.KvPairSources)
	}
	for _, sources := range generated {
		all = append(all, sources.EnvSources...)
		for _, file := range sources.FileSources {
			// A file may have its key before it.
			all = append(all, strings.SplitN(file, "=", 2)...)
		}
	}
	return all
}
