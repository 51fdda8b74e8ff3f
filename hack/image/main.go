// Command image builds standdown's container image, with no container runtime. Run it in hack/,
// as `make image` does.
//
// It does not use ko, which pulls a base image and puts the binary in /ko-app. This image builds with
// no network, and users' manifests may name its /standdown.
// One commit and one version of Go always give the same digest.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	push := flag.String("push", "", "push to this REGISTRY/REPOSITORY:TAG instead of writing the archive")
	archive := flag.String("archive", "dist/standdown.oci.tar", "the OCI archive to write")
	version := flag.String("version", "", "the version of the binary, and the image's label and tag in the archive")
	arch := flag.String("arch", "", "build for amd64 or arm64 alone, and not for both")
	flag.Parse()
	if err := run(*push, *archive, *version, *arch); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(push, archivePath, version, arch string) (err error) {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; name the image with -push", flag.Arg(0))
	}
	architectures := []string{"amd64", "arm64"}
	if arch != "" {
		if !slices.Contains(architectures, arch) {
			return fmt.Errorf("cannot build for %q; name amd64 or arm64", arch)
		}
		architectures = []string{arch}
	}
	if err := os.Chdir(".."); err != nil {
		return err
	}
	var tag name.Tag
	if push != "" {
		// A name with no registry would otherwise mean Docker Hub.
		if tag, err = name.NewTag(push, name.StrictValidation); err != nil {
			return fmt.Errorf("cannot push to %q: %w; write it like registry.example.com/standdown:v1", push, err)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp("", "standdown-image")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	index, err := buildIndex(ctx, scratch, version, architectures)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if push == "" {
		if err := writeArchive(archivePath, cmp.Or(version, "latest"), index, scratch); err != nil {
			return fmt.Errorf("write %s: %w", archivePath, err)
		}
		fmt.Println(archivePath, digest)
		return nil
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s, with the credentials of docker login or podman login: %w", tag, err)
	}
	fmt.Printf("%s@%s\n", tag, digest)
	return nil
}
