package boundary

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A worker is this program, started again under this name to do jobs, one at a time. Kustomize and Go's
// templates cannot be stopped or given an environment, and a process can.
const workerName = "standdown-worker"

// Job is a function that runs in a worker. Its input and output travel as JSON, and its error as text.
type Job[In, Out any] struct {
	name string
	run  func(context.Context, In) (Out, error)
}

// jobs has each Job by its name, for a worker to find.
var jobs = map[string]func(json.RawMessage) (any, error){}

// NewJob registers a job. Call it for a package-level variable, so that a worker registers it too.
func NewJob[In, Out any](name string, run func(context.Context, In) (Out, error)) Job[In, Out] {
	jobs[name] = func(input json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return nil, err
		}
		return run(context.Background(), in)
	}
	return Job[In, Out]{name, run}
}

type request[In any] struct {
	Job   string
	Input In
}

type response[Out any] struct {
	Output  Out
	Failure string
}

// workers has the idle ones, which are used again because starting one takes longer than most jobs do.
var workers struct {
	sync.Mutex
	enabled bool
	idle    []*worker
}

// WithWorkers runs a program's main function and lets it use workers. In a worker it does jobs instead.
func WithWorkers(main func() int) (exitCode int) {
	if os.Args[0] == workerName {
		serve(os.Stdin, os.Stdout) //nolint:forbidigo // A worker answers the process that started it.
		return 1
	}
	workers.enabled = true
	defer func() {
		workers.Lock()
		defer workers.Unlock()
		for _, w := range workers.idle {
			_ = w.stop()
		}
		workers.idle = nil
	}()
	return main()
}

// Do runs the job within a budget. A program that only imports standdown's packages cannot be started
// as a worker, so there the job runs in the calling process, with no limit.
func (j Job[In, Out]) Do(ctx context.Context, b *Budget, in In) (Out, error) {
	var answer response[Out]
	if err := cmp.Or(context.Cause(ctx), b.refusal); err != nil {
		return answer.Output, err
	}
	if !workers.enabled {
		return j.run(ctx, in)
	}
	w, err := takeWorker(b)
	if err != nil {
		return answer.Output, err
	}
	err = b.watch(ctx, w.cmd.Process.Pid, w.kill, func() error {
		if err := w.requests.Encode(request[In]{j.name, in}); err != nil {
			return err
		}
		return w.responses.Decode(&answer)
	})
	if err != nil {
		exit := w.stop()
		if b.refusal == nil {
			b.refusal = b.failure(cmp.Or(exit, err), w.stderr.data)
		}
		return answer.Output, b.refusal
	}
	workers.Lock()
	defer workers.Unlock()
	workers.idle = append(workers.idle, w)
	if answer.Failure != "" {
		return answer.Output, errors.New(answer.Failure)
	}
	return answer.Output, nil
}

type worker struct {
	cmd *exec.Cmd
	// scratch is its directory for temporary files.
	scratch   string
	requests  *json.Encoder
	responses *json.Decoder
	// stderr is shown only if it crashes. Kustomize writes advice there that names no file.
	stderr firstBytes
}

func takeWorker(b *Budget) (*worker, error) {
	workers.Lock()
	defer workers.Unlock()
	for len(workers.idle) > 0 {
		w := workers.idle[0]
		workers.idle = workers.idle[1:]
		if residentBytes(w.cmd.Process.Pid) < b.memory/2 {
			return w, nil
		}
		// What an earlier job left in memory would count against this one.
		_ = w.stop()
	}
	return startWorker()
}

func startWorker() (*worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &worker{cmd: exec.Command(self)}
	stdin, err := w.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.requests, w.responses = json.NewEncoder(stdin), json.NewDecoder(stdout)
	if w.scratch, err = os.MkdirTemp("", workerName+"-"); err != nil {
		return nil, err
	}
	w.cmd.Args = []string{workerName, w.scratch}
	w.cmd.Env = append(environment(RenderBudget()), "TMPDIR="+w.scratch)
	w.cmd.Stderr = &w.stderr
	w.cmd.WaitDelay = outputWaitDelay
	// It gets a session of its own. In a mere process group, an ssh that asks the terminal for a password would hang.
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := w.cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start a worker: %w", err), os.RemoveAll(w.scratch))
	}
	return w, nil
}

// kill also ends the programs that the worker started.
func (w *worker) kill() { _ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL) }

// stop returns how the process ended.
func (w *worker) stop() error {
	w.kill()
	exit := w.cmd.Wait()
	_ = os.RemoveAll(w.scratch)
	return exit
}

// serve does jobs until its input ends. That happens only if the asking process dies, and at its
// time-out Argo CD kills that outright. So the input is read during a job too.
func serve(in io.Reader, out io.Writer) {
	requests := json.NewDecoder(in)
	for {
		var r request[json.RawMessage]
		if requests.Decode(&r) != nil || jobs[r.Job] == nil {
			break
		}
		go answer(r, out)
	}
	// Only startWorker passes the directory, so a process that merely has the worker's name deletes nothing.
	if len(os.Args) == 2 && os.Args[1] == os.Getenv("TMPDIR") {
		_ = os.RemoveAll(os.Args[1])
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	}
}

func answer(r request[json.RawMessage], out io.Writer) {
	output, err := jobs[r.Job](r.Input)
	if err == nil {
		err = json.NewEncoder(out).Encode(response[any]{Output: output})
	}
	if err != nil {
		_ = json.NewEncoder(out).Encode(response[any]{Failure: err.Error()})
	}
}
