package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
)

// clusterWithInstall serves the doubled pair shop/web, and the lease of a running controller in the mode observe.
// The controller is installed in home, and looks after one namespace or, if that is empty, all.
func clusterWithInstall(t *testing.T, home, namespace string) (address string) {
	lease := fmt.Sprintf(`{"metadata": {"namespace": %q, "name": "standdown", "annotations": {"standdown/namespace": %q, "standdown/mode": "observe"}},
		"spec": {"holderIdentity": "pod", "leaseDurationSeconds": 15, "renewTime": "2100-01-01T00:00:00.000000Z"}}`, home, namespace)
	items := map[string]string{
		"leases":      lease,
		"deployments": `{"metadata": {"namespace": "shop", "name": "web"}, "spec": {"replicas": 5}, "status": {"availableReplicas": 5}}`,
		"rollouts": `{"metadata": {"namespace": "shop", "name": "web"},
			"spec": {"replicas": 5, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "scaleDown": "onsuccess"}},
			"status": {"phase": "Healthy", "observedGeneration": "0", "workloadObservedGeneration": "0", "availableReplicas": 5}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("got a write: %s %s", r.Method, r.URL)
		}
		resource := path.Base(r.URL.Path)
		item := items[resource]
		inOtherNamespace := strings.Contains(r.URL.Path, "/namespaces/") && !strings.Contains(r.URL.Path, "/namespaces/"+home+"/")
		if resource == "leases" && inOtherNamespace {
			item = ""
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"items": [%s]}`, item)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func runInShop(t *testing.T, address string, args ...string) (output string, code int) {
	t.Setenv("KUBECONFIG", os.DevNull)
	var out strings.Builder
	root := NewRoot()
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(append(args, "--server", address, "--namespace", "shop"))
	code = execute(t.Context(), root)
	return out.String(), code
}

func TestUninstallFailsForANamespaceWhosePairsAllStayWithAnotherInstall(t *testing.T) {
	output, code := runInShop(t, clusterWithInstall(t, "ops", ""), "uninstall")
	if code != 1 || !strings.Contains(output, "the install ops/standdown has the pairs there in its scope") {
		t.Fatalf("exit code %d:\n%s", code, output)
	}
}

func TestStatusSuggestsTheModeLabelOnlyIfTheInstallReadsIt(t *testing.T) {
	const label, flag = "kubectl label namespace shop", "give the controller --mode=enforce"
	for _, c := range []struct{ home, namespace, want string }{
		{"ops", "", label},
		{"shop", "", label},
		{"ops", "shop", flag},
		{"shop", "shop", flag},
	} {
		output, code := runInShop(t, clusterWithInstall(t, c.home, c.namespace), "status")
		if code != 0 || !strings.Contains(output, c.want) {
			t.Errorf("installed in %s for %q: exit code %d:\n%s", c.home, c.namespace, code, output)
		}
	}
}
