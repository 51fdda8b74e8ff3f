package source

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/manifest"
)

// kustomizationFile returns the name of a directory's kustomization, if it has one.
func kustomizationFile(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

func loadKustomization(r Request, repo repository) ([]manifest.File, error) {
	name := kustomizationFile(r.Path)
	file := filepath.Join(r.Path, name)
	disk := &kustomizeDisk{FileSystem: filesys.MakeFsOnDisk(), repo: repo}
	if err := disk.override(filepath.Join(repo.app, name), r); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	options := krusty.MakeDefaultOptions()
	// What the kustomize command does: its own order, unless the kustomization asks for another.
	options.Reorder = krusty.ReorderOptionUnspecified
	if r.Options.KustomizeEnableHelm {
		// Helm reads a local chart by itself.
		if err := repo.confineLinks(repo.app, map[string]bool{}); err != nil {
			return nil, err
		}
		options.PluginConfig.HelmConfig = types.HelmConfig{Enabled: true, Command: helmCommand, KubeVersion: r.kubeVersion(), ApiVersions: r.apiVersions()}
	}
	resources, err := krusty.MakeKustomizer(options).Run(disk, repo.app)
	if err != nil {
		if strings.Contains(err.Error(), "--enable-helm") {
			return nil, fmt.Errorf("%s: it has helmCharts; set the option kustomize-enable-helm", file)
		}
		return nil, fmt.Errorf("%s: %w", file, cmp.Or(disk.refusal, err))
	}
	data, err := asYAML(resources.Resources())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	origins := &kustomizeOrigins{dir: r.Path, app: repo.app, kustomization: file, paths: disk.read}
	return []manifest.File{{Name: file + " (built)", Data: data, Locate: origins.locate}}, nil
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

// kustomizeDisk is the disk as Kustomize sees it: confined to the repository, and with the options
// written into the kustomization. Argo CD edits its own copy of that file; this one is the user's.
type kustomizeDisk struct {
	filesys.FileSystem
	repo repository

	kustomizationPath string
	kustomization     []byte

	// read lists the repository's files that the build read, in order.
	read []string
	size int
	// refusal is kept because Kustomize buries or drops the error of a read.
	refusal error
}

func (d *kustomizeDisk) ReadFile(path string) ([]byte, error) {
	if path == d.kustomizationPath {
		return d.kustomization, nil
	}
	target, err := realPath(path)
	if err != nil {
		return nil, err
	}
	if within(d.repo.root, target) || d.repo.guessed {
		d.read = append(d.read, target)
	} else if !isKustomizeClone(target) {
		d.refusal = d.repo.outside(path)
		return nil, d.refusal
	}
	data, err := readFile(target)
	if d.size += len(data); d.size > manifest.MaxBytes {
		err = manifest.ErrTooLarge
	}
	if err == nil {
		// Kustomize would expand aliases and descend without bound.
		err = manifest.WithinLimits(manifest.File{Name: path, Data: data})
	}
	if manifest.IsLimit(err) {
		d.refusal = err
	}
	return data, err
}

// isKustomizeClone recognises the temporary directories into which Kustomize fetches remote bases.
func isKustomizeClone(path string) bool {
	temporary, err := realPath(os.TempDir())
	return err == nil && strings.HasPrefix(path, filepath.Join(temporary, "kustomize-"))
}

func (d *kustomizeDisk) override(path string, r Request) error {
	if len(r.Options.KustomizeImages)+len(r.Options.KustomizeComponents) == 0 {
		return nil
	}
	data, err := d.ReadFile(path)
	if err != nil {
		return err
	}
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return err
	}
	k.FixKustomization()
	for _, text := range r.Options.KustomizeImages {
		if k.Images, err = withImage(k.Images, r.expand(text)); err != nil {
			return err
		}
	}
	for _, component := range r.Options.KustomizeComponents {
		if !slices.Contains(k.Components, component) {
			k.Components = append(k.Components, component)
		}
	}
	if d.kustomizationPath, err = realPath(path); err != nil {
		return err
	}
	d.kustomization, err = yaml.Marshal(k)
	return err
}

// withImage does what `kustomize edit set image` does: it replaces the entry of that name, keeps
// the parts given as *, and sorts the entries, whose order matters when one renames to another.
func withImage(images []types.Image, text string) ([]types.Image, error) {
	var image, old types.Image
	if name, replacement, renames := strings.Cut(text, "="); renames {
		image.Name = name
		image.NewName, image.NewTag, image.Digest = util.SplitImageName(replacement)
	} else {
		image.Name, image.NewTag, image.Digest = util.SplitImageName(text)
	}
	if image.Name == "" || image.Name == text {
		return nil, fmt.Errorf("option kustomize-images: %q is not NAME:TAG, NAME@DIGEST or NAME=IMAGE", text)
	}
	sameName := func(other types.Image) bool { return other.Name == image.Name }
	if i := slices.IndexFunc(images, sameName); i >= 0 {
		old = images[i]
	}
	keep := func(part *string, before string) {
		if *part == "*" {
			*part = before
		}
	}
	keep(&image.NewName, old.NewName)
	keep(&image.NewTag, old.NewTag)
	keep(&image.Digest, old.Digest)
	images = append(slices.DeleteFunc(images, sameName), image)
	slices.SortStableFunc(images, func(a, b types.Image) int { return cmp.Compare(a.Name, b.Name) })
	return images, nil
}
