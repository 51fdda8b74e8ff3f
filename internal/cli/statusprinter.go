package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/standdown/standdown/internal/cluster/audit"
)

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

func newStatusPrinter(c *statusCommand, first audit.Audit) statusPrinter {
	layout := audit.Layout{Contexts: c.severalContexts(), Wide: c.output.value == "wide", Modes: first.HasOtherModes()}
	// Each context may name another namespace.
	layout.Namespaces = c.allNamespaces || layout.Contexts
	return statusPrinter{c, layout, printers.GetNewTabWriter(c.OutOrStdout())}
}

func (p statusPrinter) first(a audit.Audit, source statusSource) error {
	p.warnOfUnread(a)
	if p.output.value == "json" {
		return p.json(a)
	}
	rows := a.Rows()
	if len(rows) == 0 {
		p.PrintErrln(strings.TrimSpace(plainLine(source.noPairs())))
		if !p.watch {
			return nil
		}
	}
	p.row(p.layout.Header())
	if err := p.rows(rows); err != nil {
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
		p.warnOfUnread(after)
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

func (p statusPrinter) warnOfUnread(a audit.Audit) {
	if a.Unread != "" {
		printWarning(p.ErrOrStderr(), "autoscalers are unknown: "+a.Unread)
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
