package cluster

import (
	"net"
	"runtime"
	"sync"
)

// mostPending is how many unsent bytes make a writer wait.
const mostPending = 64 << 10

// gatheringConn sends in one packet what is written at about the same time. HTTP/2 writes every frame by itself, two
// for each apply, and both ends pay a system call for each.
//
// Like the kernel's buffer, it may report a write's failure only at a later one. It then closes the connection, so that
// no call waits for the answer to what was never sent.
type gatheringConn struct {
	net.Conn

	mu      sync.Mutex
	room    sync.Cond
	pending []byte
	spare   []byte
	sending bool
	err     error
}

func gathering(conn net.Conn) net.Conn {
	c := &gatheringConn{Conn: conn}
	c.room.L = &c.mu
	return c
}

func (c *gatheringConn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.pending) >= mostPending && c.err == nil {
		c.room.Wait()
	}
	if c.err != nil {
		return 0, c.err
	}
	if c.pending = append(c.pending, data...); !c.sending {
		c.sending = true
		go c.send()
	}
	return len(data), nil
}

func (c *gatheringConn) send() {
	var (
		data []byte
		err  error
	)
	for {
		// Goroutines that are ready to write get their turn first. Where there are none, nothing waits.
		runtime.Gosched()
		if data = c.swap(data, err); data == nil {
			return
		}
		if _, err = c.Conn.Write(data); err != nil {
			c.Close()
		}
	}
}

// swap takes the outcome of the last write and its buffer, and returns the next to write, or nil if there is none.
func (c *gatheringConn) swap(sent []byte, err error) (next []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.room.Broadcast()
	if sent != nil {
		c.spare = sent[:0]
	}
	if c.err = err; err != nil || len(c.pending) == 0 {
		c.sending = false
		return nil
	}
	next, c.pending, c.spare = c.pending, c.spare, nil
	return next
}
