package boundary

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/standdown/standdown/internal/render/manifest"
)

// outputWaitDelay bounds the wait for output once a child has ended. A process that it started may still have the pipe open.
const outputWaitDelay = time.Second

// gitLocations tell a git hook where its repository is. Any git that saw them would work there, from any directory.
var gitLocations = strings.Fields(`GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_PREFIX
	GIT_INTERNAL_SUPER_PREFIX GIT_CONFIG GIT_NAMESPACE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
	GIT_QUARANTINE_PATH GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_REPLACE_REF_BASE GIT_NO_REPLACE_OBJECTS`)

// applicationPrefixes start the variables whose values an Application gives to a plugin.
var applicationPrefixes = []string{"ARGOCD_ENV_", "ARGOCD_APP_", "PARAM_"}

// environment is that of every child. The user's other variables stay, since a credential helper may need any.
func environment(b *Budget) []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		return slices.Contains(gitLocations, name) || slices.ContainsFunc(applicationPrefixes, hasPrefix)
	})
	// Helm and Kustomize make much garbage. Near the limit it has to go, so that only memory in use
	// counts. These come first, so that the user's own values win.
	garbageCollection := []string{"GOGC=300", fmt.Sprint("GOMEMLIMIT=", b.memory/4*3)}
	return slices.Concat(garbageCollection, kept, []string{"GIT_TERMINAL_PROMPT=0"})
}

// child is one run of a program.
type child struct {
	dir string
	// env is added to the environment.
	env     []string
	program string
	args    []string
}

// output runs the program in this process's group. At its time-out Argo CD kills a plugin outright,
// and signals only that group.
func (c child) output(ctx context.Context, b *Budget) ([]byte, error) {
	if err := cmp.Or(context.Cause(ctx), b.refusal); err != nil {
		return nil, err
	}
	var stderr firstBytes
	cmd := exec.Command(c.program, c.args...)
	cmd.Dir = c.dir
	cmd.Env = append(environment(b), c.env...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = outputWaitDelay
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	kill := func() {
		_ = cmd.Process.Kill()
		_ = stdout.Close()
	}
	var data []byte
	err = b.watch(ctx, cmd.Process.Pid, kill, func() error {
		var readErr error
		data, readErr = manifest.ReadAll(stdout)
		if readErr != nil {
			kill()
		}
		err := cmd.Wait()
		if readErr != nil || err == nil || errors.Is(err, exec.ErrWaitDelay) {
			return readErr
		}
		return b.failure(err, stderr.data)
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// failure says why a child ended. A Go program that is refused memory crashes before any poll can see it grow.
func (b *Budget) failure(exit error, stderr []byte) error {
	message, _, crashed := bytes.Cut(stderr, []byte("\ngoroutine "))
	if crashed && bytes.Contains(message, []byte("out of memory")) {
		return b.outOfMemory()
	}
	return fmt.Errorf("%w: %s", exit, bytes.TrimSpace(message))
}

// firstBytes keeps as much of a child's stderr as an error can use.
type firstBytes struct{ data []byte }

func (f *firstBytes) Write(p []byte) (int, error) {
	const most = 16 << 10
	f.data = append(f.data, p[:min(len(p), most-len(f.data))]...)
	return len(p), nil
}
