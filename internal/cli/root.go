// Package cli is the command line: the only place that prints or picks an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// Groups of commands in the help.
const (
	groupGuard   = "guard"
	groupCluster = "cluster"
	groupRender  = "render"
)

// Main runs the process's command line and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end; a second one ends the process.
	context.AfterFunc(ctx, stop)

	root := NewRoot()
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl standdown"}
	}
	cmd, _, _ := root.Find(os.Args[1:])
	if cmd == root || cmd.GroupID == groupRender {
		return executeUntilSignal(ctx, root)
	}
	return execute(ctx, root)
}

// executeUntilSignal is for the commands that change no cluster. After a signal they get a moment to
// end their children and delete their temporary files, and then the process exits, whatever keeps them busy.
func executeUntilSignal(ctx context.Context, root *cobra.Command) int {
	const cleanUpTime = 2 * time.Second
	code := make(chan int, 1)
	go func() { code <- execute(ctx, root) }()
	select {
	case c := <-code:
		return c
	case <-ctx.Done():
	}
	select {
	case c := <-code:
		return c
	case <-time.After(cleanUpTime):
		root.PrintErrln("standdown:", context.Cause(ctx))
		return exitCouldNotRun
	}
}

// NewRoot returns the tree of commands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "standdown",
		Short: "Keep a Deployment at zero behind the Argo Rollout that borrows its template",
		Long: `Keep a Deployment at zero behind the Argo Rollout that borrows its template, and lose no request
when that Rollout is added or removed.

Start with the guard, which runs in the cluster and needs no change to your manifests: see
docs/install.md. Then "standdown status" shows each pair, and "standdown check" reads a repository.

With no arguments and piped input, standdown is a filter: a Kustomize KRM function for a
ResourceList, a Helm post-renderer for any other stream.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupGuard, Title: "The guard:"},
		&cobra.Group{ID: groupCluster, Title: "Pairs in a cluster:"},
		&cobra.Group{ID: groupRender, Title: "Manifests:"},
	)
	addRenderCommands(root)
	addClusterCommands(root)
	return root
}

// exitError is a failure with an exit code of its own. With no cause, the command has already
// said all there is to say.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

func execute(ctx context.Context, root *cobra.Command) int {
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit := exitError{code: 1, cause: err}
	errors.As(err, &exit)
	switch {
	case exit.cause == nil:
		// The command has printed its own message.
	case cmd.CalledAs() == "":
		// No command was found, and the lines that follow are suggestions.
		root.PrintErrln("standdown:", err)
	default:
		root.PrintErrln("standdown:", plainLines(err.Error()))
	}
	return exit.code
}

// plainLines keeps an error's lines, but marks each after the first, so that text from input cannot
// pass for a message of its own or for a command to CI.
func plainLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = plainLine(line)
	}
	return strings.Join(lines, "\n  | ")
}
