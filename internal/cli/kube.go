package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name it, as they do for kubectl.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/standdown/standdown/internal/cluster/live"
)

// kubectlFlag marks the flags that every cluster command shares with kubectl.
const kubectlFlag = "kubectl"

// SharedWithKubectl reports whether a flag is one of kubectl's usual ones.
func SharedWithKubectl(f *pflag.Flag) bool {
	_, shared := f.Annotations[kubectlFlag]
	return shared
}

// kubeFlags are kubectl's usual flags, as client-go binds them. cli-runtime's ConfigFlags has no
// --proxy-url, and where no cluster is configured it tries localhost:8080 instead of saying so.
type kubeFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func addKubeFlags(cmd *cobra.Command) *kubeFlags {
	k := &kubeFlags{}
	flags := pflag.NewFlagSet(kubectlFlag, pflag.ContinueOnError)
	flags.StringVar(&k.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&k.overrides, flags, names)
	flags.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{kubectlFlag: nil} })
	cmd.Flags().AddFlagSet(flags)
	listLastInHelp(cmd, flags)
	return k
}

// listLastInHelp gives kubectl's flags a section of their own, since they outnumber a command's.
func listLastInHelp(cmd *cobra.Command, kubectls *pflag.FlagSet) {
	printUsage := cmd.UsageFunc()
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		kubectls.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
		err := printUsage(cmd)
		kubectls.VisitAll(func(f *pflag.Flag) { f.Hidden = false })
		cmd.Print("\nFlags that choose the cluster, as in kubectl:\n", kubectls.FlagUsages())
		return err
	})
}

// namespaceFlag is the value of --namespace. Without the flag it is "", and not the context's namespace.
func (k *kubeFlags) namespaceFlag() string { return k.overrides.Context.Namespace }

func (k *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &k.overrides)
}

// config returns how to reach the cluster, and the namespace that the flags, the context or the pod name.
func (k *kubeFlags) config() (*rest.Config, string, error) {
	loader := k.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	// The API server names a field manager after the user agent, and audit logs show it.
	config.UserAgent = "standdown/" + version()
	return config, namespace, nil
}

// ownNamespace returns the pod's namespace or the context's, whatever --namespace says.
func (k *kubeFlags) ownNamespace() (string, error) {
	without := *k
	without.overrides.Context.Namespace = ""
	_, namespace, err := without.config()
	return namespace, err
}

func (k *kubeFlags) connect() (*live.Cluster, string, error) {
	config, namespace, err := k.config()
	if err != nil {
		return nil, "", err
	}
	cluster, err := live.Connect(config)
	return cluster, namespace, err
}
