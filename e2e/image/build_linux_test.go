package image

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// checkout is the root of the repository, from this package.
const checkout = "../.."

var login = authn.Basic{Username: "builder", Password: "secret"}

// onlyArchitecture is this machine's unless both are asked for, since each compiles every library anew.
func onlyArchitecture() string {
	if os.Getenv("STANDDOWN_TEST_BOTH_ARCHITECTURES") != "" {
		return ""
	}
	return runtime.GOARCH
}

// makeImage prepares `make image` in dir, with none of the user's registry credentials.
func makeImage(t *testing.T, dir, dockerConfig string, args ...string) *exec.Cmd {
	t.Helper()
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "config.json"), []byte(dockerConfig), 0o600))
	cmd := exec.CommandContext(t.Context(), "make", append([]string{"--silent", "--directory=" + dir, "image", "IMAGE_ARCH=" + onlyArchitecture()}, args...)...)
	// A copy of the checkout has no history to take a version from.
	cmd.Env = append(os.Environ(), "DOCKER_CONFIG="+home, "GOFLAGS=-buildvcs=false", "IMAGE=", "MAKEFLAGS=")
	return cmd
}

// startRegistry returns the address of a registry that lets only login in.
func startRegistry(t *testing.T) string {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// push runs `make image IMAGE=`, and returns what the registry then serves by the name that it printed.
func push(t *testing.T) v1.ImageIndex {
	host := startRegistry(t)
	credentials := fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, host, login.Username, login.Password)
	printed := strings.TrimSpace(succeed(t, makeImage(t, checkout, credentials, "IMAGE="+host+"/tools/standdown:v1")))
	tag, err := name.NewTag(host + "/tools/standdown:v1")
	must(t, err)
	index, err := remote.Index(tag, remote.WithAuth(&login))
	must(t, err)
	if want := tag.String() + "@" + digest(t, index).String(); printed != want {
		t.Fatalf("printed %q, want %q", printed, want)
	}
	return index
}

func digest(t *testing.T, index v1.ImageIndex) v1.Hash {
	hash, err := index.Digest()
	must(t, err)
	return hash
}

// unpacked is the image for one architecture.
type unpacked struct {
	config v1.Config
	files  map[string]file
}

type file struct {
	mode    os.FileMode
	content []byte
}

func unpack(t *testing.T, index v1.ImageIndex, architecture string) unpacked {
	manifest, err := index.IndexManifest()
	must(t, err)
	platform := v1.Platform{OS: "linux", Architecture: architecture}
	i := slices.IndexFunc(manifest.Manifests, func(d v1.Descriptor) bool { return d.Platform.Equals(platform) })
	if i < 0 {
		t.Fatalf("no image for %s in %+v", platform, manifest)
	}
	image, err := index.Image(manifest.Manifests[i].Digest)
	must(t, err)
	config, err := image.ConfigFile()
	must(t, err)
	if !config.Platform().Equals(platform) {
		t.Fatalf("the image for %s says that it is for %s", platform, config.Platform())
	}
	content := mutate.Extract(image)
	defer content.Close()
	return unpacked{config.Config, untar(t, content)}
}

func untar(t *testing.T, archive io.Reader) map[string]file {
	files := map[string]file{}
	for r := tar.NewReader(archive); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		content, err := io.ReadAll(r)
		must(t, err)
		files[header.Name] = file{header.FileInfo().Mode(), content}
	}
}

func writeFiles(t *testing.T, dir string, files map[string]file) {
	for name, f := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, f.content, f.mode))
	}
}

// One push serves every subtest, since each build links twice.
func TestPushedImage(t *testing.T) {
	index := push(t)
	for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		if only := onlyArchitecture(); only != "" && only != architecture {
			continue
		}
		t.Run("is static and not root on "+architecture, func(t *testing.T) { testContent(t, unpack(t, index, architecture), machine) })
	}
	native := unpack(t, index, runtime.GOARCH)
	t.Run("equals an archive built elsewhere", func(t *testing.T) { testArchive(t, digest(t, index)) })
	t.Run("runs as the init container", func(t *testing.T) { testInitContainer(t, native) })
	t.Run("runs as a KRM function", func(t *testing.T) { testFunction(t, native) })
	t.Run("runs as a hook and as the controller", func(t *testing.T) { testPods(t, native) })
}

func testContent(t *testing.T, image unpacked, machine elf.Machine) {
	want := map[string]os.FileMode{"LICENSE": 0o644, "plugin.yaml": 0o644, "standdown": 0o755}
	if !maps.EqualFunc(image.files, want, func(f file, mode os.FileMode) bool { return f.mode == mode }) {
		t.Fatalf("want %v, got other modes or the files %v", want, slices.Sorted(maps.Keys(image.files)))
	}
	if c := image.config; c.User != "65532:65532" || !slices.Equal(c.Entrypoint, []string{"/standdown"}) || len(c.Cmd) > 0 {
		t.Fatalf("want /standdown with no arguments, as 65532, got %+v", c)
	}
	binary, err := elf.NewFile(bytes.NewReader(image.files["standdown"].content))
	must(t, err)
	dynamic := slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if binary.Machine != machine || dynamic {
		t.Fatalf("want a static binary for %s, got one for %s (dynamic: %t)", machine, binary.Machine, dynamic)
	}
}

// testArchive builds from another path, at another time, with other file modes and processor levels.
func testArchive(t *testing.T, pushed v1.Hash) {
	elsewhere := t.TempDir()
	for _, dir := range []string{"cmd", "cmp", "controller", "hack", "hooks", "internal", "transform"} {
		must(t, os.CopyFS(filepath.Join(elsewhere, dir), os.DirFS(filepath.Join(checkout, dir))))
	}
	for _, name := range []string{"LICENSE", "Makefile", "go.mod", "go.sum", "plugin.yaml"} {
		must(t, os.WriteFile(filepath.Join(elsewhere, name), []byte(read(t, filepath.Join(checkout, name))), 0o600))
	}
	build := makeImage(t, elsewhere, "{}")
	build.Env = append(build.Env, "TZ=Asia/Tokyo", "GOARM64=v8.2")
	contains(t, succeed(t, build), "dist/standdown.oci.tar "+pushed.String())

	dir := t.TempDir()
	writeFiles(t, dir, untar(t, strings.NewReader(read(t, filepath.Join(elsewhere, "dist", "standdown.oci.tar")))))
	contains(t, read(t, filepath.Join(dir, "oci-layout")), "imageLayoutVersion")
	archive, err := layout.ImageIndexFromPath(dir)
	must(t, err)
	index, err := archive.ImageIndex(pushed)
	must(t, err)
	must(t, validate.Index(index))
}

func TestABadNameIsRefusedAndStaysText(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	for _, image := range []string{
		"127.0.0.1:1/untagged",
		"127.0.0.1:1/a:v1; touch " + trace,
		`127.0.0.1:1/a:v1"'` + "`touch " + trace + "`",
		"127.0.0.1:1/a:$(shell touch " + trace + ")",
	} {
		fail(t, makeImage(t, checkout, "{}", "IMAGE="+image), fmt.Sprintf("cannot push to %q", image))
	}
	if _, err := os.Stat(trace); err == nil {
		t.Fatal("a part of IMAGE ran as a command")
	}
}
