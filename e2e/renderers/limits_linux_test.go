package renderers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/sample"
)

func TestInputPastALimitIsRefusedUnderACap(t *testing.T) {
	bomb := sample.Deployment("web") + "a0: &a0 {x: x}\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	s := newShell(t, sample.Files{
		"aliases.yaml":            bomb,
		"function.yaml":           "kind: ResourceList\nitems:\n" + sample.Item(bomb),
		"base/kustomization.yaml": "resources: [aliases]\n", "base/aliases": bomb,
		"nested.yaml":    "kind: A\na: " + strings.Repeat("[", 5<<20),
		"nested.json":    strings.Repeat(`{"a":`, 1<<20),
		"document.yaml":  "kind: A\na: [" + strings.Repeat("a,", 9<<20) + "]",
		"documents.yaml": strings.Repeat("---\n", 4<<20),
	})
	for command, want := range map[string]string{
		"standdown render aliases.yaml":   "100 times its size",
		"standdown < function.yaml":       "100 times its size",
		"standdown render base":           "100 times its size",
		"standdown render nested.yaml":    "limit of 200 levels",
		"standdown render nested.json":    "limit of 200 levels",
		"standdown render document.yaml":  "limit of 16 MiB",
		"standdown render documents.yaml": "limit of 1000000 documents",
		"/usr/bin/yes | standdown":        "limit of 128 MiB",
	} {
		// The caps are 1 GiB of data and 5 s of processor time.
		s.expectRefusal(want, "/bin/sh", "-c", "ulimit -d 1048576 && ulimit -t 5 && "+command)
	}
}
