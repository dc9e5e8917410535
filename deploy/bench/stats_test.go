package main

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuantile(t *testing.T) {
	for name, c := range map[string]struct {
		values  []float64
		q, want float64
	}{
		"one value":               {[]float64{7}, 0.9, 7},
		"median of an odd count":  {[]float64{9, 1, 4}, 0.5, 4},
		"median of an even count": {[]float64{8, 1, 2, 4}, 0.5, 3},
		"an outlier":              {[]float64{1, 1000, 2}, 0.5, 2},
		"minimum":                 {[]float64{3, 1, 2}, 0, 1},
		"maximum":                 {[]float64{3, 1, 2}, 1, 3},
		"between two values":      {[]float64{20, 0, 10}, 0.9, 18},
	} {
		t.Run(name, func(t *testing.T) {
			given := slices.Clone(c.values)
			assert.InDelta(t, c.want, quantile(given, c.q), 1e-9)
			assert.Equal(t, c.values, given)
		})
	}
}

func TestBounds(t *testing.T) {
	values := []float64{1, 2, 3, median(nil), math.Inf(1)}
	for b, want := range map[bound][]bool{
		atMost:  {true, true, false, false, false},
		under:   {true, false, false, false, false},
		atLeast: {false, true, true, false, true},
	} {
		for i, value := range values {
			assert.Equal(t, want[i], b.holds(value, 2), "%v is %s 2", value, b)
		}
	}
}

func TestSeriesComparesMedians(t *testing.T) {
	var base, other series
	base.add(cost{}, 2, 1, 50)
	other.add(cost{calls: 10}, 3)
	other.add(cost{calls: 30}, 5, 7)
	assert.InDelta(t, 2.5, other.against(&base), 1e-9)
	assert.InDelta(t, 20, other.medianCost(func(c cost) float64 { return c.calls }), 1e-9)
}

func TestTheRunsComeInEveryOrder(t *testing.T) {
	items, orders := []byte("abc"), map[string]bool{}
	for run := range 30 {
		orders[string(shuffled(items, run))] = true
	}
	assert.ElementsMatch(t, []string{"abc", "acb", "bac", "bca", "cab", "cba"}, slices.Collect(maps.Keys(orders)))
	assert.Equal(t, "abc", string(items))
}
