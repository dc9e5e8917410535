package coreserver

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/core/store"
	"github.com/xosync/xosync/pkg/heap"
)

// HandleMonitoring adds /healthz, /readyz and /metrics. They need no login, and tell nothing but counts and the names of clusters and fleets.
func (s *Server) HandleMonitoring(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if s.Ready(r.Context()) != nil {
			http.Error(w, "the core is shutting down, or cannot reach its database", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 3}))
}

type metrics struct {
	registry     *prometheus.Registry
	calls        *prometheus.CounterVec
	durations    *prometheus.HistogramVec
	failedLogins prometheus.Counter
}

func newMetrics(records *store.Store) *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "xoscore_calls_total", Help: "Unary gRPC calls, by method and status code.",
		}, []string{"method", "code"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "xoscore_call_duration_seconds", Help: "How long unary gRPC calls took.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, []string{"method"}),
		failedLogins: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "xoscore_failed_logins_total", Help: "Passwords that were wrong, or were not tried because too many had been.",
		}),
	}
	m.registry.MustRegister(m.calls, m.durations, m.failedLogins, storeCollector{records},
		heap.Collector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) observe(method string, code codes.Code, took time.Duration) {
	m.calls.WithLabelValues(method, code.String()).Inc()
	m.durations.WithLabelValues(method).Observe(took.Seconds())
}

var (
	recordsDesc  = prometheus.NewDesc("xoscore_records", "Records, by leaf model and by whether they are clean, dirty or deleted.", []string{"model", "state"}, nil)
	commitsDesc  = prometheus.NewDesc("xoscore_commits_total", "Transactions that this process committed. Concurrent writes share one.", nil, nil)
	watchersDesc = prometheus.NewDesc("xoscore_watchers", "Open change streams.", nil, nil)
	upDesc       = prometheus.NewDesc("xoscore_database_up", "1 if the database answered this scrape.", nil, nil)
	// Names need not be unique, so the id is a label too.
	silentDesc = prometheus.NewDesc("xoscore_cluster_silent", "1 if the cluster's synchronizer is not heard. Absent where the core cannot tell.", []string{"cluster", "id"}, nil)
	heardDesc  = prometheus.NewDesc("xoscore_cluster_last_heard_timestamp_seconds", "When the cluster's synchronizer was last heard.", []string{"cluster", "id"}, nil)
)

type storeCollector struct{ records *store.Store }

func (storeCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{recordsDesc, commitsDesc, watchersDesc, upDesc, silentDesc, heardDesc} {
		out <- desc
	}
}

func (c storeCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	stats, err := c.records.Stats(ctx)
	out <- prometheus.MustNewConstMetric(commitsDesc, prometheus.CounterValue, float64(stats.Commits))
	out <- prometheus.MustNewConstMetric(watchersDesc, prometheus.GaugeValue, float64(stats.Watchers))
	var clusters []store.Presence
	if err == nil {
		clusters, err = c.records.Presence(ctx)
	}
	if err != nil {
		out <- prometheus.MustNewConstMetric(upDesc, prometheus.GaugeValue, 0)
		return
	}
	out <- prometheus.MustNewConstMetric(upDesc, prometheus.GaugeValue, 1)
	for _, p := range clusters {
		if silent, known := map[models.Liveness]float64{models.Live: 0, models.Silent: 1}[p.Liveness]; known {
			out <- prometheus.MustNewConstMetric(silentDesc, prometheus.GaugeValue, silent, p.Name, fmt.Sprint(p.Cluster))
			out <- prometheus.MustNewConstMetric(heardDesc, prometheus.GaugeValue, models.Seconds(p.Heard), p.Name, fmt.Sprint(p.Cluster))
		}
	}
	for model, count := range stats.Records {
		for state, n := range map[string]int64{"clean": count.Clean, "dirty": count.Dirty, "deleted": count.Deleted} {
			out <- prometheus.MustNewConstMetric(recordsDesc, prometheus.GaugeValue, float64(n), model, state)
		}
	}
}
