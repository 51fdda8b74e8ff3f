package boundary

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The user's settings. They are variables of the process and no options, so that an Application cannot set them.
const (
	timeSetting    = "STANDDOWN_TIME_LIMIT"
	memorySetting  = "STANDDOWN_MEMORY_LIMIT"
	offlineSetting = "STANDDOWN_OFFLINE"
)

// Offline reports whether the user keeps render and the plugin from the network. A value that is
// neither true nor false counts as true.
func Offline(getenv func(string) string) bool {
	offline, err := strconv.ParseBool(cmp.Or(getenv(offlineSetting), "false"))
	return offline || err != nil
}

// Budget is the time and memory that the child processes for one piece of input may take. They run
// one after another, and share the time.
type Budget struct {
	time, spent time.Duration
	memory      int64
	// refusal is kept, so that no more work starts once a limit is passed.
	refusal error
}

// RenderBudget is for one chart, kustomization or fetch. Its time is what Argo CD gives a command.
func RenderBudget() *Budget {
	limit, err := time.ParseDuration(os.Getenv("ARGOCD_EXEC_TIMEOUT"))
	if err != nil || limit <= 0 {
		limit = 90 * time.Second
	}
	return newBudget(limit, 2<<30)
}

// TemplateBudget is for all the templates of one ApplicationSet.
func TemplateBudget() *Budget { return newBudget(20*time.Second, 512<<20) }

func newBudget(duration time.Duration, memory int64) *Budget {
	b := &Budget{time: duration, memory: memory}
	if text := os.Getenv(timeSetting); text != "" {
		b.time, _ = time.ParseDuration(text)
		if b.time <= 0 {
			b.refusal = fmt.Errorf("%s is %q; give a duration such as 5m", timeSetting, text)
		}
	}
	if text := os.Getenv(memorySetting); text != "" {
		quantity, _ := resource.ParseQuantity(text)
		b.memory = quantity.Value()
		if b.memory < 1<<20 {
			b.refusal = fmt.Errorf("%s is %q; give a size such as 4Gi", memorySetting, text)
		}
	}
	return b
}

func (b *Budget) outOfTime() error {
	return fmt.Errorf("it takes longer than the limit of %s; if it has to, set %s", b.time, timeSetting)
}

func (b *Budget) outOfMemory() error {
	return fmt.Errorf("it needs more memory than the limit of %d MiB; if it has to, set %s", b.memory>>20, memorySetting)
}

// pollInterval is long enough for a process to pass its limit by some tens of megabytes. An rlimit would be exact, but
// counts the address space that Go only reserves.
const pollInterval = 20 * time.Millisecond

// watch waits for a process's work to be done. If the context ends or a limit is passed first, it
// calls kill, which has to make the work end, and returns why.
func (b *Budget) watch(ctx context.Context, pid int, kill func(), work func() error) error {
	started := time.Now()
	defer func() { b.spent += time.Since(started) }()
	done := make(chan error, 1)
	go func() { done <- work() }()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for b.refusal == nil {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			b.refusal = context.Cause(ctx)
		case <-poll.C:
			if b.spent+time.Since(started) > b.time {
				b.refusal = b.outOfTime()
			} else if residentBytes(pid) > b.memory {
				b.refusal = b.outOfMemory()
			}
		}
	}
	kill()
	<-done //nolint:errcheck // The work's own error only says that it was killed.
	return b.refusal
}

// residentBytes is 0 on a system with no /proc, such as macOS.
func residentBytes(pid int) int64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, resident int64
	_, _ = fmt.Sscan(string(text), &size, &resident)
	return resident * int64(os.Getpagesize())
}
