package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

// dryRunSuffix ends a line about a write that was not made.
const dryRunSuffix = " (dry run)"

func addDryRun(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "say what would be done, and write nothing")
}

// printPair prints one line about a pair.
func printPair(w io.Writer, namespace, name, text string) {
	_, _ = fmt.Fprintf(w, "%s/%s: %s\n", namespace, name, plainLine(text))
}

func printWarning(w io.Writer, text string) {
	_, _ = fmt.Fprintln(w, "standdown: warning:", plainLine(text))
}

// commandToCI starts what GitHub Actions and Azure Pipelines obey anywhere in a line.
var commandToCI = regexp.MustCompile(`##(\w*\[)`)

// plainLine keeps text from a cluster or a repository from breaking a line, steering a terminal, or passing for a command to CI.
func plainLine(text string) string {
	text = commandToCI.ReplaceAllString(text, "## $1")
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
