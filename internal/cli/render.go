package cli

import "github.com/spf13/cobra"

func addRenderCommands(*cobra.Command) {}
