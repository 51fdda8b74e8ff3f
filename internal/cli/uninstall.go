package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/probe"
	"github.com/standdown/standdown/internal/cluster/scope"
)

const (
	uninstallPoll = 2 * time.Second
	// eraseRounds allows for a last write by a controller, and for Kubernetes copying an annotation to a ReplicaSet.
	eraseRounds = 3
)

func newUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Prepare the removal of standdown, and say what will happen to each pair",
		Long: `Say what will happen to each pair without standdown. Then stop the guard and the controller from acting,
show the counts to git again, and remove standdown's conditions and annotations, holds included.
It first waits until no pair's pods are changing sides.

It scales nothing and deletes nothing, so remove the install afterwards. Until then, resume lets the
install act again, but brings no hold back.

With --namespace it is for the installs there and their pairs, or if there is none, for that namespace's
pairs. It then leaves alone any pair that an install elsewhere still has in its scope.`,
		Example: `  standdown uninstall --dry-run
  standdown uninstall`,
		GroupID: groupGuard,
		Args:    cobra.NoArgs,
	}
	kube, dryRun := addKubeFlags(cmd), addDryRun(cmd)
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "how long to wait for pods that are changing sides")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		u, err := newUninstall(cmd, kube, *timeout)
		if err != nil {
			return err
		}
		if err := u.checkNamespace(cmd.Context()); err != nil {
			return err
		}
		if *dryRun {
			return u.dryRun(cmd.Context())
		}
		return u.run(cmd.Context())
	}
	return cmd
}

// uninstall is one run of the command.
type uninstall struct {
	cmd     *cobra.Command
	client  kubernetes.Interface
	cluster *live.Cluster
	timeout time.Duration
	// home is the namespace of --namespace, or "". installs are those that are to go, and survey knows the others too.
	home     string
	installs []probe.Install
	survey   *probe.Survey
}

func newUninstall(cmd *cobra.Command, kube *kubeFlags, timeout time.Duration) (*uninstall, error) {
	client, installs, err := findInstalls(cmd.Context(), kube)
	if err != nil {
		return nil, err
	}
	u := &uninstall{cmd: cmd, client: client, timeout: timeout, home: kube.namespaceFlag(), installs: installs}
	for _, i := range u.installs {
		if i.Outdated && i.Running {
			return nil, outdatedInstall(i)
		}
	}
	config, _, err := kube.config()
	if err != nil {
		return nil, err
	}
	u.survey, err = probe.Look(cmd.Context(), config, u.namespaceToList())
	if err != nil {
		return nil, err
	}
	u.cluster, err = live.Connect(config)
	return u, err
}

// namespaceToList is the one namespace that has all the pairs, or "".
func (u *uninstall) namespaceToList() string {
	if u.home == "" || len(u.installs) == 0 {
		return u.home
	}
	first := u.installs[0].Scope.Namespace
	if slices.ContainsFunc(u.installs, func(i probe.Install) bool { return i.Scope.Namespace != first }) {
		return ""
	}
	return first
}

// remainingInstallOf returns an install elsewhere that goes on looking after a pair.
func (u *uninstall) remainingInstallOf(s core.Snapshot) (probe.Install, bool) {
	for _, i := range u.survey.Installs() {
		remains := u.home != "" && i.Home != u.home && i.Running && i.Scope.Pause != scope.Uninstalling
		if remains && u.survey.HasInScope(i, s.Deployment) {
			return i, true
		}
	}
	return probe.Install{}, false
}

// concerns reports whether a pair is among those that the command is for.
func (u *uninstall) concerns(s core.Snapshot) bool {
	if _, remains := u.remainingInstallOf(s); remains {
		return false
	}
	if u.home == "" || len(u.installs) == 0 {
		return true
	}
	inScope := slices.ContainsFunc(u.installs, func(i probe.Install) bool { return u.survey.HasInScope(i, s.Deployment) })
	return inScope || strings.HasPrefix(core.InstallOf(s.Deployment), u.home+"/")
}

func (u *uninstall) pairs(ctx context.Context) ([]live.Traces, error) {
	all, err := u.cluster.SurveyTraces(ctx, u.namespaceToList())
	return slices.DeleteFunc(all, func(t live.Traces) bool { return !u.concerns(t.Snapshot) }), err
}

// checkNamespace refuses a --namespace that has no install, and whose pairs all stay with one elsewhere.
// The command would do nothing there, and then say that standdown can be removed.
func (u *uninstall) checkNamespace(ctx context.Context) error {
	if u.home == "" || len(u.installs) > 0 {
		return nil
	}
	all, err := u.cluster.SurveyTraces(ctx, u.home)
	if err != nil || len(all) == 0 || slices.ContainsFunc(all, func(t live.Traces) bool { return u.concerns(t.Snapshot) }) {
		return err
	}
	remaining, _ := u.remainingInstallOf(all[0].Snapshot)
	return fmt.Errorf("standdown is not installed in the namespace %s, and the install %s has the pairs there in its scope; "+
		"to uninstall that, leave --namespace out", u.home, remaining)
}

