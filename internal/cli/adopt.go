package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/repo"
)

func newAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "adopt FILE",
		GroupID: groupRender,
		Short:   "Rewrite an Application or ApplicationSet for the plugin",
		Long: `Print the Applications and ApplicationSets in FILE rewritten for the plugin, with their comments.
First it renders both forms, and proves that they differ only by standdown's edits. It drops an
ignore rule for a count that the plugin takes out, since that rule would leave the Deployment at 0
on the way back. It rewrites all of the applications or none.

It exits with 0 if they can all switch, 1 if one cannot, and 2 if it could not run.`,
		Example: `  standdown adopt argocd/shop.yaml
  standdown adopt argocd/shop.yaml --write`,
	}
	options := addRepositoryFlags(cmd)
	write := cmd.Flags().BoolP("write", "w", false, "edit the file in place")
	giveVerdict(cmd, func(args []string) (good bool, err error) {
		if len(args) != 1 {
			return false, errors.New("name one file with an Application or ApplicationSet")
		}
		if options.Values, err = option.Resolve(os.Getenv, nil); err != nil {
			return false, err
		}
		adoption, err := repo.Adopt(cmd.Context(), args[0], *options)
		if errors.As(err, new(repo.CannotSwitch)) {
			cmd.PrintErrf("cannot switch to the plugin: %s\nThe guard protects it with no change to the Application: see docs/install.md.\n", plainLine(err.Error()))
			return false, nil
		}
		if err != nil {
			return false, err
		}
		for _, note := range adoption.Notes {
			cmd.PrintErrln(plainLine(note))
		}
		if *write {
			// The file exists, and keeps its mode.
			return true, os.WriteFile(args[0], adoption.Text, 0o600)
		}
		_, err = cmd.OutOrStdout().Write(adoption.Text)
		return true, err
	})
	return cmd
}
