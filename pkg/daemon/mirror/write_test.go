package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWritesLingerOnlyWhileThatFillsBatches(t *testing.T) {
	var linger time.Duration
	for i, call := range []struct{ batch, milliseconds int }{
		{1, 0}, {1, 0}, {2, 10}, {1, 0}, {3, 10}, {9, 30}, {9, 70}, {9, 80}, {9, 80}, {maxBatch, 40}, {1, 20}, {1, 10}, {1, 0},
	} {
		linger = nextLinger(linger, call.batch)
		assert.Equal(t, time.Duration(call.milliseconds)*time.Millisecond, linger, "call %d", i)
	}
}
