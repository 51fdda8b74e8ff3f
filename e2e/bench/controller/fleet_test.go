package controller

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

const (
	namespaces = 10
	steadyTime = 30 * time.Second
	// oldReplicaSets is how many a Deployment keeps by default.
	oldReplicaSets = 10
)

// BenchmarkFleet starts a replica of the guard on a cluster with no pods, where one Deployment in five is a doubled pair.
func BenchmarkFleet(b *testing.B) {
	for _, pairs := range []int{200, 2000} {
		b.Run(fmt.Sprint("pairs=", pairs), func(b *testing.B) {
			ctx, cancel := context.WithTimeout(b.Context(), 40*time.Minute)
			defer cancel()
			cluster := start(b, bed.APIServer)
			must(b, cluster.InstallCRDs(ctx, tools.Rollouts))
			must(b, populate(ctx, cluster, pairs))
			b.ReportMetric(timeStatus(ctx, b, cluster, pairs), "status-ms")

			c := converge(ctx, b, cluster, pairs)
			b.ReportMetric(float64(steadyRequests(ctx, b, cluster)), "steady-requests")

			// Argo Rollouts starts last, since with no pods it would find no Rollout Healthy.
			must(b, cluster.StartRolloutsController(ctx))
			awaitAll(ctx, b, cluster, func(s core.Snapshot) bool { return s.Stale() == nil })
			for name, p := range map[string]interface{ PeakMemory() (int64, error) }{"standdown": c, "rollouts": cluster.RolloutsController} {
				peak, err := p.PeakMemory()
				must(b, err)
				b.ReportMetric(float64(peak)/1e6, name+"-peak-MB")
			}
		})
	}
}

func populate(ctx context.Context, cluster *bed.Bed, pairs int) error {
	for i := range namespaces {
		if err := cluster.CreateNamespace(ctx, fmt.Sprint("team-", i)); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range 5 * pairs {
		group.Go(func() error {
			d, err := create(ctx, cluster, fmt.Sprint("team-", i%namespaces), fmt.Sprint("web-", i), i < pairs)
			if err != nil {
				return err
			}
			return createReplicaSets(ctx, cluster, d)
		})
	}
	return group.Wait()
}

// create makes a Deployment of a usual size, about 5 kB with its last-applied and managedFields.
func create(ctx context.Context, cluster *bed.Bed, namespace, name string, paired bool) (*appsv1.Deployment, error) {
	objects, err := bed.Objects(bed.Deployment{Name: name, Replicas: 5}.YAML() +
		bed.Rollout{Name: name, Replicas: 5, ScaleDown: pair.Progressively, Annotations: map[string]string{pair.AnnotationRevision: "2"}}.YAML())
	if err != nil {
		return nil, err
	}
	d, rollout := &appsv1.Deployment{}, objects[1]
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, d); err != nil {
		return nil, err
	}
	container := &d.Spec.Template.Spec.Containers[0]
	for i := range 12 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", 40)})
	}
	d.Namespace, d.Annotations = namespace, map[string]string{corev1.LastAppliedConfigAnnotation: strings.Repeat("x", 1500)}
	if err := cluster.Client.Create(ctx, d); err != nil || !paired {
		return d, err
	}
	rollout.SetNamespace(namespace)
	if err := cluster.Client.Create(ctx, rollout); err != nil {
		return nil, err
	}
	return d, cluster.Client.Status().Patch(ctx, rollout, client.RawPatch(types.MergePatchType, []byte(
		`{"status": {"phase": "Healthy", "readyReplicas": 5, "availableReplicas": 5, "observedGeneration": "1", "workloadObservedGeneration": "1"}}`)))
}

// createReplicaSets gives a Deployment its current ReplicaSet and the empty ones of earlier releases.
func createReplicaSets(ctx context.Context, cluster *bed.Bed, d *appsv1.Deployment) error {
	for revision := range oldReplicaSets + 1 {
		rs := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: d.Namespace, Name: fmt.Sprint(d.Name, "-", revision), Labels: d.Spec.Template.Labels,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
			},
			Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(0)), Selector: d.Spec.Selector, Template: d.Spec.Template},
		}
		if revision == oldReplicaSets {
			rs.Spec.Replicas = d.Spec.Replicas
		}
		if _, err := cluster.Clientset.AppsV1().ReplicaSets(d.Namespace).Create(ctx, rs, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func timeStatus(ctx context.Context, b *testing.B, cluster *bed.Bed, pairs int) float64 {
	var samples []time.Duration
	for range 5 {
		start := time.Now()
		table, err := cluster.Command(ctx, cluster.Standdown, "status", "-A").Output()
		samples = append(samples, time.Since(start))
		if rows := strings.Count(string(table), string(core.Doubled)); err != nil || rows != pairs {
			b.Fatalf("status shows %d of %d pairs: %v", rows, pairs, err)
		}
	}
	return medianMilliseconds(samples)
}

// converge starts the guard, and reports the time until a watch has shown every pair at 0 with that recorded.
func converge(ctx context.Context, b *testing.B, cluster *bed.Bed, pairs int) *bed.Controller {
	deployments := cluster.Clientset.AppsV1().Deployments("")
	now, err := deployments.List(ctx, metav1.ListOptions{Limit: 1})
	must(b, err)
	changes, err := deployments.Watch(ctx, metav1.ListOptions{ResourceVersion: now.ResourceVersion})
	must(b, err)
	defer changes.Stop()

	start := time.Now()
	g, err := cluster.StartGuard(ctx, "")
	must(b, err)
	drained := map[types.UID]bool{}
	for event := range changes.ResultChan() {
		if d, ok := event.Object.(*appsv1.Deployment); ok && *d.Spec.Replicas == 0 && core.Condition(d, pair.ConditionHandedOver) != nil {
			if drained[d.UID] = true; len(drained) == pairs {
				b.ReportMetric(time.Since(start).Seconds(), "converge-s")
				return g.Controller
			}
		}
	}
	b.Fatalf("the watch ended with %d of %d pairs drained", len(drained), pairs)
	return nil
}

// steadyRequests counts the controller's requests, but for watches, the lease and the probe, once it has gone quiet.
func steadyRequests(ctx context.Context, b *testing.B, cluster *bed.Bed) int {
	count := func(after time.Duration) (n int) {
		live.Sleep(ctx, after)
		requests, err := cluster.Requests(bed.ControllerNamespace)
		must(b, err)
		for _, r := range requests {
			// The probe is a dry run on a lease.
			if r.Verb != "watch" && r.Object.Resource != "leases" {
				n++
			}
		}
		return n
	}
	before := count(10 * time.Second)
	return count(steadyTime) - before
}

func awaitAll(ctx context.Context, b *testing.B, cluster *bed.Bed, done func(core.Snapshot) bool) {
	reader, err := live.Connect(cluster.Config)
	must(b, err)
	must(b, bed.Await(ctx, func() error {
		live.Sleep(ctx, 10*time.Second)
		snapshots, err := reader.ObserveAll(ctx, "", labels.Everything())
		for _, s := range snapshots {
			if !done(s) {
				return fmt.Errorf("%s: %+v", s.Deployment.Name, s.Rollouts[0].Status)
			}
		}
		return err
	}))
}
