package controller

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/live"
)

const (
	writeSamples = 201
	// writePause lets what follows a write, such as its event, end before the next is timed.
	writePause = 30 * time.Millisecond
)

// BenchmarkHeldWrite applies a release to two drained Deployments by turns, of which one is guarded.
func BenchmarkHeldWrite(b *testing.B) {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	cluster := start(b, bed.APIServer)
	must(b, cluster.InstallCRDs(ctx, tools.Rollouts))
	stored := map[string]int32{"held": 0, "unguarded": 5}
	for namespace := range stored {
		must(b, cluster.CreateNamespace(ctx, namespace))
		must(b, create(ctx, cluster, namespace, "web", true))
	}
	_, err := cluster.StartGuard(ctx, "held")
	must(b, err)

	samples := map[string][]time.Duration{}
	for i := range writeSamples {
		for namespace, want := range stored {
			deployments := cluster.Clientset.AppsV1().Deployments(namespace)
			_, err := deployments.Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{}, "scale")
			must(b, err)
			live.Sleep(ctx, writePause)

			manifest := bed.Deployment{Replicas: 5, Tag: fmt.Sprint(i)}.YAML()
			start := time.Now()
			d, err := deployments.Patch(ctx, "web", types.ApplyPatchType, []byte(manifest), metav1.PatchOptions{FieldManager: "argocd-controller", Force: new(true)})
			samples[namespace] = append(samples[namespace], time.Since(start))
			if must(b, err); *d.Spec.Replicas != want {
				b.Fatalf("the %s write stored %d", namespace, *d.Spec.Replicas)
			}
			live.Sleep(ctx, writePause)
		}
	}
	held, unguarded := medianMilliseconds(samples["held"]), medianMilliseconds(samples["unguarded"])
	b.ReportMetric(held, "held-ms")
	b.ReportMetric(unguarded, "unguarded-ms")
	b.ReportMetric(held/unguarded, "x-unguarded")
}
