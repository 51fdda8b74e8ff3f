package source

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/standdown/standdown/internal/render/option"
)

// expand substitutes Argo CD's build environment and the Application's plugin.env. Any other variable
// is empty, as it is in Argo CD, so a parameter cannot read the sidecar's own environment.
func (r Request) expand(text string) string {
	return os.Expand(text, func(name string) string {
		switch {
		case name == "$":
			return "$"
		case isBuildVariable(name):
			return r.Getenv(name)
		default:
			return ""
		}
	})
}

func isBuildVariable(name string) bool {
	if name == "ARGOCD_APP_PARAMETERS" {
		return false
	}
	return strings.HasPrefix(name, "ARGOCD_APP_") || strings.HasPrefix(name, option.PluginEnvPrefix)
}

// gitCertificateFile finds the certificate that Argo CD has for the Application's own repository. Argo CD
// makes native Kustomize trust it for remote bases, but does not pass it to a plugin.
func (r Request) gitCertificateFile() string {
	address, err := url.Parse(r.Getenv("ARGOCD_APP_SOURCE_REPO_URL"))
	if !r.Plugin || err != nil || address.Scheme != "https" || r.Getenv("GIT_SSL_CAINFO") != "" {
		return ""
	}
	file := filepath.Join(cmp.Or(r.Getenv("ARGOCD_TLS_DATA_PATH"), "/app/config/tls"), address.Hostname())
	data, err := os.ReadFile(file)
	if err != nil || !bytes.Contains(data, []byte("BEGIN CERTIFICATE")) {
		return ""
	}
	return file
}

// rolloutAPIs are what a cluster with Argo Rollouts serves. A chart that asks for them would
// otherwise leave its Rollout out, and the pair would never be seen.
var rolloutAPIs = []string{
	"argoproj.io/v1alpha1",
	"argoproj.io/v1alpha1/AnalysisRun",
	"argoproj.io/v1alpha1/AnalysisTemplate",
	"argoproj.io/v1alpha1/ClusterAnalysisTemplate",
	"argoproj.io/v1alpha1/Experiment",
	"argoproj.io/v1alpha1/Rollout",
}

// capabilities are what Helm is told about the destination.
type capabilities struct {
	KubeVersion string
	APIVersions []string
}

// capabilities prefers a block's own settings to the environment's.
func (r Request) capabilities(kubeVersion string, apiVersions []string) (capabilities, error) {
	c := capabilities{APIVersions: apiVersions}
	if len(c.APIVersions) == 0 {
		c.APIVersions = strings.FieldsFunc(r.Getenv("KUBE_API_VERSIONS"), func(c rune) bool { return c == ',' })
	}
	if len(c.APIVersions) == 0 && !r.Plugin {
		c.APIVersions = rolloutAPIs
	}
	text := cmp.Or(kubeVersion, r.Getenv("KUBE_VERSION"))
	if text != "" {
		// Argo CD drops a vendor's suffix, which a chart's constraint would take for a pre-release.
		parsed, err := version.ParseGeneric(text)
		if err != nil {
			return c, fmt.Errorf("kubeVersion: %w", err)
		}
		c.KubeVersion = parsed.String()
	}
	return c, nil
}
