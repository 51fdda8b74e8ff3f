package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

const (
	replicas = 5
	// quiet is how long no pod must change for a stage to have ended.
	quiet = 8 * time.Second
)

// run is one app's way through the commits.
type run struct {
	title, namespace string
	settings         bed.AppSettings
	guarded          bool
	stages           []stage
	// verdict is what Argo CD shows at the end.
	verdict string
}

// stage is what one commit did to the pods.
type stage struct {
	title    string
	timeline bed.Timeline
}

func (r *run) setUp(ctx context.Context, b *bed.Bed) (*bed.App, error) {
	if err := b.CreateNamespace(ctx, r.namespace); err != nil {
		return nil, err
	}
	if r.guarded {
		if _, err := b.StartGuard(ctx, r.namespace); err != nil {
			return nil, err
		}
	}
	app, err := b.NewApp(ctx, r.namespace)
	if err != nil {
		return nil, err
	}
	r.settings.Source = bed.Native
	return app, app.Configure(ctx, r.settings)
}

func (r *run) play(ctx context.Context, b *bed.Bed) error {
	app, err := r.setUp(ctx, b)
	if err != nil {
		return err
	}
	rollout := bed.Rollout{Replicas: replicas, ScaleDown: pair.Progressively}.YAML()
	for _, commit := range []struct{ title, tag, rollout string }{
		{"a Deployment of 5", "1", ""},
		{"a Rollout takes over", "1", rollout},
		{"a new image ships", "2", rollout},
		{"the Rollout is removed", "2", ""},
	} {
		metered := b.Meter(r.namespace)
		if err := app.Release(ctx, bed.Files(bed.Deployment{Replicas: replicas, Tag: commit.tag}.YAML(), commit.rollout)); err != nil {
			return err
		}
		if err := bed.Await(ctx, func() error { return settled(ctx, app, metered()) }); err != nil {
			return err
		}
		r.stages = append(r.stages, stage{commit.title, metered()})
	}
	status, err := app.Status(ctx)
	r.verdict = status.Sync.Status + ", " + status.Health.Status
	return err
}

// settled expects no count, so the demo shows whatever happened.
func settled(ctx context.Context, app *bed.App, timeline bed.Timeline) error {
	status, err := app.Status(ctx)
	last := timeline[len(timeline)-1]
	if err == nil && (status.Health.Status != "Healthy" || len(timeline) == 1 || last.Ready != last.Total() || time.Since(last.At) < quiet) {
		err = fmt.Errorf("%s has not settled: %+v; %s", app.Name, status, timeline)
	}
	return err
}

func (r *run) text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s (D: a pod of the Deployment, R: of the Rollout)\n", r.title)
	row := func(title, moment string, pods bed.Pods) {
		fmt.Fprintf(&out, "  %-23s %-8s %2d  %s%s\n", title, moment, pods.Total(), strings.Repeat("D", pods.Deployment), strings.Repeat("R", pods.Rollout))
	}
	for _, s := range r.stages {
		title := s.title
		for _, sample := range s.timeline {
			if sample.Total() == s.timeline.MostPods() && sample.Total() > s.timeline.Last().Total() {
				row(title, "peak", sample.Pods)
				title = ""
				break
			}
		}
		row(title, "settled", s.timeline.Last())
	}
	fmt.Fprintf(&out, "  Argo CD shows: %s\n", r.verdict)
	return out.String()
}
