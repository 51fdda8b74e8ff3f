package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var config = v1.Config{
	Entrypoint: []string{"/standdown"},
	// The kubelet can check runAsNonRoot only against a number.
	User: "65532:65532",
	Labels: map[string]string{
		"org.opencontainers.image.title":    "standdown",
		"org.opencontainers.image.licenses": "Apache-2.0",
	},
}

func buildIndex(ctx context.Context, scratch, version string, architectures []string) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		binary := filepath.Join(scratch, platform.Architecture)
		if err := compile(ctx, platform, binary, version); err != nil {
			return nil, fmt.Errorf("compile for %s: %w", platform, err)
		}
		image, err := assemble(platform, binary, version)
		if err != nil {
			return nil, fmt.Errorf("assemble the image for %s: %w", platform, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	return index, nil
}

func compile(ctx context.Context, platform v1.Platform, binary, version string) error {
	fmt.Fprintf(os.Stderr, "compiling for %s; the first time takes minutes\n", platform)
	ldflags := "-ldflags=-s -w -X github.com/standdown/standdown/internal/cli.stampedVersion=" + version
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", ldflags, "-o", binary, "./cmd/standdown")
	// The builder's own processor level must not decide which nodes can run the image.
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture, "GOAMD64=v1", "GOARM64=v8.0")
	build.Stderr = os.Stderr
	return build.Run()
}

func assemble(platform v1.Platform, binary, version string) (v1.Image, error) {
	// Any user may run it: Kustomize runs a container function as nobody, and OpenShift picks its own.
	files := []entry{
		{name: "LICENSE", from: "LICENSE", mode: 0o644},
		{name: "plugin.yaml", from: "plugin.yaml", mode: 0o644},
		{name: "standdown", from: binary, mode: 0o755},
	}
	// Given a compressed file, the library does not compress again for each digest and upload.
	compressed := binary + ".tar.gz"
	if err := writeTarGzip(compressed, files); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(compressed, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	labelled := config.DeepCopy()
	if version != "" {
		labelled.Labels["org.opencontainers.image.version"] = version
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Created: v1.Time{Time: epoch}, Config: *labelled, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}, CreatedBy: "make image"}})
}
