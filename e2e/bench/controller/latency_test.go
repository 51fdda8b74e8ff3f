package controller

import (
	"context"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/live"
	"github.com/standdown/standdown/internal/pair"
)

const latencySamples = 41

// BenchmarkScaleUpToZero scales two drained Deployments up by turns: one that Argo Rollouts drains
// on revision 1, and one that standdown drains on revision 2.
func BenchmarkScaleUpToZero(b *testing.B) {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	cluster := start(b, bed.Rollouts)
	tags := map[string][]string{"rollouts": {"1"}, "standdown": {"1", "2"}}
	for namespace := range tags {
		must(b, cluster.CreateNamespace(ctx, namespace))
		for _, tag := range tags[namespace] {
			must(b, cluster.Apply(ctx, namespace, bed.Deployment{Replicas: 0, Tag: tag}.YAML()+bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively}.YAML()))
			settle(ctx, b, cluster, namespace)
		}
	}
	_, err := cluster.StartController(ctx, "standdown")
	must(b, err)

	samples := map[string][]time.Duration{}
	for i := range latencySamples {
		for namespace := range tags {
			// One writer that came back three times would be left to win.
			samples[namespace] = append(samples[namespace], scaleUp(ctx, b, cluster, namespace, fmt.Sprint("writer-", i)))
			settle(ctx, b, cluster, namespace)
		}
	}
	ours, theirs := medianMilliseconds(samples["standdown"]), medianMilliseconds(samples["rollouts"])
	b.ReportMetric(ours, "standdown-ms")
	b.ReportMetric(theirs, "rollouts-ms")
	b.ReportMetric(ours/theirs, "x-rollouts")
}

// scaleUp returns the time from sending a count of 5 until a watch shows 0 again.
func scaleUp(ctx context.Context, b *testing.B, cluster *bed.Bed, namespace, writer string) time.Duration {
	deployments := cluster.Clientset.AppsV1().Deployments(namespace)
	before, err := deployments.Get(ctx, "web", metav1.GetOptions{})
	must(b, err)
	changes, err := deployments.Watch(ctx, metav1.ListOptions{ResourceVersion: before.ResourceVersion})
	must(b, err)
	defer changes.Stop()

	start := time.Now()
	_, err = deployments.Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": {"replicas": 5}}`), metav1.PatchOptions{FieldManager: writer}, "scale")
	must(b, err)
	for event := range changes.ResultChan() {
		if d, ok := event.Object.(*appsv1.Deployment); ok && d.Generation > before.Generation && *d.Spec.Replicas == 0 {
			return time.Since(start)
		}
	}
	b.Fatalf("%s did not drain", namespace)
	return 0
}

// settle waits until only the Rollout's pods are left, and all has been quiet for a moment.
func settle(ctx context.Context, b *testing.B, cluster *bed.Bed, namespace string) {
	reader, err := live.Connect(cluster.Config)
	must(b, err)
	start := time.Now()
	must(b, bed.Await(ctx, func() error {
		s, err := reader.Observe(ctx, client.ObjectKey{Namespace: namespace, Name: "web"})
		timeline := cluster.Timeline(namespace)
		last := timeline[len(timeline)-1]
		if quiet := min(time.Since(start), time.Since(last.At)); err == nil && (!s.Healthy() || last.Pods != bed.Pods{Rollout: 5, Ready: 5} || quiet < 300*time.Millisecond) {
			err = fmt.Errorf("%s has not settled: %s", namespace, timeline)
		}
		return err
	}))
}
