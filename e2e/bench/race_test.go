//go:build unix

// Package bench times standdown against the tools that people use now, in the same run.
package bench

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/pair"
)

// runner is a command and what its runs have cost.
type runner struct {
	name      string
	args      []string
	wall, cpu []time.Duration
	peakBytes int64
	// input is the file that is its stdin, if any.
	input string
	// output is a file, because Linux counts this process's memory towards a child's peak.
	output string
}

func command(name string, args ...string) *runner { return &runner{name: name, args: args} }

func (r *runner) run(b *testing.B) {
	b.Helper()
	if r.output == "" {
		r.output = filepath.Join(b.TempDir(), "output")
	}
	output, err := os.Create(r.output)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context(), r.args[0], r.args[1:]...)
	cmd.Stdout, cmd.Stderr = output, &stderr
	if r.input != "" {
		input, err := os.Open(r.input)
		if err != nil {
			b.Fatal(err)
		}
		defer func() { _ = input.Close() }()
		cmd.Stdin = input
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatalf("%v: %v\n%s", r.args, err, &stderr)
	}
	r.wall = append(r.wall, time.Since(start))
	r.cpu = append(r.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		peak := usage.Maxrss
		if runtime.GOOS != "darwin" {
			peak *= 1024
		}
		r.peakBytes = max(r.peakBytes, peak)
	}
}

// expectStripped makes sure that what was timed did the work.
func (r *runner) expectStripped(b *testing.B, deployments int) {
	b.Helper()
	output, err := os.Open(r.output)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	found := 0
	for lines := bufio.NewScanner(output); lines.Scan(); {
		found += bytes.Count(lines.Bytes(), []byte(pair.AnnotationDeclaredReplicas))
	}
	if found != deployments {
		b.Fatalf("%s stripped %d Deployments, not %d", r.name, found, deployments)
	}
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

// race runs two commands in turn, so that a busy machine slows both, and reports their medians and
// the first's share of the second's.
func race(b *testing.B, first, second *runner) {
	b.Helper()
	both := []*runner{first, second}
	for _, r := range both {
		r.run(b)
		r.wall, r.cpu = nil, nil
	}
	for b.Loop() {
		first.run(b)
		second.run(b)
	}
	b.ReportMetric(0, "ns/op")
	for _, r := range both {
		b.ReportMetric(median(r.wall)*1000, r.name+"-ms")
		b.ReportMetric(median(r.cpu)*1000, r.name+"-cpu-ms")
		b.ReportMetric(float64(r.peakBytes)/1e6, r.name+"-MB")
	}
	b.ReportMetric(median(first.wall)/median(second.wall), "ratio")
	b.ReportMetric(median(first.cpu)/median(second.cpu), "cpu-ratio")
}

func standdown(b *testing.B) string {
	b.Helper()
	path, err := tools.Standdown(b.Context(), b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	return path
}

func program(b *testing.B, p tools.Program) string {
	b.Helper()
	path, err := p.Path()
	if err != nil {
		b.Fatal(err)
	}
	return path
}
