package guard

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// deletion keeps the ReplicaSets of a Rollout that is going, until its Deployment serves. The garbage
// collector tries again by itself.
func (g *Guard) deletion(ctx context.Context, request admission.Request) (admission.Response, error) {
	var replicaSet metav1.PartialObjectMetadata
	if err := json.Unmarshal(request.OldObject.Raw, &replicaSet); err != nil {
		return allowed(), fmt.Errorf("read the request: %w", err)
	}
	owner := metav1.GetControllerOfNoCopy(&replicaSet)
	if owner == nil || g.Pass.DryRun {
		return allowed(), nil
	}
	d, err := g.View.ServedBy(ctx, request.Namespace, owner.UID)
	if err != nil || d == nil {
		return allowed(), err
	}
	s, err := g.View.Snapshot(ctx, d)
	if err == nil {
		s, err = g.Cluster.Reread(ctx, s)
	}
	if err != nil {
		return allowed(), client.IgnoreNotFound(err)
	}
	if s.FirstRollout(func(r *pair.Rollout) bool { return r.UID == owner.UID && r.DeletionTimestamp == nil }) != nil {
		return allowed(), nil
	}
	if ending, err := g.Cluster.NamespaceEnding(ctx, request.Namespace); ending || err != nil {
		return allowed(), err
	}

	// The pass is made here and not left to the leader, so nothing is held whose end has not been
	// set in motion: with no leader, or no right to write, the deletion goes ahead.
	pass := g.Pass
	pass.DryRun = isDryRun(request)
	o := g.Cluster.Run(ctx, s, pass)
	if o.Scaled {
		g.Log.Info(o.Summary(), "namespace", d.Namespace, "deployment", d.Name, "reason", o.Reason)
		if o.Reason == core.Restored {
			g.Metrics.Restores.Inc()
		}
	} else if o.Err != nil {
		return allowed(), client.IgnoreNotFound(o.Err)
	}
	if !o.KeepsPods {
		return allowed(), nil
	}
	if !pass.DryRun {
		g.Metrics.HeldDeletions.Inc()
	}
	return admission.Denied(fmt.Sprintf("standdown keeps these pods until Deployment %s serves: %s. To let them go now, annotate it %s=%s.",
		d.Name, o.Message, pair.AnnotationRestore, pair.Never)), nil
}
