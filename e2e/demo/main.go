// Command demo runs a release and the way back, with and without standdown, on the bed, and prints the pod counts.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/standdown/standdown/e2e/bed"
)

func main() {
	svg := flag.String("svg", "", "also draw the counts into this file")
	flag.Parse()
	os.Exit(bed.Isolate(func() int {
		if err := demo(*svg); err != nil {
			fmt.Fprintln(os.Stderr, "demo:", err)
			return 1
		}
		return 0
	}))
}

func demo(svg string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	fmt.Fprintln(os.Stderr, "starting Kubernetes, Argo Rollouts and Argo CD")
	b, err := bed.Start(ctx, bed.ArgoCD)
	if err != nil {
		return err
	}
	defer b.Stop()

	fmt.Fprintln(os.Stderr, "syncing four commits to three apps; this takes about a minute")
	runs := []*run{
		{title: "Argo CD alone", namespace: "alone"},
		{title: "Argo CD told to ignore the count", namespace: "ignoring", settings: bed.AppSettings{
			SyncOptions:       []string{"RespectIgnoreDifferences=true"},
			IgnoreDifferences: "[{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]",
		}},
		{title: "With standdown's guard", namespace: "guarded", guarded: true},
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range runs {
		group.Go(func() error { return r.play(ctx, b) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, r := range runs {
		fmt.Print("\n", r.text())
	}
	if svg == "" {
		return nil
	}
	return os.WriteFile(svg, []byte(picture(runs)), 0o644)
}
