// Package tools builds and finds the programs that tests and benchmarks run. Each is a pinned Go
// tool in a module of its own below this folder, because their dependency graphs cannot be merged.
package tools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Program is one pinned program.
type Program struct {
	// Name is unique among the programs; file is what the executable is called, if not Name.
	Name, file string
	// module is its folder below this one.
	module, pkg string
	// stamp sets the version that the program reports, which its own release build would.
	stamp []string
	// rare marks a program that only `make test-versions` runs.
	rare bool
	// neighbour marks a program that only `make test-neighbours` runs.
	neighbour bool
	// toolchain is the Go that builds it, if not the one at hand.
	toolchain string
}

// The programs.
var (
	Etcd              = Program{Name: "etcd", module: "etcd", pkg: "go.etcd.io/etcd/server/v3"}
	APIServer         = Chosen.kubernetesProgram("kube-apiserver")
	ControllerManager = Chosen.kubernetesProgram("kube-controller-manager")
	Scheduler         = Chosen.kubernetesProgram("kube-scheduler")
	Kubelet           = Chosen.kubernetesProgram("kubelet")
	Proxy             = Chosen.kubernetesProgram("kube-proxy")
	Kubectl           = usual.kubernetesProgram("kubectl")
	Rollouts          = Chosen.argoProgram("rollouts-controller", "rollouts", "argo-rollouts/cmd/rollouts-controller")
	ArgoCD            = Chosen.argoProgram("argocd", "argocd", "argo-cd/"+Chosen.argoCDModule+"/cmd")
	Kustomize         = Program{Name: "kustomize", module: "kustomize", pkg: "sigs.k8s.io/kustomize/kustomize/v5"}
	Helm3             = Program{Name: "helm3", file: "helm", module: "helm3", pkg: "helm.sh/helm/v3/cmd/helm"}
	Helm4             = Program{Name: "helm4", file: "helm", module: "helm4", pkg: "helm.sh/helm/v4/cmd/helm"}
	Yq                = Program{Name: "yq", module: "yq", pkg: "github.com/mikefarah/yq/v4"}
	Flux              = Program{Name: "kustomize-controller", module: "flux", pkg: "github.com/fluxcd/kustomize-controller", neighbour: true}
	KEDA              = Program{Name: "keda-operator", module: "keda", pkg: "github.com/kedacore/keda/v2/cmd/operator", neighbour: true}
	Linter            = Program{Name: "golangci-lint", module: "lint", pkg: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint"}
)

// All lists every program.
var All = []Program{Etcd, APIServer, ControllerManager, Scheduler, Kubelet, Proxy, Kubectl, Rollouts, ArgoCD, Kustomize, Helm3, Helm4, Yq, Flux, KEDA, Linter}

// Root returns the checkout that the working directory is in.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "e2e", "tools", "tools.go")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("not inside a checkout of standdown")
		}
		dir = parent
	}
}

// Path returns the executable, which is alone in its folder, so that the folder can go on a PATH.
func (p Program) Path() (string, error) {
	path, err := p.cachePath()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not built; run `%s`: %w", p.Name, p.howToBuild(), err)
	}
	return path, nil
}

// Build builds the program unless it is cached, and returns its path.
func (p Program) Build(ctx context.Context, progress io.Writer) (string, error) {
	path, err := p.cachePath()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	build, err := p.goCommand(ctx, "build", "-gcflags="+p.gcflags(), "-ldflags="+p.ldflags(), "-o", partial, p.pkg)
	if err != nil {
		return "", err
	}
	done := showProgress(progress, p.Name)
	output, err := build.CombinedOutput()
	done()
	if err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", p.Name, err, output)
	}
	return path, os.Rename(partial, path)
}

// Source returns the folder of the module that the program is built from, where its manifests are.
func (p Program) Source(ctx context.Context) (string, error) {
	list, err := p.goCommand(ctx, "list", "-find", "-f", "{{.Module.Dir}}", p.pkg)
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	list.Stderr = &stderr
	dir, err := list.Output()
	if err != nil {
		return "", fmt.Errorf("find the source of %s; run `%s`: %w\n%s", p.Name, p.howToBuild(), err, &stderr)
	}
	return strings.TrimSpace(string(dir)), nil
}

// CRDs returns the files of the program's CRDs.
func (p Program) CRDs(ctx context.Context) ([]string, error) {
	source, err := p.Source(ctx)
	if err != nil {
		return nil, err
	}
	// Flux and KEDA have Kubebuilder's layout, and the Argo programs their own.
	if p.neighbour {
		return filepath.Glob(filepath.Join(source, "config", "crd", "bases", "*.yaml"))
	}
	return filepath.Glob(filepath.Join(source, "manifests", "crds", "*-crd.yaml"))
}

// Standdown builds the checkout's own binary into dir and returns its path.
func Standdown(ctx context.Context, dir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "standdown")
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", path, "./cmd/standdown")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build standdown: %w\n%s", err, output)
	}
	return path, nil
}

func (p Program) howToBuild() string {
	switch p.Name {
	case Kubelet.Name, Scheduler.Name, Proxy.Name:
		return "make test-node"
	case Yq.Name:
		return "make bench"
	}
	if p.rare {
		return setVariable + "=" + Chosen.Name + " make tools"
	}
	if p.neighbour {
		return "make test-neighbours"
	}
	return "make tools"
}

// The usual programs take no compiler flag, because Go reuses a compiled package only under the same
// flags, and they share the Kubernetes libraries with standdown. A rare one shares nothing, and is
// compiled for much longer than it runs, so it does without debug information and inlining.
func (p Program) gcflags() string {
	if p.rare {
		return "all=-dwarf=false -l"
	}
	return ""
}

func (p Program) ldflags() string {
	return strings.Join(append([]string{"-s -w"}, p.stamp...), " -X ")
}

func (p Program) moduleDir() (string, error) {
	root, err := Root()
	return filepath.Join(root, "e2e", "tools", p.module), errors.Join(err, errUnknownSet)
}

func (p Program) goCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	dir, err := p.moduleDir()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOGC=400")
	if p.toolchain != "" {
		cmd.Env = append(cmd.Env, "GOTOOLCHAIN="+p.toolchain)
	}
	return cmd, nil
}

// cachePath depends on all that is pinned, so checkouts share programs and a new pin builds anew.
func (p Program) cachePath() (string, error) {
	dir, err := p.moduleDir()
	if err != nil {
		return "", err
	}
	pins, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	file := p.file
	if file == "" {
		file = p.Name
	}
	key := sha256.Sum256(fmt.Append(pins, p.ldflags(), runtime.GOOS, runtime.GOARCH))
	return filepath.Join(cache, "standdown", fmt.Sprintf("%s-%x", p.Name, key[:6]), file), nil
}

func showProgress(w io.Writer, name string) (done func()) {
	start := time.Now()
	stop, stopped := make(chan struct{}), make(chan struct{})
	_, _ = fmt.Fprintf(w, "building %s, once; this can take minutes\n", name)
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(30 * time.Second):
				_, _ = fmt.Fprintf(w, "  %s: %s so far\n", name, time.Since(start).Round(time.Second))
			case <-stop:
				_, _ = fmt.Fprintf(w, "  %s: took %s\n", name, time.Since(start).Round(time.Second))
				return
			}
		}
	}()
	return func() { close(stop); <-stopped }
}
