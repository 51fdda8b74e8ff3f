package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/standdown/standdown/controller"
)

// addGuardFlags adds the guard's flags and checks them before the command runs. What it returns gives nil without --guard.
func addGuardFlags(cmd *cobra.Command) func(podNamespace string) *controller.GuardOptions {
	var o controller.GuardOptions
	flags := cmd.Flags()
	on := flags.Bool("guard", false, "also serve the guard's two admission webhooks")
	flags.StringVar(&o.Address, "guard-bind-address", controller.DefaultGuardAddress, "where the guard listens for the API server")
	flags.StringVar(&o.Name, "guard-name", controller.DefaultGuardName, "the name of the guard's two webhook configurations and of its Secret")
	flags.StringVar(&o.Namespace, "guard-namespace", "", "where the guard's Secret is (default: --namespace, or the pod's or the context's)")
	flags.DurationVar(&o.GiveUpAfter, "guard-give-up-after", controller.DefaultGuardGiveUpAfter, "how long the guard keeps a deleted Rollout's pods for a Deployment that does not turn ready")
	certificate := addOneOf(cmd, "guard-certificate", "", "who fills the Secret and the caBundles: the guard, or something else such as cert-manager", "self", "external")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		flags.Visit(func(f *pflag.Flag) {
			if strings.HasPrefix(f.Name, "guard-") && !flags.Changed("guard") {
				err = fmt.Errorf("--%s has no effect without --guard", f.Name)
			}
		})
		if err == nil && o.GiveUpAfter <= 0 {
			err = fmt.Errorf("--guard-give-up-after is %s, and must be above 0", o.GiveUpAfter)
		}
		return err
	}
	return func(podNamespace string) *controller.GuardOptions {
		if !*on {
			return nil
		}
		o.Namespace, o.ExternalCertificate = cmp.Or(o.Namespace, podNamespace), certificate.value == "external"
		return &o
	}
}
