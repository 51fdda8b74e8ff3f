package controller

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

// surplusWindow is how long after its commit a release is watched. With Argo CD alone the surplus has no end.
const surplusWindow = 30 * time.Second

// BenchmarkSurplus ships one release in each set-up, by turns, and adds up the lives of the Deployment's pods.
func BenchmarkSurplus(b *testing.B) {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	cluster := start(b, bed.ArgoCD)
	setUps := []string{"argocd", "controller", "guard"}
	for _, namespace := range setUps {
		must(b, cluster.CreateNamespace(ctx, namespace))
	}
	_, err := cluster.StartController(ctx, "controller")
	must(b, err)
	_, err = cluster.StartGuard(ctx, "guard")
	must(b, err)

	rollout := bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: "{canary: {steps: [{setWeight: 20}, {pause: {duration: 10s}}]}}"}
	for _, namespace := range setUps {
		app, err := cluster.NewApp(ctx, namespace)
		must(b, err)
		must(b, app.Configure(ctx, bed.AppSettings{Source: bed.Native}))
		ship := func(tag string) {
			must(b, app.Release(ctx, bed.Files(bed.Deployment{Replicas: 5, Tag: tag}.YAML(), rollout.YAML())))
		}
		ship("1")
		must(b, app.AwaitGreen(ctx))
		must(b, bed.Await(ctx, func() error {
			if timeline := cluster.Timeline(namespace); timeline.Last() != (bed.Pods{Rollout: 5, Ready: 5}) {
				return fmt.Errorf("%s is not drained: %s", namespace, timeline)
			}
			return nil
		}))

		metered, end := cluster.Meter(namespace), time.Now().Add(surplusWindow)
		ship("2")
		must(b, app.AwaitGreen(ctx))
		live.Sleep(ctx, time.Until(end))
		b.ReportMetric(podSeconds(metered(), end), namespace+"-pod-seconds")
	}
}

// podSeconds is the area below the count of the Deployment's pods, up to a time.
func podSeconds(timeline bed.Timeline, end time.Time) (total float64) {
	before := 0
	for _, sample := range timeline {
		// A pod adds all the time that is left when it comes, and takes that back when it goes.
		total += float64(sample.Deployment-before) * max(0, end.Sub(sample.At).Seconds())
		before = sample.Deployment
	}
	return total
}
