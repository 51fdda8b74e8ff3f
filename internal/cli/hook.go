package cli

import (
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/standdown/standdown/hooks"
	"github.com/standdown/standdown/internal/render/hookspec"
)

func newHookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hook",
		Short:   "What the PreSync and PostSync Jobs run",
		Example: "  standdown hook presync -- basket",
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newPreSyncCommand(), newPostSyncCommand())
	return cmd
}

func newPreSyncCommand() *cobra.Command {
	var o hooks.Options
	cmd := &cobra.Command{
		Use:   "presync NAME...",
		Short: "Claim each Deployment's count before an apply, and drain it if it is ready",
		Long: `Claim each Deployment's count, so that an apply without spec.replicas does not reset it to 1.
Then drain each one that is ready for it. It fails only if the apply could shrink a serving Deployment.`,
		Example: "  standdown hook presync --mark=ledger -- basket ledger",
		Args:    cobra.MinimumNArgs(1),
	}
	kube := addKubeFlags(cmd)
	cmd.Flags().StringArrayVar(&o.Marked, "mark", nil, "a Deployment among NAME that is in mark mode; repeat for each")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if err := hookspec.VerifyNotRenamed(os.Getenv); err != nil {
			return err
		}
		config, namespace, err := kube.config()
		if err != nil {
			return err
		}
		o.Namespace, o.Deployments = namespace, names
		o.Job = os.Getenv(hookspec.EnvJob)
		results, err := hooks.PreSync(cmd.Context(), config, o)
		if err != nil {
			return err
		}
		printResults(cmd.OutOrStdout(), namespace, results)
		if slices.ContainsFunc(results, func(r hooks.Result) bool { return r.Unsafe }) {
			return errors.New("stopping the sync before it changes anything")
		}
		return nil
	}
	return cmd
}

func newPostSyncCommand() *cobra.Command {
	var o hooks.Options
	cmd := &cobra.Command{
		Use:   "postsync NAME...",
		Short: "Drain each Deployment after a sync, waiting for it until a deadline",
		Long: `Drain each Deployment as soon as its Rollouts are ready for that. At the deadline it says why a
Deployment still runs, and exits with 0 all the same, so that the sync ends. The Deployment's
conditions and events keep the reason.`,
		Example: "  standdown hook postsync --timeout=2m -- basket ledger",
		Args:    cobra.MinimumNArgs(1),
	}
	kube := addKubeFlags(cmd)
	cmd.Flags().DurationVar(&o.Timeout, "timeout", 2*time.Minute, "how long to wait; for a pair that is blocked already, this counts from when the block began")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		config, namespace, err := kube.config()
		if err != nil {
			// Not even this fails a sync.
			cmd.PrintErrln("standdown: nothing was checked:", err)
			return nil
		}
		o.Namespace, o.Deployments = namespace, names
		printResults(cmd.OutOrStdout(), namespace, hooks.PostSync(cmd.Context(), config, o))
		return nil
	}
	return cmd
}

func printResults(w io.Writer, namespace string, results []hooks.Result) {
	for _, r := range results {
		printPair(w, namespace, r.Deployment, r.Summary)
	}
}
