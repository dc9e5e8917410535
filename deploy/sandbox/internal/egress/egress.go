// Package egress is the only way out of the sandbox's API server: an HTTP
// CONNECT proxy on a unix socket that dials loopback and nothing else.
//
// An API server dials whatever its objects name: a webhook's URL, the Service
// behind an APIService or a conversion, a pod or a node. The proxy looks up no
// name, so a refused target causes no DNS query either.
package egress

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const configFormat = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
- name: controlplane
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
`

// A Proxy serves until Stop.
type Proxy struct {
	socket string
	server *http.Server

	mu      sync.Mutex
	refused map[string]bool
}

// Start listens in a temporary folder of its own, because the path of a unix
// socket is limited to about a hundred bytes.
func Start() (*Proxy, error) {
	dir, err := os.MkdirTemp("", "xosync-egress-")
	if err != nil {
		return nil, err
	}
	p := &Proxy{socket: filepath.Join(dir, "socket"), refused: map[string]bool{}}
	listener, err := net.Listen("unix", p.socket)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.connect), ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }() // if it ends, the API server reaches nothing
	return p, nil
}

// Config returns the file for kube-apiserver's --egress-selector-config-file.
func (p *Proxy) Config() []byte { return fmt.Appendf(nil, configFormat, p.socket) }

// Refused returns each HOST:PORT that was refused, sorted.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.refused))
}

// Stop closes the socket. An open tunnel ends with either of its peers.
func (p *Proxy) Stop() {
	_ = p.server.Close()
	_ = os.RemoveAll(filepath.Dir(p.socket)) // at worst a temporary folder stays
}

func (p *Proxy) connect(w http.ResponseWriter, r *http.Request) {
	target, ok := loopback(r.RequestURI)
	if !ok {
		p.mu.Lock()
		p.refused[r.RequestURI] = true
		p.mu.Unlock()
		http.Error(w, "the sandbox dials loopback only", http.StatusForbidden)
		return
	}
	server, err := new(net.Dialer).DialContext(r.Context(), "tcp", target.String())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	// The peers see a failed copy as a closed connection.
	go func() {
		_, _ = io.Copy(server, buffered)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// loopback returns the address that HOST:PORT stands for, if that is on loopback.
func loopback(target string) (netip.AddrPort, bool) {
	if port, ok := strings.CutPrefix(target, "localhost:"); ok {
		target = "127.0.0.1:" + port
	}
	addr, err := netip.ParseAddrPort(target)
	return addr, err == nil && addr.Addr().IsLoopback()
}
