// Package renderers runs the standdown binary with the real kustomize and helm. It needs no server.
package renderers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

var standdown string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "standdown-renderers-")
	if err == nil {
		standdown, err = tools.Standdown(context.Background(), dir)
	}
	code := 1
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

// shell runs programs in a directory, with a home and a PATH of its own.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, files sample.Files, programs ...tools.Program) *shell {
	t.Helper()
	t.Parallel()
	s := &shell{t: t, dir: files.Write(t)}
	path := []string{filepath.Dir(standdown), filepath.Join(s.dir, "bin")}
	for _, program := range programs {
		file, err := program.Path()
		if err != nil {
			t.Fatal(err)
		}
		path = append(path, filepath.Dir(file))
	}
	s.env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + os.DevNull, "PATH=" + strings.Join(path, string(os.PathListSeparator))}
	return s
}

type outcome struct {
	stdout, stderr string
	state          *os.ProcessState
}

// run finds the program on the shell's PATH.
func (s *shell) run(args ...string) outcome {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), "/usr/bin/env", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, s.env, &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState}
}

func (s *shell) objects(args ...string) sample.Objects {
	s.t.Helper()
	o := s.run(args...)
	if !o.state.Success() {
		s.t.Fatalf("%v: %s: %s", args, o.state, o.stderr)
	}
	return sample.Read(s.t, []byte(o.stdout))
}

func (s *shell) expectRefusal(want string, args ...string) {
	s.t.Helper()
	if o := s.run(args...); o.state.Success() || o.stdout != "" || !strings.Contains(o.stderr, want) {
		s.t.Errorf("%v: got %s, %d bytes and %.500s\nwant a refusal with %s", args, o.state, len(o.stdout), o.stderr, want)
	}
}

func (s *shell) write(name, text string, mode os.FileMode) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), mode)); err != nil {
		s.t.Fatal(err)
	}
}

func expectStripped(t *testing.T, objects sample.Objects, name, declared string) {
	t.Helper()
	d := objects.Get(t, "Deployment", name)
	if sample.Field(d, "spec", "replicas") != "absent" || d.GetAnnotations()["standdown/declared-replicas"] != declared {
		t.Errorf("want it stripped of %s: %v", declared, d)
	}
}

func TestWithNoInputItPrintsHelp(t *testing.T) {
	if o := newShell(t, nil).run("standdown"); !o.state.Success() || !strings.Contains(o.stdout, "Usage:") {
		t.Errorf("got %+v", o)
	}
}
