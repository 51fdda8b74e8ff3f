package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/cluster/core"
)

// update never denies: it stores the writer's count or the live one.
func (g *Guard) update(ctx context.Context, request admission.Request) (admission.Response, error) {
	w, err := writeOf(request)
	if err != nil || request.SubResource != "" || !g.Selector.Matches(labels.Set(w.Incoming.Labels)) {
		return allowed(), err
	}
	s := core.Snapshot{Deployment: w.Subject()}
	if w.DependsOnRollouts() {
		// The cache may say that there is no pair, but no count is changed on its word.
		if s, err = g.View.Snapshot(ctx, s.Deployment); err == nil && len(s.Rollouts) > 0 {
			s, err = g.Cluster.RereadRollouts(ctx, s)
		}
		if err != nil {
			return allowed(), err
		}
	}
	v := core.Admit(s, w, time.Now())
	if v.Reason != "" && !w.DryRun {
		g.report(ctx, w, v)
	}
	if g.Pass.DryRun {
		return allowed(), nil
	}
	response := admission.Patched("", edits(w.Incoming, v.Stored)...)
	if v.Reason != "" {
		response = response.WithWarnings(v.Warning)
	}
	return response, nil
}

func writeOf(request admission.Request) (core.Write, error) {
	w := core.Write{Live: &appsv1.Deployment{}, Incoming: &appsv1.Deployment{}, DryRun: isDryRun(request)}
	var options metav1.UpdateOptions
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, w.Live), json.Unmarshal(request.Object.Raw, w.Incoming), json.Unmarshal(request.Options.Raw, &options)); err != nil {
		return w, fmt.Errorf("read the request: %w", err)
	}
	w.Manager = options.FieldManager
	return w, nil
}

// edits uses "add" alone, which replaces what is there: a patch that does not apply fails the write.
func edits(incoming, stored *appsv1.Deployment) (patch []jsonpatch.Operation) {
	if *stored.Spec.Replicas != *incoming.Spec.Replicas {
		patch = append(patch, jsonpatch.NewOperation("add", "/spec/replicas", stored.Spec.Replicas))
	}
	if !maps.Equal(stored.Annotations, incoming.Annotations) {
		patch = append(patch, jsonpatch.NewOperation("add", "/metadata/annotations", stored.Annotations))
	}
	if !reflect.DeepEqual(stored.ManagedFields, incoming.ManagedFields) {
		patch = append(patch, jsonpatch.NewOperation("add", "/metadata/managedFields", append([]metav1.ManagedFieldsEntry{}, stored.ManagedFields...)))
	}
	return patch
}

func (g *Guard) report(ctx context.Context, w core.Write, v core.Verdict) {
	log := g.Log.WithValues("namespace", w.Live.Namespace, "deployment", w.Live.Name, "writer", w.Writer(), "reason", v.Reason)
	if g.Pass.DryRun {
		log.Info("would hold a write: " + v.Warning)
		return
	}
	g.Metrics.HeldWrites.WithLabelValues(string(v.Reason)).Inc()
	log.Info(v.Warning)
	// The writer does not wait for the event.
	go func() {
		if err := g.Cluster.Announce(ctx, w.Live, corev1.EventTypeNormal, core.WriteHeld, "on a write by "+w.Writer()+", "+v.Warning); err != nil {
			log.Error(err, "no event tells of a held write")
		}
	}()
}
