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
	restingGrowth, loadedGrowth, ampleGrowth = 20, 35, 100
	// startLasts is how many seconds a start may last, during which nothing has been checked yet.
	startLasts = 4
	// restingRate is the most bytes that are allocated in a second at rest, and loadedRate the least under load.
	restingRate, loadedRate = 1 << 20, 16 << 20
	// loadedAfter is how many seconds at loadedRate make a load. The read of a periodic resync is over sooner.
	loadedAfter = 4
	// restingLook is how many seconds pass between looks at rest, since each wakes the process.
	restingLook = 10
)

// Pace steers the collector until ctx ends, unless GOGC is set. It spends memory to save time at the start and under
// load, and gives back what a burst of work has left when that is over.
func Pace(ctx context.Context) { pace(ctx, pacer{starting: startLasts}) }

// PaceAmply is Pace for a process whose heap is mostly connections, and not records. That heap may always double.
func PaceAmply(ctx context.Context) { pace(ctx, pacer{starting: startLasts, ample: true}) }

func pace(ctx context.Context, p pacer) {
	if os.Getenv("GOGC") != "" {
		return
	}
	collected := nextCollection()
	look, looked := time.NewTimer(time.Second), time.Now()
	defer look.Stop()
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
			// Work may have begun during a long pause between looks.
			collected = nextCollection()
			look.Reset(time.Second - time.Since(looked))
		case now := <-look.C:
			if p.burstIsOver(read(allocatedBytes), now.Sub(looked)) {
				debug.FreeOSMemory()
			}
			looked = now
			look.Reset(p.pause())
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
	// loaded counts the looks in a row that have found a load, and starting those that are left of the start.
	loaded, starting int
	// working says that the last look found more than restingRate.
	working bool
	ample   bool
}

// burstIsOver takes the count of allocated bytes, and the time since the last look.
func (p *pacer) burstIsOver(allocated uint64, since time.Duration) bool {
	recent := allocated - p.allocated
	rate := float64(recent) / since.Seconds()
	p.allocated, p.starting = allocated, max(p.starting-1, 0)
	if p.loaded++; rate < loadedRate {
		p.loaded = 0
	}
	if p.working = rate > restingRate; p.working {
		p.burst += recent
		return false
	}
	if p.burst <= smallHeap/5 {
		return false
	}
	p.burst = 0
	return true
}

// pause returns the time until the next look.
func (p *pacer) pause() time.Duration {
	if p.starting > 0 || p.working {
		return time.Second
	}
	return restingLook * time.Second
}

// percent is at most 400, since the heap may grow suddenly before the next look.
func (p *pacer) percent(live uint64) int {
	growth := restingGrowth
	if p.starting > 0 || p.ample {
		growth = ampleGrowth
	} else if p.loaded >= loadedAfter {
		growth = loadedGrowth
	}
	return max(growth, int(100*smallHeap/max(live, smallHeap/5))-100)
}
