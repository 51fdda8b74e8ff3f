package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

func newHoldCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hold NAME",
		Short: "Stop standdown from scaling a Deployment, and scale it yourself",
		Long: `Stop standdown from draining or restoring a Deployment, until you run unhold. The guard then lets a
sync raise its count, and stops Argo Rollouts from draining it. No apply removes the hold, not even
Flux's, but a sync with Replace=true does.

With --replicas it also scales the Deployment, and first says what would undo that.`,
		Example: `  standdown hold basket -n shop --replicas 10
  standdown hold basket --reason "load test"`,
		GroupID: groupCluster,
		Args:    cobra.ExactArgs(1),
	}
	kube, flags := addKubeFlags(cmd), cmd.Flags()
	cmd.ValidArgsFunction = completeDeployments(kube)
	replicas := flags.Int32("replicas", 0, "also scale the Deployment to this count")
	reason := flags.String("reason", "true", "the value of the annotation standdown/hold, which status -o json shows")
	dryRun := addDryRun(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, ofMove := pair.ParseMove(*reason); ofMove {
			return fmt.Errorf("--reason %q is how a move marks its own hold; choose other words", *reason)
		}
		if !flags.Changed("replicas") {
			return hold(cmd, kube, args[0], *reason, nil, *dryRun)
		}
		if *replicas < 1 {
			return errors.New("--replicas must be at least 1")
		}
		return hold(cmd, kube, args[0], *reason, replicas, *dryRun)
	}
	return cmd
}

func hold(cmd *cobra.Command, kube *kubeFlags, name, reason string, replicas *int32, dryRun bool) error {
	cluster, namespace, err := kube.connect()
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	key := client.ObjectKey{Namespace: namespace, Name: name}
	s, err := cluster.Observe(ctx, key)
	if err != nil {
		return err
	}
	for _, warning := range audit.HoldWarnings(s, cluster.ObserveArgoCD(ctx, s), replicas) {
		printWarning(cmd.ErrOrStderr(), warning)
	}
	if move, moving := s.Move(); moving {
		printWarning(cmd.ErrOrStderr(), fmt.Sprintf("this ends the %s of %d pods that held it", move.Direction, move.Replicas))
	}
	summary := fmt.Sprintf("held at %d", s.Replicas())
	if replicas != nil {
		summary = fmt.Sprintf("held, and scaled from %d to %d", s.Replicas(), *replicas)
	}
	if dryRun {
		printPair(cmd.OutOrStdout(), namespace, name, summary+dryRunSuffix)
		return nil
	}
	if err := cluster.Hold(ctx, s.Deployment, reason); err != nil {
		return err
	}
	if replicas != nil {
		if err := cluster.ScaleHeld(ctx, key, *replicas); err != nil {
			return fmt.Errorf("the hold is set, but the count is not: %w", err)
		}
	}
	printPair(cmd.OutOrStdout(), namespace, name, summary+"; "+pasteLike(cmd).Standdown(namespace, "unhold", name)+" ends the hold")
	return nil
}

func newUnholdCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unhold NAME",
		Short:   "Remove a Deployment's hold, so that it can be drained again",
		Long:    `Remove a Deployment's hold, whether hold, a move, kubectl or Argo CD's UI set it. It scales nothing itself.`,
		Example: "  standdown unhold basket -n shop",
		GroupID: groupCluster,
		Args:    cobra.ExactArgs(1),
	}
	kube, dryRun := addKubeFlags(cmd), addDryRun(cmd)
	cmd.ValidArgsFunction = completeDeployments(kube)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return unhold(cmd, kube, args[0], *dryRun) }
	return cmd
}

func unhold(cmd *cobra.Command, kube *kubeFlags, name string, dryRun bool) error {
	cluster, namespace, err := kube.connect()
	if err != nil {
		return err
	}
	key := client.ObjectKey{Namespace: namespace, Name: name}
	d, err := cluster.Deployment(cmd.Context(), key)
	if err != nil {
		return err
	}
	value, held := d.Annotations[pair.AnnotationHold]
	if !held {
		printPair(cmd.OutOrStdout(), namespace, name, "it has no hold")
		return nil
	}
	for _, owner := range ownership.OwnersOf(d, "metadata", "annotations", pair.AnnotationHold) {
		if ownership.FromManifest(d, owner) {
			printWarning(cmd.ErrOrStderr(), owner.Manager+" applied the hold, and will again; take "+pair.AnnotationHold+" out of the manifest too")
		}
	}
	summary := fmt.Sprintf("removed the hold %q", value)
	if dryRun {
		printPair(cmd.OutOrStdout(), namespace, name, summary+dryRunSuffix)
		return nil
	}
	if err := cluster.Unhold(cmd.Context(), key); err != nil {
		return err
	}
	printPair(cmd.OutOrStdout(), namespace, name, summary)
	return nil
}
