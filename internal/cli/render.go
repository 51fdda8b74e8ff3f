package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/standdown/standdown/cmp"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/transform"
)

func addRenderCommands(root *cobra.Command) {
	root.AddCommand(newRenderCommand(), newGenerateCommand(), newCheckCommand(), newAdoptCommand(), newPreflightCommand())
	makeFilter(root)
}

func newRenderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "render [PATH|-]",
		GroupID: groupRender,
		Short:   "Render manifests as Argo CD would, transform them and print them",
		Long: `Render a file, directory, kustomization, chart or stdin as Argo CD would, take the count of each
managed Deployment out of it, and print the result. With no PATH it reads stdin if that is piped,
and else the working directory.

Findings go to stderr. No manifest is printed unless the whole render succeeds.`,
		Example: `  standdown render overlays/production
  standdown render chart --helm-value-files values-eu.yaml --hook-image registry.example.com/standdown:1.0
  standdown render base --kustomize '{namespace: eu, images: ["nginx:1.29"]}'
  jsonnet -y app.jsonnet | standdown render -`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := addOptionFlags(cmd, everyOption)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		values, err := flags.values()
		if err != nil {
			return err
		}
		request, err := loadRequest(cmd.Context(), cmd.InOrStdin(), pathsOrDefault(cmd, args)[0], values)
		if err != nil {
			return err
		}
		result, err := transform.Render(request)
		return printResult(cmd, result, err)
	}
	return cmd
}

func newGenerateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "generate",
		GroupID: groupRender,
		Short:   "Render the working directory for Argo CD (what plugin.yaml runs)",
		Long: `Render the working directory as render does, set up from the environment that Argo CD gives a
plugin. Options come from the Application's parameters, and their defaults from the sidecar's
STANDDOWN_* variables. Without hook-image it refuses to remove a count, unless hooks is never.

Argo CD shows no stderr of a render that succeeds, so each warning is also written to its object's
annotation standdown/warning.`,
		Example: `  ARGOCD_APP_NAME=shop ARGOCD_APP_NAMESPACE=shop \
  ARGOCD_APP_PARAMETERS='[{"name":"hooks","string":"never"}]' standdown generate`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := cmp.Generate(cmd.Context(), ".", os.Getenv)
			return printResult(cmd, result, err)
		},
	}
}

// printResult prints the findings even of a render that failed, since they may be why.
func printResult(cmd *cobra.Command, result transform.Result, err error) error {
	printRenderFindings(cmd, result)
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(result.Manifests)
	return err
}

func printRenderFindings(cmd *cobra.Command, result transform.Result) {
	cmd.PrintErr(string(finding.Text(result.Findings, wantsColour(cmd.ErrOrStderr()))))
}

func pathsOrDefault(cmd *cobra.Command, args []string) []string {
	switch {
	case len(args) > 0:
		return args
	case isPiped(cmd.InOrStdin()):
		return []string{"-"}
	default:
		return []string{"."}
	}
}

// isPiped is false for a terminal and for the null device, which is what a job with no input has.
func isPiped(stdin io.Reader) bool {
	file, isFile := stdin.(*os.File)
	if !isFile {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

func wantsColour(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
