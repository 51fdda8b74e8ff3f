package cli

import (
	"cmp"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/standdown/standdown/controller"
)

func newControllerCommand() *cobra.Command {
	var o controller.Options
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Keep drained Deployments at zero, and bring them back when their Rollouts go",
		Long: `Keep drained Deployments at zero, and bring them back when their Rollouts go, in every namespace
unless --namespace names one. With --guard it also serves the admission webhooks that stop a surplus
before it starts, and keep a removed Rollout's pods until the Deployment serves.`,
		Example: `  standdown controller
  standdown controller --namespace shop --dry-run --log-format text`,
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	kube, when, flags := addKubeFlags(cmd), addDrainWhen(cmd), cmd.Flags()
	format := addOneOf(cmd, "log-format", "", "the format of the logs on stderr", "json", "text")
	elect := flags.Bool("leader-elect", false, "act only while holding a lease, so that several replicas can run")
	leaseNamespace := flags.String("leader-election-namespace", "", "where the lease is (default: --namespace, or the pod's or the context's)")
	flags.StringVarP(&o.Selector, "selector", "l", "", "see only the Deployments that match this label selector")
	flags.BoolVar(&o.DryRun, "dry-run", false, "log decisions and serve metrics, and change no workload; the guard holds nothing, but still keeps its certificate")
	addStepInterval(cmd, &o.StepInterval)
	guard := addGuardFlags(cmd)
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "where to serve /metrics; 0 turns it off")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "where to serve /healthz and /readyz; 0 turns it off")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, namespace, err := kube.config()
		if err != nil {
			return err
		}
		o.Namespace, o.DrainWhenServing = kube.overrides.Context.Namespace, when.value == drainWhenServing
		o.Guard = guard(namespace)
		if *elect {
			o.LeaseNamespace = cmp.Or(*leaseNamespace, namespace)
		}
		var handler slog.Handler = slog.NewJSONHandler(cmd.ErrOrStderr(), nil)
		if format.value == "text" {
			handler = slog.NewTextHandler(cmd.ErrOrStderr(), nil)
		}
		o.Logger = logr.FromSlogHandler(handler)
		log.SetLogger(o.Logger)
		klog.SetLogger(o.Logger)
		paceController()
		return controller.Run(cmd.Context(), config, o)
	}
	return cmd
}
