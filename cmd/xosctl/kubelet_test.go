package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// kubelet serves made-up logs on loopback, and sets KUBELET_PORT. Each log says what was asked for. A container called
// pending has none, and a log that is followed stays open.
func kubelet(ts *testscript.TestScript, _ bool, _ []string) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("container") == "pending" {
			http.Error(w, "container is waiting to start", http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, "log of %s with %s\r\n\x1b[2J%s\n", r.PathValue("pod"), r.URL.RawQuery, strings.Repeat("x", 10))
		if r.FormValue("follow") == "true" {
			_ = http.NewResponseController(w).Flush() // The script misses the lines otherwise.
			<-r.Context().Done()
		}
	})
	server := httptest.NewTLSServer(mux)
	ts.Defer(func() {
		server.CloseClientConnections()
		server.Close()
	})
	ts.Setenv("KUBELET_PORT", fmt.Sprint(server.Listener.Addr().(*net.TCPAddr).Port))
}
