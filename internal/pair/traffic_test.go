package pair

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestWhichReplicaSetsGetTrafficAndWhichServicesArePinned(t *testing.T) {
	const (
		basic     = `{"canary": {"steps": [{"pause": {}}]}}`
		routed    = `{"canary": {"stableService": "a", "canaryService": "b", "trafficRouting": {"nginx": {"stableIngress": "web"}}}}`
		blueGreen = `{"blueGreen": {"activeService": "a", "previewService": "b"}}`
		releasing = `"stableRS": "old", "currentPodHash": "new"`
		weighted  = `, "canary": {"weights": {"canary": {"weight": 80}}}`
	)
	for name, c := range map[string]struct {
		strategy, status string
		traffic          []string
		services         int
	}{
		"a basic canary":             {basic, releasing, nil, 0},
		"an aborted one":             {basic, releasing + `, "abort": true`, []string{"old"}, 0},
		"a router with no weight":    {routed, releasing, []string{"old"}, 2},
		"a router with weight":       {routed, releasing + weighted, []string{"old", "new"}, 2},
		"aborted with weight":        {routed, releasing + weighted + `, "abort": true`, []string{"old"}, 2},
		"a preview":                  {blueGreen, releasing, []string{"old"}, 2},
		"switched, and not yet done": {blueGreen, releasing + `, "blueGreen": {"activeSelector": "new"}`, []string{"new"}, 2},
		"no status yet":              {blueGreen, "", nil, 2},
	} {
		var r Rollout
		if err := json.Unmarshal([]byte(`{"spec": {"strategy": `+c.strategy+`}, "status": {`+c.status+`}}`), &r); err != nil {
			t.Fatal(err)
		}
		for _, form := range []string{"whole", "trimmed"} {
			if !slices.Equal(r.Traffic(), c.traffic) || len(r.Services()) != c.services {
				t.Errorf("%s, %s: %v and %v", name, form, r.Traffic(), r.Services())
			}
			r.Spec.Strategy = r.RoutingStrategy()
		}
	}
}
