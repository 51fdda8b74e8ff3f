package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
)

// writeTime, after readTime, still leaves a denial time to arrive. An API server that is slow to take
// the write is slow to hear the answer too, and its time-out began before the request came.
const writeTime = time.Second

// deletion hands over the ReplicaSets of a Rollout that goes. The garbage collector tries a denied
// deletion again by itself, and stops when it sees the new owner.
func (g *Guard) deletion(ctx context.Context, request admission.Request) (admission.Response, error) {
	var object appsv1.ReplicaSet
	if err := json.Unmarshal(request.OldObject.Raw, &object); err != nil {
		return allowed(), fmt.Errorf("read the request: %w", err)
	}
	cached, found, err := g.View.SnapshotOfOwner(ctx, &object)
	if err != nil || !found {
		return allowed(), err
	}
	rs := core.ReplicaSetOf(&object)
	if core.NeverKept(cached, rs, g.Policy(), time.Now()) {
		return allowed(), nil
	}
	s, err := g.read(ctx, cached, g.Cluster.Reread)
	if apierrors.IsNotFound(err) {
		return allowed(), nil
	}
	verdict := core.JudgeDeletion(s, rs, g.Policy(), time.Now())
	if s.RolloutStays(rs.Owner) {
		verdict = orUnconfirmed(verdict, s, err)
	}
	return g.answer(ctx, request, s, rs, verdict, g.Metrics.HeldDeletions)
}

// lowering keeps the pods of a side that a manifest has emptied, and those that were handed over.
func (g *Guard) lowering(ctx context.Context, request admission.Request) (admission.Response, error) {
	var before, after appsv1.ReplicaSet
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after)); err != nil {
		return allowed(), fmt.Errorf("read the request: %w", err)
	}
	rs, lowered := core.ReplicaSetOf(&before), core.ReplicaSetOf(&after)
	s, found, err := g.View.SnapshotOfOwner(ctx, &before)
	if err != nil || !found || lowered.Replicas >= rs.Replicas || core.NeverKept(s, rs, g.Policy(), time.Now()) {
		return allowed(), err
	}
	// The owner's controller may have seen a count that the cache has not.
	if s.CountOf(rs.Owner) != lowered.OwnerCount {
		s, err = g.read(ctx, s, g.Cluster.Reread)
	}
	if apierrors.IsNotFound(err) {
		return allowed(), nil
	}
	verdict := core.JudgeLowering(s, rs, lowered.OwnerCount, g.Policy(), time.Now())
	return g.answer(ctx, request, s, rs, orUnconfirmed(verdict, s, err), g.Metrics.HeldLowerings)
}

// orUnconfirmed keeps the pods if a cache that seems to lag would let them go, and a fresh read has
// failed. Whoever asked tries again. A refused read would be refused for ever, so it keeps nothing.
func orUnconfirmed(verdict core.PodsVerdict, s core.Snapshot, readErr error) core.PodsVerdict {
	if readErr == nil || live.Refusal(readErr) || apierrors.IsUnauthorized(readErr) || verdict.Why != "" || !s.Mode.KeepsPods() {
		return verdict
	}
	return core.PodsVerdict{Why: "until standdown can read their owner"}
}

// answer marks or hands over the ReplicaSet before it denies. Every replica's controller sees the mark, and ends what it began.
func (g *Guard) answer(ctx context.Context, request admission.Request, s core.Snapshot, rs core.ReplicaSet, verdict core.PodsVerdict, denials prometheus.Counter) (admission.Response, error) {
	message := fmt.Sprintf("the pods of ReplicaSet %s stay %s", rs.Name, verdict.Why)
	switch {
	case verdict.Observed && !isDryRun(request):
		g.Metrics.Observed.WithLabelValues("replicasets").Inc()
		if live.Concerns(s) {
			g.writeEventLater(ctx, s.Deployment, core.Event{Reason: core.Observed, Message: "the mode is observe, and in protect standdown would have " + message})
		}
		return allowed(), nil
	case !verdict.Denies():
		return allowed(), nil
	case isDryRun(request):
		return admission.Denied("standdown: " + message), nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	var err error
	if verdict.HandOver.UID != "" {
		rs.Handed = verdict.HandOver
		err = g.Cluster.HandOver(ctx, s.Deployment, rs)
	} else {
		err = g.Cluster.MarkKept(ctx, request.Namespace, rs)
	}
	// Without the right to write, nothing could end the wait.
	if live.Refusal(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
		return allowed(), err
	}
	if err != nil {
		g.Log.Error(err, "the pods stay, and the next try writes again", "namespace", request.Namespace, "replicaset", rs.Name)
	}
	denials.Inc()
	return admission.Denied("standdown: " + message), nil
}
