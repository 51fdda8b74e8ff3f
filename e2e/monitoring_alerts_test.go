package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/report"
)

// shippedAlerts returns each alert's query by its name.
func shippedAlerts(s *scene.Scene) map[string]string {
	s.T.Helper()
	var rule struct {
		Spec struct {
			Groups []struct {
				Rules []struct{ Alert, Expr string }
			}
		}
	}
	s.Must(yaml.Unmarshal([]byte(s.ReadFile("../deploy/monitoring/alerts.yaml")), &rule))
	queries := map[string]string{}
	for _, group := range rule.Spec.Groups {
		for _, alert := range group.Rules {
			queries[alert.Alert] = alert.Expr
		}
	}
	return queries
}

// scraped is a storage.SeriesSet whose position starts before the first series.
type scraped struct {
	storage.SeriesSet
	series []promql.Series
	read   int
}

func (s *scraped) Next() bool         { s.read++; return s.read <= len(s.series) }
func (s *scraped) At() storage.Series { return promql.NewStorageSeries(s.series[s.read-1]) }

// evaluate runs a query through Prometheus' engine.
func evaluate(s *scene.Scene, expression string, now time.Time, series []promql.Series) promql.Vector {
	s.T.Helper()
	stored := &storage.MockQueryable{MockQuerier: &storage.MockQuerier{
		SelectMockFunction: func(_ bool, _ *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
			matching := slices.DeleteFunc(slices.Clone(series), func(one promql.Series) bool { return !labels.Selector(matchers).Matches(one.Metric) })
			return &scraped{SeriesSet: storage.EmptySeriesSet(), series: matching}
		},
	}}
	engine := promql.NewEngine(promql.EngineOpts{MaxSamples: 1000, Timeout: time.Minute})
	query, err := engine.NewInstantQuery(s.Ctx, stored, nil, expression, now)
	s.Must(err)
	defer query.Close()
	vector, err := query.Exec(s.Ctx).Vector()
	s.Must(err)
	return slices.Clone(vector)
}

// alertTime is when the alerts are evaluated: an hour after the timestamp 0.
var alertTime = time.Unix(3600, 0)

// firing returns what an alert's query gives if these gauges have just been scraped.
func firing(s *scene.Scene, alert string, gauges map[string]float64) promql.Vector {
	s.T.Helper()
	var series []promql.Series
	for gauge, value := range gauges {
		metric, err := parser.ParseMetric(gauge)
		s.Must(err)
		series = append(series, promql.Series{Metric: metric, Floats: []promql.FPoint{{T: alertTime.UnixMilli(), F: value}}})
	}
	return evaluate(s, shippedAlerts(s)[alert], alertTime, series)
}

func TestMonitoringAlertsNameThePairsNamespaceUnderAnyScraper(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	for alert, gauge := range map[string]string{
		"StanddownOrphaned":        `standdown_pair_state{state="Orphaned", deployment="web", `,
		"StanddownDrainBlocked":    `standdown_pair_state{state="Contested", deployment="web", `,
		"StanddownSurplus":         `standdown_surplus_replicas{deployment="web", `,
		"StanddownPodsKeptTooLong": `standdown_kept_since_timestamp_seconds{deployment="web", `,
	} {
		honoured := firing(s, alert, map[string]float64{gauge + `namespace="shop"}`: 1})
		s.ExpectSame("the number of "+alert, len(honoured), 1)
		s.ExpectSame("the namespace of "+alert, honoured[0].Metric.Get("namespace"), "shop")

		forced := firing(s, alert, map[string]float64{gauge + `namespace="standdown", exported_namespace="shop"}`: 1})
		s.ExpectSame("the number of "+alert+" with a forced label", len(forced), 1)
		s.ExpectSame("the namespace in the text of "+alert, forced[0].Metric.Get("namespace"), "shop")
		s.ExpectSame("the label that stays once that of "+alert+" is forced too", forced[0].Metric.Get("exported_namespace"), "shop")
	}
}

func TestMonitoringAlertsOnAPauseAndOnPodsKeptForTenMinutes(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	s.ExpectSame("alerts while paused", len(firing(s, "StanddownPaused", map[string]float64{`standdown_paused{pod="a"}`: 1, `standdown_paused{pod="b"}`: 1})), 1)
	s.ExpectSame("alerts while not paused", len(firing(s, "StanddownPaused", map[string]float64{`standdown_paused{pod="a"}`: 0})), 0)

	ago := func(d time.Duration) float64 { return float64(alertTime.Add(-d).Unix()) }
	kept := firing(s, "StanddownPodsKeptTooLong", map[string]float64{
		`standdown_kept_since_timestamp_seconds{namespace="shop", deployment="slow"}`:  ago(9 * time.Minute),
		`standdown_kept_since_timestamp_seconds{namespace="shop", deployment="stuck"}`: ago(11 * time.Minute),
	})
	s.ExpectSame("the number of alerts on kept pods", len(kept), 1)
	s.ExpectSame("the Deployment", kept[0].Metric.Get("deployment"), "stuck")
}

func TestMonitoringAlertsOnEveryStateThatBlocksADrain(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	for _, e := range report.Reasons {
		gauge := fmt.Sprintf(`standdown_pair_state{namespace="shop", deployment="web", state=%q}`, e.Reason)
		s.ExpectSame("whether "+gauge+" alerts", len(firing(s, "StanddownDrainBlocked", map[string]float64{gauge: 1})) == 1, e.Reason.Blocks())
	}
}
