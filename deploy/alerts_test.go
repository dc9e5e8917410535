// Package deploy_test holds the example alert rules against the daemons.
package deploy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/fleet"
)

// A selector is a metric of ours, and the first label that it asks to have one exact value.
var selector = regexp.MustCompile(`\b(xos(?:ync|core)_\w+)(?:\{(\w+="[^"]*"))?`)

func TestAlertsUseExportedMetrics(t *testing.T) {
	rules, err := os.ReadFile("alerts.yaml")
	require.NoError(t, err)
	selectors := selector.FindAllStringSubmatch(string(rules), -1)
	require.NotEmpty(t, selectors)

	// No cluster answers, since an alert is most needed then.
	kubeconfig, core := filepath.Join(t.TempDir(), "kubeconfig"), freeAddr(t)
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		`{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://%s"}}]}`,
		freeAddr(t)), 0o600))
	env := []string{"KUBECONFIG=" + kubeconfig, "XOS_ADDR=" + core, "XOS_PASSWORD=for this test only"}
	binDir, err := sandbox.Build(t.Context())
	require.NoError(t, err)
	urls := []string{start(t, filepath.Join(binDir, "xoscore"), env), start(t, filepath.Join(binDir, "xosync"), env)}

	// A fleet's series exist only with a fleet.
	client, err := coreclient.Dial(coreclient.Config{Addr: core, Password: "for this test only"})
	require.NoError(t, err)
	defer client.Close()
	_, err = client.ApplyFleet(t.Context(), fleet.Spec{
		Name: "web", Content: fleet.Content{Definition: "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}"},
	}, false)
	require.NoError(t, err)

	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		exported := scrape(t, urls[0]) + scrape(t, urls[1])
		for _, s := range selectors {
			series := regexp.MustCompile(`(?m)^` + s[1] + `[{ ].*` + regexp.QuoteMeta(s[2]))
			assert.True(t, series.MatchString(exported), "nothing exports %s", s[0])
		}
	}, time.Minute, 200*time.Millisecond)
}

func freeAddr(t *testing.T) string {
	t.Helper()
	addr, err := sandbox.FreeAddr()
	require.NoError(t, err)
	return addr
}

// start runs a daemon in a folder of its own, and returns the URL of its metrics.
func start(t *testing.T, program string, env []string) string {
	t.Helper()
	addr := freeAddr(t)
	cmd := exec.Command(program, "--http-listen", addr)
	cmd.Dir, cmd.Env = t.TempDir(), env
	daemon, err := sandbox.StartProcess(cmd, filepath.Join(cmd.Dir, "log"))
	require.NoError(t, err)
	t.Cleanup(daemon.Kill)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, daemon.Await(ctx, sandbox.Probe(http.DefaultClient, "http://"+addr+"/healthz")))
	return "http://" + addr + "/metrics"
}

func scrape(t require.TestingT, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(text)
}
