package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo"
	"github.com/standdown/standdown/internal/render/source"
)

// Exit codes of the commands that give a verdict.
const (
	exitVerdictBad  = 1
	exitCouldNotRun = 2
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [PATH|-]...",
		GroupID: groupRender,
		Short:   "Report what would keep a Deployment running beside its Rollout",
		Long: `Report what would keep a Deployment running beside its Rollout. It finds the Applications and
ApplicationSets in each path, renders them as Argo CD would, and judges together what lands in one
cluster and namespace. It follows Flux's Kustomizations and HelmReleases too. With no Application,
it checks the other charts and kustomizations that it finds.
With no PATH it reads stdin if that is piped, and else the working directory. It only reads.

A warning is about a pair that runs twice or is scaled wrongly. A note fails nothing: it says, for
example, that requests would fail on the way in or back without the guard.

It exits with 0 if there is no warning, 1 if there is one, and 2 if an application failed to render
or no manifest was read. It prints findings to stdout, and what was not covered to stderr. It takes
all of render's flags. Those for charts, kustomizations and directories apply to the paths that you name.

The annotation standdown/ignore silences findings by name:
` + findingsHelp(),
		Example: `  standdown check .
  standdown check . --fetch --require-coverage -o sarif > standdown.sarif
  standdown check apps/*/
  helm template shop ./chart | standdown check -o json`,
	}
	flags := addOptionFlags(cmd, everyOption)
	format := addOneOf(cmd, "output", "o", "format", "text", "json", "sarif")
	options := addRepositoryFlags(cmd)
	cmd.Flags().BoolVar(&options.Guarded, "guarded", false, "the clusters have the guard: leave out the findings that it makes harmless")
	requireCoverage := cmd.Flags().Bool("require-coverage", false, "exit with 2 if an application is not covered")
	giveVerdict(cmd, func(args []string) (good bool, err error) {
		if options.Values, err = flags.values(); err != nil {
			return false, err
		}
		report, err := check(cmd, pathsOrDefault(cmd, args), *options)
		if err != nil {
			return false, err
		}
		if err := printReport(cmd, report, format.value); err != nil {
			return false, err
		}
		if report.Count(finding.Failed) > 0 || *requireCoverage && !report.AllRendered() {
			return false, errReported
		}
		return finding.Warnings(report.Findings) == 0, nil
	})
	return cmd
}

// addRepositoryFlags adds the flags that say how to find what an Application names.
func addRepositoryFlags(cmd *cobra.Command) *repo.Options {
	options := &repo.Options{}
	cmd.Flags().BoolVar(&options.Fetch, "fetch", false, "use the network for remote charts, bases and repositories")
	cmd.Flags().StringArrayVar(&options.RepoURLs, "repo-url", nil, "a repoURL that means this checkout, besides its git remotes; repeat the flag for several")
	return options
}

// errReported is a failure that the command has already explained.
var errReported = errors.New("already reported")

// giveVerdict makes a command tell a bad verdict from a failure to reach one, bad usage included.
func giveVerdict(cmd *cobra.Command, run func(args []string) (good bool, err error)) {
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exitError{exitCouldNotRun, err} })
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		good, err := run(args)
		switch {
		case errors.Is(err, errReported):
			return exitError{code: exitCouldNotRun}
		case err != nil:
			return exitError{exitCouldNotRun, err}
		case !good:
			return exitError{code: exitVerdictBad}
		default:
			return nil
		}
	}
}

func findingsHelp() string {
	var names strings.Builder
	for _, kind := range finding.Table {
		fmt.Fprintf(&names, "\n  %s (%s)\n      %s", kind.Name, kind.Severity, kind.When)
	}
	return names.String()
}

func check(cmd *cobra.Command, paths []string, options repo.Options) (finding.Report, error) {
	options.Stdin = func() (manifest.File, error) {
		data, err := readStdin(cmd.Context(), cmd.InOrStdin())
		return manifest.File{Name: repo.StdinName, Data: data}, err
	}
	file, isFile := cmd.ErrOrStderr().(*os.File)
	if isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		const eraseLine = "\r\x1b[K"
		options.Progress = func(done, found int) { _, _ = fmt.Fprintf(file, "%srendered %d of %d", eraseLine, done, found) }
		defer cmd.PrintErr(eraseLine)
	}
	return repo.Check(cmd.Context(), paths, options)
}

// printReport keeps stderr empty for a program, unless something was not read.
func printReport(cmd *cobra.Command, report finding.Report, format string) error {
	if format == "text" || !report.AllRendered() {
		defer cmd.PrintErr(string(report.Coverage()))
	}
	var out []byte
	var err error
	switch format {
	case "json":
		out, err = report.JSON()
	case "sarif":
		for i, f := range report.Findings {
			report.Findings[i].File = fromRepositoryRoot(f.File)
		}
		for i, a := range report.Applications {
			report.Applications[i].File = fromRepositoryRoot(a.File)
		}
		out, err = report.SARIF()
	default:
		out = finding.Text(report.Findings, wantsColour(cmd.OutOrStdout()))
	}
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(out)
	return err
}

func fromRepositoryRoot(file string) string {
	if file == repo.StdinName {
		return file
	}
	return source.FromRepositoryRoot(file)
}
