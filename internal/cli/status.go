package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/live"
)

type statusCommand struct {
	*cobra.Command
	kube                                *kubeFlags
	output                              *oneOf
	selector                            string
	allNamespaces, watch, failOnSurplus bool
}

func newStatusCommand() *cobra.Command {
	c := &statusCommand{Command: &cobra.Command{
		Use:   "status",
		Short: "Show each pair, its surplus, what protects it and the next step",
		Long: `Show each pair: available and wanted pods on both sides, the surplus, who owns the Deployment's
spec.replicas, the state, the Application, Flux object or Helm release that manages it, what protects
it, and the next step. Notes below the table say what is missing.

It changes nothing, and needs nothing installed. What you may not read is shown as unknown.
It exits with 2 if it could not list Deployments or Rollouts.`,
		Example: `  standdown status -A
  standdown status -n shop -o wide --watch
  standdown status -A -o json --fail-on-surplus`,
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}}
	c.kube, c.output = addKubeFlags(c.Command), addOneOf(c.Command, "output", "o", "the format", "table", "wide", "json")
	c.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "in every namespace")
	c.Flags().StringVarP(&c.selector, "selector", "l", "", "only the Deployments that match this label selector")
	c.Flags().BoolVarP(&c.watch, "watch", "w", false, "go on, and print the pairs that change")
	c.Flags().BoolVar(&c.failOnSurplus, "fail-on-surplus", false, "exit 1 if a pair that has not opted out has a surplus")
	c.MarkFlagsMutuallyExclusive("watch", "fail-on-surplus")
	c.RunE = func(cmd *cobra.Command, _ []string) error {
		a, err := c.run(cmd.Context())
		switch {
		case err != nil:
			return exitError{code: exitCouldNotRun, cause: err}
		case c.failOnSurplus && a.Unwanted():
			return errors.New("there is a surplus")
		default:
			return nil
		}
	}
	return c.Command
}

func (c *statusCommand) run(ctx context.Context) (audit.Audit, error) {
	reader, err := c.newReader()
	if err != nil {
		return audit.Audit{}, err
	}
	var took time.Duration
	read := func() (audit.Audit, error) {
		start := time.Now()
		err := reader.read(ctx)
		if took = time.Since(start); err != nil {
			return audit.Audit{}, err
		}
		return audit.New(reader.Facts, start), nil
	}
	shown, err := read()
	if err != nil {
		return shown, err
	}
	out := newStatusPrinter(c)
	if err := out.first(shown, reader); err != nil || !c.watch {
		return shown, err
	}
	// A large fleet is listed less often, so that watching keeps the API server busy a tenth of the time at most.
	for live.Sleep(ctx, max(time.Second, 9*took)) {
		next, err := read()
		switch {
		case ctx.Err() != nil:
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

// statusPrinter prints an audit, and then what changes in it.
type statusPrinter struct {
	*statusCommand
	layout audit.Layout
	// table remembers its widths, so later rows line up with the first.
	table interface {
		Write([]byte) (int, error)
		Flush() error
	}
}

func newStatusPrinter(c *statusCommand) statusPrinter {
	return statusPrinter{c, audit.Layout{Namespaces: c.allNamespaces, Wide: c.output.value == "wide"}, printers.GetNewTabWriter(c.OutOrStdout())}
}

func (p statusPrinter) first(a audit.Audit, reader *statusReader) error {
	p.warn(a)
	if p.output.value == "json" {
		return p.json(a)
	}
	if len(a.Pairs) == 0 {
		where := "any namespace"
		if reader.Namespace != "" {
			where = "namespace " + reader.Namespace
		}
		p.PrintErrln(strings.TrimSpace("No pairs found in " + where + ". " + plainLine(reader.guardNote())))
		if !p.watch {
			return nil
		}
	}
	p.row(p.layout.Header())
	if err := p.rows(a.Pairs); err != nil {
		return err
	}
	if p.watch {
		p.newNotes(audit.Audit{}, a)
		return nil
	}
	footer := a.Footer()
	for i := range footer {
		footer[i] = plainLine(footer[i])
	}
	_, err := fmt.Fprintf(p.OutOrStdout(), "\n%s\n", strings.Join(footer, "\n"))
	return err
}

func (p statusPrinter) changes(before, after audit.Audit) error {
	if after.Unread != before.Unread {
		p.warn(after)
	}
	if p.output.value == "json" {
		return p.json(after)
	}
	defer p.newNotes(before, after)
	return p.rows(audit.Changes(before, after))
}

// newNotes go to stderr, since a table that is being watched has no end to put them at.
func (p statusPrinter) newNotes(before, after audit.Audit) {
	for _, note := range sets.List(sets.New(after.Notes...).Delete(before.Notes...)) {
		p.PrintErrln(plainLine(note))
	}
}

func (p statusPrinter) warn(a audit.Audit) {
	if a.Unread != "" {
		p.PrintErrln("standdown: warning: autoscalers are unknown:", plainLine(a.Unread))
	}
}

func (p statusPrinter) json(a audit.Audit) error {
	encoder := json.NewEncoder(p.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(a)
}

func (p statusPrinter) rows(pairs []audit.Pair) error {
	now := time.Now()
	for _, pair := range pairs {
		p.row(p.layout.Row(pair, now))
	}
	return p.table.Flush()
}

func (p statusPrinter) row(cells []string) {
	for i := range cells {
		cells[i] = plainLine(cells[i])
	}
	_, _ = fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}
