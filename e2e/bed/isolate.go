package bed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/standdown/standdown/e2e/tools"
)

// homeVariable names the folder of an isolated run, and tells a process that it is one.
const homeVariable = "STANDDOWN_BED_HOME"

// Isolate builds standdown, runs this program again where it can reach only loopback, calls run
// there, and returns its exit code. The Argo programs bind their metrics to every address, so on
// Linux that is a network namespace. The run's folder is kept only if it fails.
func Isolate(run func() int) int {
	code, err := isolate(run)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bed:", err)
		return 1
	}
	return code
}

func isolate(run func() int) (int, error) {
	if os.Getenv(homeVariable) != "" {
		if err := raiseLoopback(); err != nil {
			return 0, fmt.Errorf("bring loopback up: %w", err)
		}
		if OnNode {
			if err := furnishNode(); err != nil {
				return 0, err
			}
		}
		return run(), nil
	}
	if OnNode {
		if err := checkNodePrograms(); err != nil {
			return 0, err
		}
	}

	// The path of a socket is short, and the temporary folder on macOS is not.
	home, err := os.MkdirTemp("/tmp", "bed")
	if err != nil {
		return 0, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := build(ctx, home); err != nil {
		return 0, errors.Join(err, os.RemoveAll(home))
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	inner := exec.CommandContext(ctx, self, os.Args[1:]...)
	inner.Env = append(os.Environ(), homeVariable+"="+home, "KUBECONFIG="+os.DevNull)
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.SysProcAttr = isolated()
	inner.Cancel = func() error { return killGroup(inner.Process) }
	if err := inner.Start(); err != nil {
		return 0, fmt.Errorf("enter a network namespace: %w; allow unprivileged user namespaces "+
			"(on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0), or run as root", err)
	}
	err = inner.Wait()
	// Whatever the run left is in its process group, however it ended.
	_ = killGroup(inner.Process)
	if err = errors.Join(err, races(home)); err != nil && ctx.Err() == nil {
		return 0, fmt.Errorf("%w; the logs are in %s", err, home)
	}
	return 0, errors.Join(ctx.Err(), remove(home))
}

// build makes what a run tests.
func build(ctx context.Context, home string) error {
	if _, err := tools.Standdown(ctx, filepath.Join(home, "bin")); err != nil || !OnNode {
		return err
	}
	return buildImages(ctx, home)
}

// remove unlocks each folder first, because the repo server takes its own right to read its clones away.
func remove(home string) error {
	err := filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o700)
		}
		return err
	})
	return errors.Join(err, os.RemoveAll(home))
}

func killGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGKILL) }
