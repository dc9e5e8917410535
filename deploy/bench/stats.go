package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

// quantile interpolates between the two nearest values. It is NaN for none, which meets no target.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	position := q * float64(len(sorted)-1)
	low, high := sorted[int(math.Floor(position))], sorted[int(math.Ceil(position))]
	return low + (high-low)*(position-math.Floor(position))
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// shuffled returns the order of a run in which no item always follows the same other. That matters where they share a
// server, which may still be collecting the garbage of the one before.
func shuffled[T any](items []T, run int) []T {
	items = slices.Clone(items)
	rand.New(rand.NewPCG(uint64(run), 0)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// A bound is the kind of a target.
type bound string

const (
	atMost  bound = "at most"
	under   bound = "under"
	atLeast bound = "at least"
)

func (b bound) holds(value, target float64) bool {
	switch b {
	case atMost:
		return value <= target
	case under:
		return value < target
	default:
		return value >= target
	}
}

// A series is the runs of one kind of work.
type series struct {
	name string
	// seconds has one time for each run, or for each edit of each run.
	seconds []float64
	// costs has one entry for each run.
	costs []cost
}

func (s *series) add(c cost, seconds ...float64) {
	s.seconds, s.costs = append(s.seconds, seconds...), append(s.costs, c)
}

// against is the ratio of the medians.
func (s *series) against(base *series) float64 { return median(s.seconds) / median(base.seconds) }

func (s *series) medianCost(part func(cost) float64) float64 {
	values := make([]float64, len(s.costs))
	for i, c := range s.costs {
		values[i] = part(c)
	}
	return median(values)
}
