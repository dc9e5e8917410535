package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// gauge is a metric that must not grow in a soak by more than a share and an amount together.
type gauge struct {
	program, name string
	share, slack  float64
}

const mebibyte = 1 << 20

var gauges = []gauge{
	{"xosync", "go_goroutines", 0, 10},
	{"xosync", "go_gc_heap_live_bytes", 0.15, mebibyte},
	{"xosync", "process_resident_memory_bytes", 0.15, mebibyte},
	{"xoscore", "go_goroutines", 0, 10},
	// xoscore cannot be asked to collect, so this is from its last collection, which may have met some work.
	{"xoscore", "go_gc_heap_live_bytes", 0.15, mebibyte},
	{"xoscore", "process_resident_memory_bytes", 0.15, mebibyte},
}

const (
	soakActions = 100
	// minSamples gives each quarter of a soak two.
	minSamples = 8
)

// soak is the mode in which no process is restarted, and each is measured whenever the system is at rest.
func (t *trial) soak(ctx context.Context) error {
	samples := map[gauge][]float64{}
	for n, began := 0, time.Now(); time.Since(began) < t.duration || n < minSamples; n++ {
		if err := t.edit(ctx, soakActions); err != nil {
			return err
		}
		if err := t.round(ctx, t.outages(2)); err != nil {
			return err
		}
		if err := t.sample(ctx, samples); err != nil {
			return err
		}
	}
	var grown []error
	for _, g := range gauges {
		early, late, err := g.trend(samples[g])
		t.progress("%s %s: at least %s in the second quarter, and %s in the last", g.program, g.name, g.format(early), g.format(late))
		grown = append(grown, err)
	}
	return errors.Join(grown...)
}

func (t *trial) sample(ctx context.Context, samples map[gauge][]float64) error {
	// The second collection empties the pools. Writing a profile takes more memory as time goes on, so each is read to
	// its end, and only the live heap is compared.
	for range 2 {
		if _, err := t.rig.xosync.page(ctx, "/debug/pprof/heap?gc=1"); err != nil {
			return err
		}
	}
	line := "goroutines, heap and resident memory"
	for _, p := range []*program{t.rig.xosync, t.rig.xoscore} {
		metrics, err := p.metrics(ctx)
		if err != nil {
			return err
		}
		line += "; " + p.name() + ":"
		for _, g := range gauges {
			if g.program == p.name() {
				samples[g], line = append(samples[g], metrics[g.name]), line+" "+g.format(metrics[g.name])
			}
		}
	}
	t.progress("%s", line)
	return nil
}

func (g gauge) format(value float64) string {
	if strings.HasSuffix(g.name, "_bytes") {
		return fmt.Sprintf("%.1f MiB", value/mebibyte)
	}
	return fmt.Sprint(value)
}

// trend compares the lows of the second and the last quarter: a leak raises the floor, and garbage does not. In the
// first quarter, caches are still filling.
func (g gauge) trend(samples []float64) (early, late float64, err error) {
	n := len(samples)
	switch early, late = slices.Min(samples[n/4:n/2]), slices.Min(samples[3*n/4:]); {
	case early == 0:
		err = fmt.Errorf("the /metrics of %s has no %s", g.program, g.name)
	case late > early*(1+g.share)+g.slack:
		err = fmt.Errorf("%s of %s has grown from %s to %s", g.name, g.program, g.format(early), g.format(late))
	}
	return early, late, err
}

func (p *program) page(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s of %s: %s", path, p.name(), response.Status)
	}
	return io.ReadAll(response.Body)
}

// metrics returns the program's metrics that have no labels.
func (p *program) metrics(ctx context.Context) (map[string]float64, error) {
	text, err := p.page(ctx, "/metrics")
	metrics := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil && !strings.Contains(name, "{") {
			metrics[name] = value
		}
	}
	return metrics, err
}
