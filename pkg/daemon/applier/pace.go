package applier

import (
	"context"
	"sync"
	"time"
)

const (
	// paceWidth calls at once keep an API server busy, and let etcd commit many together. More would queue in front of a
	// single edit, and past 100 they would each open a connection.
	paceWidth = 64
	// paceLease is how long a call counts, so that those which hang hold up no others.
	paceLease = 300 * time.Millisecond
)

// pace admits the applies of bulk work in the order in which they come. Its capacity is how many may count at once.
type pace chan struct{}

// enter waits for a turn, which lasts until leave is called or the lease is over.
func (p pace) enter(ctx context.Context) (leave func(), err error) {
	select {
	case p <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release := sync.OnceFunc(func() { <-p })
	lease := time.AfterFunc(paceLease, release)
	return func() {
		lease.Stop()
		release()
	}, nil
}
