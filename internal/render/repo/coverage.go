package repo

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/source"
)

// coverage says why a unit was not read whole.
type coverage struct {
	// gaps say what was not covered, and failures what is wrong.
	gaps, failures []string
}

// record takes an error as a gap or as a failure, by its type. It ignores nil.
func (c *coverage) record(err error) {
	if err == nil {
		return
	}
	reason := withoutCredentials(err.Error())
	list := &c.failures
	switch {
	case errors.As(err, new(*source.RemoteError)):
		reason += "; pass --fetch"
		list = &c.gaps
	case errors.As(err, new(finding.Gap)), errors.As(err, new(*source.UnsupportedError)):
		list = &c.gaps
	}
	if !slices.Contains(*list, reason) {
		*list = append(*list, reason)
	}
}

func (c *coverage) isWhole() bool { return len(c.gaps)+len(c.failures) == 0 }

func (c *coverage) reason() string { return strings.Join(slices.Concat(c.failures, c.gaps), "; ") }

// status is told whether anything of the unit was read.
func (c *coverage) status(readSome bool) finding.Status {
	switch {
	case len(c.failures) > 0:
		return finding.Failed
	case len(c.gaps) > 0 && readSome:
		return finding.PartlyRendered
	case len(c.gaps) > 0:
		return finding.NotCovered
	default:
		return finding.Rendered
	}
}

// withoutCredentials keeps a token in a URL out of a report.
func withoutCredentials(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`(https?://)[^/@\s]+@`).ReplaceAllString(text, "$1")
}
