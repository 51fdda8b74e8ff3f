package e2e

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
)

// scene is one test's namespace on a bed.
type scene struct {
	*bed.Bed
	t   *testing.T
	ctx context.Context
	ns  string
}

// newScene gives a parallel test a namespace on the shared bed.
func newScene(t *testing.T) *scene {
	s := newSceneWithoutNamespace(t)
	s.must(s.CreateNamespace(s.ctx, s.ns))
	return s
}

func newSceneWithoutNamespace(t *testing.T) *scene {
	t.Parallel()
	return sceneOn(t, shared)
}

// newOwnBed gives a parallel test a bed that it may break.
func newOwnBed(t *testing.T, layer bed.Layer) *scene {
	t.Parallel()
	b, err := bed.Start(t.Context(), layer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Stop)
	s := sceneOn(t, b)
	s.must(s.CreateNamespace(s.ctx, s.ns))
	return s
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func sceneOn(t *testing.T, b *bed.Bed) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), 4*bed.Patience)
	t.Cleanup(cancel)
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	id := sha256.Sum256(fmt.Append(nil, t.Name(), time.Now().UnixNano()))
	return &scene{Bed: b, t: t, ctx: ctx, ns: fmt.Sprintf("%.30s-%x", name, id[:3])}
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// await waits until check returns nil, and otherwise fails with what it last said.
func (s *scene) await(check func() error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, bed.Patience)
	defer cancel()
	s.must(bed.Await(ctx, check))
}

func (s *scene) apply(manifests ...string) {
	s.t.Helper()
	s.must(s.Apply(s.ctx, s.ns, strings.Join(manifests, "")))
}

// result is how a command ended.
type result struct {
	stdout, stderr string
	code           int
}

func (r result) String() string {
	return fmt.Sprintf("exit %d\nstdout: %s\nstderr: %s", r.code, r.stdout, r.stderr)
}

func (s *scene) run(stdin, path string, args ...string) result {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.Command(s.ctx, path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		s.must(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// standdown runs a cluster command in the scene's namespace.
func (s *scene) standdown(args ...string) result {
	s.t.Helper()
	return s.run("", s.Standdown, append(args, "--namespace="+s.ns)...)
}

// kubectl runs a command that must succeed in the scene's namespace.
func (s *scene) kubectl(stdin string, args ...string) string {
	s.t.Helper()
	path, err := tools.Kubectl.Path()
	s.must(err)
	r := s.run(stdin, path, append(args, "--namespace="+s.ns)...)
	s.expect(r, 0)
	return r.stdout
}

// expect checks a command's exit code, and that it printed each of the texts.
func (s *scene) expect(r result, code int, texts ...string) {
	s.t.Helper()
	if r.code != code {
		s.t.Fatalf("want exit %d, got %s", code, r)
	}
	s.contains(r.stdout+r.stderr, texts...)
}

func (s *scene) contains(got string, texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			s.t.Fatalf("want %q in:\n%s", text, got)
		}
	}
}

// newApp makes an Argo CD Application that deploys to the scene's namespace.
func (s *scene) newApp(settings bed.AppSettings) *bed.App {
	s.t.Helper()
	app, err := s.NewApp(s.ctx, s.ns)
	s.must(err)
	s.must(app.Configure(s.ctx, settings))
	s.t.Cleanup(func() {
		if s.t.Failed() {
			for _, run := range s.HookRuns(s.ns) {
				s.t.Logf("hook %v: %s", run.Args, run.Log)
			}
		}
		s.must(app.Delete(context.WithoutCancel(s.ctx)))
	})
	return app
}

// release commits manifests and syncs them, which must succeed.
func (s *scene) release(app *bed.App, manifests ...string) {
	s.t.Helper()
	s.must(app.Release(s.ctx, bed.Files(manifests...)))
}
