package tools

import (
	"fmt"
	"os"
	"path"
	"strings"
)

// setVariable names the set that a run uses. Without it, a run uses the usual one.
const setVariable = "STANDDOWN_BED_VERSIONS"

// Set is one version each of Kubernetes, Argo CD and Argo Rollouts. The other programs serve every set.
type Set struct {
	// Name is the folder of its modules. The usual set has none.
	Name string
	// PolicyVersion is the version in which the bed serves MutatingAdmissionPolicy, if it does.
	PolicyVersion string

	kubernetes, argoCDModule string
	// argoToolchain is the Go that builds the Argo programs, if they need a newer one than standdown.
	argoToolchain string
}

var (
	usual = Set{PolicyVersion: "v1beta1", kubernetes: "v1.34.5", argoCDModule: "v3"}
	sets  = map[string]Set{
		"":       usual,
		"oldest": {Name: "oldest", kubernetes: "v1.31.14", argoCDModule: "v2"},
		"newest": {Name: "newest", PolicyVersion: "v1", kubernetes: "v1.37.3", argoCDModule: "v3", argoToolchain: "go1.27.3"},
	}
)

// Chosen is the set of this run.
var Chosen, errUnknownSet = choose(os.Getenv(setVariable))

func choose(name string) (Set, error) {
	set, known := sets[name]
	if !known {
		return usual, fmt.Errorf("%s is %q; set it to oldest or newest, or leave it out", setVariable, name)
	}
	return set, nil
}

func (s Set) kubernetesProgram(name string) Program {
	const stamp = "k8s.io/component-base/version."
	return Program{
		Name: name, module: path.Join(s.Name, "kubernetes"), pkg: "k8s.io/kubernetes/cmd/" + name, rare: s != usual,
		stamp: []string{stamp + "gitVersion=" + s.kubernetes, stamp + "gitMajor=1", stamp + "gitMinor=" + strings.Split(s.kubernetes, ".")[1]},
	}
}

func (s Set) argoProgram(name, module, pkg string) Program {
	return Program{Name: name, module: path.Join(s.Name, module), pkg: "github.com/argoproj/" + pkg, rare: s != usual, toolchain: s.argoToolchain}
}
