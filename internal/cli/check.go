package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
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
		Long: `Render each path as Argo CD would, and report what would keep a Deployment running beside its
Rollout. Each directory is an application of its own; files in one directory are read together.
With no PATH it reads stdin if that is piped, and else the working directory.

It exits with 0 if there is no warning, 1 if there is one, and 2 if it could not run. It takes all of
render's flags, though those that only shape the output change nothing here.

The annotation standdown/ignore silences findings by name:
` + findingNames(),
		Example: `  standdown check apps/*/
  standdown check overlays/production -o sarif > standdown.sarif
  helm template shop ./chart | standdown check -o json`,
	}
	flags := addOptionFlags(cmd, everyOption)
	format := addOneOf(cmd, "output", "o", "format", "text", "json", "sarif")
	giveVerdict(cmd, func(args []string) (bool, error) {
		values, err := flags.values()
		if err != nil {
			return false, err
		}
		findings, err := checkPaths(cmd, pathsOrDefault(cmd, args), values)
		if err != nil {
			return false, err
		}
		return finding.Warnings(findings) == 0, printFindings(cmd, findings, format.value)
	})
	return cmd
}

// giveVerdict makes a command tell a bad verdict from a failure to reach one, bad usage included.
func giveVerdict(cmd *cobra.Command, run func(args []string) (good bool, err error)) {
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exitError{exitCouldNotRun, err} })
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		good, err := run(args)
		switch {
		case err != nil:
			return exitError{exitCouldNotRun, err}
		case !good:
			return exitError{code: exitVerdictBad}
		default:
			return nil
		}
	}
}

func findingNames() string {
	var names strings.Builder
	for _, kind := range finding.Table {
		fmt.Fprintf(&names, "\n  %s (%s)\n      %s", kind.Name, kind.Severity, kind.When)
	}
	return names.String()
}

// checkPaths goes on after a failure, so that one run names every application that cannot be rendered.
func checkPaths(cmd *cobra.Command, paths []string, values option.Values) ([]finding.Finding, error) {
	var findings []finding.Finding
	var errs []error
	for _, application := range source.Applications(paths) {
		found, err := checkApplication(cmd, application, values)
		findings, errs = append(findings, found...), append(errs, err)
	}
	return finding.Sorted(findings), errors.Join(errs...)
}

func checkApplication(cmd *cobra.Command, paths []string, values option.Values) ([]finding.Finding, error) {
	whole := transform.Request{Options: values.Transform}
	for _, path := range paths {
		request, err := loadRequest(cmd.Context(), cmd.InOrStdin(), path, values)
		if err != nil {
			return nil, err
		}
		whole.Inputs = append(whole.Inputs, request.Inputs...)
	}
	if len(whole.Inputs) == 0 {
		// A check that looked at nothing must not pass.
		return nil, fmt.Errorf("%s has no manifests; name each application's directory, or set --directory-recurse", paths[0])
	}
	return transform.Check(whole)
}

func printFindings(cmd *cobra.Command, findings []finding.Finding, format string) error {
	var report []byte
	var err error
	switch format {
	case "json":
		report, err = finding.JSON(findings)
	case "sarif":
		for i := range findings {
			if findings[i].File != stdinName {
				findings[i].File = source.FromRepositoryRoot(findings[i].File)
			}
		}
		report, err = finding.SARIF(findings)
	default:
		report = finding.Text(findings, wantsColour(cmd.OutOrStdout()))
		warnings := finding.Warnings(findings)
		defer cmd.PrintErrf("warnings: %d, notes: %d\n", warnings, len(findings)-warnings)
	}
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(report)
	return err
}
