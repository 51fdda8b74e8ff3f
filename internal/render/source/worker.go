package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A worker is this program, started again for one build. Kustomize starts git and Helm with no way to
// stop them, and keeps a kustomization's own schema for good; ending a process deals with both.
const workerName = "standdown-kustomize"

// The names are taken before main, so that a program that only imports the package can be a worker too.
func init() {
	var err error
	switch filepath.Base(os.Args[0]) {
	case workerName:
		err = work(os.Stdin, os.Stdout) //nolint:forbidigo // A worker has no command line.
	case helmShimName:
		err = shimHelm(filepath.Dir(os.Args[0]), os.Args[1:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err) //nolint:forbidigo // As above.
		os.Exit(1)                   //nolint:forbidigo // As above.
	}
	os.Exit(0) //nolint:forbidigo // As above.
}

// answer is what a worker writes.
type answer struct {
	built
	Failure     string
	Remote      *RemoteError
	Unsupported *UnsupportedError
}

func (b build) inWorker(ctx context.Context) (built, error) {
	self, err := os.Executable()
	if err != nil {
		return built{}, err
	}
	scratch, err := os.MkdirTemp("", "standdown-kustomize-")
	if err != nil {
		return built{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if b.Scratch, err = realPath(scratch); err != nil {
		return built{}, err
	}
	if err := installHelmShim(self, b); err != nil {
		return built{}, err
	}

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self)
	cmd.Args[0], cmd.Stdout, cmd.Stderr, cmd.WaitDelay = workerName, &stdout, &stderr, pipePatience
	cmd.Env = append(append([]string{"GOGC=200"}, os.Environ()...), "TMPDIR="+b.Scratch)
	if b.Authority != "" {
		cmd.Env = append(cmd.Env, "GIT_SSL_CAINFO="+b.Authority)
	}
	// A session, since in a mere group a git that asks the terminal for a password would hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return built{}, err
	}
	if err := cmd.Start(); err != nil {
		return built{}, cmp.Or(context.Cause(ctx), err)
	}
	sendErr := json.NewEncoder(stdin).Encode(b)
	waitErr := cmd.Wait()
	// Kustomize gives up on a slow git without ending it.
	_ = cmd.Cancel()

	var a answer
	if err := cmp.Or(waitErr, sendErr, json.Unmarshal(stdout.Bytes(), &a)); err != nil {
		return built{}, cmp.Or(context.Cause(ctx), fmt.Errorf("kustomize: %w: %s", err, bytes.TrimSpace(stderr.Bytes())))
	}
	switch {
	case a.Remote != nil:
		return built{}, a.Remote
	case a.Unsupported != nil:
		return built{}, a.Unsupported
	case a.Failure != "":
		return built{}, errors.New(a.Failure)
	}
	return a.built, nil
}

func work(in io.Reader, out io.Writer) error {
	var b build
	if err := json.NewDecoder(in).Decode(&b); err != nil {
		return err
	}
	go func() {
		// The input ends only if the asking process dies, and at its time-out Argo CD kills that outright.
		_, _ = io.Copy(io.Discard, in)
		_ = os.RemoveAll(b.Scratch)
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	}()
	if b.Offline {
		http.DefaultTransport = offlineTransport{b.Scratch}
	}
	var a answer
	var err error
	if a.built, err = b.run(context.Background()); err != nil {
		a.Failure = err.Error()
		errors.As(err, &a.Unsupported)
		errors.As(err, &a.Remote)
	}
	return json.NewEncoder(out).Encode(a)
}

type offlineTransport struct{ scratch string }

func (t offlineTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	refusal := &RemoteError{What: "remote file", URL: request.URL.Redacted()}
	return nil, cmp.Or[error](refuseFetch(t.scratch, refusal), refusal)
}

const refusedFetchFile = "refused.json"

// refuseFetch leaves the error in a file, since Kustomize keeps only its text.
func refuseFetch(scratch string, refusal *RemoteError) error {
	return writeJSON(filepath.Join(scratch, refusedFetchFile), refusal)
}

func (b build) refusedFetch() *RemoteError {
	var refusal RemoteError
	if b.Scratch != "" && readJSON(filepath.Join(b.Scratch, refusedFetchFile), &refusal) == nil {
		return &refusal
	}
	return nil
}

func writeJSON(file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

func readJSON(file string, value any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}
