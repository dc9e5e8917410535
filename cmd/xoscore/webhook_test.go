package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/fleet"
)

func TestARolloutReachesTheWebhook(t *testing.T) {
	inEmptyFolder(t)
	t.Setenv("XOS_PASSWORD", "first")
	core := start(t)
	_, err := dial(t, coreclient.Config{Addr: core.api, Password: "first"}).ApplyFleet(t.Context(), fleet.Spec{
		Name: "web", Content: fleet.Content{Definition: "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}"},
	}, false)
	require.NoError(t, err)
	core.stop()

	inbox := running{log: &output{}}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_ = request.Header.Write(inbox.log) // what is missing fails the test
		_, _ = io.Copy(inbox.log, request.Body)
	}))
	defer receiver.Close()
	t.Setenv("XOS_WEBHOOK_URL", receiver.URL+"/private-path")
	t.Setenv("XOS_WEBHOOK_KEY", "private-key")
	core = start(t, "--log-level=debug")
	inbox.awaitLog(t, `"text":"Version 1 of fleet web is rolling out"`)
	require.Contains(t, inbox.log.String(), "Webhook-Signature: v1,")
	_, metrics := get(t, http.DefaultClient, "http://"+core.web+"/metrics", "*/*")
	require.Contains(t, metrics, `xoscore_fleet_phase{fleet="web",phase="Rolling"} 1`)
	core.stop()
	require.NotContains(t, core.log.String(), "private-")
}
