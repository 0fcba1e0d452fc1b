package controller

import (
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const metricPrefix = "bulkhead_controller_"

// outcome is a value of the label of that name.
type outcome string

const (
	completed   outcome = "Completed"
	failed      outcome = "Failed"
	interrupted outcome = "Interrupted"
)

type groupGauge struct {
	desc  *prometheus.Desc
	value func(*v1alpha1.GroupStatus) int32
}

func gauge(name, help string, value func(*v1alpha1.GroupStatus) int32) groupGauge {
	return groupGauge{prometheus.NewDesc(metricPrefix+name, help, []string{"group"}, nil), value}
}

var groupGauges = []groupGauge{
	gauge("nodes", "Nodes in the group.", func(g *v1alpha1.GroupStatus) int32 { return g.Nodes }),
	gauge("running_pods", "The group's pods that have a node.", func(g *v1alpha1.GroupStatus) int32 { return g.Running }),
	gauge("pending_pods", "The group's pods that wait for any scheduler, leaving out gated ones.", func(g *v1alpha1.GroupStatus) int32 { return g.Pending }),
	gauge("misplaced_pods", "The group's pods that are outside it, and did not overflow there.", func(g *v1alpha1.GroupStatus) int32 { return g.Misplaced }),
	gauge("overflowed_pods", "The group's pods that have overflowed.", func(g *v1alpha1.GroupStatus) int32 { return g.Overflowed }),
	gauge("off_split_pods", "The group's pods that have to move for their split to be right.", func(g *v1alpha1.GroupStatus) int32 { return g.OffSplit }),
	gauge("skewed_workloads", "The group's workloads that could be more even.", func(g *v1alpha1.GroupStatus) int32 { return g.Skewed }),
	gauge("moving_pods", "The group's moves that are under way.", func(g *v1alpha1.GroupStatus) int32 { return g.Moving }),
}

// metrics has a registry of its own, since each simulator puts a scheduler's metrics into the global one.
type metrics struct {
	leader                            prometheus.Gauge
	moves                             *prometheus.CounterVec
	passes                            prometheus.Histogram
	simulations                       prometheus.Counter
	writes                            *prometheus.CounterVec
	held, passed, timedOut, fallbacks *prometheus.CounterVec
	// reachable and stamping have no labels. They are vectors so that they can be absent.
	reachable, stamping *prometheus.GaugeVec
	groups              atomic.Pointer[[]v1alpha1.GroupStatus]
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, labels)
}

func newMetrics() *metrics {
	m := &metrics{
		leader:      prometheus.NewGauge(prometheus.GaugeOpts{Name: metricPrefix + "leader", Help: "1 on the replica that works, and 0 on a standby."}),
		moves:       counter("moves_total", "Moves that have ended under this replica.", "group", "reason", "outcome"),
		passes:      prometheus.NewHistogram(prometheus.HistogramOpts{Name: metricPrefix + "pass_seconds", Help: "The time for which a pass has computed."}),
		simulations: prometheus.NewCounter(prometheus.CounterOpts{Name: metricPrefix + "simulations_total", Help: "Moves that passes have simulated."}),
		writes:      counter("writes_total", "Requests to the API server that are not reads, whatever their outcome.", "resource"),
		held:        counter("evictions_held_total", "Pods whose eviction this replica has begun to hold.", "group"),
		passed:      counter("evictions_passed_total", "Requests to evict a pod that this replica has let through.", "cause"),
		timedOut:    counter("evictions_timed_out_total", "Holds that have ended with no Ready successor.", "group"),
		fallbacks:   counter("split_fallbacks_total", "Pending pods that this replica has replaced after fallbackAfter.", "group"),
		reachable: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: metricPrefix + "webhook_reachable", Help: "1 if the API server reaches the eviction webhook. Only the leader has it, and only while the policy protects drains or has a split, or the webhook stamps.",
		}, nil),
		stamping: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: metricPrefix + "stamping", Help: "0 if namespaces have the admission label and nothing stamps their pods, and otherwise 1. Only the leader has it.",
		}, nil),
	}
	for _, cause := range drain.PassCauses {
		m.passed.WithLabelValues(string(cause))
	}
	m.groups.Store(new([]v1alpha1.GroupStatus))
	return m
}

func (m *metrics) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, m.leader, m.moves, m.passes, m.simulations, m.writes, m.held, m.passed, m.timedOut, m.fallbacks, m.reachable, m.stamping, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func setFlag(gauge *prometheus.GaugeVec, isSet bool) {
	value := 0.0
	if isSet {
		value = 1
	}
	gauge.WithLabelValues().Set(value)
}

func (m *metrics) report(summary *audit.Summary) {
	setFlag(m.stamping, summary.Stamping.Works())
	groups := summary.Groups
	m.groups.Store(&groups)
	// A counter that appears with its first move shows no increase.
	if summary.ProtectsDrains { // also for the pods of no group
		m.held.WithLabelValues("")
		m.timedOut.WithLabelValues("")
	}
	for _, group := range groups {
		m.held.WithLabelValues(string(group.Name))
		m.timedOut.WithLabelValues(string(group.Name))
		m.fallbacks.WithLabelValues(string(group.Name))
		for _, reason := range append(slices.Clip(move.Reasons), move.ReasonNamed(podmove.Eviction)) {
			for _, outcome := range []outcome{completed, failed, interrupted} {
				m.moves.WithLabelValues(string(group.Name), string(reason.Name), string(outcome))
			}
		}
	}
}

// CountHeld implements webhook.Metrics.
func (m *metrics) CountHeld(group string) {
	m.held.WithLabelValues(group).Inc()
}

// CountPassed implements webhook.Metrics.
func (m *metrics) CountPassed(cause podmove.PassCause) {
	m.passed.WithLabelValues(string(cause)).Inc()
}

// Describe implements prometheus.Collector.
func (*metrics) Describe(out chan<- *prometheus.Desc) {
	for _, g := range groupGauges {
		out <- g.desc
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, group := range *m.groups.Load() {
		for _, g := range groupGauges {
			out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(g.value(&group)), string(group.Name))
		}
	}
}
