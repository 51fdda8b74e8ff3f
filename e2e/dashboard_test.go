package e2e

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
)

// counter is one controller pod's count of drains, scraped each minute from one until another.
type counter struct {
	pod         string
	from, until int
	before      float64
	drainsAt    []int
}

func (c counter) series() storage.Series {
	series := promql.Series{Metric: labels.FromStrings("__name__", "standdown_drains_total", "pod", c.pod, "writer", "kubectl")}
	for minute, total := c.from, c.before; minute <= c.until; minute++ {
		if slices.Contains(c.drainsAt, minute) {
			total++
		}
		series.Floats = append(series.Floats, promql.FPoint{T: time.Minute.Milliseconds() * int64(minute), F: total})
	}
	return promql.NewStorageSeries(series)
}

// scraped is a storage.SeriesSet whose position starts before the first counter.
type scraped struct {
	storage.SeriesSet
	counters []counter
	read     int
}

func (s *scraped) Next() bool         { s.read++; return s.read <= len(s.counters) }
func (s *scraped) At() storage.Series { return s.counters[s.read-1].series() }

// A writer's series begins at 1, and increase() alone does not count the value that a series begins with.
func TestTheDashboardCountsEveryDrainOfTheLastHour(t *testing.T) {
	s := newScene(t)
	queries := s.shippedQueries()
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
		if got := s.evaluate(queries[panel], now, c.counters); math.Round(got) != c.want {
			t.Errorf("%s: the panel shows %v, want %v", name, got, c.want)
		}
	}
}

// evaluate runs a query that gives one number through Prometheus' engine.
func (s *scene) evaluate(expression string, minute int64, counters []counter) float64 {
	s.t.Helper()
	stored := &storage.MockQueryable{MockQuerier: &storage.MockQuerier{
		SelectMockFunction: func(bool, *storage.SelectHints, ...*labels.Matcher) storage.SeriesSet {
			return &scraped{SeriesSet: storage.EmptySeriesSet(), counters: counters}
		},
	}}
	engine := promql.NewEngine(promql.EngineOpts{MaxSamples: 1000, Timeout: time.Minute})
	query, err := engine.NewInstantQuery(s.ctx, stored, nil, expression, time.Unix(60*minute, 0))
	s.must(err)
	defer query.Close()
	vector, err := query.Exec(s.ctx).Vector()
	if err != nil || len(vector) != 1 {
		s.t.Fatalf("%s gives %v, %v", expression, vector, err)
	}
	return vector[0].F
}
