package cli

import "github.com/spf13/cobra"

func addClusterCommands(*cobra.Command) {}
