// Package metric declares the controller's metrics, and turns reports on pairs into them.
package metric

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/report"
)

// Metric is one declared metric.
type Metric struct {
	Name, Type, Help string
	Labels           []string
}

var pairLabels = []string{"namespace", "deployment", "drainer"}

var (
	surplusReplicas = Metric{"standdown_surplus_replicas", "gauge", "Pods that the Deployment runs beside its Rollouts, managed or not.", pairLabels}
	surplusCPU      = Metric{"standdown_surplus_cpu_cores", "gauge", "CPU that the surplus pods request.", pairLabels}
	surplusMemory   = Metric{"standdown_surplus_memory_bytes", "gauge", "Memory that the surplus pods request.", pairLabels}
	state           = Metric{"standdown_pair_state", "gauge", "1 for the state that the pair is in.", []string{"namespace", "deployment", "state"}}
	oldestSurplus   = Metric{"standdown_oldest_surplus_seconds", "gauge", "Age of the oldest surplus of a managed pair, or 0.", nil}
	oldestBlocked   = Metric{"standdown_oldest_blocked_seconds", "gauge", "Age of the oldest block, or 0.", nil}
	keptPods        = Metric{"standdown_kept_pods", "gauge", "Old pods that are kept, or were handed over, until new ones serve.", []string{"namespace", "deployment", "reason"}}
	keptSince       = Metric{"standdown_kept_since_timestamp_seconds", "gauge", "When the pods that are kept or were handed over began to wait.", []string{"namespace", "deployment"}}
	drains          = Metric{"standdown_drains_total", "counter", "Drains, by the writer whose count was undone.", []string{"writer"}}
)

// All lists the metrics.
var All = []Metric{
	surplusReplicas, surplusCPU, surplusMemory, state, oldestSurplus, oldestBlocked, keptPods, keptSince, drains, mode, paused,
	failedPasses, restores, guardInForce, heldWrites, heldDeletions, heldLowerings, observed, guardErrors, guardDuration,
}

// ErrNotLeader is what a replica that reports on no pair gives a Collector.
var ErrNotLeader = errors.New("another replica holds the lease")

// Collector reports on the pairs as they are at each scrape, so a series goes when its pair does.
type Collector struct {
	pairs  func() ([]core.Snapshot, error)
	policy core.Policy
	drains *prometheus.CounterVec
	gauges map[string]*prometheus.Desc
}

// NewCollector returns a collector of the pairs that the function returns.
func NewCollector(pairs func() ([]core.Snapshot, error), policy core.Policy) *Collector {
	c := &Collector{
		pairs: pairs, policy: policy, gauges: map[string]*prometheus.Desc{},
		drains: prometheus.NewCounterVec(prometheus.CounterOpts{Name: drains.Name, Help: drains.Help}, drains.Labels),
	}
	for _, m := range []Metric{surplusReplicas, surplusCPU, surplusMemory, state, oldestSurplus, oldestBlocked, keptPods, keptSince} {
		c.gauges[m.Name] = prometheus.NewDesc(m.Name, m.Help, m.Labels, nil)
	}
	return c
}

// CountDrain counts one drain.
func (c *Collector) CountDrain(writer string) { c.drains.WithLabelValues(writer).Inc() }

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	c.drains.Describe(out)
	for _, description := range c.gauges {
		out <- description
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	c.drains.Collect(out)
	snapshots, err := c.pairs()
	if errors.Is(err, ErrNotLeader) {
		return
	}
	if err != nil {
		out <- prometheus.NewInvalidMetric(c.gauges[surplusReplicas.Name], err)
		return
	}
	gauge := func(m Metric, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(c.gauges[m.Name], prometheus.GaugeValue, value, labels...)
	}
	now := time.Now()
	age := func(since time.Time) time.Duration {
		if since.IsZero() {
			return 0
		}
		return now.Sub(since)
	}
	var surplusAge, blockedAge time.Duration
	for _, s := range snapshots {
		r := report.Describe(s, core.Decide(s, c.policy, now))
		if r.State == core.Unpaired || r.State == core.OutOfScope {
			continue
		}
		labels := []string{s.Deployment.Namespace, s.Deployment.Name, s.Drainer().String()}
		gauge(surplusReplicas, float64(r.Surplus), labels...)
		gauge(surplusCPU, float64(r.MilliCPU)/1000, labels...)
		gauge(surplusMemory, float64(r.MemoryBytes), labels...)
		gauge(state, 1, s.Deployment.Namespace, s.Deployment.Name, string(r.State))
		if !r.KeptSince.IsZero() {
			gauge(keptPods, float64(s.KeptPods()), s.Deployment.Namespace, s.Deployment.Name, string(r.State))
			gauge(keptSince, float64(r.KeptSince.Unix()), s.Deployment.Namespace, s.Deployment.Name)
		}
		surplusAge = max(surplusAge, age(r.SurplusSince))
		blockedAge = max(blockedAge, age(r.BlockedSince))
	}
	gauge(oldestSurplus, surplusAge.Seconds())
	gauge(oldestBlocked, blockedAge.Seconds())
}
