package scene

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/standdown/standdown/e2e/bed"
)

// Scene is one test's namespace on a bed.
type Scene struct {
	*bed.Bed
	T   *testing.T
	Ctx context.Context
	NS  string
}

// New gives a parallel test a namespace on the shared bed.
func New(t *testing.T) *Scene {
	s := NewWithoutNamespace(t)
	s.Must(s.CreateNamespace(s.Ctx, s.NS))
	return s
}

// NewWithoutNamespace is New for a test that makes the namespace itself, or needs none.
func NewWithoutNamespace(t *testing.T) *Scene {
	t.Parallel()
	return On(t, sharedBed(t))
}

// NewOnOwnBed gives a parallel test a bed that it may break.
func NewOnOwnBed(t *testing.T, layer bed.Layer) *Scene {
	t.Parallel()
	b, err := bed.Start(t.Context(), layer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Stop)
	s := On(t, b)
	s.Must(s.CreateNamespace(s.Ctx, s.NS))
	return s
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// On gives a test a further scene on a bed. Its namespace does not exist yet.
func On(t *testing.T, b *bed.Bed) *Scene {
	ctx, cancel := context.WithTimeout(t.Context(), 4*bed.Patience)
	t.Cleanup(cancel)
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	id := sha256.Sum256(fmt.Append(nil, t.Name(), time.Now().UnixNano()))
	return &Scene{Bed: b, T: t, Ctx: ctx, NS: fmt.Sprintf("%.30s-%x", name, id[:3])}
}

// Must fails the test on an error.
func (s *Scene) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Await waits until check returns nil, and otherwise fails with what it last said.
func (s *Scene) Await(check func() error) {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.Ctx, bed.Patience)
	defer cancel()
	s.Must(bed.Await(ctx, check))
}

// Apply applies manifests server-side in the namespace, with no Argo CD.
func (s *Scene) Apply(manifests ...string) {
	s.T.Helper()
	s.Must(s.Bed.Apply(s.Ctx, s.NS, strings.Join(manifests, "")))
}
