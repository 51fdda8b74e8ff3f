package guard

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
)

// mostEvents is how many events are written at once. Further ones are dropped.
const mostEvents = 32

// writeEventLater writes an event without making the request wait. Whoever reaches the port can send any body,
// so the event goes only to a Deployment that the cache knows by the same UID.
func (g *Guard) writeEventLater(ctx context.Context, d *appsv1.Deployment, event core.Event) {
	known := &appsv1.Deployment{}
	if g.View.Cache.Get(ctx, client.ObjectKeyFromObject(d), known) != nil || known.UID != d.UID {
		return
	}
	g.eventWriters.TryGo(func() error {
		if err := g.Cluster.WriteEvent(ctx, known, event); err != nil {
			g.Log.Error(err, "an event is lost", "reason", event.Reason)
		}
		return nil
	})
}
