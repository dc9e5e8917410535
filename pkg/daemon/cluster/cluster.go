// Package cluster is the connection to one Kubernetes API server: its clients, the kinds that it serves, and whether it answers.
//
// Connecting makes no call, so a process can start before its cluster. A Cluster is safe for concurrent use.
package cluster

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const (
	pingInterval = 5 * time.Second
	// downInterval is the ping interval while the cluster does not answer.
	downInterval = 500 * time.Millisecond
	pingTimeout  = 10 * time.Second
)

// Cluster holds the clients of one API server, which share a connection.
type Cluster struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface

	discovery *discovery.DiscoveryClient
	// discovering is held while the catalog is fetched.
	discovering sync.Mutex
	catalog     atomic.Pointer[Catalog]
	// pings is free of the cap on calls, since a backlog of our own says nothing about the server.
	pings rest.Interface
	down  atomic.Pointer[error]
	// turned tells Monitor that another caller's Ping has found the cluster lost or back.
	turned chan struct{}
	// firstPing is held while Check makes one, and checked says that some Ping has had an outcome.
	firstPing sync.Mutex
	checked   atomic.Bool
}

// UnreachableError says that the API server does not answer.
type UnreachableError struct{ Cause error }

func (e *UnreachableError) Error() string { return "the cluster does not answer: " + e.Cause.Error() }
func (e *UnreachableError) Unwrap() error { return e.Cause }

// Connect returns the clients for a configuration.
func Connect(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = warningCollector{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return impersonator{next} })
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{turned: make(chan struct{}, 1)}
	if c.Dynamic, err = newDynamic(config, client); err != nil {
		return nil, err
	}
	if c.Metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	config.RateLimiter, config.QPS = nil, -1
	uncapped, err := discovery.NewDiscoveryClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	c.pings = uncapped.RESTClient()
	return c, nil
}

// Monitor pings until ctx ends, and calls changed with the error when the cluster is lost, and with nil when it is back.
func (c *Cluster) Monitor(ctx context.Context, changed func(error)) {
	var reported bool
	for err := c.Ping(ctx); ctx.Err() == nil; {
		if (err != nil) != reported {
			reported = err != nil
			changed(err)
		}
		pause := pingInterval
		if reported {
			pause = downInterval
		}
		select {
		case <-time.After(pause):
			err = c.Ping(ctx)
		case <-c.turned:
			err = c.Down()
		case <-ctx.Done():
		}
	}
}

type userKey struct{}

// As returns a context whose calls are made as another user. An empty name changes nothing.
func As(ctx context.Context, user string) context.Context {
	if user == "" {
		return ctx
	}
	return context.WithValue(ctx, userKey{}, user)
}

type impersonator struct{ next http.RoundTripper }

func (i impersonator) RoundTrip(request *http.Request) (*http.Response, error) {
	if user, ok := request.Context().Value(userKey{}).(string); ok {
		request = request.Clone(request.Context())
		request.Header.Set(transport.ImpersonateUserHeader, user)
	}
	return i.next.RoundTrip(request)
}

// Check is Down, but first makes sure that there has been a Ping, so that nothing is written to a cluster that is too old.
func (c *Cluster) Check(ctx context.Context) error {
	if c.checked.Load() {
		return c.Down()
	}
	c.firstPing.Lock()
	defer c.firstPing.Unlock()
	if c.checked.Load() {
		return c.Down()
	}
	return c.Ping(ctx)
}
