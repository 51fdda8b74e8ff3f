package finding

import (
	"fmt"
	"regexp"
	"slices"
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

// commandToCI matches what GitHub Actions obeys at the start of a line, and what it and Azure Pipelines obey anywhere in one.
var commandToCI = regexp.MustCompile(`^[\s\pZ]*::|##\w*\[`)

// printable quotes text from a repository that could start a line of its own, steer a terminal, or pass for a command to CI.
func printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) && !commandToCI.MatchString(text) {
		return text
	}
	return strings.ReplaceAll(strconv.Quote(text), "#", `\x23`)
}

// Coverage tells a person what was not read and why, and ends with the counts.
func (r Report) Coverage() []byte {
	var lines, names []string
	for _, status := range []Status{PartlyRendered, NotCovered, Failed} {
		for _, a := range r.Applications {
			if a.Status == status {
				// Helm and Kustomize explain themselves on several lines.
				reason := strings.Join(strings.Fields(a.Reason), " ")
				lines = append(lines, fmt.Sprintf("%s: %s: %s\n", strings.ReplaceAll(string(status), "-", " "), printable(a.String()), printable(reason)))
			}
		}
	}
	// Several overlays may each make an Application of one file, and several clusters each have one pair.
	out := []byte(strings.Join(slices.Compact(lines), ""))
	for _, p := range r.Pairs {
		names = append(names, strings.TrimPrefix(p.Namespace+"/"+p.Deployment, "/"))
	}
	slices.Sort(names)
	out = fmt.Appendf(out, "applications: %d rendered, %d not covered, %d failed\n", r.Count(Rendered), r.Count(PartlyRendered, NotCovered), r.Count(Failed))
	out = fmt.Appendf(out, "pairs: %d", len(names))
	if len(names) > 0 {
		out = fmt.Appendf(out, " (%s)", printable(Some(slices.Compact(names), 10)))
	}
	warnings := Warnings(r.Findings)
	return fmt.Appendf(out, "\nwarnings: %d, notes: %d\n", warnings, len(r.Findings)-warnings)
}

// Some lists the first names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
