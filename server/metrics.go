package server

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router"
)

// No label takes its value from a caller.
type metrics struct {
	registry *prometheus.Registry
	latency  *prometheus.HistogramVec

	decisions, intents, reloads, llmCalls, llmTokens *prometheus.CounterVec
	llmSpend, logFailures, refusedConnections        prometheus.Counter
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: "turnout_" + name, Help: help}, labels)
	}
	gauge := func(name, help string, value func() int64) {
		auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "turnout_" + name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("queue_requests", "Requests that the local rungs hold.", s.queue.held.Load)
	gauge("llm_queue_requests", "Requests that wait for the LLM.", s.llmQueue.held.Load)
	gauge("model_loaded_timestamp_seconds", "When the serving model was loaded.", func() int64 { return s.current.Load().at.Unix() })
	m := &metrics{
		registry: registry,
		latency: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "turnout_http_request_duration_seconds", Help: "Time from a request's headers to its answer.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60},
		}, []string{"endpoint", "code"}),
		decisions:          counters("decisions_total", "Decisions, by status and by the rung that made the guess.", "status", "rung"),
		intents:            counters("intents_total", "Intents that requests were routed to.", "intent"),
		reloads:            counters("reloads_total", "Reloads of the model.", "result"),
		llmCalls:           counters("llm_calls_total", "Calls to the LLM.", "result"),
		llmTokens:          counters("llm_tokens_total", "Tokens that the LLM read and wrote.", "direction"),
		llmSpend:           counters("llm_spend_usd_total", "What the LLM's tokens cost at the given price.").WithLabelValues(),
		logFailures:        counters("request_log_failures_total", "Failed writes to the request log.").WithLabelValues(),
		refusedConnections: counters("refused_connections_total", "Connections refused for being past the limit.").WithLabelValues(),
	}
	// An alert sees the first failure only if its series started at zero.
	for _, result := range []string{"ok", "failed"} {
		m.reloads.WithLabelValues(result)
		m.llmCalls.WithLabelValues(result)
	}
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func (m *metrics) count(decisions []router.Decision) {
	for i := range decisions {
		d := &decisions[i]
		m.decisions.WithLabelValues(string(d.Status), cmp.Or(d.Rung, "none")).Inc()
		for _, intent := range d.Intents {
			m.intents.WithLabelValues(intent).Inc()
		}
	}
}

func (m *metrics) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, recorder := time.Now(), &statusRecorder{w, http.StatusOK}
		next.ServeHTTP(recorder, r)
		m.latency.WithLabelValues(cmp.Or(r.Pattern, "none"), strconv.Itoa(recorder.status)).Observe(time.Since(start).Seconds())
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// A meteredChat counts at the call, so that tokens spent for a caller who has left are counted too.
type meteredChat struct {
	inner   llm.Chat
	price   llm.Price
	metrics *metrics
}

func (c meteredChat) Name() string { return c.inner.Name() }

func (c meteredChat) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := c.inner.Chat(ctx, req)
	result := "ok"
	if err != nil {
		result = "failed"
	}
	c.metrics.llmCalls.WithLabelValues(result).Inc()
	// A counter panics on a negative step, and the counts are the service's word.
	c.metrics.llmTokens.WithLabelValues("input").Add(float64(max(reply.Usage.InputTokens, 0)))
	c.metrics.llmTokens.WithLabelValues("output").Add(float64(max(reply.Usage.OutputTokens, 0)))
	c.metrics.llmSpend.Add(max(c.price.Cost(reply.Usage), 0))
	return reply, err
}
