package heap

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASmallHeapMayGrowMore(t *testing.T) {
	for mebibytes, want := range map[uint64]int{0: 400, 8: 400, 20: 100, 32: 25, 4096: 20} {
		assert.Equal(t, want, new(pacer).percent(mebibytes<<20), "%d MiB", mebibytes)
	}
}

func TestACollectionIsNoticed(t *testing.T) {
	collected := nextCollection()
	runtime.GC()
	select {
	case <-collected:
	case <-time.After(time.Minute):
		t.Fatal("the channel is still open")
	}
}

func TestALargeHeapGrowsMoreAtTheStartAndUnderALastingLoad(t *testing.T) {
	p := pacer{starting: 2}
	var allocated uint64
	for i, look := range []struct {
		seconds   float64
		mebibytes uint64
		percent   int
		over      bool
	}{
		{1, 0, 100, false}, {1, 50, 20, false}, {1, 50, 20, false}, {1, 0, 20, true},
		// What trickles in at rest is no burst.
		{10, 9, 20, false}, {10, 9, 20, false},
		{10, 500, 20, false}, {1, 50, 20, false}, {1, 50, 20, false}, {1, 50, 35, false}, {1, 5, 20, false}, {1, 1, 20, true},
		{10, 0, 20, false},
	} {
		assert.InDelta(t, look.seconds, p.pause().Seconds(), 0, "look %d", i)
		allocated += look.mebibytes << 20
		assert.Equal(t, look.over, p.burstIsOver(allocated, p.pause()), "look %d", i)
		assert.Equal(t, look.percent, p.percent(1<<30), "look %d", i)
	}
}

func TestAnAmpleHeapMayAlwaysDouble(t *testing.T) {
	for _, p := range []pacer{{ample: true}, {ample: true, loaded: loadedAfter}} {
		assert.Equal(t, 100, p.percent(1<<30), "%+v", p)
	}
}

func TestASmallBurstIsNotWorthACollection(t *testing.T) {
	var p pacer
	assert.False(t, p.burstIsOver(2<<20, time.Second))
	assert.False(t, p.burstIsOver(2<<20, time.Second))
}
