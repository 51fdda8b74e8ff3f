package metric

import "github.com/prometheus/client_golang/prometheus"

var guardInForce = Metric{"standdown_guard_in_force", "gauge", "1 if the API server reached this webhook in the last probe, else 0.", []string{"webhook"}}

// NewGuardInForce returns the gauge that the guard's probe sets.
func NewGuardInForce() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: guardInForce.Name, Help: guardInForce.Help}, guardInForce.Labels)
}
