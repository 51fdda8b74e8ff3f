package bed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/standdown/standdown/e2e/tools"
)

// Process is a program that runs until it or its bed is stopped.
type Process struct {
	path, log string
	args, env []string
	cmd       *exec.Cmd
	ended     chan struct{}
}

// Command prepares a program with an environment that leads to the bed and to nothing of the user's.
func (b *Bed) Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.SysProcAttr = b.environment(), tethered()
	return cmd
}

func (b *Bed) environment() []string {
	return []string{
		"PATH=" + filepath.Dir(b.Standdown) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + b.Dir, "TMPDIR=" + b.Dir, "KUBECONFIG=" + b.Kubeconfig, "GIT_CONFIG_NOSYSTEM=1",
	}
}

// sparing has one of the bed's two busiest programs spend memory to save processor time, which is what tests wait for.
const sparing = "GOGC=400"

// Spawn starts a program in the background, with its output in a log of the given name.
func (b *Bed) Spawn(name, path string, env []string, args ...string) (*Process, error) {
	if racing := os.Getenv(raceVariable); racing != "" && path == b.Standdown && slices.Contains(args, "controller") {
		path, env = racing, append(slices.Clip(env), raceOptions(b.Dir, name))
	}
	p := &Process{path: path, args: args, env: append(b.environment(), env...), log: filepath.Join(b.Dir, name+".log")}
	if err := p.Start(); err != nil {
		return nil, err
	}
	b.onStop(p.Kill)
	return p, nil
}

func (b *Bed) spawnTool(program tools.Program, name string, env []string, args ...string) (*Process, error) {
	path, err := program.Path()
	if err != nil {
		return nil, err
	}
	return b.Spawn(name, path, env, args...)
}

// Start starts the process again after it has ended.
func (p *Process) Start() error {
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(context.Background(), p.path, p.args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.env, filepath.Dir(p.log), log, log, tethered()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.path, err)
	}
	ended := make(chan struct{})
	p.cmd, p.ended = cmd, ended
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	return nil
}

// Ended is closed when the process has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Kill ends the process with no warning.
func (p *Process) Kill() { p.Signal(os.Kill) }

// Signal sends a signal, waits for the process to end, and returns its exit code.
func (p *Process) Signal(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal)
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

// Log returns all that the process has printed.
func (p *Process) Log() string { return readLog(p.log) }

func readLog(path string) string {
	log, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// PeakMemory returns the most bytes that the process has had resident. It works on Linux only.
func (p *Process) PeakMemory() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes << 10, err
}

// Ports come from below the range that the system gives to outgoing connections, so none is taken
// while its program is still starting, or restarting.
var portsUsed atomic.Int32

// FreePort returns a port on loopback that nothing listens on.
func FreePort() string {
	for {
		port := strconv.Itoa(20000 + int(portsUsed.Add(1)))
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", Loopback(port)); err == nil {
			_ = listener.Close()
			return port
		}
	}
}

// Loopback returns the address of a port on loopback.
func Loopback(port string) string { return net.JoinHostPort("127.0.0.1", port) }
