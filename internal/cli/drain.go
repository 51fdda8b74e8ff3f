package cli

import (
	"github.com/spf13/cobra"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
)

const (
	drainWhenServing  = "serving"
	stepIntervalUsage = "the least time between two steps of a drain toward a smaller Rollout that an autoscaler grows"
)

func addDrainWhen(cmd *cobra.Command) *oneOf {
	return addOneOf(cmd, "drain-when", "",
		"healthy waits for Healthy Rollouts; serving also drains during a later release, such as a paused canary, if they have all their pods", "healthy", drainWhenServing)
}

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain (NAME... | --all)",
		Short: "Scale a Deployment to zero if its Rollouts are serving",
		Long: `Scale each Deployment to zero if its Rollouts are serving, or say why not. Beside a smaller Rollout
that an autoscaler grows, it makes one step and says when the next is due.

A hold stops it. Unlike the controller, it also drains in any mode and during a pause, after a
person's kubectl scale, and where KEDA or another writer will undo the drain.

It exits with 1 if a pair is blocked or cannot be read, and with 0 if a pair only has to wait.`,
		Example: `  standdown drain basket -n shop
  standdown drain --all -A --dry-run`,
		GroupID: groupCluster,
	}
	t := addTargetFlags(cmd)
	when := addDrainWhen(cmd)
	interval := cmd.Flags().Duration("step-interval", core.DefaultStepInterval, stepIntervalUsage)
	force := cmd.Flags().Bool("force", false, "drain although the Rollouts want fewer pods than the Deployment has available")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		cluster, groups, err := t.resolve(cmd, names)
		if err != nil {
			return err
		}
		pass := live.Pass{
			Policy: core.Policy{WhenServing: when.value == drainWhenServing, IgnoreContest: true, IgnoreSize: *force, StepInterval: *interval},
			DryRun: *t.dryRun,
		}
		var failure error
		for _, group := range groups {
			for i, outcome := range cluster.Once(cmd.Context(), group.namespace, group.names, pass) {
				printPair(cmd.OutOrStdout(), group.namespace, group.names[i], outcome.Summary())
				if outcome.Err != nil || outcome.Reason.Blocks() || outcome.Reason == core.Unreadable {
					failure = exitError{code: 1}
				}
			}
		}
		return failure
	}
	return cmd
}
