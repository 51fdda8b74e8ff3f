package bed

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/standdown/standdown/e2e/tools"
)

// ImageRepository has standdown's image on a real node, as HookImage and under the tags v1 and v2.
const ImageRepository = "registry.example.com/standdown"

const (
	appRepository = "registry.example.com/web"
	sandboxImage  = "registry.example.com/sandbox:1"

	standdownArchive = "standdown.oci.tar"
	appArchive       = "web.tar"

	appStart = time.Second
)

// buildImages writes the archives of standdown's image, as `make image` builds it, and of the test app's.
func buildImages(ctx context.Context, home string) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	app := filepath.Join(home, "web")
	for _, args := range [][]string{
		{"-C", "hack", "run", "./image", "-arch=" + runtime.GOARCH, "-archive=" + filepath.Join(home, standdownArchive)},
		{"-C", "e2e", "build", "-ldflags=-s -w", "-o", app, "./bed/web"},
	} {
		build := exec.CommandContext(ctx, "go", args...)
		build.Dir, build.Env, build.Stderr = root, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := build.Run(); err != nil {
			return fmt.Errorf("%s: %w", build, err)
		}
	}
	return writeAppImages(filepath.Join(home, appArchive), app)
}

// appImages gives the test app's arguments in each of its images.
func appImages() map[string][]string {
	images := map[string][]string{sandboxImage: nil, appRepository + ":" + BrokenTag: nil}
	add := func(tag string, start time.Duration) {
		images[appRepository+":"+tag] = []string{"-tag=" + tag, "-start=" + start.String()}
	}
	for good := range 9 {
		add(strconv.Itoa(good+1), appStart)
	}
	add(BadTag, appStart)
	add(SlowTag, appStart+SlowStart)
	return images
}

func writeAppImages(archive, app string) error {
	layer, err := layerWith(app)
	if err != nil {
		return err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return err
	}
	if base, err = mutate.AppendLayers(base, layer); err != nil {
		return err
	}
	images := map[name.Tag]v1.Image{}
	for reference, args := range appImages() {
		tag, err := name.NewTag(reference)
		if err != nil {
			return err
		}
		if images[tag], err = mutate.Config(base, v1.Config{Entrypoint: append([]string{"/" + filepath.Base(app)}, args...)}); err != nil {
			return err
		}
	}
	return tarball.MultiWriteToFile(archive, images)
}

func layerWith(program string) (v1.Layer, error) {
	content, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	if err := w.WriteHeader(&tar.Header{Name: filepath.Base(program), Mode: 0o755, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err = w.Write(content)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}

func (b *Bed) importImages(ctx context.Context) error {
	home := os.Getenv(homeVariable)
	for _, args := range [][]string{
		{"images", "import", filepath.Join(home, appArchive)},
		{"images", "import", "--base-name=" + ImageRepository, filepath.Join(home, standdownArchive)},
		{"images", "tag", ImageRepository + ":latest", HookImage, ImageRepository + ":v1", ImageRepository + ":v2"},
	} {
		if err := b.ctr(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}
