package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// rolloutWrite only warns. A Rollout at 0 still pins the Services that it names, so no pod that is kept or started can save that way back.
func (g *Guard) rolloutWrite(ctx context.Context, request admission.Request) (admission.Response, error) {
	var r pair.Rollout
	if err := json.Unmarshal(request.Object.Raw, &r); err != nil {
		return allowed(), fmt.Errorf("read the request: %w", err)
	}
	services := r.Services()
	if r.Desired() > 0 || len(services) == 0 || !ownership.IsDeployTool(&r, ownership.Writer(&r)) {
		return allowed(), nil
	}
	s, found, err := g.View.SnapshotOf(ctx, client.ObjectKey{Namespace: request.Namespace, Name: r.Deployment()})
	if err != nil || !found || s.Mode == scope.Outside {
		return allowed(), err
	}
	warning := fmt.Sprintf("standdown: at 0, Rollout %s still pins Service %s to its own pods. To go back to the Deployment, remove the Rollout instead.",
		r.Name, strings.Join(services, " and "))
	if !isDryRun(request) {
		g.writeEventLater(ctx, s.Deployment, core.Event{Warning: true, Reason: core.TrafficNotReleased, Message: warning})
	}
	return allowed().WithWarnings(warning), nil
}
