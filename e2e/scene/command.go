package scene

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/standdown/standdown/e2e/tools"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\nstdout: %s\nstderr: %s", r.Code, r.Stdout, r.Stderr)
}

// Run runs a program that may fail, as the bed's administrator.
func (s *Scene) Run(stdin, path string, args ...string) Result {
	s.T.Helper()
	var stdout, stderr strings.Builder
	cmd := s.Command(s.Ctx, path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		s.Must(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Standdown runs a cluster command in the scene's namespace.
func (s *Scene) Standdown(args ...string) Result {
	s.T.Helper()
	return s.Run("", s.Bed.Standdown, append(args, "--namespace="+s.NS)...)
}

// Kubectl runs a command that must succeed in the scene's namespace.
func (s *Scene) Kubectl(stdin string, args ...string) string {
	s.T.Helper()
	path, err := tools.Kubectl.Path()
	s.Must(err)
	r := s.Run(stdin, path, append(args, "--namespace="+s.NS)...)
	s.Expect(r, 0)
	return r.Stdout
}

// Expect checks a command's exit code, and that it printed each of the texts.
func (s *Scene) Expect(r Result, code int, texts ...string) {
	s.T.Helper()
	if r.Code != code {
		s.T.Fatalf("want exit %d, got %s", code, r)
	}
	s.Contains(r.Stdout+r.Stderr, texts...)
}

// Contains checks that got has each of the texts.
func (s *Scene) Contains(got string, texts ...string) {
	s.T.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			s.T.Fatalf("want %q in:\n%s", text, got)
		}
	}
}

// RunTool runs a test program that must succeed, and returns its stdout.
func (s *Scene) RunTool(program tools.Program, stdin string, args ...string) string {
	s.T.Helper()
	path, err := program.Path()
	s.Must(err)
	r := s.Run(stdin, path, args...)
	s.Expect(r, 0)
	return r.Stdout
}

// ReadFile returns the content of a file.
func (s *Scene) ReadFile(path ...string) string {
	s.T.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	s.Must(err)
	return string(content)
}

// WriteFile writes a file, and makes its folder.
func (s *Scene) WriteFile(content string, path ...string) {
	s.T.Helper()
	file := filepath.Join(path...)
	s.Must(os.MkdirAll(filepath.Dir(file), 0o750))
	s.Must(os.WriteFile(file, []byte(content), 0o600))
}

// ExpectSame compares two API values.
func (s *Scene) ExpectSame(what string, got, want any) {
	s.T.Helper()
	if !equality.Semantic.DeepEqual(got, want) {
		s.T.Fatalf("%s differs:\n%s", what, diff.Diff(want, got))
	}
}

// TryKubectl is kubectl for a command whose warnings matter, or that may fail.
func (s *Scene) TryKubectl(stdin string, args ...string) Result {
	s.T.Helper()
	path, err := tools.Kubectl.Path()
	s.Must(err)
	return s.Run(stdin, path, append(args, "--namespace="+s.NS)...)
}