// waits has a line for each pair that still needs standdown.
func (u *uninstall) waits(pairs []live.Traces) (lines []string) {
	controllerRuns := slices.ContainsFunc(u.installs, func(i probe.Install) bool { return i.Running })
	for _, t := range pairs {
		why := audit.UninstallWaitsFor(t.Snapshot, controllerRuns, pasteLike(u.cmd), time.Now())
		if why != "" {
			lines = append(lines, t.Deployment.Namespace+"/"+t.Deployment.Name+": "+why)
		}
	}
	return lines
}

// awaitSettled returns the pairs once none is changing sides.
func (u *uninstall) awaitSettled(ctx context.Context) ([]live.Traces, error) {
	deadline := time.Now().Add(u.timeout)
	var told []string
	for {
		pairs, err := u.pairs(ctx)
		waits := u.waits(pairs)
		if err != nil || len(waits) == 0 {
			return pairs, err
		}
		if !time.Now().Before(deadline) {
			return nil, fmt.Errorf("pods are still changing sides; run the command again once they have:\n%s", strings.Join(waits, "\n"))
		}
		for _, line := range waits {
			if !slices.Contains(told, line) {
				u.cmd.PrintErrln("waiting for", plainLine(line))
			}
		}
		told = waits
		if !live.Sleep(ctx, uninstallPoll) {
			return nil, context.Cause(ctx)
		}
	}
}

func (u *uninstall) printForecast(ctx context.Context, pairs []live.Traces) {
	snapshots := make([]core.Snapshot, len(pairs))
	for i, t := range pairs {
		snapshots[i] = t.Snapshot
	}
	argoCD := u.cluster.ObserveArgoCD(ctx, snapshots...)
	for _, t := range pairs {
		text := audit.AfterUninstall(t.Snapshot, argoCD)
		if t.RemovesHold() {
			text = "its hold is removed, and " + text
		}
		printPair(u.cmd.OutOrStdout(), t.Deployment.Namespace, t.Deployment.Name, text)
	}
}

func (u *uninstall) dryRun(ctx context.Context) error {
	pairs, err := u.pairs(ctx)
	if err != nil {
		return err
	}
	u.printForecast(ctx, pairs)
	for _, line := range u.waits(pairs) {
		printWarning(u.cmd.ErrOrStderr(), "it would wait for "+line)
	}
	for _, i := range u.installs {
		printPair(u.cmd.OutOrStdout(), i.Home, i.Lease, "this install stops acting"+dryRunSuffix)
	}
	_, err = fmt.Fprintln(u.cmd.OutOrStdout(), "Nothing was changed.")
	return err
}

func (u *uninstall) run(ctx context.Context) error {
	pairs, err := u.awaitSettled(ctx)
	if err != nil {
		return err
	}
	// The forecast comes first, because it needs the records that a controller removes when it stops acting.
	u.printForecast(ctx, pairs)
	if err := u.stopInstalls(ctx); err != nil {
		return err
	}
	if err := u.erase(ctx); err != nil {
		return fmt.Errorf("standdown has stopped acting, but records are left: %w", err)
	}
	done := "The counts are shown to git, and standdown's records are gone. Now remove the install, and the ignore rule."
	if len(u.installs) > 0 {
		done += " To keep standdown, or after installing it again, run " + pasteLike(u.cmd).Standdown(u.home, "resume") + "."
	}
	_, err = fmt.Fprintln(u.cmd.OutOrStdout(), done)
	return err
}

func (u *uninstall) stopInstalls(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, probe.PauseTimeout)
	defer cancel()
	for n, i := range u.installs {
		u.installs[n], err = probe.SetPause(ctx, u.client, i, scope.Uninstalling)
		if err != nil {
			return err
		}
	}
	u.installs, err = probe.AwaitRead(ctx, u.client, u.installs)
	if err != nil {
		return err
	}
	for _, i := range u.installs {
		printPair(u.cmd.OutOrStdout(), i.Home, i.Lease, "this install has stopped acting")
	}
	return nil
}

// erase removes the records that are left, and reads again to see that they stay away.
func (u *uninstall) erase(ctx context.Context) error {
	for round := 0; ; round++ {
		pairs, err := u.awaitSettled(ctx)
		pairs = slices.DeleteFunc(pairs, func(t live.Traces) bool { return !t.Any() })
		if err != nil || len(pairs) == 0 {
			return err
		}
		if round == eraseRounds {
			d := pairs[0].Deployment
			return fmt.Errorf("those of Deployment %s/%s come back; stop any controller that runs without --leader-elect", d.Namespace, d.Name)
		}
		for _, t := range pairs {
			err = errors.Join(err, u.cluster.Erase(ctx, t))
		}
		if err != nil {
			return err
		}
		if !live.Sleep(ctx, uninstallPoll) {
			return context.Cause(ctx)
		}
	}
}
