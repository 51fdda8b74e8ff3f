package e2e

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
)

// servePrivately serves the bed's repositories with a password and a certificate that only Argo CD
// is given, and returns their address.
func servePrivately(s *scene.Scene) string {
	s.T.Helper()
	git, err := exec.LookPath("git")
	s.Must(err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Join(s.Dir, "repositories")}}
	password := rand.Text()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	s.T.Cleanup(server.Close)
	s.WriteFile(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), s.Dir, "tls", "127.0.0.1")
	s.Must(s.Bed.Apply(s.Ctx, bed.ArgoNamespace, fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: repo-creds}}
stringData: {url: %q, username: argocd, password: %q}
`, s.NS, server.URL, password)))
	return server.URL
}

func TestPluginRendersAPrivateRemoteBaseAsArgoCDDoes(t *testing.T) {
	s := scene.New(t)
	address := servePrivately(s)
	base, err := s.Bed.NewApp(s.Ctx, s.NS+"-base")
	s.Must(err)
	s.Must(base.Commit(s.Ctx, map[string]string{"web/kustomization.yaml": "resources: [web.yaml]", "web/web.yaml": five.YAML()}))
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Must(app.Commit(s.Ctx, map[string]string{"kustomization.yaml": fmt.Sprintf("resources: [%q]", address+"/"+base.Name+"//web")}))

	application := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}}
	application.SetNamespace(bed.ArgoNamespace)
	application.SetName(app.Name)
	for _, source := range []struct{ kind, plugin string }{{"Kustomize", "null"}, {"Plugin", `{"name": "standdown"}`}} {
		s.Must(s.Client.Patch(s.Ctx, application,
			scene.MergePatch(`{"spec": {"source": {"repoURL": %q, "targetRevision": "HEAD", "plugin": %s}}}`, address+"/"+app.Name, source.plugin)))
		s.Await(func() error {
			s.Must(s.Client.Get(s.Ctx, client.ObjectKeyFromObject(application), application))
			kind, _, _ := unstructured.NestedString(application.Object, "status", "sourceType")
			resources, _, _ := unstructured.NestedSlice(application.Object, "status", "resources")
			if kind != source.kind || len(resources) != 1 {
				return fmt.Errorf("want the base's Deployment from a %s source, got %v", source.kind, application.Object["status"])
			}
			return nil
		})
	}
}
