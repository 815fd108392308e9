package gateway

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"castile/adapters"
)

func serviceGauge(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("castile_service_"+name, help, []string{"service"}, nil)
}

var (
	inFlightGauge = serviceGauge("calls_in_flight", "Calls that hold a slot.")
	waitingGauge  = serviceGauge("calls_waiting", "Calls that wait for a slot.")
	pausedGauge   = serviceGauge("paused", "1 while the circuit breaker or a maintenance window holds calls back.")
)

func (s *Server) registerMetrics() {
	s.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(s.collectServices))
}

func (s *Server) collectServices(metrics chan<- prometheus.Metric) {
	for service, stats := range s.catalog.Tasks().Stats() {
		paused := 0.0
		if stats.Maintenance || stats.Breaker != adapters.Closed {
			paused = 1
		}
		metrics <- prometheus.MustNewConstMetric(inFlightGauge, prometheus.GaugeValue, float64(stats.InFlight), service)
		metrics <- prometheus.MustNewConstMetric(waitingGauge, prometheus.GaugeValue, float64(stats.Waiting), service)
		metrics <- prometheus.MustNewConstMetric(pausedGauge, prometheus.GaugeValue, paused, service)
	}
}
