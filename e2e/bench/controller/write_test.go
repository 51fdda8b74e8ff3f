package controller

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

const (
	writeSamples = 201
	// writePause lets what follows a write, such as its event, end before the next is timed.
	writePause = 30 * time.Millisecond
)

// write is a Deployment that gets releases, and the count that each must leave.
type write struct {
	metric, namespace, name string
	paired                  bool
	stored                  int32
}

// BenchmarkHeldWrite applies a release to three drained Deployments by turns. The one in no pair
// shows what the webhook's conditions cost by themselves, and a read of a Rollout shows what a fresh look costs.
func BenchmarkHeldWrite(b *testing.B) {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	cluster := start(b, bed.APIServer)
	must(b, cluster.InstallCRDs(ctx, tools.Rollouts))
	must(b, cluster.CreateNamespace(ctx, "guarded"))
	must(b, cluster.CreateNamespace(ctx, "plain"))
	writes := []write{
		{metric: "held", namespace: "guarded", name: "web", paired: true, stored: 0},
		{metric: "unpaired", namespace: "guarded", name: "other", stored: 5},
		{metric: "unguarded", namespace: "plain", name: "web", paired: true, stored: 5},
	}
	for _, w := range writes {
		_, err := create(ctx, cluster, w.namespace, w.name, w.paired)
		must(b, err)
	}
	_, err := cluster.StartGuard(ctx, "guarded")
	must(b, err)
	reader, err := client.New(cluster.Config, client.Options{Scheme: live.NewScheme(), Mapper: live.NewMapper()})
	must(b, err)

	samples := map[string][]time.Duration{}
	for i := range writeSamples {
		for _, w := range writes {
			samples[w.metric] = append(samples[w.metric], w.time(ctx, b, cluster, fmt.Sprint(i)))
		}
		start := time.Now()
		must(b, reader.Get(ctx, client.ObjectKey{Namespace: "plain", Name: "web"}, &pair.Rollout{}))
		samples["rollout-read"] = append(samples["rollout-read"], time.Since(start))
	}
	for metric, times := range samples {
		b.ReportMetric(medianMilliseconds(times), metric+"-ms")
	}
	b.ReportMetric(medianMilliseconds(samples["held"])/medianMilliseconds(samples["unguarded"]), "x-unguarded")
}

// time drains the Deployment, and then times one release.
func (w write) time(ctx context.Context, b *testing.B, cluster *bed.Bed, tag string) time.Duration {
	deployments := cluster.Clientset.AppsV1().Deployments(w.namespace)
	_, err := deployments.Patch(ctx, w.name, types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{}, "scale")
	must(b, err)
	live.Sleep(ctx, writePause)
	defer live.Sleep(ctx, writePause)

	manifest := bed.Deployment{Name: w.name, Replicas: 5, Tag: tag}.YAML()
	start := time.Now()
	d, err := deployments.Patch(ctx, w.name, types.ApplyPatchType, []byte(manifest), metav1.PatchOptions{FieldManager: "argocd-controller", Force: new(true)})
	took := time.Since(start)
	if must(b, err); *d.Spec.Replicas != w.stored {
		b.Fatalf("the %s write stored %d", w.metric, *d.Spec.Replicas)
	}
	return took
}
