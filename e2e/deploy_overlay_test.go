package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

var (
	ownNamespace = regexp.MustCompile(`(?m)(namespace: )standdown$`)
	// An object's name is the whole of a value. That of the label app.kubernetes.io/name is not one.
	ownName = regexp.MustCompile(`(?m)( name: |serviceAccountName: |standdown/probe: |- )(standdown(?:-guard|-lease)?)$`)
)

// An overlay has to reach every reference: in bindings, rules, webhooks, the probe's label and the guard's arguments.
func TestDeployGuardFollowsAnOverlaysNamespaceAndName(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	dir := t.TempDir()
	s.Must(os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("../deploy")))
	shipped, err := s.BuildShipped(s.Ctx, "guard")
	s.Must(err)
	moved := ownNamespace.ReplaceAllString(shipped, "${1}platform")

	for overlay, want := range map[string]string{
		"namespace: platform":                   moved,
		"nameSuffix: -eu":                       ownName.ReplaceAllString(shipped, "${1}${2}-eu"),
		"namespace: platform\nnamePrefix: ops-": ownName.ReplaceAllString(moved, "${1}ops-${2}"),
	} {
		s.WriteFile(overlay+"\nresources: [../deploy/guard]\n", dir, "ours", "kustomization.yaml")
		for program, command := range map[*tools.Program]string{&tools.Kustomize: "build", &tools.Kubectl: "kustomize"} {
			got := s.RunTool(*program, "", command, filepath.Join(dir, "ours"))
			s.ExpectSame("with "+overlay+", the install", byName(s, got), byName(s, want))
		}
	}
}
