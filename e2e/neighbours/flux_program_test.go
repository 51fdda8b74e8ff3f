//go:build neighbours

package neighbours

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

// installSourceKinds installs as much of source-controller as kustomize-controller needs. With no
// status subresource, one apply can publish an artifact.
func installSourceKinds(ctx context.Context, b *bed.Bed) (err error) {
	for kind, plural := range map[string]string{"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets"} {
		err = errors.Join(err, b.ApplyCRD(ctx, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.source.toolkit.fluxcd.io}
spec:
  group: source.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, kind, plural)))
	}
	return err
}

var fluxStarted once

func startFlux(_ context.Context, b *bed.Bed) error {
	return start(b, tools.Flux, nil, "--concurrent=16", "--metrics-addr="+bed.Loopback(bed.FreePort()), "--health-addr="+bed.Loopback(bed.FreePort()))
}

// flux is a guarded scene that kustomize-controller deploys to. The story stands in for source-controller.
type flux struct {
	*scene.Scene
	server *httptest.Server
	// artifacts has a tarball for each path.
	artifacts sync.Map
}

func newFlux(t *testing.T) *flux {
	s := &flux{Scene: newScene(t)}
	fluxStarted.take(s.Scene, startFlux)
	s.Guard()
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stored, _ := s.artifacts.Load(r.URL.Path)
		tarball, _ := stored.([]byte)
		_, _ = w.Write(tarball)
	}))
	t.Cleanup(s.server.Close)
	return s
}

// The interval outlasts a story, so what a commit needs has to happen in its own reconcile.
const kustomization = `---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop}
spec:
  interval: 1h
  prune: true
  targetNamespace: %[1]s
  sourceRef: {kind: GitRepository, name: shop}
  healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: web, namespace: %[1]s}]
`

const gitRepository = `---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: shop}
spec: {interval: 1h, url: %[1]q}
status:
  artifact: {path: %[2]q, url: "%[1]s%[2]s", revision: %[3]q, digest: "sha256:%[4]x", lastUpdateTime: "2030-01-01T00:00:00Z"}
`

// commit publishes manifests, and waits until Flux has applied them and found the Deployment healthy.
func (s *flux) commit(manifests ...string) {
	s.T.Helper()
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	s.Must(archive.AddFS(fstest.MapFS{"app.yaml": {Data: []byte(strings.Join(manifests, "")), Mode: 0o600}}))
	s.Must(errors.Join(archive.Close(), zipped.Close()))

	revision := rand.Text()
	path := "/" + revision + ".tar.gz"
	s.artifacts.Store(path, tarball.Bytes())
	s.Apply(fmt.Sprintf(gitRepository, s.server.URL, path, revision, sha256.Sum256(tarball.Bytes())), fmt.Sprintf(kustomization, s.NS))
	s.awaitReady(func(status fluxStatus) bool { return status.LastAppliedRevision == revision })
}

// reconcile does what the end of an interval does, and waits for that to succeed.
func (s *flux) reconcile() {
	s.T.Helper()
	request := rand.Text()
	s.Must(s.Client.Patch(s.Ctx, s.kustomization(), scene.MergePatch(`{"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": %q}}}`, request)))
	s.awaitReady(func(status fluxStatus) bool { return status.LastHandledReconcileAt == request })
}

type fluxStatus struct {
	LastAppliedRevision    string             `json:"lastAppliedRevision"`
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
	Conditions             []metav1.Condition `json:"conditions"`
}

func (s *flux) awaitReady(current func(fluxStatus) bool) {
	s.T.Helper()
	s.Await(func() error {
		var stored struct {
			Status fluxStatus `json:"status"`
		}
		o := s.kustomization()
		s.Must(s.Client.Get(s.Ctx, s.Key(o.GetName()), o))
		s.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &stored))
		if !current(stored.Status) || !meta.IsStatusConditionTrue(stored.Status.Conditions, "Ready") {
			return fmt.Errorf("the Kustomization is not ready: %+v", stored.Status)
		}
		return nil
	})
}

func (s *flux) kustomization() *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("kustomize.toolkit.fluxcd.io/v1")
	o.SetKind("Kustomization")
	o.SetNamespace(s.NS)
	o.SetName("shop")
	return o
}
