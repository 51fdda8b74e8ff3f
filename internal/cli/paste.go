package cli

import (
	"github.com/spf13/cobra"

	"github.com/standdown/standdown/internal/cluster/paste"
)

// pasteLike spells suggested commands so that they reach the cluster that this one did. Secrets are left out.
func pasteLike(cmd *cobra.Command) paste.Commands {
	c := paste.Commands{Program: cmd.Root().DisplayName()}
	for _, name := range []string{"kubeconfig", "context", "cluster", "server", "user", "as"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			c.Flags = append(c.Flags, "--"+name+"="+flag.Value.String())
		}
	}
	return c
}
