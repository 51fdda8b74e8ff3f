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

	"github.com/spf13/cobra"
)

// Groups of commands in the help.
const (
	groupRender  = "render"
	groupCluster = "cluster"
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
	return execute(ctx, root)
}

// NewRoot returns the tree of commands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "standdown",
		Short: "Keep a Deployment at zero behind the Argo Rollout that borrows its template",
		Long: `Keep a Deployment at zero behind the Argo Rollout that borrows its template.

With no arguments and piped input, standdown is a filter: a Kustomize KRM function for a
ResourceList, a Helm post-renderer for any other stream.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupRender, Title: "Manifests:"},
		&cobra.Group{ID: groupCluster, Title: "Clusters:"},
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
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit := exitError{code: 1, cause: err}
	errors.As(err, &exit)
	if exit.cause != nil {
		root.PrintErrln("standdown:", err)
	}
	return exit.code
}
