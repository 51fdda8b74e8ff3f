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
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/scope"
)

// deploymentWrite never denies: it stores the writer's count or the live one.
func (g *Guard) deploymentWrite(ctx context.Context, request admission.Request) (admission.Response, error) {
	w, err := writeOf(request)
	if err != nil || request.SubResource != "" {
		return allowed(), err
	}
	s, err := g.View.Snapshot(ctx, w.Subject())
	if err != nil {
		return allowed(), err
	}
	// The cache may say that there is no pair, but no raise is held back on its word.
	if w.DependsOnRollouts() && len(s.Rollouts) > 0 && s.Mode != scope.Outside {
		fresh, err := g.read(ctx, s, g.Cluster.RereadRollouts)
		if err != nil && w.Raises() {
			return allowed(), err
		}
		s = fresh
	}
	v := core.Admit(s, w, g.Policy(), time.Now())
	if v.Reason == core.Drained {
		s.PolicyRefusal = g.policyRefusal(ctx, w)
		v = core.Admit(s, w, g.Policy(), time.Now())
	}
	if v.Reason != "" && !w.DryRun {
		g.reportWrite(ctx, w, v)
	}
	if v.ProtectsOldPods && !w.DryRun {
		g.protectOldPods(ctx, w.Live)
	}
	response := admission.Patched("", edits(w.Incoming, v.Stored)...)
	if v.Reason != "" && !v.Observed {
		response = response.WithWarnings(v.Warning)
	}
	return response, nil
}

func (g *Guard) policyRefusal(ctx context.Context, w core.Write) string {
	if w.Creates() {
		return g.Cluster.PolicyRefusalToCreate(ctx, w.Incoming)
	}
	return g.Cluster.PolicyRefusal(ctx, w.Live, 0, *w.Incoming.Spec.Replicas)
}

// protectOldPods only logs a failure, since the write and the edits that go with it are right all the same.
func (g *Guard) protectOldPods(ctx context.Context, d *appsv1.Deployment) {
	if err := g.Cluster.ProtectOldPods(ctx, d); err != nil {
		g.Log.Error(err, "the lower count may cut pods that still serve", "namespace", d.Namespace, "deployment", d.Name)
	}
}

// read gives a fresh read its own time, and returns the cached snapshot with the error if it fails.
func (g *Guard) read(ctx context.Context, cached core.Snapshot, reread func(context.Context, core.Snapshot) (core.Snapshot, error)) (core.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	fresh, err := reread(ctx, cached)
	if err != nil {
		return cached, err
	}
	return fresh, nil
}

func writeOf(request admission.Request) (core.Write, error) {
	w := core.Write{Incoming: &appsv1.Deployment{}, DryRun: isDryRun(request)}
	// The options of a creation name the field manager in the same way.
	var options metav1.UpdateOptions
	err := errors.Join(json.Unmarshal(request.Object.Raw, w.Incoming), json.Unmarshal(request.Options.Raw, &options))
	if request.Operation != admissionv1.Create {
		w.Live = &appsv1.Deployment{}
		err = errors.Join(err, json.Unmarshal(request.OldObject.Raw, w.Live))
	}
	if err != nil {
		return w, fmt.Errorf("read the request: %w", err)
	}
	w.Manager, w.Incoming.Namespace = options.FieldManager, request.Namespace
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

func (g *Guard) reportWrite(ctx context.Context, w core.Write, v core.CountVerdict) {
	d := w.Subject()
	log := g.Log.WithValues("namespace", d.Namespace, "deployment", d.Name, "writer", w.Writer(), "reason", v.Reason)
	event := core.Event{Reason: core.WriteHeld, Message: "on a write by " + w.Writer() + ", " + v.Warning}
	if v.Observed {
		g.Metrics.Observed.WithLabelValues("deployments").Inc()
		log.Info("would hold back a write: " + v.Warning)
		event.Reason = core.Observed
	} else {
		g.Metrics.HeldWrites.WithLabelValues(string(v.Reason)).Inc()
		log.Info(v.Warning)
	}
	g.writeEventLater(ctx, d, event)
}
