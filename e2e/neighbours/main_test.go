//go:build neighbours

// Package neighbours has the stories that run Flux's kustomize-controller and KEDA's operator beside
// standdown. Those two take long to build, so only `make test-neighbours` runs them.
package neighbours

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

const web = scene.Web

func TestMain(m *testing.M) { os.Exit(scene.Main(m)) }

// once is a step that the first story to need it takes for all.
type once struct {
	sync.Once
	err error
}

func (o *once) take(s *scene.Scene, step func(context.Context, *bed.Bed) error) {
	s.T.Helper()
	o.Do(func() { o.err = step(s.Ctx, s.Bed) })
	s.Must(o.err)
}

var kindsInstalled once

// newScene gives a story a namespace, in a cluster that has the kinds of both programs.
func newScene(t *testing.T) *scene.Scene {
	s := scene.New(t)
	s.DescribeOnFailure()
	kindsInstalled.take(s, func(ctx context.Context, b *bed.Bed) error {
		return errors.Join(b.InstallCRDs(ctx, tools.Flux), b.InstallCRDs(ctx, tools.KEDA), installSourceKinds(ctx, b))
	})
	return s
}

// start runs a program, which logs under its own name, for as long as the bed.
func start(b *bed.Bed, program tools.Program, env []string, args ...string) error {
	path, err := program.Path()
	if err != nil {
		return err
	}
	_, err = b.Spawn(program.Name, path, env, args...)
	return err
}
