package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func kubeFlagsFrom(t *testing.T, args ...string) *kubeFlags {
	t.Helper()
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	cmd := &cobra.Command{}
	kube := addKubeFlags(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	return kube
}

func TestKubectlsFlagsOverrideTheKubeconfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	const kubeconfig = `{current-context: a, clusters: [{name: a, cluster: {server: "https://a.example.com"}}], contexts: [{name: a, context: {cluster: a, namespace: a}}]}`
	if err := os.WriteFile(path, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	config, namespace, err := kubeFlagsFrom(t, "--kubeconfig", path, "-s", "https://b.example.com", "-n", "shop",
		"--proxy-url=http://proxy.example.com", "--as=ada", "--request-timeout=3s").config()
	if err != nil {
		t.Fatal(err)
	}
	if namespace != "shop" || config.Host != "https://b.example.com" || config.Impersonate.UserName != "ada" || config.Timeout != 3*time.Second {
		t.Errorf("got the namespace %q and %v", namespace, config)
	}
	if proxy, err := config.Proxy(&http.Request{}); err != nil || proxy.Host != "proxy.example.com" {
		t.Errorf("got the proxy %v, %v", proxy, err)
	}
}

func TestHelpListsKubectlsFlagsOnceAndAfterACommandsOwn(t *testing.T) {
	cmd := newControllerCommand()
	own, kubectls, _ := strings.Cut(cmd.UsageString(), "as in kubectl:")
	if !strings.Contains(own, "--grace") || strings.Contains(own, "--kubeconfig") || !strings.Contains(kubectls, "--kubeconfig") {
		t.Fatalf("got:\n%s", cmd.UsageString())
	}
}

func TestWithNoKubeconfigNoClusterIsGuessed(t *testing.T) {
	if config, _, err := kubeFlagsFrom(t).config(); err == nil || !strings.Contains(err.Error(), "no cluster is configured") {
		t.Fatalf("got %v, %v", config, err)
	}
}
