package transform_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/standdown/standdown/internal/sample"
	"github.com/standdown/standdown/transform"
)

func TestGeneratedStreamsChangeOnlyByOurEdits(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			stream := sample.Generate(seed)
			out := render(t, request(transform.Options{}, stream.Text)).Manifests
			for _, document := range stream.Untouched {
				if !strings.Contains(string(out), document) {
					t.Errorf("this did not keep its bytes:\n%s\nin:\n%s", document, out)
				}
			}
			if got, want := strings.Count(string(out), "#"), strings.Count(stream.Text, "#"); got != want {
				t.Errorf("%d comments of %d:\n%s", got, want, out)
			}
			want := sample.Read(t, []byte(stream.Text))
			for _, o := range want {
				editByHand(o, stream)
			}
			if got := sample.Read(t, out); !reflect.DeepEqual(got, want) {
				t.Errorf("%s\nin:\n%s\nout:\n%s", cmp.Diff(want, got), stream.Text, out)
			}

			everything := request(transform.Options{HookImage: sample.Image, TakeOver: seed%2 == 0, Mode: []string{"strip", "mark"}[seed/2%2]}, stream.Text)
			everything.Plugin = true
			if result := render(t, everything); result.Hooks != (len(stream.Managed) > 0) {
				t.Errorf("hooks: %v, for the managed pairs %v", result.Hooks, stream.Managed)
			}
		})
	}
}

func editByHand(o *unstructured.Unstructured, stream sample.Stream) {
	with := func(entries map[string]string, key, value string) map[string]string {
		if entries == nil {
			entries = map[string]string{}
		}
		entries[key] = value
		return entries
	}
	managed := stream.Managed[o.GetName()]
	if managed {
		o.SetLabels(with(o.GetLabels(), "standdown/managed", "true"))
	}
	if o.GetKind() == "Rollout" {
		o.SetAnnotations(with(o.GetAnnotations(), "argocd.argoproj.io/sync-options", "PruneLast=true"))
	} else if managed {
		o.SetAnnotations(with(o.GetAnnotations(), "standdown/declared-replicas", "5"))
		unstructured.RemoveNestedField(o.Object, "spec", "replicas")
	}
}
