package controller

import (
	"context"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/live"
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
			fresh := timeFreshStatus(ctx, b, cluster, namespace)
			// One writer that came back three times would be left to win.
			start, took := scaleUp(ctx, b, cluster, namespace, fmt.Sprint("writer-", i))
			samples[namespace] = append(samples[namespace], took)
			samples[namespace+" status"] = append(samples[namespace+" status"], (<-fresh).Sub(start))
			settle(ctx, b, cluster, namespace)
		}
	}
	ours, theirs := medianMilliseconds(samples["standdown"]), medianMilliseconds(samples["rollouts"])
	b.ReportMetric(ours, "standdown-ms")
	b.ReportMetric(medianMilliseconds(samples["standdown status"]), "of-which-status-ms")
	b.ReportMetric(theirs, "rollouts-ms")
	b.ReportMetric(ours/theirs, "x-rollouts")
}

// scaleUp returns when it sent a count of 5, and the time from then until a watch shows 0 again.
func scaleUp(ctx context.Context, b *testing.B, cluster *bed.Bed, namespace, writer string) (time.Time, time.Duration) {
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
			return start, time.Since(start)
		}
	}
	b.Fatalf("%s did not drain", namespace)
	return start, 0
}

// timeFreshStatus tells when Argo Rollouts next reports on a newer generation of the Deployment,
// which is the earliest that standdown may act.
func timeFreshStatus(ctx context.Context, b *testing.B, cluster *bed.Bed, namespace string) <-chan time.Time {
	rollouts := &unstructured.UnstructuredList{}
	rollouts.SetGroupVersionKind(live.RolloutKind)
	must(b, cluster.Client.List(ctx, rollouts, client.InNamespace(namespace)))
	observed := func(rollout *unstructured.Unstructured) string {
		generation, _, _ := unstructured.NestedString(rollout.Object, "status", "workloadObservedGeneration")
		return generation
	}
	before := observed(&rollouts.Items[0])
	changes, err := cluster.Client.Watch(ctx, rollouts, &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: rollouts.GetResourceVersion()}})
	must(b, err)
	fresh := make(chan time.Time, 1)
	go func() {
		defer changes.Stop()
		for event := range changes.ResultChan() {
			if rollout, ok := event.Object.(*unstructured.Unstructured); ok && observed(rollout) != before {
				break
			}
		}
		fresh <- time.Now()
	}()
	return fresh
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
