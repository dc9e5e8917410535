package cluster

import (
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadGap(t *testing.T) {
	for _, c := range []struct {
		calls          int32
		lastCall, want time.Duration
	}{
		{0, time.Second, 0}, {31, time.Second, 0}, {32, 0, 0}, {32, 8 * time.Millisecond, time.Millisecond},
		{64, 80 * time.Millisecond, 10 * time.Millisecond}, {64, 30 * time.Second, 20 * time.Millisecond},
	} {
		assert.Equal(t, c.want, readGap(c.calls, c.lastCall), "%+v", c)
	}
}

func TestRepliesWaitOnlyWhileManyCallsAreUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer ours.Close()
		conn := &spacedConn{Conn: ours, traffic: new(traffic)}
		call := func(takes time.Duration) {
			server := promhttp.RoundTripperFunc(func(*http.Request) (*http.Response, error) {
				time.Sleep(takes)
				return nil, net.ErrClosed
			})
			_, err := countedCalls{conn.traffic, server}.RoundTrip(nil) //nolint:bodyclose // there is no response
			assert.ErrorIs(t, err, net.ErrClosed)
		}
		waitFor := func(reply string) time.Duration {
			go func() { _, _ = theirs.Write([]byte(reply)) }()
			began, into := time.Now(), make([]byte, 4)
			for rest := reply; rest != ""; {
				n, err := conn.Read(into)
				require.NoError(t, err)
				require.Equal(t, rest[:n], string(into[:n]))
				rest = rest[n:]
			}
			return time.Since(began)
		}

		call(80 * time.Millisecond)
		assert.Zero(t, waitFor("a")+waitFor("b"))

		for range crowdCalls {
			go call(time.Minute)
		}
		synctest.Wait()
		assert.Equal(t, 10*time.Millisecond, waitFor("c"))
		assert.Equal(t, 10*time.Millisecond, waitFor("longer than the buffer"), "it waits once")
		time.Sleep(time.Second)
		assert.Zero(t, waitFor("d"), "a reply after a pause is read at once")

		time.Sleep(time.Minute)
		assert.Zero(t, waitFor("e")+waitFor("f"))
	})
}
