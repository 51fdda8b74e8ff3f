package metric

import "github.com/prometheus/client_golang/prometheus"

var (
	failedPasses  = Metric{"standdown_failed_passes_total", "counter", "Passes over a pair that met an error, and are tried again.", nil}
	restores      = Metric{"standdown_restores_total", "counter", "Drained Deployments that were scaled up again.", nil}
	heldWrites    = Metric{"standdown_guard_held_writes_total", "counter", "Writes whose count the guard did not store. Every replica serves it.", []string{"reason"}}
	heldDeletions = Metric{"standdown_guard_held_deletions_total", "counter", "Denied tries to delete a Rollout's ReplicaSet. Every replica serves it.", nil}
	guardErrors   = Metric{"standdown_guard_errors_total", "counter", "Requests that the guard let through because it could not judge them. Every replica serves it.", []string{"webhook"}}
	guardDuration = Metric{"standdown_guard_duration_seconds", "histogram", "The time that the guard took to answer. Every replica serves it.", []string{"webhook"}}
)

// Counters count what one replica has done.
type Counters struct {
	FailedPasses, Restores, HeldDeletions prometheus.Counter
	HeldWrites, GuardErrors               *prometheus.CounterVec
	GuardDuration                         *prometheus.HistogramVec
}

// NewCounters returns counters at 0.
func NewCounters() *Counters {
	options := func(m Metric) prometheus.CounterOpts { return prometheus.CounterOpts{Name: m.Name, Help: m.Help} }
	return &Counters{
		FailedPasses:  prometheus.NewCounter(options(failedPasses)),
		Restores:      prometheus.NewCounter(options(restores)),
		HeldDeletions: prometheus.NewCounter(options(heldDeletions)),
		HeldWrites:    prometheus.NewCounterVec(options(heldWrites), heldWrites.Labels),
		GuardErrors:   prometheus.NewCounterVec(options(guardErrors), guardErrors.Labels),
		GuardDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: guardDuration.Name, Help: guardDuration.Help}, guardDuration.Labels),
	}
}

// OfPasses are the counters of whoever makes passes: the leader, and every replica of the guard.
func (c *Counters) OfPasses() []prometheus.Collector {
	return []prometheus.Collector{c.FailedPasses, c.Restores}
}

// OfGuard are the guard's own.
func (c *Counters) OfGuard() []prometheus.Collector {
	return []prometheus.Collector{c.HeldWrites, c.HeldDeletions, c.GuardErrors, c.GuardDuration}
}
