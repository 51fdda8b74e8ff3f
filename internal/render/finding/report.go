package finding

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Text returns the findings for a person, each starting with FILE:LINE as editors expect.
func Text(findings []Finding, colour bool) []byte {
	paint := func(code, text string) string {
		if !colour {
			return text
		}
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	codes := map[Severity]string{Warning: "1;33", Note: "1;36"}
	var out []byte
	for _, f := range findings {
		out = fmt.Appendf(out, "%s: %s: %s: %s [%s]\n  %s %s\n",
			paint("1", fmt.Sprintf("%s:%d", printable(f.File), f.Line)), paint(codes[f.Severity], string(f.Severity)),
			printable(f.Object.String()), printable(f.Message), f.Name, paint("32", "remedy:"), printable(f.Remedy))
	}
	return out
}

// printable keeps text from a manifest from starting a line of its own, or steering a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// JSON returns the report for a program. A list with nothing in it is empty, and never null.
func (r Report) JSON() ([]byte, error) {
	return indented(Report{append([]Finding{}, r.Findings...), append([]Application{}, r.Applications...), append([]Pair{}, r.Pairs...)})
}

func indented(report any) ([]byte, error) {
	out, err := json.MarshalIndent(report, "", "  ")
	return append(out, '\n'), err
}
