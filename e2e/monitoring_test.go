package e2e

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/metric"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/pair"
)

var labelValues = regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`)

// shippedQueries returns the queries of the alerts and of the dashboard.
func shippedQueries(s *scene.Scene) (queries []string) {
	s.T.Helper()
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	// The variable $label names the label that has a pair's namespace.
	file := strings.ReplaceAll(s.ReadFile("../deploy/monitoring/dashboard.json"), "$label", "namespace")
	s.Must(json.Unmarshal([]byte(file), &dashboard))
	queries = slices.Collect(maps.Values(shippedAlerts(s)))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(variable.Query, "sum by ($2) ($1)"))
		}
	}
	return queries
}

// servedLabels has a guard drain a pair and hold back a write, and returns the labels of each metric that it then serves.
func servedLabels(s *scene.Scene) map[string][]string {
	s.T.Helper()
	c := s.StartOwnGuard().Controller
	s.DrainBystander()
	s.AwaitCondition("bystander", pair.ConditionHandedOver, core.Drained)
	s.Apply(bed.Deployment{Name: "bystander", Replicas: 2, Tag: bed.BrokenTag}.YAML())
	s.AwaitMetrics(c, "standdown_drains_total{", "standdown_guard_held_writes_total{", "standdown_guard_in_force{")
	text, err := c.Metrics(s.Ctx)
	s.Must(err)
	textParser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := textParser.TextToMetricFamilies(strings.NewReader(text))
	s.Must(err)
	served := map[string][]string{}
	for name, family := range families {
		served[name] = []string{"__name__"}
		for _, label := range family.GetMetric()[0].GetLabel() {
			served[name] = append(served[name], label.GetName())
		}
		if family.GetMetric()[0].GetHistogram() != nil {
			served[name+"_bucket"] = append([]string{"le"}, served[name]...)
		}
	}
	// These have series only while pods are kept, or in another mode.
	for _, m := range metric.All {
		if strings.HasPrefix(m.Name, "standdown_kept_") || m.Name == "standdown_guard_observed_total" {
			served[m.Name] = append([]string{"__name__"}, m.Labels...)
		}
	}
	return served
}

func TestMonitoringAlertsAndDashboardAskOnlyForWhatIsServed(t *testing.T) {
	s := scene.New(t)
	served, asked := servedLabels(s), map[string]bool{}
	for _, query := range shippedQueries(s) {
		expression, err := parser.ParseExpr(query)
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		parser.Inspect(expression, func(node parser.Node, path []parser.Node) error {
			selector, ok := node.(*parser.VectorSelector)
			if !ok {
				return nil
			}
			asked[strings.TrimSuffix(selector.Name, "_bucket")] = true
			for _, label := range labelsUsed(t, selector, path) {
				// Prometheus makes that label, when a scraper forces the label namespace.
				label = strings.TrimPrefix(label, "exported_")
				if !slices.Contains(served[selector.Name], label) {
					t.Errorf("%s: %s is not served with the label %s", query, selector.Name, label)
				}
			}
			return nil
		})
	}
	for _, m := range metric.All {
		if !asked[m.Name] {
			t.Errorf("nothing shows %s", m.Name)
		}
	}

	built, err := s.BuildShipped(s.Ctx, "monitoring")
	s.Must(err)
	if objects, err := bed.Objects(built); err != nil || len(objects) != 3 {
		t.Fatalf("deploy/monitoring builds to %d objects: %v", len(objects), err)
	}
}

// labelsUsed returns the labels that a selector is matched or grouped by, and checks the states that it names.
func labelsUsed(t *testing.T, selector *parser.VectorSelector, path []parser.Node) (labels []string) {
	for _, matcher := range selector.LabelMatchers {
		labels = append(labels, matcher.Name)
		for state := range strings.SplitSeq(matcher.Value, "|") {
			if matcher.Name == "state" && !slices.ContainsFunc(report.Reasons, func(e report.Explanation) bool { return string(e.Reason) == state }) {
				t.Errorf("%s: there is no state %s", selector, state)
			}
		}
	}
	for _, parent := range path {
		if aggregate, ok := parent.(*parser.AggregateExpr); ok {
			labels = append(labels, aggregate.Grouping...)
		}
	}
	return labels
}
