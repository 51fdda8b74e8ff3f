// Package image tests what `make image` makes. It is apart from the other tests since its first run
// compiles every library anew, and it runs where only loopback can be reached.
package image

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
)

func TestMain(m *testing.M) { os.Exit(bed.Isolate(m.Run)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// succeed runs a command that must exit with 0, and returns its stdout.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// fail runs a command that must fail and say why.
func fail(t *testing.T, cmd *exec.Cmd, why ...string) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("%s succeeded:\n%s", cmd, output)
	}
	contains(t, string(output), why...)
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Fatalf("want %q in:\n%s", text, got)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
