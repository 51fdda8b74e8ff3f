package metric

import "github.com/prometheus/client_golang/prometheus"

var (
	failedPasses  = Metric{"standdown_failed_passes_total", "counter", "Passes over a pair that met an error, and are tried again.", nil}
	restores      = Metric{"standdown_restores_total", "counter", "Drained Deployments that were scaled up again.", nil}
	heldWrites    = Metric{"standdown_guard_held_writes_total", "counter", "Writes whose count the guard held back.", []string{"reason"}}
	heldDeletions = Metric{"standdown_guard_held_deletions_total", "counter", "Denied tries to delete a Rollout's ReplicaSet.", nil}
	heldLowerings = Metric{"standdown_guard_held_lowerings_total", "counter", "Denied tries to lower a ReplicaSet whose pods are kept.", nil}
	observed      = Metric{"standdown_guard_observed_total", "counter", "Requests that the guard let pass only because of the mode.", []string{"webhook"}}
	guardErrors   = Metric{"standdown_guard_errors_total", "counter", "Requests that the guard let through because it could not judge them.", []string{"webhook"}}
	guardDuration = Metric{"standdown_guard_duration_seconds", "histogram", "The time that the guard took to answer.", []string{"webhook"}}
)

// Counters count what one replica has done.
type Counters struct {
	FailedPasses, Restores, HeldDeletions, HeldLowerings prometheus.Counter
	HeldWrites, Observed, GuardErrors                    *prometheus.CounterVec
	GuardDuration                                        *prometheus.HistogramVec
}

// NewCounters returns counters at 0.
func NewCounters() *Counters {
	options := func(m Metric) prometheus.CounterOpts { return prometheus.CounterOpts{Name: m.Name, Help: m.Help} }
	return &Counters{
		FailedPasses:  prometheus.NewCounter(options(failedPasses)),
		Restores:      prometheus.NewCounter(options(restores)),
		HeldDeletions: prometheus.NewCounter(options(heldDeletions)),
		HeldLowerings: prometheus.NewCounter(options(heldLowerings)),
		Observed:      prometheus.NewCounterVec(options(observed), observed.Labels),
		HeldWrites:    prometheus.NewCounterVec(options(heldWrites), heldWrites.Labels),
		GuardErrors:   prometheus.NewCounterVec(options(guardErrors), guardErrors.Labels),
		GuardDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: guardDuration.Name, Help: guardDuration.Help}, guardDuration.Labels),
	}
}

// OfPasses are the counters of passes, which every replica makes.
func (c *Counters) OfPasses() []prometheus.Collector {
	return []prometheus.Collector{c.FailedPasses, c.Restores}
}

// OfGuard are the guard's own.
func (c *Counters) OfGuard() []prometheus.Collector {
	return []prometheus.Collector{c.HeldWrites, c.HeldDeletions, c.HeldLowerings, c.Observed, c.GuardErrors, c.GuardDuration}
}
