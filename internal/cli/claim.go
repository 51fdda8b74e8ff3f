package cli

import (
	"context"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

func newClaimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "claim (NAME... | --all)",
		Short: "Make a Deployment's count survive a manifest that leaves it out",
		Long: `Make a Deployment's live count survive a manifest that leaves it out, as the PreSync hook does.
Run it before you apply stripped manifests without hooks. It never changes the count.`,
		Example: `  standdown claim basket -n shop
  standdown claim --all -A --dry-run`,
		GroupID: groupCluster,
	}
	t := addTargetFlags(cmd)
	mode := addOneOf(cmd, "mode", "", "the option mode that the manifests are rendered with; mark also labels the live Deployment", pair.ModeStrip, pair.ModeMark)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		cluster, groups, err := t.resolve(cmd, names)
		if err != nil {
			return err
		}
		var failure error
		for _, group := range groups {
			for _, name := range group.names {
				key := client.ObjectKey{Namespace: group.namespace, Name: name}
				summary, err := claimOne(cmd.Context(), cluster, key, mode.value == pair.ModeMark, *t.dryRun)
				if err != nil {
					cmd.PrintErrln("standdown:", plainLine(err.Error()))
					failure = exitError{code: 1}
					continue
				}
				printPair(cmd.OutOrStdout(), group.namespace, name, summary)
			}
		}
		return failure
	}
	return cmd
}

func claimOne(ctx context.Context, cluster *live.Cluster, key client.ObjectKey, mark, dryRun bool) (string, error) {
	if !dryRun {
		claimed, err := cluster.Claim(ctx, key, mark)
		if err != nil {
			return "", err
		}
		return claimed.Summary(), nil
	}
	d, err := cluster.Deployment(ctx, key)
	if err != nil {
		return "", err
	}
	return live.Claimed{Deployment: d, Steps: core.PlanClaim(d, mark)}.Summary() + dryRunSuffix, nil
}
