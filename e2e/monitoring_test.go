package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/prometheus/promql/parser"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/metric"
	"github.com/standdown/standdown/internal/pair"
)

var labelValues = regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`)

// shippedQueries returns the queries of the alerts and of the dashboard.
func (s *scene) shippedQueries() (queries []string) {
	s.t.Helper()
	var alerts struct {
		Spec struct {
			Groups []struct{ Rules []struct{ Expr string } }
		}
	}
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	file, err := os.ReadFile("../deploy/monitoring/alerts.yaml")
	s.must(err)
	s.must(yaml.Unmarshal(file, &alerts))
	file, err = os.ReadFile("../deploy/monitoring/dashboard.json")
	s.must(err)
	s.must(json.Unmarshal(file, &dashboard))
	for _, group := range alerts.Spec.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, rule.Expr)
		}
	}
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

// servedLabels has a guard drain a pair and hold a write, and returns the labels of each metric that it then serves.
func (s *scene) servedLabels() map[string][]string {
	s.t.Helper()
	c := s.startOwnGuard().Controller
	s.drainBystander()
	s.awaitCondition("bystander", pair.ConditionHandedOver, core.Drained)
	s.apply(bed.Deployment{Name: "bystander", Replicas: 2, Tag: bed.BrokenTag}.YAML())
	s.awaitMetrics(c, "standdown_drains_total{", "standdown_guard_held_writes_total{", "standdown_guard_in_force{")
	text, err := c.Metrics(s.ctx)
	s.must(err)
	families, err := new(expfmt.TextParser).TextToMetricFamilies(strings.NewReader(text))
	s.must(err)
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
	return served
}

func TestAlertsAndDashboardAskOnlyForWhatIsServed(t *testing.T) {
	s := newScene(t)
	served, asked := s.servedLabels(), map[string]bool{}
	for _, query := range s.shippedQueries() {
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

	built, err := s.BuildShipped(s.ctx, "monitoring")
	s.must(err)
	if objects, err := bed.Objects(built); err != nil || len(objects) != 3 {
		t.Fatalf("deploy/monitoring builds to %d objects: %v", len(objects), err)
	}
}

// labelsUsed returns the labels that a selector is matched or grouped by, and checks the states that it names.
func labelsUsed(t *testing.T, selector *parser.VectorSelector, path []parser.Node) (labels []string) {
	for _, matcher := range selector.LabelMatchers {
		labels = append(labels, matcher.Name)
		for state := range strings.SplitSeq(matcher.Value, "|") {
			if matcher.Name == "state" && !slices.ContainsFunc(core.Reasons, func(e core.Explanation) bool { return string(e.Reason) == state }) {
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
