package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
)

const drainWhenServing = "serving"

func addDrainWhen(cmd *cobra.Command) *oneOf {
	return addOneOf(cmd, "drain-when", "",
		"serving also drains beside a paused or aborted release whose Rollout has all its pods available", "healthy", drainWhenServing)
}

func addStepInterval(cmd *cobra.Command, interval *time.Duration) {
	cmd.Flags().DurationVar(interval, "step-interval", core.DefaultStepInterval, "the least time between two steps toward a smaller Rollout that an autoscaler grows")
}

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain (NAME... | --all)",
		Short: "Scale a Deployment to zero if its Rollouts are serving",
		Long: `Scale each Deployment to zero if its Rollouts are serving, or say why not. Beside a smaller Rollout
that an autoscaler grows, it makes one step and says when the next is due.
It goes on when another writer contests the count. Exits 1 if a pair is blocked or cannot be read.`,
		Example: `  standdown drain basket -n shop
  standdown drain --all -A --dry-run`,
		GroupID: groupCluster,
	}
	t := addTargetFlags(cmd)
	when := addDrainWhen(cmd)
	var interval time.Duration
	addStepInterval(cmd, &interval)
	force := cmd.Flags().Bool("force", false, "drain although the Rollouts want fewer pods than the Deployment has available")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		cluster, groups, err := t.resolve(cmd, names)
		if err != nil {
			return err
		}
		pass := live.Pass{
			Policy: core.Policy{WhenServing: when.value == drainWhenServing, IgnoreContest: true, IgnoreSize: *force, StepInterval: interval},
			DryRun: t.dryRun,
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
