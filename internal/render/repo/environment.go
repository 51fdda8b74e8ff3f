package repo

import (
	"cmp"
	"os"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/option"
)

// buildEnvironment has Argo CD's variables, and takes those of the cluster and the sidecar from the user's.
func (r *run) buildEnvironment(u *unit, s argocd.Source, plugin *option.Plugin, name string, from *checkout) func(string) string {
	return func(variable string) string {
		own, isOwn := strings.CutPrefix(variable, "ARGOCD_APP_")
		switch {
		case variable == "KUBE_API_VERSIONS" && r.adopting:
			// The plugin assumes none, and both forms have to be given the same.
			return cmp.Or(os.Getenv(variable), "argoproj.io/v1alpha1,argoproj.io/v1alpha1/Rollout")
		case strings.HasPrefix(variable, option.PluginEnvPrefix):
			return pluginVariable(plugin, variable)
		case !isOwn:
			return os.Getenv(variable)
		case strings.HasPrefix(own, "REVISION"):
			revision := cmp.Or(from.revision(), s.TargetRevision)
			length := map[string]int{"REVISION": len(revision), "REVISION_SHORT": 7, "REVISION_SHORT_8": 8}[own]
			return revision[:min(length, len(revision))]
		default:
			return map[string]string{
				"NAME": name, "NAMESPACE": u.namespace, "PROJECT_NAME": u.app.Spec.Project,
				"SOURCE_REPO_URL": s.RepoURL, "SOURCE_PATH": s.Path, "SOURCE_TARGET_REVISION": s.TargetRevision,
			}[own]
		}
	}
}

func pluginVariable(plugin *option.Plugin, variable string) (value string) {
	if plugin != nil {
		for _, entry := range plugin.Env {
			if option.PluginEnvPrefix+entry.Name == variable {
				value = entry.Value
			}
		}
	}
	return value
}
