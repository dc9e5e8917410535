package cluster

import (
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// crowdCalls is how many calls must be under way for their replies to be read in groups. A single edit makes fewer.
	crowdCalls = 32
	// A reply waits at most this part of the time that a call takes, and never more than widestGap.
	gapShare  = 8
	widestGap = 20 * time.Millisecond
)

// readGap is the least time from one read to the next. Each waking costs CPU time, so during bulk work it pays to let a
// few replies arrive. The calls that are still under way keep the server busy meanwhile.
func readGap(calls int32, lastCall time.Duration) time.Duration {
	if calls < crowdCalls {
		return 0
	}
	return min(lastCall/gapShare, widestGap)
}

// traffic tells connections how busy they are, which they cannot see beneath TLS.
type traffic struct {
	calls    atomic.Int32
	lastCall atomic.Int64
}

type countedCalls struct {
	*traffic
	next http.RoundTripper
}

func (c countedCalls) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	c.calls.Add(1)
	defer c.calls.Add(-1)
	response, err := c.next.RoundTrip(request)
	c.lastCall.Store(int64(time.Since(began)))
	return response, err
}

// spacedConn keeps readGap between reads, unless the last has left something behind. It has one reader at a time.
type spacedConn struct {
	net.Conn
	traffic *traffic

	woke       time.Time
	leftBehind bool
}

func (c *spacedConn) Read(into []byte) (int, error) {
	if !c.leftBehind {
		time.Sleep(readGap(c.traffic.calls.Load(), time.Duration(c.traffic.lastCall.Load())) - time.Since(c.woke))
	}
	n, err := c.Conn.Read(into)
	if !c.leftBehind {
		c.woke = time.Now()
	}
	c.leftBehind = n == len(into)
	return n, err
}
