package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/standdown/standdown/internal/cluster/probe"
	"github.com/standdown/standdown/internal/cluster/scope"
)

func newPauseCommand() *cobra.Command {
	return newSetPauseCommand(&cobra.Command{
		Use:   "pause",
		Short: "Put the guard and the controller in the mode observe, everywhere and at once",
		Long: `Put the guard and the controller in the mode observe in every namespace, within seconds and with no
restart. The next sync then gives a drained Deployment git's count. They still finish what they began,
so a drained Deployment is restored if its Rollout goes. The plugin's hooks are not paused.

The pause is stored on the controller's Lease, where neither Argo CD nor Flux undoes it.

It pauses every install, or with --namespace those that are installed there. To pause the pairs of one
namespace, label that standdown/mode=observe instead.`,
		Example: "  standdown pause",
	}, scope.Paused)
}

func newResumeCommand() *cobra.Command {
	return newSetPauseCommand(&cobra.Command{
		Use:     "resume",
		Short:   "End a pause",
		Long:    "End a pause, or let an install act again after uninstall.\nIt resumes every install, or with --namespace those that are installed there.",
		Example: "  standdown resume",
	}, scope.NotPaused)
}

func newSetPauseCommand(cmd *cobra.Command, pause scope.Pause) *cobra.Command {
	kube, dryRun := addKubeFlags(cmd), addDryRun(cmd)
	cmd.GroupID, cmd.Args = groupGuard, cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, installs, err := findInstalls(cmd.Context(), kube)
		if err != nil {
			return err
		}
		if len(installs) == 0 {
			return noInstall(kube.namespaceFlag())
		}
		return setPause(cmd, client, installs, pause, *dryRun)
	}
	return cmd
}

// findInstalls returns the installs in the namespace that --namespace names, or else all.
func findInstalls(ctx context.Context, kube *kubeFlags) (kubernetes.Interface, []probe.Install, error) {
	config, _, err := kube.config()
	if err != nil {
		return nil, nil, err
	}
	client, err := probe.Connect(config)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, probe.PauseTimeout)
	defer cancel()
	home := kube.namespaceFlag()
	installs, err := probe.Installs(ctx, client, home)
	if apierrors.IsForbidden(err) && home == "" {
		err = fmt.Errorf("%w; name the namespace that standdown is installed in with --namespace", err)
	}
	return client, installs, err
}

func noInstall(home string) error {
	if home == "" {
		return errors.New("no controller has a lease in this cluster: standdown is not installed, or runs without --leader-elect and can only be stopped")
	}
	return fmt.Errorf("no controller has a lease in the namespace %s; leave --namespace out, or to stop standdown for that namespace alone, label it standdown/mode=observe", home)
}

func outdatedInstall(i probe.Install) error {
	return fmt.Errorf("the install %s is an older version, which cannot be paused; upgrade it, or scale its Deployment in the namespace %s to 0", i, i.Home)
}

// setPause goes on after a failure: in an incident, every install that can be paused should be.
func setPause(cmd *cobra.Command, client kubernetes.Interface, installs []probe.Install, pause scope.Pause, dryRun bool) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), probe.PauseTimeout)
	defer cancel()
	var (
		written  []probe.Install
		failures error
	)
	say := func(i probe.Install, text string) { printPair(cmd.OutOrStdout(), i.Home, i.Lease, text) }
	for _, i := range installs {
		switch {
		case pause == scope.Paused && i.Scope.Pause == scope.Uninstalling:
			say(i, "it is ready to be uninstalled, and does nothing already")
		case pause == scope.Paused && i.Outdated && i.Running:
			failures = errors.Join(failures, outdatedInstall(i))
		case pause == i.Scope.Pause:
			say(i, "nothing to change: "+describePause(i))
		case dryRun:
			i.Scope.Pause = pause
			say(i, describePause(i)+dryRunSuffix)
		default:
			changed, err := probe.SetPause(ctx, client, i, pause)
			failures = errors.Join(failures, err)
			if err == nil {
				written = append(written, changed)
			}
		}
	}
	read, err := probe.AwaitRead(ctx, client, written)
	if err != nil {
		return errors.Join(failures, fmt.Errorf("the lease is changed, but it is not known whether the controller has seen that: %w", err))
	}
	for _, i := range read {
		say(i, describePause(i))
	}
	return failures
}

func describePause(i probe.Install) string {
	text := "paused"
	if i.Scope.Pause == scope.NotPaused {
		text = "in the mode " + i.Scope.InstallMode().String()
	}
	if !i.Running {
		text += ", though no controller holds the lease now"
	}
	return text
}
