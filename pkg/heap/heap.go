// Package heap paces the garbage collector of a daemon that works in bursts.
package heap

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// smallHeap is the size to which the heap may always grow, or a small one would be collected all through a burst.
	smallHeap = 40 << 20
	// The percentages by which the heap may otherwise grow between collections. A large heap is mostly records that stay,
	// so going through them less often saves time. But it leaves them scattered over memory that cannot be given back.
	restingGrowth, loadedGrowth, startingGrowth = 25, 50, 100
	// startLasts is how many seconds a start may last, during which nothing has been checked yet.
	startLasts = 4
	// restingRate is the most bytes that are allocated in a second at rest, and loadedRate the least under load.
	restingRate, loadedRate = 1 << 20, 16 << 20
	// loadedAfter is how many seconds at loadedRate make a load. A periodic resync is over sooner.
	loadedAfter = 3
)

// Pace steers the collector until ctx ends, unless GOGC is set. It spends memory to save time at the start and under
// load, and gives back what a burst of work has left when that is over.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	p, collected := pacer{starting: startLasts}, nextCollection()
	for set := 0; ; {
		// Setting it stops all goroutines for a moment.
		if percent := p.percent(read(liveBytes)); percent != set {
			debug.SetGCPercent(percent)
			set = percent
		}
		select {
		case <-ctx.Done():
			return
		case <-collected:
			collected = nextCollection()
		case <-ticker.C:
			if p.burstIsOver(read(allocatedBytes)) {
				debug.FreeOSMemory()
			}
		}
	}
}

// nextCollection returns a channel that is closed after one, when the live heap may have grown severalfold.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
	return done
}

const liveBytes, allocatedBytes = "/gc/heap/live:bytes", "/gc/heap/allocs:bytes"

func read(metric string) uint64 {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

type pacer struct {
	// allocated counts all bytes, and burst those since memory was last given back.
	allocated, burst uint64
	// busy is for how many seconds in a row there has been a load, and starting how many are left of the start.
	busy, starting int
}

// burstIsOver takes the count of allocated bytes, once a second.
func (p *pacer) burstIsOver(allocated uint64) bool {
	recent := allocated - p.allocated
	p.allocated, p.starting = allocated, max(p.starting-1, 0)
	if p.busy++; recent < loadedRate {
		p.busy = 0
	}
	if recent > restingRate {
		p.burst += recent
		return false
	}
	if p.burst <= smallHeap/5 {
		return false
	}
	p.burst = 0
	return true
}

// percent is at most 400, since the heap may grow suddenly before the next look.
func (p *pacer) percent(live uint64) int {
	growth := restingGrowth
	if p.starting > 0 {
		growth = startingGrowth
	} else if p.busy >= loadedAfter {
		growth = loadedGrowth
	}
	return max(growth, int(100*smallHeap/max(live, smallHeap/5))-100)
}
