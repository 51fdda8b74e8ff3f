package pair

import (
	"cmp"
	"encoding/json"
	"slices"
)

// BlueGreenStatus names the ReplicaSet that the active Service selects, by its pod hash.
type BlueGreenStatus struct {
	ActiveSelector string `json:"activeSelector,omitempty"`
}

// CanaryStatus has the share of the traffic that a router sends to the canary.
type CanaryStatus struct {
	Weights struct {
		Canary struct {
			Weight int32 `json:"weight,omitempty"`
		} `json:"canary,omitzero"`
	} `json:"weights,omitzero"`
}

// routing is the part of a Rollout's strategy that says how traffic reaches its pods.
type routing struct {
	BlueGreen *struct {
		ActiveService  string `json:"activeService,omitempty"`
		PreviewService string `json:"previewService,omitempty"`
	} `json:"blueGreen,omitempty"`
	Canary struct {
		StableService string `json:"stableService,omitempty"`
		CanaryService string `json:"canaryService,omitempty"`
		PingPong      struct {
			PingService string `json:"pingService,omitempty"`
			PongService string `json:"pongService,omitempty"`
		} `json:"pingPong,omitzero"`
		TrafficRouting *struct{} `json:"trafficRouting,omitempty"`
	} `json:"canary,omitzero"`
}

func (r *Rollout) routing() (routes routing) {
	// The CRD's schema has checked these types, and a Rollout with no strategy names nothing.
	_ = json.Unmarshal(r.Spec.Strategy, &routes)
	return routes
}

// RoutingStrategy returns a strategy with only what Services and Traffic read.
func (r *Rollout) RoutingStrategy() json.RawMessage {
	// Structs of strings always encode.
	strategy, _ := json.Marshal(r.routing())
	return strategy
}

// Services names the Services that Argo Rollouts pins to this Rollout's pods.
func (r *Rollout) Services() []string {
	routes := r.routing()
	canary := routes.Canary
	names := []string{canary.StableService, canary.CanaryService, canary.PingPong.PingService, canary.PingPong.PongService}
	if routes.BlueGreen != nil {
		names = append(names, routes.BlueGreen.ActiveService, routes.BlueGreen.PreviewService)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Traffic returns the pod hashes of the ReplicaSets that get production traffic, or nil if all do.
func (r *Rollout) Traffic() []string {
	routes, status := r.routing(), r.Status
	stable := cmp.Or(status.StableRS, status.CurrentPodHash)
	switch {
	case stable == "":
		return nil
	case routes.BlueGreen != nil:
		return []string{cmp.Or(status.BlueGreen.ActiveSelector, stable)}
	case status.Abort:
		return []string{stable}
	case routes.Canary.TrafficRouting == nil:
		// With no router, a canary's weight is its number of pods.
		return nil
	case status.Canary.Weights.Canary.Weight > 0 && status.CurrentPodHash != stable:
		return []string{stable, status.CurrentPodHash}
	default:
		return []string{stable}
	}
}
