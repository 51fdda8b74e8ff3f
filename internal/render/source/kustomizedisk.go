package source

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
)

// kustomizeDisk is the disk as Kustomize sees it: confined to the repository, with the settings written
// into the kustomization, and with its charts rendered. Nothing is written to disk: Argo CD edits a clone
// of its own, but this checkout is the user's.
type kustomizeDisk struct {
	filesys.FileSystem
	build
	functionFinder
	ctx context.Context

	// layers maps the real path of each kustomization file to its directory. Behind a link, the file may have any name.
	layers map[string]string
	// virtualFiles are those that only Kustomize sees, such as a rendered chart, by their paths.
	virtualFiles map[string][]byte
	// namespaces are those of the layers that Kustomize is inside, from the outermost.
	namespaces []string
	// read lists the repository's files that the build read, in order.
	read         []string
	size         int
	hasOwnSchema bool
	skipped      *RemoteError
	// refusal is kept because Kustomize buries or drops the error of a read.
	refusal error
}

func newKustomizeDisk(ctx context.Context, b build) *kustomizeDisk {
	return &kustomizeDisk{
		FileSystem: filesys.MakeFsOnDisk(), build: b, ctx: ctx,
		functionFinder: functionFinder{transformers: map[string]bool{}},
		layers:         map[string]string{}, virtualFiles: map[string][]byte{},
	}
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

func (d *kustomizeDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, isVirtual := d.virtualFiles[path]; isVirtual {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	dir, file, err := d.FileSystem.CleanedAbs(path)
	if err == nil && isKustomization(path) {
		d.layers[dir.Join(file)] = filepath.Dir(path)
	}
	return dir, file, err
}

func (d *kustomizeDisk) ReadFile(path string) ([]byte, error) {
	if data, isVirtual := d.virtualFiles[path]; isVirtual {
		if filepath.Base(path) == endOfNamespace {
			d.namespaces = d.namespaces[:len(d.namespaces)-1]
		}
		return data, nil
	}
	target, err := boundary.RealPath(path)
	if err != nil {
		return nil, err
	}
	if isDir(target) {
		// Kustomize tries each resource as a file first.
		return d.FileSystem.ReadFile(target)
	}
	if d.Flags.LoadAnywhere && isKustomization(path) {
		// With no restriction Kustomize reads a file without asking where it really is.
		d.layers[target] = filepath.Dir(path)
	}
	data, err := d.readConfined(path)
	if err == nil && d.layers[target] != "" {
		data, err = d.rewriteLayer(d.layers[target], data)
	} else if err == nil {
		data = d.takeFromFile(target, data)
	}
	d.refusal = cmp.Or(d.refusal, err)
	return data, err
}

func (d *kustomizeDisk) readConfined(path string) ([]byte, error) {
	if d.ctx.Err() != nil {
		return nil, context.Cause(d.ctx)
	}
	target, tree, err := d.confine(path)
	if err != nil {
		return nil, err
	}
	if tree == d.Repo.Tree || tree.Guessed {
		d.read = append(d.read, target)
	}
	data, err := readFile(target)
	if err != nil {
		return nil, err
	}
	return data, d.checkLimits(path, data)
}

// checkLimits refuses text that takes the build past a limit. Kustomize would expand aliases and descend without bound.
func (d *kustomizeDisk) checkLimits(name string, data []byte) error {
	d.size += len(data)
	if d.size > manifest.MaxBytes {
		return manifest.ErrTooLarge
	}
	return manifest.WithinLimits(manifest.File{Name: name, Data: data})
}

// confine returns where a path really leads, and the tree that the build may read it from.
func (d *kustomizeDisk) confine(path string) (string, boundary.Tree, error) {
	target, err := boundary.RealPath(path)
	if err != nil || d.Repo.Contains(target) {
		return target, d.Repo.Tree, err
	}
	if clone, found := cloneAround(target); found {
		return target, clone, nil
	}
	// With no checkout nothing says where the repository ends, so a base may be anywhere, with its own files.
	for _, dir := range d.layers {
		if d.Repo.Guessed && boundary.Within(dir, target) {
			return target, boundary.Tree{Root: dir, Guessed: true}, nil
		}
	}
	return "", boundary.Tree{}, d.Repo.Outside(path)
}

// cloneAround finds the temporary directory into which Kustomize has cloned a remote base.
func cloneAround(path string) (boundary.Tree, bool) {
	temporary, err := boundary.RealPath(os.TempDir())
	if err != nil {
		return boundary.Tree{}, false
	}
	below, isBelow := strings.CutPrefix(path, temporary+"/")
	name, _, _ := strings.Cut(below, "/")
	return boundary.Tree{Root: filepath.Join(temporary, name)}, isBelow && strings.HasPrefix(name, "kustomize-")
}

// rewriteLayer looks at a kustomization before Kustomize acts on it.
func (d *kustomizeDisk) rewriteLayer(dir string, data []byte) ([]byte, error) {
	if dir == d.Repo.App && d.Edited != nil {
		data = d.Edited
	}
	var k types.Kustomization
	if k.Unmarshal(data) != nil {
		return data, nil //nolint:nilerr // Kustomize says what is wrong with it.
	}
	k.FixKustomization()
	d.hasOwnSchema = d.hasOwnSchema || len(k.OpenAPI) > 0
	before, err := yaml.Marshal(k)
	if err != nil {
		return nil, err
	}
	if err := d.checkRemotes(dir, &k); err != nil {
		return nil, err
	}
	if err := d.renderCharts(dir, &k); err != nil {
		return nil, err
	}
	d.takeFromLayer(dir, &k)
	after, err := yaml.Marshal(k)
	if err != nil || bytes.Equal(before, after) {
		return data, err
	}
	// Kustomize refuses a kustomization that says nothing.
	k.MetaData = cmp.Or(k.MetaData, &types.ObjectMeta{})
	return yaml.Marshal(k)
}
