package transform_test

import (
	"fmt"
	"log"
	"reflect"
	"testing"

	"github.com/standdown/standdown/internal/sample"
	"github.com/standdown/standdown/transform"
)

func TestResultListsThePairs(t *testing.T) {
	trial := sample.With(undrained, "name: web", "name: trial")
	for _, c := range []struct {
		name    string
		options transform.Options
		in      []string
		want    string
	}{
		{name: "no pair", in: []string{web}, want: "[]"},
		{name: "two Rollouts", in: []string{web, webRollout, trial}, want: "[{ web [trial web] rollouts-then-standdown strip true}]"},
		{name: "unmanaged", options: transform.Options{Namespace: "a"}, in: []string{web, undrained}, want: "[{a web [web] nobody  true}]"},
		{name: "opted out", in: []string{sample.Deployment("web", annotated("standdown/drain: never")), webRollout}, want: "[{ web [web] opted-out  true}]"},
		{name: "the Rollout's namespace", options: transform.Options{Mode: "mark"}, in: []string{web, sample.Rollout("web", "namespace: a")}, want: "[{a web [web] rollouts-then-standdown mark true}]"},
		{name: "Rollout elsewhere", in: []string{sample.Deployment("web", annotated("standdown/rollout: far, standdown/drain: onsuccess"))}, want: "[{ web [far] standdown strip true}]"},
		{
			name: "Deployments elsewhere", in: []string{sample.Rollout("web", "namespace: b"), webRollout, trial, sample.Pair("api")},
			want: "[{ api [api] rollouts-then-standdown strip true} { web [trial web] rollouts-then-standdown  false} {b web [web] rollouts-then-standdown  false}]",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := request(c.options, c.in...)
			rendered := render(t, r).Pairs
			if got := fmt.Sprint(rendered); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
			if inspected, err := transform.Inspect(r); err != nil || !reflect.DeepEqual(inspected.Pairs, rendered) || inspected.Manifests != nil {
				t.Errorf("Inspect: %+v, %v", inspected, err)
			}
		})
	}
}

func ExampleInspect() {
	result, err := transform.Inspect(transform.Request{Inputs: []transform.Input{{Name: "shop.yaml", Data: []byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: basket, namespace: shop}
spec: {replicas: 5}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: basket-canary, namespace: shop}
spec:
  replicas: 5
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: basket, scaleDown: progressively}
`)}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range result.Pairs {
		fmt.Printf("%s/%s is behind %v; its drainer is %s\n", p.Namespace, p.Deployment, p.Rollouts, p.Drainer)
	}
	for _, f := range result.Findings {
		fmt.Printf("%s:%d: %s\n", f.File, f.Line, f.Name)
	}
	// Output:
	// shop/basket is behind [basket-canary]; its drainer is rollouts-then-standdown
	// shop.yaml:5: replicas-declared
}
