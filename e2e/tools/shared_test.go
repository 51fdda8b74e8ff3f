package tools

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sharing are the programs that compile the Kubernetes libraries together with standdown. Go reuses a
// compiled package only under the same compiler, the same flags, and the same version of all that it imports.
var sharing = []Program{
	usual.kubernetesProgram("kube-apiserver"), usual.argoProgram("rollouts-controller", "rollouts", ""), usual.argoProgram("argocd", "argocd", ""), Helm3, Kustomize,
}

type version struct{ Path, Version string }

type goMod struct {
	Toolchain string
	Require   []version
	Replace   []struct{ Old, New version }
}

// resolve returns the code that stands for a module, or false if it is not required.
func (m goMod) resolve(path string) (version, bool) {
	i := slices.IndexFunc(m.Require, func(v version) bool { return v.Path == path })
	if i < 0 {
		return version{}, false
	}
	for _, r := range m.Replace {
		if r.Old == m.Require[i] || r.Old == (version{Path: path}) {
			return r.New, true
		}
	}
	return m.Require[i], true
}

// goIn runs go in a folder of the checkout.
func goIn(t *testing.T, folder string, args ...string) string {
	t.Helper()
	root, err := Root()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = filepath.Join(root, folder), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(output)
}

func readGoMod(t *testing.T, folder string) (m goMod) {
	t.Helper()
	if err := json.Unmarshal([]byte(goIn(t, folder, "mod", "edit", "-json")), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

// sharedModules returns the modules of the Kubernetes packages that standdown imports, and of all below them.
func sharedModules(t *testing.T) []string {
	packages := slices.DeleteFunc(strings.Fields(goIn(t, ".", "list", "-deps", "./cmd/standdown")), func(path string) bool {
		return !strings.HasPrefix(path, "k8s.io/") && !strings.HasPrefix(path, "sigs.k8s.io/kustomize/")
	})
	modules := strings.Fields(goIn(t, ".", append([]string{"list", "-deps", "-f={{with .Module}}{{.Path}}{{end}}"}, packages...)...))
	if !slices.Contains(modules, "golang.org/x/net") {
		t.Fatalf("the libraries' dependencies were not found: %v", modules)
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}

func TestTheKubernetesLibrariesCompileOnce(t *testing.T) {
	folders := []string{"hack", "e2e"}
	for _, program := range sharing {
		folders = append(folders, filepath.Join("e2e", "tools", program.module))
		if flags := program.gcflags(); flags != "" || program.toolchain != "" {
			t.Errorf("%s is built with the flags %q and the toolchain %q; standdown has neither", program.Name, flags, program.toolchain)
		}
	}
	ours, modules := readGoMod(t, "."), sharedModules(t)
	for _, folder := range folders {
		theirs := readGoMod(t, folder)
		if theirs.Toolchain != ours.Toolchain {
			t.Errorf("%s/go.mod has the toolchain %q, and go.mod has %q", folder, theirs.Toolchain, ours.Toolchain)
		}
		for _, module := range modules {
			want, _ := ours.resolve(module)
			if got, required := theirs.resolve(module); required && got != want {
				t.Errorf("%s/go.mod has %v, and go.mod has %v; give every module the newer one", folder, got, want)
			}
		}
	}
}
