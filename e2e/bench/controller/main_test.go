// Package controller measures the guard and the controller beside Argo CD and Argo Rollouts alone.
package controller

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/standdown/standdown/e2e/bed"
)

func TestMain(m *testing.M) {
	if flag.Parse(); flag.Lookup("test.bench").Value.String() == "" {
		os.Exit(m.Run())
	}
	os.Exit(bed.Isolate(m.Run))
}

func start(b *testing.B, layer bed.Layer) *bed.Bed {
	cluster, err := bed.Start(b.Context(), layer)
	must(b, err)
	b.Cleanup(cluster.Stop)
	// Each benchmark reports its own figures, and the time of a whole run means nothing.
	b.ReportMetric(0, "ns/op")
	return cluster
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func medianMilliseconds(samples []time.Duration) float64 {
	slices.Sort(samples)
	return float64(samples[len(samples)/2]) / float64(time.Millisecond)
}
