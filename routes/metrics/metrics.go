// Package metrics shows the daemon to Prometheus. Only turns are counted as they
// happen; everything else is read when somebody asks.
package metrics

import (
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

const namespace = "chanfleet"

// Metrics is safe for concurrent use.
type Metrics struct {
	turns   *prometheus.CounterVec
	seconds *prometheus.HistogramVec
	tokens  *prometheus.CounterVec
}

// New returns Metrics that have counted nothing.
func New() *Metrics {
	return &Metrics{
		turns: prometheus.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "turns_total", Help: "Agent turns that have ended. The session API's have no channel.",
		}, []string{"channel", "outcome"}),
		tokens: prometheus.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "tokens_total", Help: "Tokens that agents have reported.",
		}, []string{"channel", "direction"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "turn_duration_seconds", Help: "Time from the start of a turn to its result.",
			Buckets: []float64{0.01, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600},
		}, []string{"channel"}),
	}
}

// TurnEnded counts a turn. It is a agent.Config.TurnEnded.
func (m *Metrics) TurnEnded(turn agent.TurnInfo, result *agentpb.Result) {
	outcome := "completed"
	if result.GetFailure() != nil {
		outcome = "failed"
	} else if result.GetCancelled() != agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED {
		outcome = "cancelled"
	}
	m.turns.WithLabelValues(label(turn.Channel), outcome).Inc()
	if used := result.GetUsage(); used.GetInputTokens() > 0 || used.GetOutputTokens() > 0 {
		m.tokens.WithLabelValues(label(turn.Channel), "input").Add(float64(max(used.GetInputTokens(), 0)))
		m.tokens.WithLabelValues(label(turn.Channel), "output").Add(float64(max(used.GetOutputTokens(), 0)))
	}
	m.seconds.WithLabelValues(label(turn.Channel)).Observe(time.Since(turn.Started).Seconds())
}

// Handler serves the turns so far, the Go runtime's figures, and one view of the
// fleet. restarts is by workspace root.
func (m *Metrics) Handler(state api.State, restarts map[string]int, today []*workerpb.UsageRow) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.turns, m.seconds, m.tokens)
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		vec := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, labels)
		registry.MustRegister(vec)
		return vec
	}
	var (
		workers  = gauge("worker_up", "Whether a workspace's worker is running.", "workspace")
		adapters = gauge("adapter_state", "1 for the state that a channel's connection is in.", "channel", "state")
		running  = gauge("turns_running", "Turns that are running.", "channel")
		queued   = gauge("queue_depth", "Messages that wait for their turn.", "channel")
		outbox   = gauge("outbox_depth", "Replies that are not yet delivered.", "channel")
		held     = gauge("outbox_held", "Undelivered replies that are not being tried.", "channel")
		cost     = gauge("cost_today", "The cost that agents have reported since midnight.", "channel", "currency")
	)
	for _, row := range today {
		if row.GetCurrency() != "" {
			cost.WithLabelValues(row.GetChannel(), row.GetCurrency()).Add(row.GetCost())
		}
	}
	crashes := prometheus.NewCounterVec(prometheus.CounterOpts{
		Namespace: namespace, Name: "worker_restarts_total", Help: "Restarts of a workspace's worker after a crash.",
	}, []string{"workspace"})
	registry.MustRegister(crashes)

	for root, count := range restarts {
		crashes.WithLabelValues(label(root)).Add(float64(count))
	}
	for _, worker := range state.Workers {
		crashes.WithLabelValues(label(worker.WorkspaceCwd)) // From 0, so that the first restart shows as an increase.
		workers.WithLabelValues(label(worker.WorkspaceCwd)).Set(truth(worker.State == api.WorkerRunning))
		for _, adapter := range worker.Adapters {
			name := label(adapter.Name)
			for _, state := range []api.AdapterState{api.AdapterStarting, api.AdapterConnected, api.AdapterError} {
				adapters.WithLabelValues(name, string(state)).Set(truth(adapter.State == state))
			}
			if q := adapter.Queue; q != nil {
				running.WithLabelValues(name).Set(float64(q.Running))
				queued.WithLabelValues(name).Set(float64(q.Queued))
				outbox.WithLabelValues(name).Set(float64(q.Outbox))
				held.WithLabelValues(name).Set(float64(q.Held))
			}
		}
	}
	// A gzip writer takes a megabyte, to save a few kilobytes.
	return promhttp.HandlerFor(prometheus.Gatherers{registry, prometheus.DefaultGatherer}, promhttp.HandlerOpts{DisableCompression: true})
}

// label mends what the library would panic on; a path need not be UTF-8.
func label(value string) string { return strings.ToValidUTF8(value, "\uFFFD") }

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
