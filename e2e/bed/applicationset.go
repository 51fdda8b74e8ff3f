package bed

import "github.com/standdown/standdown/e2e/tools"

// StartApplicationSets starts Argo CD's ApplicationSet controller, which few tests need.
func (b *Bed) StartApplicationSets() (*Process, error) {
	return b.spawnTool(tools.ArgoCD, "argocd-applicationset-controller",
		[]string{"ARGOCD_BINARY_NAME=argocd-applicationset-controller", "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false"},
		"--namespace="+ArgoNamespace, "--argocd-repo-server="+b.repoServer, "--loglevel=warn",
		"--metrics-addr=0", "--probe-addr=0", "--webhook-addr="+Loopback(FreePort()))
}
