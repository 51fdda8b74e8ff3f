package main

import (
	"errors"
	"strings"

	"github.com/standdown/standdown/internal/cluster/core"
)

// The generated part of how-it-works.md stands between these lines.
const (
	wayBackStart = "<!-- `make generate` writes the table from the code. -->\n"
	wayBackEnd   = "\n<!-- End of the generated part. -->"
)

// wayBack puts the core's own table into the page.
func wayBack(present string) (string, error) {
	before, rest, started := strings.Cut(present, wayBackStart)
	_, after, ended := strings.Cut(rest, wayBackEnd)
	if !started || !ended {
		return "", errors.New("the comments around the table of the way back are missing")
	}
	var p page
	p.table("phase", "event", "next phase")
	for _, row := range core.WayBack {
		var from []string
		for _, phase := range row.From {
			from = append(from, string(phase))
		}
		p.row(strings.Join(from, ", "), row.When, strings.TrimSpace(string(row.To)+". "+row.Does))
	}
	var vetoes []string
	for _, veto := range core.Vetoes {
		vetoes = append(vetoes, veto.Because)
	}
	last := len(vetoes) - 1
	p.paragraph("A Deployment is not restored if %s; or %s.", strings.Join(vetoes[:last], "; "), vetoes[last])
	return before + wayBackStart + p.String() + wayBackEnd + after, nil
}
