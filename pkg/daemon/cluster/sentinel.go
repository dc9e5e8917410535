package cluster

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

const (
	lookInterval = 10 * time.Second
	// seatPatience is how long a call that costs the API server nothing may wait before the server counts as crowded.
	seatPatience = time.Second
)

// Sentinel sees to it that the clients made from its Config reach one cluster, whose time only runs forwards.
//
// It looks at the cluster before the first call, after each lost connection and at intervals. A call waits for a look
// that is due, and fails if that does. Once the cluster's history has broken, every call fails for good.
type Sentinel struct {
	// Config is for the clients.
	Config *rest.Config

	prober *prober
	dialer *connrotation.Dialer
	// losses counts the connections that have closed, and due tells Run that a call waits for a look because of one.
	losses   *atomic.Int64
	due      chan struct{}
	standing atomic.Pointer[standing]
}

// standing is the outcome of a look.
type standing struct {
	identity Identity
	// err, if not nil, fails every call.
	err error
	// losses is the count when the look began, or -1 before the first.
	losses int64
	// outdated is closed when there is a newer standing.
	outdated chan struct{}
}

// NewSentinel makes no call. The namespaces, at least one, are where the config's user is expected to have rights.
func NewSentinel(config *rest.Config, namespaces []string) (s *Sentinel, err error) {
	// client-go holds on to a dialer until its clients are collected. Ours must not lead to them, or neither ever is.
	losses, load := new(atomic.Int64), new(traffic)
	s = &Sentinel{Config: rest.CopyConfig(config), losses: losses, due: make(chan struct{})}
	s.standing.Store(&standing{losses: -1, outdated: make(chan struct{})})
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext // client-go's own
	}
	s.dialer = connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		conn = &watchedConn{conn, sync.OnceFunc(func() { losses.Add(1) })}
		return gathering(&spacedConn{Conn: conn, traffic: load}), nil
	})
	s.Config.Dial = s.dialer.DialContext
	if s.prober, err = newProber(s.Config, namespaces); err != nil {
		return nil, err
	}
	s.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return checkpoint{s, countedCalls{load, next}} })
	return s, nil
}

// Run looks at the cluster until ctx ends, or until its history breaks, which is the error. It calls changed when the
// error of Identity comes or goes.
func (s *Sentinel) Run(ctx context.Context, changed func()) error {
	var past history
	// verified is the count of losses at the last look that succeeded.
	var verified int64
	for {
		before, losses := s.standing.Load(), s.losses.Load()
		seen, err := s.prober.look(ctx)
		broken := past.add(seen, err, s.losses.Load() != verified)
		now := &standing{identity: past.last.identity, losses: losses, outdated: make(chan struct{})}
		switch {
		case broken != nil || ctx.Err() != nil:
			now.err = cmp.Or(broken, ctx.Err())
		case past.stale && !past.away:
			now.err, verified = ErrStaleCache, losses
		case err == nil:
			verified = losses
		case !past.known || past.away:
			now.err = err
		}
		s.standing.Store(now)
		close(before.outdated)
		if broken != nil || ctx.Err() != nil {
			s.dialer.CloseAll()
			return broken
		}
		if before.losses >= 0 && (before.err == nil) != (now.err == nil) {
			changed()
		}
		pause := lookInterval
		// It takes two looks to learn which revisions compare.
		if now.err != nil || before.err != nil || before.losses < 0 {
			pause = downInterval
		}
		select {
		case <-time.After(pause):
		case <-s.due:
		case <-ctx.Done():
		}
	}
}

// Identity returns who the cluster is, after any look that is due. It is empty if the cluster does not show that.
// The error is ErrStaleCache, ctx's, or says why the cluster cannot be looked at.
func (s *Sentinel) Identity(ctx context.Context) (Identity, error) {
	for losses := s.losses.Load(); ; {
		now := s.standing.Load()
		if now.err != nil || now.losses >= losses {
			return now.identity, now.err
		}
		select {
		case s.due <- struct{}{}:
		case <-now.outdated:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Crowded reports whether calls that hang have taken all of the seats that the API server has for us.
func (s *Sentinel) Crowded(ctx context.Context) bool { return s.prober.crowded(ctx, seatPatience) }

type watchedConn struct {
	net.Conn
	closed func()
}

func (c *watchedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

// checkpoint lets a call pass only to the cluster that the sentinel knows.
type checkpoint struct {
	sentinel *Sentinel
	next     http.RoundTripper
}

func (c checkpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, err := c.sentinel.Identity(request.Context()); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return c.next.RoundTrip(request)
}
