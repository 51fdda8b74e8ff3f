package cli

import "github.com/spf13/cobra"

func addClusterCommands(root *cobra.Command) {
	root.AddCommand(
		newStatusCommand(), newHoldCommand(), newUnholdCommand(), newPauseCommand(), newResumeCommand(), newUninstallCommand(),
		newClaimCommand(), newDrainCommand(), newHandoverCommand(), newHandbackCommand(),
		newHookCommand(), newControllerCommand(), newVersionCommand(),
		newInstallPluginCommand(),
	)
}
