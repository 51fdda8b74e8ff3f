package metric

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/standdown/standdown/internal/cluster/scope"
)

var (
	mode   = Metric{"standdown_mode", "gauge", "1 for the mode of the install, which a namespace's label can override, and 0 for the others.", []string{"mode"}}
	paused = Metric{"standdown_paused", "gauge", "1 while the install is paused, else 0.", nil}
)

// OfScope returns the gauges of the scope that the function returns.
func OfScope(current func() scope.Scope) []prometheus.Collector {
	gauge := func(m Metric, labels prometheus.Labels, isSet func(scope.Scope) bool) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: m.Name, Help: m.Help, ConstLabels: labels}, func() float64 {
			if isSet(current()) {
				return 1
			}
			return 0
		})
	}
	gauges := []prometheus.Collector{gauge(paused, nil, func(s scope.Scope) bool { return s.Pause != scope.NotPaused })}
	for _, m := range scope.Settable {
		gauges = append(gauges, gauge(mode, prometheus.Labels{"mode": m.String()}, func(s scope.Scope) bool { return s.InstallMode() == m }))
	}
	return gauges
}
