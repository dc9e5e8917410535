package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/models"
)

func TestAClusterThatIsTooOldIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "xoscore", t.TempDir())
	var upgraded atomic.Bool
	kubeconfig := behindProxy(t, w, func(out http.ResponseWriter, r *http.Request) bool {
		if upgraded.Load() {
			return false
		}
		assert.Equal(t, http.MethodGet, r.Method, r.URL)
		if r.URL.Path == "/version" {
			fmt.Fprint(out, `{"major": "1", "minor": "15", "gitVersion": "v1.15.12"}`)
		}
		return r.URL.Path == "/version"
	})
	record := saveBlob(t, w, w.service, w.namespace)
	startXosync(t, w.env, "--kubeconfig="+kubeconfig, "--pull-interval=0")
	tooOld := func(r models.Record) bool {
		return r.GetBackendCode() == models.CodeFailed && strings.Contains(r.GetBackendStatus(), "too old: it runs Kubernetes v1.15.12")
	}
	awaitRecord(t, w, w.service, tooOld)
	awaitRecord(t, w, record, tooOld)

	upgraded.Store(true)
	awaitRecord(t, w, w.service, isOK)
	awaitRecord(t, w, record, isOK)
}
