package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

// serveHTTP starts the server of --http-listen, if there is to be one, and returns what stops it.
func (d *daemon) serveHTTP() (stop func(), err error) {
	if d.httpListen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", d.httpListen)
	if err != nil {
		return nil, fmt.Errorf("--http-listen: %w", err)
	}
	d.gauge("xosync_leader", "1 while this replica does the work.", func(*term) bool { return true })
	d.gauge("xosync_core_up", "1 while the leader has read the core and is connected to it.", func(t *term) bool { return t.mirror.Current() })
	d.gauge("xosync_cluster_up", "1 while the API server answers the leader.", func(t *term) bool { return t.cluster.Down() == nil })
	d.gauge("xosync_cluster_barred", "1 while the cluster answers, but is not the one that xosync is bound to or cannot be trusted.",
		func(t *term) bool { return t.binding.Bar() != "" })

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", d.ready)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		all := prometheus.Gatherers{d.metrics}
		if t := d.term.Load(); t != nil {
			all = append(all, t.metrics)
		}
		promhttp.HandlerFor(all, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
	if d.pprof {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // if it ends early, the probes tell
	d.log.Info("serving HTTP", zap.Stringer("address", listener.Addr()))
	return func() { server.Close() }, nil
}

func (d *daemon) gauge(name, help string, holds func(*term) bool) {
	promauto.With(d.metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
		if t := d.term.Load(); t != nil && holds(t) {
			return 1
		}
		return 0
	})
}

// ready counts a standby as ready, or a rolling update could never replace the leader.
func (d *daemon) ready(w http.ResponseWriter, _ *http.Request) {
	switch t := d.term.Load(); {
	case t == nil && d.leaderElect:
		fmt.Fprintln(w, "standing by")
	case t == nil || !t.mirror.Current():
		http.Error(w, "the core has not been read", http.StatusServiceUnavailable)
	case t.binding.Bar() != "":
		http.Error(w, "the cluster is not the one that xosync knows", http.StatusServiceUnavailable)
	case t.cluster.Down() != nil:
		http.Error(w, "the cluster does not answer", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}
