package heap

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASmallHeapMayGrowMore(t *testing.T) {
	for mebibytes, want := range map[uint64]int{0: 400, 8: 400, 20: 100, 32: 25, 4096: 25} {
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
	for i, second := range []struct {
		mebibytes uint64
		percent   int
		over      bool
	}{
		{0, 100, false}, {50, 25, false}, {50, 25, false}, {0, 25, true}, {0, 25, false},
		{50, 25, false}, {50, 25, false}, {50, 50, false}, {50, 50, false}, {5, 25, false}, {1, 25, true},
		{2, 25, false}, {0, 25, false},
	} {
		allocated += second.mebibytes << 20
		assert.Equal(t, second.over, p.burstIsOver(allocated), "second %d", i)
		assert.Equal(t, second.percent, p.percent(1<<30), "second %d", i)
	}
}
