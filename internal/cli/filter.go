package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/standdown/standdown/internal/render/krm"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/transform"
)

// makeFilter gives the root command its own work: Kustomize and Helm run a program with no subcommand.
func makeFilter(root *cobra.Command) {
	flags := addOptionFlags(root, func(o option.Option) bool { return o.Scope == option.Everywhere })
	root.Example = `  standdown status --all-namespaces
  standdown check .
  helm template shop ./chart --post-renderer standdown
  kustomize build overlays/production | standdown --mode mark`
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if !isPiped(cmd.InOrStdin()) {
			return cmd.Help()
		}
		values, err := flags.values()
		if err != nil {
			return err
		}
		request, err := loadRequest(cmd.Context(), cmd.InOrStdin(), "-", values)
		if err != nil {
			return err
		}
		function, isFunction := krm.Recognise(request.Inputs[0])
		if !isFunction {
			request.PostRenderer = true
			result, err := transform.Render(request)
			return printResult(cmd, result, err)
		}
		result, err := function.Run(os.Getenv, flags.settings())
		if result.Hooks && err == nil {
			// Kustomize shows a function's stderr, and ignores its results.
			cmd.PrintErrln("standdown: note:", krm.HooksNotice)
		}
		return printResult(cmd, result, err)
	}
}
