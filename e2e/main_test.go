// Package e2e tests the standdown binary against real servers. Tests share one bed and run side by
// side, each in a namespace of its own.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
)

var (
	shared *bed.Bed
	// sharedMetrics feeds the HPAs of the shared bed.
	sharedMetrics *bed.Metrics
)

func TestMain(m *testing.M) {
	// Tests mostly wait, so more of them than there are cores can run at once.
	if err := flag.Set("test.parallel", fmt.Sprint(min(6*runtime.NumCPU(), 16))); err != nil {
		panic(err)
	}
	os.Exit(bed.Isolate(func() int {
		var err error
		if shared, err = bed.Start(context.Background(), bed.ArgoCD); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		defer shared.Stop()
		if sharedMetrics, err = shared.StartMetrics(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return m.Run()
	}))
}
