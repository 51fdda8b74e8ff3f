package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/standdown/standdown/controller"
)

// guardFlags are --guard, and the flags whose names start with it.
type guardFlags struct {
	flags                 *pflag.FlagSet
	enabled, keepUnpaired bool
	certificate           *oneOf
	options               controller.GuardOptions
}

func addGuardFlags(cmd *cobra.Command) *guardFlags {
	g := &guardFlags{flags: cmd.Flags()}
	g.flags.BoolVar(&g.enabled, "guard", false, "also serve the guard's admission webhooks")
	g.flags.StringVar(&g.options.Address, "guard-bind-address", controller.DefaultGuardAddress, "where the guard listens for the API server")
	g.flags.StringVar(&g.options.Name, "guard-name", controller.DefaultGuardName, "the name of the guard's two webhook configurations and of its Secret")
	g.flags.StringVar(&g.options.Namespace, "guard-namespace", "", "where the guard's Secret is (default: the pod's namespace, or the context's)")
	g.flags.DurationVar(&g.options.GiveUpAfter, "guard-give-up-after", controller.DefaultGuardGiveUpAfter, "has no effect, and is accepted so that older manifests still work")
	g.flags.BoolVar(&g.keepUnpaired, "guard-keep-unpaired", true,
		"when a manifest sets a Deployment with no Rollout to 0, keep its pods for the grace, in case a Rollout follows in the same sync")
	g.certificate = addOneOf(cmd, "guard-certificate", "",
		"who writes the certificate to the Secret and the webhook configurations: the guard itself, or a tool such as cert-manager", "self", "external")
	return g
}

func (g *guardFlags) check() (err error) {
	g.flags.Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Name, "guard-") && !g.flags.Changed("guard") {
			err = fmt.Errorf("--%s has no effect without --guard", f.Name)
		}
	})
	if err == nil && g.options.GiveUpAfter <= 0 {
		err = fmt.Errorf("--guard-give-up-after is %s, and must be above 0", g.options.GiveUpAfter)
	}
	return err
}

// optionsIn returns the options of a guard that is installed in a namespace.
func (g *guardFlags) optionsIn(home string) *controller.GuardOptions {
	o := g.options
	o.Namespace = cmp.Or(o.Namespace, home)
	o.ExternalCertificate = g.certificate.value == "external"
	o.LeaveUnpaired = !g.keepUnpaired
	return &o
}
