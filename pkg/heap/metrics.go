package heap

import (
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// Collector returns Go's usual metrics and go_gc_heap_live_bytes, the one size of the heap that counts no garbage.
func Collector() prometheus.Collector {
	live := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile("^" + liveBytes + "$")}
	return collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(live))
}
