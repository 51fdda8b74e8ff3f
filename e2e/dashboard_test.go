package e2e

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/standdown/standdown/e2e/scene"
)

// counter is one controller pod's count of drains, scraped each minute from one until another.
type counter struct {
	pod         string
	from, until int
	before      float64
	drainsAt    []int
}

func (c counter) series() promql.Series {
	series := promql.Series{Metric: labels.FromStrings("__name__", "standdown_drains_total", "pod", c.pod, "writer", "kubectl")}
	for minute, total := c.from, c.before; minute <= c.until; minute++ {
		if slices.Contains(c.drainsAt, minute) {
			total++
		}
		series.Floats = append(series.Floats, promql.FPoint{T: time.Minute.Milliseconds() * int64(minute), F: total})
	}
	return series
}

// A writer's series begins at 1, and increase() alone does not count the value that a series begins with.
func TestDashboardCountsEveryDrainOfTheLastHour(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	queries := shippedQueries(s)
	panel := slices.IndexFunc(queries, func(q string) bool { return strings.Contains(q, "standdown_drains_total") })
	if panel < 0 {
		t.Fatal("no panel shows drains")
	}
	const now = 180
	for name, c := range map[string]struct {
		counters []counter
		want     float64
	}{
		"a writer's first drain":   {[]counter{{"a", 170, now, 0, []int{170}}}, 1},
		"its first three":          {[]counter{{"a", 150, now, 0, []int{150, 160, 170}}}, 3},
		"only older drains":        {[]counter{{"a", 30, now, 0, []int{30, 60}}}, 0},
		"older drains and two new": {[]counter{{"a", 0, now, 7, []int{150, 160}}}, 2},
		"a drain by each leader":   {[]counter{{"a", 130, 140, 0, []int{130}}, {"b", 170, now, 0, []int{170}}}, 2},
	} {
		var series []promql.Series
		for _, counter := range c.counters {
			series = append(series, counter.series())
		}
		got := evaluate(s, queries[panel], time.Unix(60*now, 0), series)
		if len(got) != 1 || math.Round(got[0].F) != c.want {
			t.Errorf("%s: the panel shows %v, want %v", name, got, c.want)
		}
	}
}
