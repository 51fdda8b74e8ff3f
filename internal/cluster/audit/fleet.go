package audit

import (
	"cmp"
	"slices"

	"github.com/standdown/standdown/internal/cluster/core"
)

// unreachable is the state in the row of a context that could not be read.
const unreachable core.Reason = "Unreachable"

// Unreachable is a context that could not be read.
type Unreachable struct {
	Context string `json:"context"`
	Error   string `json:"error"`
}

// Add adds the audit of one context to that of several.
func (a *Audit) Add(context string, one Audit) {
	for _, p := range one.Pairs {
		p.Context = context
		a.addPair(p)
	}
	for _, note := range one.Notes {
		a.Notes = append(a.Notes, context+": "+note)
	}
	if one.Unread != "" {
		a.Unread = cmp.Or(a.Unread, context+": "+one.Unread)
	}
}

// Rows are the pairs, and then a row for each context that could not be read.
func (a Audit) Rows() []Pair {
	rows := slices.Clone(a.Pairs)
	for _, u := range a.Unreachable {
		rows = append(rows, Pair{Context: u.Context, State: unreachable, Next: u.Error})
	}
	return rows
}

func (a Audit) reached(context string) bool {
	return !slices.ContainsFunc(a.Unreachable, func(u Unreachable) bool { return u.Context == context })
}
