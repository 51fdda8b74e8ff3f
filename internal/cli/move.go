package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/move"
	"github.com/standdown/standdown/internal/pair"
)

func newHandoverCommand() *cobra.Command {
	return newMoveCommand(&cobra.Command{
		Use:   "handover NAME",
		Short: "Move a Deployment's pods to its Rollout in bounded steps",
		Long: `Move a Deployment's pods to its Rollout in bounded steps, for a cluster with no room for twice the pods.
Create the Rollout first, with scaleDown: never and no replicas, so that no sync sets its count back.

Before it changes anything, it refuses a Deployment that has a person's hold, and a move that self-heal
or an autoscaler would undo. If it is interrupted, the same command resumes.`,
		Example: `  standdown handover basket --max-surge 2
  standdown handover basket --partition 3 --dry-run`,
	}, &move.Options{Direction: pair.Handover})
}

func newHandbackCommand() *cobra.Command {
	o := &move.Options{Direction: pair.Handback}
	cmd := newMoveCommand(&cobra.Command{
		Use:   "handback NAME",
		Short: "Move the Rollouts' pods back to the Deployment in bounded steps",
		Long: `Move the Rollouts' pods back to the Deployment in bounded steps. If the Rollouts are gone, restore the
Deployment to git's count, or to what last served. It leaves a hold, so that nothing drains it again.

Before it changes anything, it refuses a move that self-heal or an autoscaler would undo, or that would
leave a Service without pods. If it is interrupted, the same command resumes.`,
		Example: `  standdown handback basket --release-services
  standdown handback orphan --replicas 5`,
	}, o)
	cmd.Flags().BoolVar(&o.ReleaseServices, "release-services", false, "replace a strategy that names Services with a plain canary, and print the old one")
	return cmd
}

func newMoveCommand(cmd *cobra.Command, o *move.Options) *cobra.Command {
	kube, flags := addKubeFlags(cmd), cmd.Flags()
	cmd.GroupID = groupCluster
	cmd.Args = cobra.ExactArgs(1)
	cmd.ValidArgsFunction = completeDeployments(kube)
	flags.Int32Var(&o.Replicas, "replicas", 0, "pods wanted in all (default: those of a move under way, or of the side that they leave)")
	partition := flags.String("partition", "100%", "stop when this many pods, or this percentage, have moved")
	surge := flags.String("max-surge", "25%", "pods, or a percentage, that may exist above the total")
	unavailable := flags.String("max-unavailable", "0", "pods, or a percentage, that may be unavailable; 1 if --max-surge is 0 too")
	timeout := flags.Duration("timeout", 15*time.Minute, "give up after this long, with both sides left as they are; 0 waits without end")
	flags.BoolVar(&o.DryRun, "dry-run", false, "print the steps, and write nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("replicas") && o.Replicas < 1 {
			return errors.New("--replicas must be at least 1")
		}
		o.Partition = intstr.Parse(*partition)
		o.MaxSurge = intstr.Parse(*surge)
		o.MaxUnavailable = intstr.Parse(*unavailable)
		cluster, namespace, err := kube.connect()
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, *timeout, fmt.Errorf("timed out after %s", *timeout))
			defer cancel()
		}
		o.Commands = pasteLike(cmd)
		display := newMoveDisplay(cmd.OutOrStdout(), cmd.ErrOrStderr())
		defer display.erase()
		err = move.Run(ctx, cluster, client.ObjectKey{Namespace: namespace, Name: args[0]}, *o, display)
		if err != nil || !o.DryRun {
			return err
		}
		// A dry run's output is its only result, so it fails if that could not be printed.
		return display.err
	}
	return cmd
}
