package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

// targetFlags choose the Deployments that claim and drain work on.
type targetFlags struct {
	kube               *kubeFlags
	all, allNamespaces bool
	dryRun             *bool
}

// targets are Deployments of one namespace.
type targets struct {
	namespace string
	names     []string
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	t := &targetFlags{kube: addKubeFlags(cmd), dryRun: addDryRun(cmd)}
	cmd.Flags().BoolVar(&t.all, "all", false, "every managed Deployment in the namespace")
	cmd.Flags().BoolVarP(&t.allNamespaces, "all-namespaces", "A", false, "with --all, in every namespace")
	cmd.ValidArgsFunction = completeDeployments(t.kube)
	cmd.Args = func(_ *cobra.Command, names []string) error {
		switch {
		case t.all == (len(names) > 0):
			return errors.New("give the names of Deployments, or --all, but not both")
		case t.allNamespaces && !t.all:
			return errors.New("--all-namespaces needs --all")
		default:
			return nil
		}
	}
	return t
}

func (t *targetFlags) resolve(cmd *cobra.Command, names []string) (*live.Cluster, []targets, error) {
	cluster, namespace, err := t.kube.connect()
	if err != nil || !t.all {
		return cluster, []targets{{namespace, names}}, err
	}
	if t.allNamespaces {
		namespace = ""
	}
	snapshots, err := cluster.ObserveAll(cmd.Context(), namespace, labels.Everything())
	if err != nil {
		return nil, nil, err
	}
	var groups []targets
	for _, s := range snapshots {
		d := s.Deployment
		managed := len(s.Rollouts) > 0 && s.Drainer().Managed()
		if !managed && d.Labels[pair.LabelManaged] != "true" {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1].namespace != d.Namespace {
			groups = append(groups, targets{namespace: d.Namespace})
		}
		last := &groups[len(groups)-1]
		last.names = append(last.names, d.Name)
	}
	if len(groups) == 0 {
		cmd.PrintErrln("No managed Deployments found.")
	}
	return cluster, groups, nil
}

// completeDeployments offers the Deployments that are in a pair, or that have standdown's records.
func completeDeployments(kube *kubeFlags) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		cluster, namespace, err := kube.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		snapshots, err := cluster.ObserveAll(cmd.Context(), namespace, labels.Everything())
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		names := make([]string, len(snapshots))
		for i, s := range snapshots {
			names[i] = s.Deployment.Name
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
