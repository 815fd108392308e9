package engine

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"castile/engine/step"
	"castile/internal/store"
	"castile/task"
)

type metrics struct {
	started, ended, incidents *prometheus.CounterVec
	callSeconds               *prometheus.HistogramVec
	commitSeconds             prometheus.Histogram
	engines                   prometheus.Gauge
}

func newMetrics(e *Engine) *metrics {
	with := promauto.With(e.Metrics)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "castile_instances_active", Help: "Instances in memory."},
		func() float64 { return float64(e.residents.count()) })
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "castile_incidents_open", Help: "Incidents that wait for an operator."},
		func() float64 {
			count, err := e.Store.CountIncidents(context.Background())
			if err != nil {
				return math.NaN()
			}
			return float64(count)
		})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "castile_partitions", Help: "Partitions of the instances that this engine holds."},
		func() float64 { return float64((e.residents.held() & store.InstancePartitions).Len()) })
	buckets := prometheus.ExponentialBuckets(0.001, 3, 11)
	return &metrics{
		started:   counter("castile_instances_started_total", "Instances started.", "process"),
		ended:     counter("castile_instances_ended_total", "Instances ended.", "process", "state"),
		incidents: counter("castile_incidents_total", "Incidents opened.", "process", "kind"),
		callSeconds: with.NewHistogramVec(prometheus.HistogramOpts{Name: "castile_call_seconds", Help: "Attempts to call a service.", Buckets: buckets},
			[]string{"service", "operation", "outcome"}),
		engines:       with.NewGauge(prometheus.GaugeOpts{Name: "castile_engines", Help: "Engines that share the database."}),
		commitSeconds: with.NewHistogram(prometheus.HistogramOpts{Name: "castile_commit_seconds", Help: "Group commits.", Buckets: buckets}),
	}
}

func (m *metrics) called(call *task.Call, outcome task.Kind, took time.Duration) {
	m.callSeconds.WithLabelValues(call.Service, call.Operation, string(outcome)).Observe(took.Seconds())
}

// observe counts and logs a durable step. Business data stays out of the log, so an incident's message does too.
func (e *Engine) observe(id string, events []step.Event, effects []step.Effect) {
	for i := range events {
		switch event := &events[i]; event.Kind {
		case step.InstanceStarted:
			e.metrics.started.WithLabelValues(event.Process).Inc()
		case step.InstanceEnded:
			e.metrics.ended.WithLabelValues(event.Process, event.State).Inc()
		}
	}
	for _, effect := range effects {
		if opened, ok := effect.(step.OpenIncident); ok {
			incident := opened.Incident
			e.metrics.incidents.WithLabelValues(incident.Process, incident.Kind).Inc()
			e.Log.Warn("incident", "id", itemID(store.Item{Instance: id, Number: incident.Number}),
				"kind", incident.Kind, "process", incident.Process, "activity", incident.Activity)
		}
	}
}
