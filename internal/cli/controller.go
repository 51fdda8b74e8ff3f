package cli

import (
	"cmp"
	"errors"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/standdown/standdown/controller"
	"github.com/standdown/standdown/internal/cluster/core"
)

func newControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Keep drained Deployments at zero, and restore them when their Rollouts go",
		Long: `Keep drained Deployments at zero, and restore them when their Rollouts go. With --guard this is the
guard: it also serves the admission webhooks that hold back a sync's count, and that keep the old
pods serving on the way in and back. The chart and the kustomizations in deploy/ run this command.

It looks after every namespace, unless --namespace names one. The mode says how far it goes:

  observe   It only reports what it would do.
  protect   It keeps old pods serving, which needs --guard, and only reports what it would do to counts.
  enforce   It also drains Deployments and holds back counts.

In every mode it restores a Deployment that it has drained. A namespace's label standdown/mode
overrides --mode. With --namespace, that label is read only beside --guard or --namespace-selector.

--dry-run writes nothing at all, unless you give --guard too. Then it is the mode observe whatever
the labels say, and the guard still writes its certificate, its lease, conditions and events.`,
		Example: `  standdown controller --leader-elect --guard --mode observe
  standdown controller --namespace shop --dry-run --log-format text`,
		GroupID: groupGuard,
		Args:    cobra.NoArgs,
	}
	var o controller.Options
	kube, flags := addKubeFlags(cmd), cmd.Flags()
	guard := addGuardFlags(cmd)

	mode := addOneOf(cmd, "mode", "", "how far to go, as described above", "enforce", "protect", "observe")
	flags.BoolVar(&o.DryRun, "dry-run", false, "only log decisions and serve metrics, as described above")
	flags.StringVarP(&o.Selector, "selector", "l", "", "look after only the Deployments that match this label selector")
	flags.StringVar(&o.NamespaceSelector, "namespace-selector", "", "look after only the namespaces that match this label selector")
	flags.StringSliceVar(&o.ExcludeNamespaces, "exclude-namespaces", nil, "leave these namespaces alone")

	when := addDrainWhen(cmd)
	flags.DurationVar(&o.Grace, "grace", core.DefaultGrace,
		"the time in which two writes count as one sync's; raise it if your syncs take longer between a Deployment and its Rollout")
	flags.DurationVar(&o.ScaleStandsFor, "scale-stands-for", core.DefaultScaleStandsFor, "how long a person's kubectl scale of a drained Deployment is left alone")
	flags.DurationVar(&o.StepInterval, "step-interval", core.DefaultStepInterval,
		stepIntervalUsage+", and how long new pods may find no room before a kept pod goes")

	elect := flags.Bool("leader-elect", false, "use a lease, so that only one of several replicas drains; status, pause and uninstall find the controller by it")
	leaseNamespace := flags.String("leader-election-namespace", "",
		"with --leader-elect, where the lease is (default: the pod's namespace or the context's; without --guard, --namespace comes first)")
	format := addOneOf(cmd, "log-format", "", "the format of the logs on stderr", "json", "text")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "where to serve /metrics; 0 turns it off")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "where to serve /healthz and /readyz; 0 turns it off")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := guard.check(); err != nil {
			return err
		}
		if o.Grace <= 0 || o.ScaleStandsFor <= 0 {
			return errors.New("--grace and --scale-stands-for must be above 0")
		}
		if o.StepInterval < 0 {
			return errors.New("--step-interval must not be below 0")
		}
		config, home, err := kube.config()
		if err != nil {
			return err
		}
		if guard.enabled {
			// The guard's Secret and lease stay where it is installed, whichever namespace it looks after.
			home, err = kube.ownNamespace()
			if err != nil {
				return err
			}
			o.Guard = guard.optionsIn(home)
		}
		if *elect {
			o.LeaseNamespace = cmp.Or(*leaseNamespace, home)
		}
		o.Namespace = kube.namespaceFlag()
		o.Mode = mode.value
		o.DrainWhenServing = when.value == drainWhenServing
		o.Logger = newLogger(cmd.ErrOrStderr(), format.value)
		log.SetLogger(o.Logger)
		klog.SetLogger(o.Logger)
		return controller.Run(cmd.Context(), config, o)
	}
	return cmd
}

func newLogger(w io.Writer, format string) logr.Logger {
	if format == "text" {
		return logr.FromSlogHandler(slog.NewTextHandler(w, nil))
	}
	return logr.FromSlogHandler(slog.NewJSONHandler(w, nil))
}
