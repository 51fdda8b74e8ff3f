package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/live"
)

type statusCommand struct {
	*cobra.Command
	kube                                                          *kubeFlags
	output                                                        *oneOf
	selector                                                      string
	contexts                                                      []string
	allNamespaces, allContexts, watch, failOnSurplus, ignoreScope bool
}

func newStatusCommand() *cobra.Command {
	c := &statusCommand{Command: &cobra.Command{
		Use:   "status",
		Short: "Show each pair, its surplus, what protects it and the next step",
		Long: `Show each pair: available and wanted pods on both sides, the surplus, who owns the Deployment's
spec.replicas, the state, the Application, Flux object or Helm release that manages it, what protects
it, and the next step. Notes below the table say what is missing. For a pair in the mode observe or
protect, it also says what enforce would drain, hold back or keep.

It changes nothing, and needs nothing installed. What you may not read is shown as unknown.

It exits with 2 if it could not list Deployments or Rollouts. With several contexts it still shows
the others, and a row with the state Unreachable for each that it could not read.`,
		Example: `  standdown status -A
  standdown status -n shop -o wide --watch
  standdown status -A --contexts eu,us
  standdown status -A -o json --fail-on-surplus`,
		GroupID: groupGuard,
		Args:    cobra.NoArgs,
	}}
	c.kube = addKubeFlags(c.Command)
	c.output = addOneOf(c.Command, "output", "o", "the format", "table", "wide", "json")
	c.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "in every namespace")
	c.Flags().StringVarP(&c.selector, "selector", "l", "", "only the Deployments that match this label selector")
	c.Flags().BoolVarP(&c.watch, "watch", "w", false, "run until interrupted, and print the pairs that change")
	c.Flags().BoolVar(&c.failOnSurplus, "fail-on-surplus", false, "exit with 1 if a pair that has not opted out has a surplus")
	c.Flags().StringSliceVar(&c.contexts, "contexts", nil, "in each of these contexts of the kubeconfig, as one table")
	c.Flags().BoolVar(&c.allContexts, "all-contexts", false, "in every context of the kubeconfig")
	c.Flags().BoolVar(&c.ignoreScope, "ignore-scope", false, "show the state of a pair that is out of scope as if nothing were installed")
	c.MarkFlagsMutuallyExclusive("watch", "fail-on-surplus")
	c.MarkFlagsMutuallyExclusive("context", "contexts", "all-contexts")
	c.RunE = func(cmd *cobra.Command, _ []string) error {
		a, err := c.run(cmd.Context())
		switch {
		case err != nil:
			return exitError{code: exitCouldNotRun, cause: err}
		case len(a.Unreachable) > 0 && !c.watch:
			return exitError{code: exitCouldNotRun, cause: fmt.Errorf("could not read %d of the contexts", len(a.Unreachable))}
		case c.failOnSurplus && a.HasUnwantedSurplus():
			return errors.New("there is a surplus")
		default:
			return nil
		}
	}
	return c.Command
}

func (c *statusCommand) run(ctx context.Context) (audit.Audit, error) {
	source, err := c.newSource()
	if err != nil {
		return audit.Audit{}, err
	}
	var took time.Duration
	read := func() (audit.Audit, error) {
		start := time.Now()
		a, err := source.read(ctx)
		took = time.Since(start)
		return a, err
	}
	shown, err := read()
	if err != nil {
		return shown, err
	}
	out := newStatusPrinter(c, shown)
	if err := out.first(shown, source); err != nil || !c.watch {
		return shown, err
	}
	// A large fleet is listed less often, so that watching keeps the API server busy a tenth of the time at most.
	for live.Sleep(ctx, max(time.Second, 9*took)) {
		next, err := read()
		switch {
		case ctx.Err() != nil:
			// An interrupt is how a watch ends, and no error.
		case err != nil:
			c.PrintErrln("standdown:", plainLine(err.Error()))
		case !reflect.DeepEqual(next, shown):
			if err := out.changes(shown, next); err != nil {
				return next, err
			}
			shown = next
		}
	}
	return shown, nil
}
